#include "dispatch/checks/source_text.hpp"

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace isakit {
namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_in_comment(std::string_view text, std::size_t at) {
  const std::size_t line_start = text.rfind('\n', at) + 1;
  const std::string_view line = trim(text.substr(line_start, at - line_start));
  if (contains(line, "\"") || contains(line, "*/")) return false;
  return contains(line, "//") || contains(line, "/*") || starts_with(line, "* ") || line == "*";
}

}  // namespace

bool may_instantiate_explicitly(std::string_view text) {
  constexpr std::string_view keyword = "template", blanks = " \t\r\n\\";
  for (std::size_t at = text.find(keyword); at != text.npos; at = text.find(keyword, at + 1)) {
    const std::size_t end = at + keyword.size();
    const std::size_t next = text.find_first_not_of(blanks, end);
    if (next == text.npos || text[next] == '<' || is_word_letter(text[end])) continue;
    if (at > 0 && is_word_letter(text[at - 1])) continue;
    const std::string_view before = text.substr(0, text.substr(0, at).find_last_not_of(blanks) + 1);
    const bool is_disambiguator =
        ends_with(before, "::") || ends_with(before, "->") ||
        (ends_with(before, ".") && !is_in_comment(text, before.size() - 1));
    // "#define EXTERN extern" may be the line before.
    const bool is_declaration = ends_with(text.substr(0, at), "extern ");
    if (!is_disambiguator && !is_declaration && !is_in_comment(text, at)) return true;
  }
  return false;
}

bool may_use_wide_vectors(std::string_view text) {
  for (std::size_t at = text.find("vector_"); at != text.npos; at = text.find("vector_", at + 1)) {
    const std::string_view rest = text.substr(at);
    if (starts_with(rest, "vector_size") || starts_with(rest, "vector_type")) return true;
  }
  return contains(text, "m256") || contains(text, "m512");
}

}  // namespace isakit
