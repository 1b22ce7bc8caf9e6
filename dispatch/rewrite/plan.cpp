#include "dispatch/rewrite/plan.hpp"

#include <algorithm>
namespace isakit {
namespace {

// Shared data that only some variants have gives a stub that knows only those. It is the same
// function as one that agrees with it wherever both lead somewhere.
bool can_merge(const Stub& known, const Stub& added) {
  if (known.kind != added.kind && (known.kind == Stub::resolver || added.kind == Stub::resolver)) {
    return false;
  }
  if (!added.names.empty()) {
    return known.linkage == added.linkage && known.borrows == added.borrows &&
           known.destinations == added.destinations;
  }
  for (std::size_t at = 0; at < known.destinations.size(); ++at) {
    const Destination& had = known.destinations[at];
    const Destination& wanted = added.destinations[at];
    if (!(had == wanted || wanted.is_missing() || (had.is_missing() && known.names.empty()))) {
      return false;
    }
  }
  return true;
}

StubId find_mergeable(const Plan& plan, const Stub& stub) {
  for (const Destination& destination : stub.destinations) {
    const auto& stubs_at = plan.stubs_at[destination.variant];
    const auto found = stubs_at.find(destination.place);
    if (found == stubs_at.end()) continue;
    for (const StubId id : found->second) {
      if (can_merge(plan.stubs[id], stub)) return id;
    }
  }
  return no_id;
}

StubId stub_for_address(const Plan& plan, VariantId variant, Place place) {
  const auto found = plan.stubs_at[variant].find(place);
  if (found == plan.stubs_at[variant].end()) return no_id;
  for (const StubId id : found->second) {
    if (plan.stubs[id].kind != Stub::resolver) return id;
  }
  return no_id;
}

}  // namespace

Plan::Plan(const ManifestSet& manifest_set, std::vector<Object> objects, const SourceFacts& source)
    : set(manifest_set), facts(source), machine(machine_of(set.isas.front().arch)) {
  for (std::uint32_t isa = 0; isa < objects.size(); ++isa) {
    const bool is_reused = isa < facts.served_by.size() && facts.served_by[isa] != isa;
    variant_of.push_back(is_reused ? variant_of[facts.served_by[isa]]
                                   : static_cast<VariantId>(isa_of.size()));
    if (!is_reused) isa_of.push_back(isa);
  }
  sections.resize(isa_of.size());
  stubs_at.resize(isa_of.size());
  stub_in_slot.resize(isa_of.size());
  taken_addresses.resize(isa_of.size());
  variants.reserve(isa_of.size());
  for (VariantId id = 0; id < isa_of.size(); ++id) {
    const Variant& variant = variants.emplace_back(std::move(objects[isa_of[id]]), machine);
    if (variant.section_count() != 0) container = variant.object().container;
    sections[id].resize(variant.section_count());
    for (SectionId section = 0; section < variant.section_count(); ++section) {
      sections[id][section].home = {id, section};
      sections[id][section].serves = mask_of(id);
    }
  }
}

bool Plan::can_run(VariantId variant, VariantId lower) const {
  return includes(set.isas[isa_of[variant]].features, set.isas[isa_of[lower]].features);
}

bool Plan::is_imported(std::string_view name) const {
  return std::any_of(variants.begin(), variants.end(), [&](const Variant& variant) {
    const Symbol* const symbol = variant.global(name);
    return symbol != nullptr && !symbol->is_defined();
  });
}

StubId Plan::add_stub(Stub stub) {
  if (stub.kind == Stub::gate) {
    stubs.push_back(std::move(stub));
    return static_cast<StubId>(stubs.size() - 1);
  }
  StubId id = find_mergeable(*this, stub);
  if (id == no_id) {
    id = static_cast<StubId>(stubs.size());
    stubs.push_back({stub.kind,
                     stub.linkage,
                     stub.borrows,
                     false,
                     false,
                     std::vector<Destination>(variants.size()),
                     {},
                     stub.model});
  }
  Stub& known = stubs[id];
  known.lends |= stub.lends;
  known.is_compared |= stub.is_compared;
  if (stub.kind == Stub::python_module) known.kind = stub.kind;
  for (VariantId variant = 0; variant < variant_count(); ++variant) {
    const Destination& destination = stub.destinations[variant];
    if (destination.is_missing() || !known.destinations[variant].is_missing()) continue;
    known.destinations[variant] = destination;
    if (destination.variant == variant) stubs_at[variant][destination.place].push_back(id);
  }
  for (const Symbol* name : stub.names) {
    known.names.push_back(name);
    stub_named.emplace(name->name, id);
  }
  return id;
}

bool Plan::binds_locally(VariantId variant, const Symbol& function) const {
  if (function.type == Symbol::ifunc) return false;
  // Every definition of an inline function means the same.
  if (function.is_local() || !variants[variant].section(function.section).group.empty())
    return true;
  return function.binding == Symbol::global && !facts.calls_by_name &&
         facts.redirected.count(function.name) == 0 &&
         (!facts.interposable || function.visibility() != Symbol::visible);
}

Target Plan::target_of(SectionRef from, const Relocation& relocation) const {
  const Variant& variant = variants[from.variant];
  const Reference reference = variant.resolve(section(from), relocation);
  const Symbol* symbol = reference.symbol;
  const auto as = [&](Target::Kind kind) { return Target{kind, symbol, no_id, relocation.addend}; };
  const auto as_stub = [&](StubId id) { return Target{Target::stub, symbol, id, -reference.bias}; };

  if (symbol == nullptr) return as(Target::number);
  if (of(from).kind != SectionPlan::per_variant || reference.use == Reference::branch) {
    const auto slot = stub_in_slot[from.variant].find({from.section, relocation.offset});
    if (slot != stub_in_slot[from.variant].end()) return as_stub(slot->second);
  }
  if (symbol->section == no_id) return as(symbol->is_local() ? Target::own : Target::name);
  if (!variant.is_in_code(*symbol)) {
    const SectionPlan::Kind kind = of({from.variant, symbol->section}).kind;
    const bool keeps_name = kind == SectionPlan::exported || kind == SectionPlan::initialisers;
    return as(keeps_name && !symbol->is_local() ? Target::name : Target::own);
  }
  if (reference.use == Reference::position ||
      (reference.use == Reference::branch && binds_locally(from.variant, *symbol))) {
    return as(Target::own);
  }
  if (!symbol->is_local() || symbol->type == Symbol::ifunc) {
    const auto named = stub_named.find(symbol->name);
    if (named != stub_named.end()) {
      return symbol->is_local() ? as_stub(named->second) : as(Target::name);
    }
  }
  const StubId id = stub_for_address(*this, from.variant, reference.place);
  return id == no_id ? as(Target::own) : as_stub(id);
}

}  // namespace isakit
