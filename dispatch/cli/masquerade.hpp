// Links to isacc that are named as compilers, for builds that cannot take two words in CC.
#pragma once

#include <string>

namespace isakit {

/// Whether isacc was started under a compiler's name.
bool is_named_as_compiler(const std::string& program);

/// The compiler that `program` stands for: itself, unless it leads back to isacc. Folders of PATH
/// with such a link move to its end, so that a launcher such as ccache does not come back either.
/// Throws Error if there is no other compiler of that name.
std::string real_compiler(const std::string& program);

}  // namespace isakit
