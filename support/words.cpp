#include "support/words.hpp"

#include <algorithm>
#include <filesystem>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

void expand_into(Words& result, const Words& words, int depth) {
  constexpr int deepest = 32;
  for (const std::string& word : words) {
    std::error_code ignored;
    const auto file = std::filesystem::u8path(starts_with(word, "@") ? word.substr(1) : "");
    if (!std::filesystem::exists(file, ignored) || std::filesystem::is_directory(file, ignored)) {
      result.push_back(word);
    } else if (depth == deepest) {
      throw Error("the response file " + quoted(word.substr(1)) +
                  " includes itself. Remove that line.");
    } else {
      expand_into(result, split_response(read_file(file)), depth + 1);
    }
  }
}

}  // namespace

Words split_response(std::string_view text) {
  Words words;
  bool in_word = false;
  char quote = '\0';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == '\0' && contains(" \t\r\n\f\v", std::string_view(&letter, 1))) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (letter == '\\' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (quote != '\0' && letter == quote) {
      quote = '\0';
    } else if (quote == '\0' && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      words.back() += letter;
    }
  }
  return words;
}

std::string join_response(const Words& words) {
  std::string text;
  for (const std::string& word : words) {
    text += '"';
    for (const char letter : word) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter;
    }
    text += "\"\n";
  }
  return text;
}

// Backslashes are plain, except that a run of them before a quote is halved. Wildcards are quoted
// since some programs expand them.
std::string windows_command_line(const Words& words) {
  Words parts;
  for (const std::string& word : words) {
    if (!word.empty() && word.find_first_of(" \t\n\v\"'*?") == std::string::npos) {
      parts.push_back(word);
      continue;
    }
    std::string part = "\"";
    std::size_t backslashes = 0;
    for (const char letter : word) {
      if (letter == '"') part.append(backslashes + 1, '\\');
      backslashes = letter == '\\' ? backslashes + 1 : 0;
      part += letter;
    }
    parts.push_back(part.append(backslashes, '\\') + '"');
  }
  return join(parts, " ");
}

Words split_windows_command_line(std::string_view text) {
  Words words;
  bool in_word = false, is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_quoted && contains(" \t\r\n", text.substr(at, 1))) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    const std::size_t end = std::min(text.find_first_not_of('\\', at), text.size());
    if (text.substr(end, 1) != "\"") {
      words.back() += text.substr(at, std::max<std::size_t>(end - at, 1));
      at = std::max(at + 1, end) - 1;
      continue;
    }
    words.back().append((end - at) / 2, '\\');
    const bool is_escaped = (end - at) % 2 != 0;
    const bool is_doubled = !is_escaped && is_quoted && text.substr(end + 1, 1) == "\"";
    at = end + (is_doubled ? 1 : 0);
    if (is_escaped || is_doubled) {
      words.back() += '"';
    } else {
      is_quoted = !is_quoted;
    }
  }
  return words;
}

std::string without_byte_order_mark(std::string_view text) {
  if (!starts_with(text, "\xff\xfe") && !starts_with(text, "\xfe\xff"))
    return std::string(text.substr(starts_with(text, "\xef\xbb\xbf") ? 3 : 0));
  const std::size_t low = text[0] == '\xff' ? 0 : 1;
  const auto unit_at = [&](std::size_t at) -> char32_t {
    return static_cast<unsigned char>(text[at + low]) +
           256U * static_cast<unsigned char>(text[at + 1 - low]);
  };
  std::string bytes;
  for (std::size_t at = 2; at + 1 < text.size(); at += 2) {
    char32_t code = unit_at(at);
    if (code >> 10 == 0x36 && at + 3 < text.size()) {  // the first of a surrogate pair
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10) + (unit_at(at) & 0x3ff);
    }
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    bytes += static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | code >> 6 * more);
    while (more-- > 0) bytes += static_cast<char>(0x80 | (code >> 6 * more & 0x3f));
  }
  return bytes;
}

bool is_named_as_cl(std::string_view program) {
  const std::string name = lower_case(program.substr(program.find_last_of("/\\") + 1));
  return name == "cl" || name == "cl.exe" || contains(name, "clang-cl");
}

Words expand_responses(const Words& words) {
  Words result;
  expand_into(result, words, 0);
  return result;
}

}  // namespace isakit
