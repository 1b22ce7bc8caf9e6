// Functions, and the paths to them, as reports name them.
#pragma once

#include "analysis/rules/reach.hpp"

namespace isakit {

/// What a path that starts at `root` comes from, as in "an initialiser"; may be empty.
std::string_view origin_of(const Module& module, std::uint32_t root, Rank rank);

std::string function_name(const Module& module, std::uint32_t function);

/// The functions from a root to `function`.
std::vector<std::string> path_to(const Module& module, const Reach& reach, std::uint32_t function);

}  // namespace isakit
