#include "dispatch/rewrite/rewrite.hpp"

#include "dispatch/rewrite/output.hpp"
#include "dispatch/rewrite/plan.hpp"

namespace isakit {

Object rewrite(const ManifestSet& set, std::vector<Object> variants, const SourceFacts& facts) {
  Plan plan(set, std::move(variants), facts);
  plan_functions(plan);
  plan_shared_data(plan);
  plan_gates(plan);
  plan_groups(plan);
  plan_folding(plan);
  plan_inner_calls(plan);
  return Output(plan).build();
}

}  // namespace isakit
