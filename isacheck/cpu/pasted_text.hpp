// Undoes what editors, terminals, mail and web forums do to text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isakit {

/// The text with '\n' line ends and plain blanks, without a byte-order mark or colour codes.
std::string plain_characters(std::string_view bytes);

/// The same, and without markup or quoting marks.
std::string plain_text(std::string_view bytes);

/// Trimmed, with one space between words.
std::string single_spaced(std::string_view text);

/// What follows the first "key:" or "key =" on its line, in any letter case. Empty if none.
std::string_view value_of(std::string_view text, std::string_view key);

/// The runs of ASCII letters, digits and `joiners`, in lower case.
std::vector<std::string> words_of(std::string_view text, std::string_view joiners);

}  // namespace isakit
