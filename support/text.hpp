// String helpers that C++17 lacks, and safe display of text that comes from users' files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isakit {

constexpr bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

constexpr bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Empty pieces are kept, so the result is never empty.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string_view trim(std::string_view text);

constexpr char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// Changes ASCII letters only, so positions stay the same.
std::string lower_case(std::string_view text);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// "a, b and c", with that word before the last.
std::string listed(std::vector<std::string> pieces, std::string_view conjunction);

/// `text` in lower-case letters, digits and underscores.
std::string as_suffix(std::string_view text);

/// `text` with control characters and invalid UTF-8 as \xNN, so that it cannot steer a terminal.
std::string printable(std::string_view text);

namespace detail {
struct Quote {
  std::string operator()(std::string_view text) const { return "'" + printable(text) + "'"; }
};
}  // namespace detail

/// printable(text) in single quotes. An object, so that lookup never prefers std::quoted.
inline constexpr detail::Quote quoted;

/// Whether `text` is so like `name` that it could be a slip of the pen.
bool is_slip_for(std::string_view text, std::string_view name);

/// The candidate with the least edit distance from `text`.
std::string_view nearest(std::string_view text, const std::vector<std::string_view>& candidates);

/// A C++ symbol as it is written in source; any other name unchanged.
std::string demangle(std::string_view symbol);

}  // namespace isakit
