// Whether a person is watching, and colour for them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/process.hpp"

namespace isakit {

/// Whether the stream is a terminal that obeys control sequences.
bool is_capable_terminal(Stream stream);

/// The same, unless the user has set NO_COLOR.
bool takes_colour(Stream stream);

enum class Colour : std::uint8_t { bold = 1, red = 31, green = 32, yellow = 33 };

std::string coloured(std::string_view text, Colour colour);

std::string without_colour(std::string_view text);

/// Prints on standard error.
void say(const std::string& text);

}  // namespace isakit
