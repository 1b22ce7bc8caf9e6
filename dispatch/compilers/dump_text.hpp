// For reading the compilers' intermediate forms.
#pragma once

#include <charconv>
#include <string>
#include <string_view>

#include "support/text.hpp"

namespace isakit {

constexpr std::size_t nowhere = std::string_view::npos;

/// What follows `open`, up to one of `stops`.
inline std::string_view between(std::string_view text, std::string_view open,
                                std::string_view stops) {
  const std::size_t start = text.find(open);
  if (start == nowhere) return {};
  text.remove_prefix(start + open.size());
  return text.substr(0, text.find_first_of(stops));
}

/// Removes a number from the start of `text`; 0 if there is none.
inline int take_number(std::string_view& text) {
  int number = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

/// A name that an asm label gave is marked.
inline std::string unmarked(std::string_view name) {
  if (starts_with(name, "\\01")) name.remove_prefix(3);
  if (starts_with(name, "*")) name.remove_prefix(1);
  return std::string(name);
}

}  // namespace isakit
