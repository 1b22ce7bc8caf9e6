#include "support/glob.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit {
namespace {

// How much of `pattern` the letter uses up; 0 if it does not match.
std::size_t match_letter(std::string_view pattern, char letter) {
  if (pattern.size() > 1 && pattern[0] == '\\') return pattern[1] == letter ? 2 : 0;
  const std::size_t close = pattern[0] == '[' ? pattern.find(']', 2) : std::string_view::npos;
  if (close == std::string_view::npos) return pattern[0] == '?' || pattern[0] == letter ? 1 : 0;
  const bool is_negated = pattern[1] == '!' || pattern[1] == '^';
  bool is_listed = false;
  for (std::size_t at = is_negated ? 2 : 1; at < close; ++at) {
    const char low = pattern[at];
    if (at + 2 < close && pattern[at + 1] == '-') at += 2;
    is_listed |= low <= letter && letter <= pattern[at];
  }
  return is_listed != is_negated ? close + 1 : 0;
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
