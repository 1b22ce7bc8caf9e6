#include "isacheck/cpu/pasted_text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "support/text.hpp"

namespace isakit {
namespace {

using namespace std::string_view_literals;
constexpr std::size_t npos = std::string_view::npos;

constexpr std::array<std::pair<std::string_view, std::string_view>, 25> replacements = {{
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\t", " "},
    {"\0"sv, ""},  // what is left of UTF-16
                   // without a byte-order
                   // mark
    {"\uFEFF", ""},
    {"\u200B", ""},
    {"\u00A0", " "},
    {"\u202F", " "},
    {"\u3000", " "},
    {"\uFF1A", ":"},
    {"\u2026", "..."},
    {"\u201C", "\""},
    {"\u201D", "\""},
    {"<br>", "\n"},
    {"<br/>", "\n"},
    {"<br />", "\n"},
    {"<pre>", "\n"},
    {"</pre>", "\n"},
    {"<code>", ""},
    {"</code>", ""},
    {"&nbsp;", " "},
    {"&gt;", ">"},
    {"&quot;", "\""},
    {"\\_", "_"},
    {"\\*", "*"},  // Markdown's escapes
}};

std::string to_utf8(std::string_view bytes) {
  const bool marked = starts_with(bytes, "\xFF\xFE") || starts_with(bytes, "\xFE\xFF");
  std::string source(bytes);
  if (!marked) return source;
  iconv_t converter =
      iconv_open("UTF-8", starts_with(bytes, "\xFF\xFE\0\0"sv) ? "UTF-32" : "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) return source;
  std::string text(2 * source.size(), '\0');
  char* from = source.data();
  char* to = text.data();
  std::size_t unread = source.size(), unwritten = text.size();
  iconv(converter, &from, &unread, &to, &unwritten);
  iconv_close(converter);
  text.resize(text.size() - unwritten);
  return text + source.substr(source.size() - unread);
}

// The length of the terminal control sequence that starts `text`, or 0.
std::size_t control_sequence_length(std::string_view text) {
  if (!starts_with(text, "\33[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;?", 2);
  return end == npos ? text.size() : end + 1;
}

std::string with_replacements(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::pair<std::string_view, std::string_view> step = {text.substr(0, 1), text.substr(0, 1)};
    if (const std::size_t length = control_sequence_length(text)) {
      step = {text.substr(0, length), ""};
    } else if (text[0] != ' ' && std::isalnum(static_cast<unsigned char>(text[0])) == 0) {
      const auto* found =
          std::find_if(replacements.begin(), replacements.end(),
                       [&](const auto& row) { return starts_with(text, row.first); });
      if (found != replacements.end()) step = *found;
    }
    plain += step.second;
    text.remove_prefix(step.first.size());
  }
  return plain;
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  const std::string replaced = with_replacements(to_utf8(bytes));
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
