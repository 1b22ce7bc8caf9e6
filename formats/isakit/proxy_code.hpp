// The instructions of a proxy. `at` is the address at which they will lie.
#pragma once

#include <string>

#include "isa/feature.hpp"

namespace isakit {

struct ProxyCode {
  /// Jumps to the address in `slot`. At most 16 bytes.
  std::string (*jump)(std::uint64_t at, std::uint64_t slot);
  /// Sets a function's first two arguments. At most 16 bytes.
  std::string (*arguments)(std::uint64_t at, std::uint64_t address, std::uint32_t number);
  char padding;  ///< traps
};

/// Each file in arch/ defines one of these.
#define ISAKIT_PROXY_CODE(arch, ARCH) const ProxyCode& arch##_proxy_code();
ISAKIT_ARCHITECTURES(ISAKIT_PROXY_CODE)
#undef ISAKIT_PROXY_CODE

inline const ProxyCode& proxy_code_of(Arch arch) {
#define ISAKIT_PROXY_CODE(arch, ARCH) &arch##_proxy_code(),
  const ProxyCode* const all[] = {ISAKIT_ARCHITECTURES(ISAKIT_PROXY_CODE)};
#undef ISAKIT_PROXY_CODE
  return *all[static_cast<std::size_t>(arch)];
}

}  // namespace isakit
