// What becomes of each function and section. The steps below fill it in, in their order here, and
// none of them changes an object.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "dispatch/rewrite/rewrite.hpp"
#include "dispatch/rewrite/variant.hpp"

namespace isakit {

using VariantId = std::uint32_t;  ///< counts the objects, of which one can serve several ISAs
using StubId = std::uint32_t;
using VariantMask = std::uint64_t;

constexpr VariantMask mask_of(VariantId variant) { return VariantMask{1} << variant; }

struct SectionRef {
  VariantId variant = 0;
  SectionId section = no_id;

  friend bool operator==(const SectionRef& a, const SectionRef& b) {
    return a.variant == b.variant && a.section == b.section;
  }
  friend bool operator!=(const SectionRef& a, const SectionRef& b) { return !(a == b); }
};

/// Where a stub leads when one ISA is selected: into a variant, to a name, or nowhere.
struct Destination {
  VariantId variant = 0;
  Place place;
  std::string_view name;

  bool is_missing() const { return place.section == no_id && name.empty(); }
  friend bool operator==(const Destination& a, const Destination& b) {
    return a.variant == b.variant && a.place == b.place && a.name == b.name;
  }
};

struct Stub {
  /// The kinds differ in what they do below the baseline, and where a variant lacks the code.
  enum Kind : std::uint8_t { function, resolver, gate, python_module, inner_call };
  enum Linkage : std::uint8_t {
    plain,
    merged,  ///< an inline function: the linker keeps one object's stub
    own,     ///< the same, among the set's objects alone
    split,   ///< some variants lack the function, and another object may supply those
  };
  Kind kind = function;
  Linkage linkage = plain;
  /// For an inline function: the variants in which another object's copy is better than this
  /// stub's destination, and whether other objects' stubs may need this one's copies.
  VariantMask borrows = 0;
  bool lends = false;
  bool is_compared = false;  ///< the program can see its address, and not only call through it
  std::vector<Destination> destinations;  ///< by variant
  std::vector<const Symbol*> names;       ///< the original symbols that now stand for the stub
  const Symbol* model = nullptr;          ///< a symbol of the function, if it has one
};

struct SectionPlan {
  enum Kind : std::uint8_t {
    per_variant,
    shared,        ///< one copy, which only this object can name
    exported,      ///< one copy, with its global names
    initialisers,  ///< replaced by a list of gates
  };
  Kind kind = per_variant;
  SectionRef home;           ///< the copy that stands for it; itself if it is kept
  VariantMask serves = 0;    ///< the ISAs under which the program may use this copy
  bool in_group = false;     ///< whether it stays in its COMDAT group
  bool has_address = false;  ///< other objects must agree on its address, so it keeps its name
  bool is_dropped = false;   ///< nothing leads to it any more
};

/// A start-up or exit list, with a gate for each position.
struct GateList {
  SectionRef model;
  std::vector<StubId> gates;
};

/// What a relocation points at in the result.
struct Target {
  enum Kind : std::uint8_t {
    number,
    name,  ///< `symbol`'s global name
    stub,
    own,  ///< the variant's own `symbol`, or the copy that stands for it
  };
  Kind kind = number;
  const Symbol* symbol = nullptr;
  StubId stub_id = no_id;
  std::int64_t addend = 0;
};

template <class Value>
using PlaceMap = std::unordered_map<Place, Value, Place::Hash>;

struct Plan {
  Plan(const ManifestSet& manifest_set, std::vector<Object> objects, const SourceFacts& source);

  const ManifestSet& set;
  const SourceFacts& facts;
  const Machine& machine;
  Container container = Container::elf;
  std::vector<Variant> variants;
  std::vector<std::uint32_t> isa_of;               ///< by variant: its position in the set
  std::vector<VariantId> variant_of;               ///< by position in the set
  std::vector<std::vector<SectionPlan>> sections;  ///< by variant
  std::vector<Stub> stubs;
  std::unordered_map<std::string_view, StubId> stub_named;
  std::vector<PlaceMap<std::vector<StubId>>> stubs_at;  ///< by variant and function entry
  std::vector<PlaceMap<StubId>> stub_in_slot;           ///< by variant and a relocation's place
  std::vector<PlaceMap<bool>> taken_addresses;          ///< by variant; true if code takes it
  std::vector<GateList> gate_lists;
  /// Inline functions and vtables that go by a name of the set's own, since other code must not get
  /// them in place of its copy. The value says whether every variant has it.
  std::unordered_map<std::string_view, bool> own_names;

  VariantId variant_count() const { return static_cast<VariantId>(variants.size()); }
  const Section& section(SectionRef ref) const {
    return variants[ref.variant].section(ref.section);
  }
  SectionPlan& of(SectionRef ref) { return sections[ref.variant][ref.section]; }
  const SectionPlan& of(SectionRef ref) const { return sections[ref.variant][ref.section]; }
  const std::string& isa_name(VariantId variant) const { return set.isas[isa_of[variant]].name; }

  /// Whether `lower`'s code runs wherever `variant` is selected.
  bool can_run(VariantId variant, VariantId lower) const;

  /// Whether some variant leaves it to another file to define that name.
  bool is_imported(std::string_view name) const;

  /// Adds the stub, or finds the one that leads to the same places, and returns its id.
  StubId add_stub(Stub stub);

  Target target_of(SectionRef from, const Relocation& relocation) const;

  /// Whether a call may go straight to this definition, which nothing could override.
  bool binds_locally(VariantId variant, const Symbol& function) const;
};

/// Gives stubs to the functions that have a public name.
void plan_functions(Plan& plan);

/// Finds the data that exists once, and refuses what differs between variants.
void plan_shared_data(Plan& plan);

/// Puts a gate in place of each initialiser and finaliser.
void plan_gates(Plan& plan);

/// Decides which sections stay in their groups.
void plan_groups(Plan& plan);

/// Leads the stubs of functions that need no copy of their own to a lower variant's.
void plan_cold_functions(Plan& plan);

/// Keeps one copy of what is the same in several variants.
void plan_folding(Plan& plan);

/// Gives stubs to the calls in folded code whose callees were not folded alike.
void plan_inner_calls(Plan& plan);

}  // namespace isakit
