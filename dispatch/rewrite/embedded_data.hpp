// Assembly, as with .incbin, can put global data into the read-only section where the compiler
// keeps its nameless constants. The first must be shared, and the second are each variant's own.
#pragma once

#include "dispatch/rewrite/machine.hpp"

namespace isakit {

/// Moves such data to a section of its own, in every variant.
void separate_embedded_data(std::vector<Object>& variants, const Machine& machine);

}  // namespace isakit
