// Where a stub leads for one choice, found by stepping through it. The variant that a branch enters
// does not tell: one copy may serve several ISAs, and a function may be missing from any of them.
#pragma once

#include "analysis/code/image.hpp"

namespace isakit {

struct StubBranch {
  enum Kind : std::uint8_t {
    nowhere,  ///< an inner call's stub, for an ISA that has no such call
    code,
    missing,  ///< the function was not compiled for this ISA
    unknown,  ///< the code is not a stub as isacc writes them
  };

  Kind kind = nowhere;
  std::uint64_t address = 0;
  std::string_view name = {};  ///< of a missing function, as its report prints it
};

/// `address` lies in a section of stubs, and `isa` is a position in that section's set.
StubBranch follow_stub(const Image& image, std::uint64_t address, std::size_t isa);

/// Whether the stub just returns on a CPU below its set's baseline, as an initialiser's gate does.
bool is_skipped_below_baseline(const Image& image, std::uint64_t address);

}  // namespace isakit
