#pragma once

#include <optional>
#include <string>

#include "isapack/inputs.hpp"

namespace isakit {

/// Audits an input against the ISA that it is declared as, and throws Refusal if it needs more.
/// Where the audit cannot tell, returns a warning, or refuses too if `strict`.
std::optional<std::string> audit_input(const Input& input, bool strict);

}  // namespace isakit
