// Libraries whose types are known to change their layout with the ISA, and that have a cure.
#pragma once

#include "dispatch/checks/survey.hpp"
#include "dispatch/compilers/variants.hpp"

namespace isakit {

/// Throws Error if the source uses one without its cure.
void check_layouts(const Job& job, const Variants& variants);

/// The folders of those that the source uses. A dispatched source gets no further without the cure,
/// and with it their values may cross the edge.
Words cured_folders(const Survey& survey);

}  // namespace isakit
