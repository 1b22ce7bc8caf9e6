#include "support/glob.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace isakit {
namespace {

struct LetterClass {
  std::string_view name, ranges;
};

constexpr std::array<LetterClass, 12> letter_classes = {{
    {"[:alnum:]", "09AZaz"},
    {"[:alpha:]", "AZaz"},
    {"[:blank:]", "\t\t  "},
    {"[:cntrl:]", "\1\37\177\177"},
    {"[:digit:]", "09"},
    {"[:graph:]", "!~"},
    {"[:lower:]", "az"},
    {"[:print:]", " ~"},
    {"[:punct:]", "!/:@[`{~"},
    {"[:space:]", "\t\r  "},
    {"[:upper:]", "AZ"},
    {"[:xdigit:]", "09AFaf"},
}};

// Takes one item of a bracket expression, and returns the first and last letter of each of its
// ranges.
std::string take_ranges(std::string_view& items) {
  for (const auto& [name, ranges] : letter_classes) {
    if (!starts_with(items, name)) continue;
    items.remove_prefix(name.size());
    return std::string(ranges);
  }
  const std::size_t size = items.size() > 2 && items[1] == '-' && items[2] != ']' ? 3 : 1;
  std::string range = {items[0], items[size - 1]};
  items.remove_prefix(size);
  return range;
}

// How much of `pattern` the letter uses up; 0 if it does not match.
std::size_t match_letter(std::string_view pattern, char letter) {
  if (pattern.size() > 1 && pattern[0] == '\\') return pattern[1] == letter ? 2 : 0;
  const bool is_negated = starts_with(pattern, "[!") || starts_with(pattern, "[^");
  std::string_view items = pattern[0] == '[' ? pattern.substr(is_negated ? 2 : 1) : "";
  bool is_listed = false;
  while (!items.empty()) {
    const std::string ranges = take_ranges(items);
    for (std::size_t at = 0; at < ranges.size(); at += 2)
      is_listed |= ranges[at] <= letter && letter <= ranges[at + 1];
    if (starts_with(items, "]"))
      return is_listed != is_negated ? pattern.size() - items.size() + 1 : 0;
  }
  return pattern[0] == '?' || pattern[0] == letter ? 1 : 0;
}

}  // namespace

bool matches_glob(std::string_view pattern, std::string_view text) {
  constexpr std::size_t none = std::string_view::npos;
  std::size_t in_pattern = 0, in_text = 0, after_star = none, star_end = 0;
  while (in_text < text.size()) {
    const std::string_view rest = pattern.substr(in_pattern);
    if (starts_with(rest, "*")) {
      after_star = ++in_pattern;
      star_end = in_text;
    } else if (const std::size_t used = rest.empty() ? 0 : match_letter(rest, text[in_text])) {
      in_pattern += used;
      ++in_text;
    } else if (after_star != none) {
      in_pattern = after_star;
      in_text = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == none;
}

bool matches_any(const Words& patterns, std::string_view text) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return matches_glob(pattern, text); });
}

}  // namespace isakit
