#include "dispatch/checks/tokens.hpp"

#include <algorithm>
#include <unordered_map>

#include "dispatch/compilers/dump_text.hpp"

namespace isakit {
namespace {

// Clang writes a byte that is not ASCII as three octal digits.
std::string unescaped(std::string_view name) {
  std::string path;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::string_view digits = name.substr(at + 1, 3);
    if (name[at] == '\\' && digits.size() == 3 && digits.find_first_not_of("01234567") == nowhere) {
      path += static_cast<char>(std::stoi(std::string(digits), nullptr, 8));
      at += 3;
    } else {
      path += name[name[at] == '\\' && at + 1 < name.size() ? ++at : at];
    }
  }
  return path;
}

class Lexer {
 public:
  Lexer(std::string_view text, const std::function<bool(const std::string&)>& is_left_out)
      : text_(text), is_left_out_(is_left_out) {}

  Tokens run() {
    for (bool starts_line = true; at_ < text_.size();) {
      const char letter = text_[at_];
      if (letter == '\n' || letter == ' ' || letter == '\t' || letter == '\r') {
        starts_line |= letter == '\n';
        advance_to(at_ + 1);
      } else if (letter == '#' && starts_line) {
        read_directive();
      } else if (left_out_[location_.file]) {
        at_ = std::min(text_.find("\n#", at_), text_.size());
      } else if (letter == '/' && (next_is("//") || next_is("/*"))) {
        advance_to(next_is("//") ? end_of_line() : after("*/", at_ + 2));
      } else {
        const std::size_t end = std::min(end_of_token(), text_.size());
        tokens_.list.push_back({text_.substr(at_, end - at_), location_});
        advance_to(end);
        starts_line = false;
      }
    }
    return std::move(tokens_);
  }

 private:
  bool next_is(std::string_view start) const { return starts_with(text_.substr(at_), start); }

  std::size_t after(std::string_view ending, std::size_t from) const {
    const std::size_t found = text_.find(ending, from);
    return found == nowhere ? text_.size() : found + ending.size();
  }

  void advance_to(std::size_t end) {
    for (; at_ < end; ++at_) location_.line += text_[at_] == '\n' ? 1 : 0;
  }

  std::size_t end_of_line() const {
    std::size_t end = text_.find('\n', at_);
    while (end != nowhere &&
           (ends_with(text_.substr(0, end), "\\") || ends_with(text_.substr(0, end), "\\\r"))) {
      end = text_.find('\n', end + 1);
    }
    return std::min(end, text_.size());
  }

  std::size_t end_of_literal(std::size_t open) const {
    std::size_t end = open + 1;
    while (end < text_.size() && text_[end] != text_[open] && text_[end] != '\n') {
      end += text_[end] == '\\' ? 2 : 1;
    }
    return end + 1;
  }

  std::size_t end_of_token() const {
    if (text_[at_] == '"' || text_[at_] == '\'') return end_of_literal(at_);
    if (!is_word_letter(text_[at_])) return at_ + (next_is("::") || next_is("->") ? 2 : 1);
    const bool is_number = !is_word(text_.substr(at_, 1));
    std::size_t end = at_;
    while (end < text_.size() && (is_word_letter(text_[end]) ||
                                  (is_number && (text_[end] == '\'' || text_[end] == '.')))) {
      ++end;
    }
    if (text_.substr(end, 1) != "\"" ||
        !is_one_of(text_.substr(at_, end - at_), " R LR uR UR u8R "))
      return end;
    return after(")" + std::string(between(text_.substr(end), "\"", "(")) + "\"", end + 1);
  }

  void read_packing(std::string_view arguments) {
    std::string_view packing = arguments.empty() ? "" : tokens_.packings.rbegin()->second;
    for (const std::string_view item : split(arguments, ',')) {
      if (trim(item) == "push") {
        pushed_packings_.push_back(packing);
      } else if (trim(item) != "pop") {
        packing = trim(item);
      } else if (!pushed_packings_.empty()) {
        packing = pushed_packings_.back();
        pushed_packings_.pop_back();
      }
    }
    tokens_.packings[tokens_.list.size()] = packing;
  }

  void read_directive() {
    const std::size_t end = end_of_line();
    std::string_view line = trim(text_.substr(at_ + 1, end - at_ - 1));
    if (starts_with(line, "define ") && !left_out_[location_.file]) {
      const std::string_view name = between(line, " ", " (");
      tokens_.macros.push_back({name, line.substr(line.find(' ') + 1 + name.size()), location_});
    }
    if (starts_with(line, "pragma pack")) {
      read_packing(between(line, "(", ")"));
    } else if (starts_with(line, "pragma ") && !left_out_[location_.file]) {
      tokens_.pragmas.emplace(tokens_.list.size(), line);
    }
    advance_to(end);
    const int number = take_number(line);
    if (!starts_with(line, " \"")) return;
    const auto [entry, is_new] = ids_.try_emplace(line.substr(2, line.rfind('"') - 2), ids_.size());
    if (is_new) {
      tokens_.files.resize(ids_.size());
      tokens_.files.back() = unescaped(entry->first);
      if (entry->second != 0)
        left_out_.push_back(is_left_out_ && is_left_out_(tokens_.files.back()));
    }
    location_ = {entry->second, static_cast<std::uint32_t>(number - 1)};
  }

  std::string_view text_;
  const std::function<bool(const std::string&)>& is_left_out_;
  std::size_t at_ = 0;
  Location location_;
  std::unordered_map<std::string_view, std::uint32_t> ids_;
  std::vector<bool> left_out_ = {false};
  std::vector<std::string_view> pushed_packings_;
  Tokens tokens_;
};

}  // namespace

std::size_t Tokens::after_group(std::size_t at) const {
  for (int depth = 0; at < list.size();) {
    const char letter = list[at++].text.front();
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if ((letter == ')' || letter == ']' || letter == '}') && --depth <= 0) break;
  }
  return at;
}

bool is_one_of(std::string_view token, std::string_view words) {
  for (std::size_t at = words.find(token, 1); at != nowhere && !token.empty();
       at = words.find(token, at + 1)) {
    if (words[at - 1] == ' ' && words.substr(at + token.size(), 1) == " ") return true;
  }
  return false;
}

Tokens tokenise(std::string_view text, const std::function<bool(const std::string&)>& is_left_out) {
  return Lexer(text, is_left_out).run();
}

}  // namespace isakit
