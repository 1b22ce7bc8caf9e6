#include "isacheck/cpu/pasted_text.hpp"

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace isakit {
namespace {

using namespace std::string_view_literals;
constexpr std::size_t npos = std::string_view::npos;

using Replacement = std::pair<std::string_view, std::string_view>;

// Nothing is decoded. Flags and numbers are ASCII, so they read the same in UTF-8, in a code page,
// and in UTF-16 or UTF-32 once the zero bytes and the byte-order mark are gone.
// clang-format off
constexpr Replacement characters[] = {
    {"\r\n", "\n"}, {"\r\0\n"sv, "\n"}, {"\r\0\0\0\n"sv, "\n"}, {"\r", "\n"}, {"\t", " "},
    {"\uFEFF", ""}, {"\xFF\xFE", ""}, {"\xFE\xFF", ""},
    // Typography, in UTF-8 and in the UTF-16 that Windows writes.
    {"\u200B", ""},    {"\x0B\x20", ""},
    {"\u00A0", " "},   {"\xA0\0"sv, " "},
    {"\u202F", " "},   {"\0\x2F\x20"sv, " "},
    {"\u3000", " "},
    {"\uFF1A", ":"},   {"\x1A\xFF", ":"},
    {"\u2026", "..."}, {"\0\x26\x20"sv, "..."},
    {"\u201C", "\""},  {"\x1C\x20", "\""},
    {"\u201D", "\""},  {"\x1D\x20", "\""},
    {"\0"sv, ""},
};

// HTML, and Markdown's escapes.
constexpr Replacement markup[] = {
    {"<br>", "\n"}, {"<br/>", "\n"}, {"<br />", "\n"}, {"<pre>", "\n"}, {"</pre>", "\n"},
    {"<code>", ""}, {"</code>", ""}, {"&nbsp;", " "}, {"&gt;", ">"}, {"&quot;", "\""},
    {"\\_", "_"}, {"\\*", "*"},
};
// clang-format on

// The length of the terminal control sequence that starts `text`, or 0.
std::size_t control_sequence_length(std::string_view text) {
  if (!starts_with(text, "\33[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;?", 2);
  return end == npos ? text.size() : end + 1;
}

template <std::size_t count>
std::string with_replacements(std::string_view text, const Replacement (&replacements)[count]) {
  std::string plain;
  while (!text.empty()) {
    Replacement step = {text.substr(0, 1), text.substr(0, 1)};
    if (const std::size_t length = control_sequence_length(text)) {
      step = {text.substr(0, length), ""};
    } else if (text[0] != ' ' && std::isalnum(static_cast<unsigned char>(text[0])) == 0) {
      const auto* found =
          std::find_if(std::begin(replacements), std::end(replacements),
                       [&](const auto& row) { return starts_with(text, row.first); });
      if (found != std::end(replacements)) step = *found;
    }
    plain += step.second;
    text.remove_prefix(step.first.size());
  }
  return plain;
}

}  // namespace

std::string plain_characters(std::string_view bytes) {
  return with_replacements(bytes, characters);
}

std::string plain_text(std::string_view bytes) {
  // Markup and colour codes show only once the first pass has taken the zero bytes out of them.
  const std::string replaced = with_replacements(plain_characters(bytes), markup);
  std::string plain;
  for (std::string_view line : split(replaced, '\n')) {
    line.remove_prefix(std::min(line.find_first_not_of(" >#|/"), line.size()));
    plain.append(line).push_back('\n');
  }
  return plain;
}

std::string single_spaced(std::string_view text) {
  std::string spaced(trim(text));
  const auto both_spaces = [](char a, char b) { return a == ' ' && b == ' '; };
  spaced.erase(std::unique(spaced.begin(), spaced.end(), both_spaces), spaced.end());
  return spaced;
}

std::string_view value_of(std::string_view text, std::string_view key) {
  const std::string lower = lower_case(text);
  for (std::size_t at = 0; (at = lower.find(key, at)) != npos; at += key.size()) {
    const std::size_t mark = text.find_first_not_of(' ', at + key.size());
    if (mark == npos || (text[mark] != ':' && text[mark] != '=')) continue;
    const std::string_view rest = text.substr(mark + 1);
    const std::size_t end = rest.find_first_of("\n:");
    std::string_view value = trim(rest.substr(0, end));
    // Where line ends were lost, the last word is the next key.
    if (end != npos && rest[end] == ':') value = trim(value.substr(0, value.rfind(' ')));
    if (!starts_with(value, "\"")) return value;
  }
  return {};
}

std::vector<std::string> words_of(std::string_view text, std::string_view joiners) {
  std::vector<std::string> words;
  bool inside = false;
  for (const char letter : text) {
    const bool belongs =
        std::isalnum(static_cast<unsigned char>(letter)) != 0 || joiners.find(letter) != npos;
    if (belongs && !inside) words.emplace_back();
    if (belongs) words.back() += lower_case(letter);
    inside = belongs;
  }
  return words;
}

}  // namespace isakit
