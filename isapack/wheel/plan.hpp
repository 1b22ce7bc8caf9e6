// Decides what becomes of each file when wheels are merged.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "isapack/wheel/libraries.hpp"
#include "isapack/wheel/wheel.hpp"

namespace isakit {

enum class Fate : std::uint8_t {
  shared,   ///< stored once, in its place
  bundled,  ///< likewise, but a library that only some ISAs' builds name, so only they load it
  proxied,  ///< a proxy takes its place, and its builds lie beside it
  packed,   ///< a program: its builds become a packed executable
  copied,   ///< a record of each build, kept under a folder for its ISA
};

struct Plan {
  std::map<std::string, Fate> fates;
  std::vector<Dependencies> dependencies;  ///< of each wheel
};

/// For wheels that passed check_same_release().
Plan plan_merge(const std::vector<Wheel>& wheels);

}  // namespace isakit
