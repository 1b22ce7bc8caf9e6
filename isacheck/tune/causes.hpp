// Why a hot function gains nothing, as far as its instructions show.
#pragma once

#include "isacheck/tune/sampler.hpp"

namespace isakit::tune {

/// Sentences. `spots` are its samples under the highest cap, and there are some.
std::string likely_cause(const std::map<Spot, int>& spots);

}  // namespace isakit::tune
