// The folders that a loader makes of a search path. glibc's depend on the CPU.
#pragma once

#include "analysis/input/inventory.hpp"

namespace isakit {

/// What the loader makes of a CPU.
struct LoaderView {
  LoaderView(Arch arch, FeatureSet cpu);

  Words subfolders;  ///< tried in each folder, the best first and the folder itself last
  Words platforms;   ///< for $PLATFORM
  Words libs;        ///< for $LIB, which differs between distributions

  friend bool operator<(const LoaderView& a, const LoaderView& b) {
    return std::tie(a.subfolders, a.platforms) < std::tie(b.subfolders, b.platforms);
  }
};

/// The places that an entry of DT_RUNPATH, DT_RPATH or DT_NEEDED may stand for, the likeliest
/// first. None for one that counts from the working folder.
std::vector<Place> expanded(std::string_view entry, const Place& origin, const LoaderView& view);

/// The same for a library's name in a Mach-O file. None for one of the system's.
std::vector<Place> places_for_dyld(std::string_view name, const Place& origin,
                                   const std::vector<Place>& run_paths);

/// Those of /etc/ld.so.conf, the loader's own, and those of the cross compilers.
std::vector<Place> system_folders();

}  // namespace isakit
