#include "support/words.hpp"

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

Words expand_responses(const Words& words) {
  Words result;
  expand_into(result, words, 0);
  return result;
}

}  // namespace isakit
