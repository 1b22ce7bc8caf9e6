#include "support/text.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "support/microsoft_names.hpp"

namespace isakit {
namespace {

// The length of the printable UTF-8 character that starts `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = 2 + std::size_t{lead >= 0xE0} + std::size_t{lead >= 0xF0};
  if (text.size() < length) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | static_cast<char32_t>(byte & 0x3F);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool control = code < 0xA0;
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || control || surrogate || code > 0x10FFFF ? 0 : length;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = lower_case(letter);
  return lower;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != &pieces.front()) text += separator;
    text += piece;
  }
  return text;
}

std::string listed(std::vector<std::string> pieces, std::string_view conjunction) {
  if (pieces.size() < 2) return join(pieces, "");
  const std::string last = pieces.back();
  pieces.pop_back();
  return join(pieces, ", ") + " " + std::string(conjunction) + " " + last;
}

std::string as_suffix(std::string_view text) {
  std::string suffix;
  for (const char letter : text) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (is_digit && suffix.empty()) suffix += '_';
    if (letter >= 'A' && letter <= 'Z') {
      suffix += static_cast<char>(letter - 'A' + 'a');
    } else {
      suffix += is_digit || (letter >= 'a' && letter <= 'z') ? letter : '_';
    }
  }
  return suffix;
}

std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(text.front());
      shown += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
    shown += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

bool is_slip_for(std::string_view text, std::string_view name) {
  return edit_distance(text, name) <= std::min<std::size_t>(2, name.size() / 4);
}

std::string_view nearest(std::string_view text, const std::vector<std::string_view>& candidates) {
  const auto best = std::min_element(candidates.begin(), candidates.end(), [&](auto a, auto b) {
    return edit_distance(text, a) < edit_distance(text, b);
  });
  return best == candidates.end() ? std::string_view() : *best;
}

std::string demangle(std::string_view symbol) {
  // The demangler recurses, and a hostile name could exhaust the stack.
  constexpr std::size_t longest = 4096;
  if (const auto microsoft = read_microsoft_name(symbol)) return microsoft->readable;
  std::string name(undecorated(symbol));
  if (!starts_with(name, "_Z") || name.size() > longest) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

}  // namespace isakit
