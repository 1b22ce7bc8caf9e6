// Globs, the same on every host: Windows has no fnmatch().
#pragma once

#include <string_view>

#include "support/words.hpp"

namespace isakit {

/// `*`, `?` and `[a-z]` as in a shell, except that they also match '/'; a backslash escapes.
bool matches_glob(std::string_view pattern, std::string_view text);

bool matches_any(const Words& patterns, std::string_view text);

}  // namespace isakit
