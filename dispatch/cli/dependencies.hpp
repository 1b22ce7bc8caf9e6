// Dependency files, in the part of Make's syntax that compilers write.
#pragma once

#include <string>
#include <string_view>

#include "support/words.hpp"

namespace isakit {

std::string escape_for_make(std::string_view path);

/// The paths that the first rule depends on.
Words read_prerequisites(std::string_view rules);

/// One rule, and with `phony_targets` an empty one for each path but the first, which is the
/// source.
std::string write_rule(const Words& targets, const Words& prerequisites, bool phony_targets);

}  // namespace isakit
