#include "support/terminal.hpp"

#include <algorithm>
#include <cstdio>

namespace isakit {

bool is_capable_terminal(Stream stream) {
  return is_terminal(stream) && path_in_variable("TERM") != "dumb";
}

bool takes_colour(Stream stream) {
  return is_capable_terminal(stream) && path_in_variable("NO_COLOR").empty();
}

std::string coloured(std::string_view text, Colour colour) {
  return "\33[" + std::to_string(static_cast<int>(colour)) + "m" + std::string(text) + "\33[0m";
}

std::string without_colour(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) == "\033[") {
      at = std::min(text.find_first_of("mK", at), text.size());
    } else {
      plain += text[at];
    }
  }
  return plain;
}

void say(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace isakit
