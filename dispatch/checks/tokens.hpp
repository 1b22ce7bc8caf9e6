// C and C++ as tokens: a preprocessor's output, or a source as it is written.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "support/words.hpp"

namespace isakit {

struct Location {
  std::uint32_t file = 0;  ///< a position in Tokens::files; the source is 0
  std::uint32_t line = 1;
};

struct Token {
  std::string_view text;
  Location at;
};

struct MacroDefinition {
  std::string_view name, text;
  Location at;
};

struct Tokens {
  Words files = {""};
  std::vector<Token> list;
  std::vector<MacroDefinition> macros;
  /// The alignment that `#pragma pack` sets, from each of these positions on; empty for none.
  std::map<std::size_t, std::string_view> packings = {{0, {}}};
  /// The text of each other pragma, by the position that follows it.
  std::multimap<std::size_t, std::string_view> pragmas;

  /// Empty past either end, so that looking around needs no test.
  std::string_view operator[](std::size_t at) const {
    return at < list.size() ? list[at].text : std::string_view();
  }

  /// The position after the bracket that closes the one at `at`.
  std::size_t after_group(std::size_t at) const;
};

constexpr bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '$' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

/// An identifier or a keyword.
constexpr bool is_word(std::string_view token) {
  return !token.empty() && is_word_letter(token[0]) && (token[0] < '0' || token[0] > '9');
}

constexpr void mix_digest(std::size_t& digest, std::size_t value) {
  digest = (digest ^ value) * 0x100000001b3 + (digest >> 29);
}

/// `words` has a space before and after each.
bool is_one_of(std::string_view token, std::string_view words);

/// Calls `visit` with each run of word letters, in comments and strings too.
template <class Visit>
void for_each_word(std::string_view text, Visit visit) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && is_word_letter(text[at])) ++at;
    if (at > start) visit(text.substr(start, at - start));
  }
}

/// The tokens point into `text`. Files that its line markers name can be left out.
Tokens tokenise(std::string_view text,
                const std::function<bool(const std::string&)>& is_left_out = {});

}  // namespace isakit
