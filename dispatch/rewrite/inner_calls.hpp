// A function that is the same in several variants can be kept once even though it calls one that is
// not: that call then goes through a private stub.
#pragma once

#include "dispatch/rewrite/plan.hpp"

namespace isakit {

/// The function that a call or tail call enters, if a stub may stand in between; else null.
const Symbol* stubbable_callee(const Plan& plan, SectionRef from, const Relocation& relocation);

}  // namespace isakit
