// Command lines as lists of words, and the file syntaxes that hold such lists.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace isakit {

using Words = std::vector<std::string>;
using NameSet = std::set<std::string, std::less<>>;

inline Words& operator+=(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline Words operator+(Words words, const Words& more) { return words += more; }

/// The words of a response file, with the quotes and backslashes that GCC and Clang read.
Words split_response(std::string_view text);

/// The reverse of split_response().
std::string join_response(const Words& words);

/// The one string from which a Windows program's C library recovers these words.
std::string windows_command_line(const Words& words);

/// The reverse of windows_command_line().
Words split_windows_command_line(std::string_view text);

/// In UTF-8, from that or from the UTF-16 that MSBuild writes.
std::string without_byte_order_mark(std::string_view text);

/// Whether the program is cl or clang-cl, which read response files by Windows' rules.
bool is_named_as_cl(std::string_view program);

/// Replaces each @FILE by its words. As with GCC, one that cannot be read stays as it is.
Words expand_responses(const Words& words);

}  // namespace isakit
