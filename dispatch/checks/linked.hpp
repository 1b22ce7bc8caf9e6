// What can be told only once the objects are linked.
#pragma once

#include <filesystem>

#include "support/words.hpp"

namespace isakit {

/// Warns of declarations that are used on both sides of a set's edge, where the linker that
/// `arguments` chose could not.
void warn_of_crossings(const std::filesystem::path& linked, const Words& arguments);

}  // namespace isakit
