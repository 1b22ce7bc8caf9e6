// Builds the routes of a dispatched file from what its code and data mention.
#pragma once

#include "analysis/code/walk.hpp"
#include "analysis/graph/data_pieces.hpp"
#include "analysis/graph/module.hpp"

namespace isakit {

void add_mentions(const Image& image, const Body& body, std::vector<Mention>& mentions);

/// `module` has its functions, and `mentions` are those of all their bodies.
Routes find_routes(const Image& image, const Module& module, std::vector<Mention> mentions);

}  // namespace isakit
