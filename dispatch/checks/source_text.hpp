// Quick looks at source text, which decide whether a slower compiler pass is needed. They may say
// yes in error, but must not say no.
#pragma once

#include <string_view>

namespace isakit {

/// Whether it has `template` with no `<` after it and no `extern` before it.
bool may_instantiate_explicitly(std::string_view text);

/// Whether it names or declares a vector type that can be wider than 16 bytes.
bool may_use_wide_vectors(std::string_view text);

}  // namespace isakit
