// The loader goes into every object, so that it links with no library. isacc carries its source,
// and compiles it with the user's compiler: that suits any C library and any cross toolchain.
#pragma once

#include <string_view>
#include <vector>

#include "dispatch/compilers/compiler.hpp"
#include "formats/object.hpp"

namespace isakit {

struct LoaderFile {
  std::string_view path;  ///< below the project's root
  std::string_view text;
};

/// Defined by a file that the build makes from loader/.
const std::vector<LoaderFile>& loader_files();

/// Adds the parts of the loader that the rewritten object needs.
void add_loader(Object& object, const ManifestSet& set, const Compiler& compiler,
                const Cache& cache);

}  // namespace isakit
