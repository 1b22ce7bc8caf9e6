// The ISA-dependent declarations of headers that a source uses. Where a source on the other side of
// the set's edge uses one too, a value may cross, and nothing shows whether one does.
#pragma once

#include "dispatch/checks/survey.hpp"
#include "formats/isakit/uses.hpp"

namespace isakit {

/// Without what the user has waived. A source outside the set uses only the baseline's text.
std::vector<SharedUse> shared_uses(const Job& job, const Survey& survey, bool is_outside);

/// Those of a dispatched source's uses that the headers of --exports offer to anyone.
std::vector<SharedUse> exported_uses(const Job& job, const Survey& survey);

/// A header's macro that follows the ISA and that the source's own text expands; else empty.
std::string expanded_header_macro(const Job& job, const Survey& survey);

}  // namespace isakit
