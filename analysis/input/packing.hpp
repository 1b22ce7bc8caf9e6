// Files that isapack made: packed executables, and the proxies in merged wheels.
#pragma once

#include <memory>

#include "analysis/graph/module.hpp"
#include "formats/isakit/proxy.hpp"

namespace isakit {

/// A packed executable has no set name and no files, but holds its builds.
struct Packing : Proxy {
  std::vector<std::shared_ptr<const Module>> builds;
};

/// Null for any other file. Throws FormatError on damage.
std::shared_ptr<const Packing> read_packing(std::string_view bytes);

}  // namespace isakit
