#include "dispatch/rewrite/output.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/section_kinds.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

bool can_be_joined(const Section& section) {
  return is_debug_information(section) && section.group.empty() &&
         (section.flags & Section::compressed) == 0;
}

}  // namespace

Output::Output(const Plan& plan)
    : plan_(plan),
      names_(plan.set),
      listed_names_(plan.facts.listed_set != nullptr ? *plan.facts.listed_set : plan.set),
      runs_everywhere_(plan.set.isas.front().features.none()) {
  for (const Variant& variant : plan.variants) {
    const Object& object = variant.object();
    placements_.emplace_back(object.sections.size());
    symbols_.emplace_back(object.symbols.size(), no_id);
    if (object.sections.empty()) continue;
    out_.container = plan.container;
    out_.arch = object.arch;
    out_.properties = object.properties;
    out_.has_landing_pads = object.has_landing_pads;
    has_unwind_records_ |= std::any_of(object.sections.rbegin(), object.sections.rend(),
                                       [](auto& each) { return each.name == unwind_section_name; });
  }
}

Object Output::build() {
  copy_sectionless_symbols();
  copy_sections();
  for (const Stub& stub : plan_.stubs) add_stub(stub);
  for (const GateList& list : plan_.gate_lists) fill_gate_list(list);
  // NOLINTNEXTLINE(modernize-loop-convert): a relocation can bring in another section
  for (std::size_t at = 0; at < unrelocated_.size(); ++at) copy_relocations(unrelocated_[at]);
  return std::move(out_);
}

void Output::copy_sectionless_symbols() {
  for (const Variant& variant : plan_.variants) {
    for (const Symbol& symbol : variant.object().symbols) {
      if (symbol.type == Symbol::file && out_.symbols.empty()) out_.add(symbol);
      if (symbol.is_local() || symbol.section != no_id) continue;
      const std::size_t count = out_.symbols.size();
      const SymbolId id = named(symbol.name);
      Symbol& merged = out_.symbols[id];
      if (id >= count || (symbol.is_defined() && !merged.is_defined())) {
        const bool is_hidden = merged.visibility() == Symbol::hidden;
        merged = {merged.name, symbol.value, symbol.size,    symbol.binding,
                  symbol.type, symbol.other, symbol.section, symbol.special};
        if (is_hidden) merged.hide();
      }
      // The value of a common symbol is its alignment.
      merged.value = std::max(merged.value, symbol.value);
      if (!merged.is_defined() && symbol.binding == Symbol::global) merged.binding = symbol.binding;
    }
  }
}

// The rest is copied only if something points at it.
bool Output::is_wanted(SectionRef ref) const {
  const Section& section = plan_.section(ref);
  if (plan_.of(ref).is_dropped) return false;
  if (section.owner != no_id) {
    const SectionRef owner{ref.variant, section.owner};
    return plan_.of(owner).home == owner;
  }
  if (plan_.of(ref).kind != SectionPlan::per_variant || !section.is_loaded()) return true;
  return !is_constant_pool(section) &&
         (section.size() != 0 || !plan_.variants[ref.variant].symbols_in(ref.section).empty());
}

void Output::copy_sections() {
  for (VariantId variant = 0; variant < plan_.variant_count(); ++variant) {
    for (SectionId id = 0; id < plan_.variants[variant].section_count(); ++id) {
      const SectionRef ref{variant, id};
      if (!is_wanted(ref)) continue;
      const SectionId placed = place(ref).section;
      std::uint64_t& alignment = out_.sections[placed].alignment;
      alignment = std::max(alignment, plan_.section(ref).alignment);
      const SectionPlan::Kind kind = plan_.of(ref).kind;
      if (kind == SectionPlan::exported || kind == SectionPlan::initialisers ||
          !plan_.section(ref).is_loaded()) {
        export_symbols(ref);
      }
    }
  }
}

Output::Placement Output::place(SectionRef ref) {
  ref = plan_.of(ref).home;
  if (placements_[ref.variant][ref.section].section == no_id) {
    const Placement placement =
        plan_.section(ref).is_loaded() ? place_loaded(ref) : place_unloaded(ref);
    placements_[ref.variant][ref.section] = placement;
    copy_symbols(ref, placement);
  }
  return placements_[ref.variant][ref.section];
}

Section Output::copy_header(SectionRef ref) {
  const Section& from = plan_.section(ref);
  Section section{from.name, from.type,  from.flags, from.alignment, from.entry_size,
                  {},        from.zeros, {},         no_id,          {}};
  if (from.owner != no_id) {
    section.owner = place({ref.variant, from.owner}).section;
    if (!from.group.empty()) section.group = out_.sections[section.owner].group;
  } else if (plan_.of(ref).in_group) {
    const bool keeps_name = plan_.of(ref).kind == SectionPlan::exported || !from.is_loaded();
    section.group = plan_.own_names.count(from.group) != 0 && from.is_loaded() && keeps_name
                        ? own_name(from.group)
                    : keeps_name ? from.group
                                 : linked_name(from.group, ref);
  }
  return section;
}

Output::Placement Output::place_loaded(SectionRef ref) {
  Section section = copy_header(ref);
  if (section.is_code() && !has_bounds_symbols(section)) {
    section.name = variant_section_name(out_.container, plan_.set.id, plan_.isa_of[ref.variant]);
  }
  if (plan_.of(ref).kind != SectionPlan::initialisers) {
    section.bytes = plan_.section(ref).bytes;
    unrelocated_.push_back(ref);
  }
  return {out_.add(std::move(section)), 0};
}

// Markers and comments are kept once. Each variant keeps its debug information, joined as a linker
// would, since tools expect one section of each name in an object.
Output::Placement Output::place_unloaded(SectionRef ref) {
  const Section& from = plan_.section(ref);
  Placement placement;
  if (from.owner == no_id) {
    std::vector<SectionRef>& namesakes = unloaded_[{from.name, from.group}];
    for (const SectionRef& earlier : namesakes) {
      const Section& other = plan_.section(earlier);
      const Placement its = placements_[earlier.variant][earlier.section];
      const bool is_same = from.bytes == other.bytes && from.relocations.empty();
      const bool first_wins = !from.group.empty() || from.type >= Section::first_processor_type;
      if (earlier.variant != ref.variant && (is_same || first_wins)) {
        out_.sections[its.section].flags |= from.flags & Section::executable;  // of the stack
        return its;
      }
      if (can_be_joined(from) && can_be_joined(other)) placement.section = its.section;
    }
    namesakes.push_back(ref);
  }
  if (placement.section == no_id) placement.section = out_.add(copy_header(ref));
  std::string& bytes = out_.sections[placement.section].bytes;
  placement.shift = bytes.size();
  bytes += from.bytes;
  unrelocated_.push_back(ref);
  return placement;
}

void Output::copy_symbols(SectionRef ref, Placement placement) {
  const Variant& variant = plan_.variants[ref.variant];
  const Section& section = plan_.section(ref);
  const SectionPlan& fate = plan_.of(ref);
  const bool is_private = section.is_loaded() && (fate.kind == SectionPlan::per_variant ||
                                                  fate.kind == SectionPlan::shared);
  for (const Symbol* original : variant.symbols_in(ref.section)) {
    if (!original->is_local() && !is_private) continue;
    Symbol symbol = *original;
    symbol.section = placement.section;
    symbol.value += placement.shift;
    if (symbol.type == Symbol::ifunc) symbol.type = Symbol::function;
    SymbolId& id = symbols_[ref.variant][variant.id_of(*original)];
    if (!symbol.is_local() && !section.group.empty() && fate.kind == SectionPlan::per_variant) {
      symbol.name = linked_name(symbol.name, ref);
      symbol.binding =
          symbol.name == out_.sections[symbol.section].group ? Symbol::of_group : Symbol::weak;
      symbol.hide();
      id = define(std::move(symbol));
      continue;
    }
    if (!symbol.is_local() || symbol.type == Symbol::function) {
      symbol.name = names_.local(symbol.name, plan_.isa_of[ref.variant]);
    }
    symbol.binding = Symbol::local;
    symbol.other &= static_cast<std::uint8_t>(~Symbol::visibility_mask);
    id = out_.add(std::move(symbol));
  }
}

void Output::export_symbols(SectionRef ref) {
  const Placement placement = place(ref);
  for (const Symbol* original : plan_.variants[ref.variant].symbols_in(ref.section)) {
    if (original->is_local()) continue;
    const SymbolId id = named(original->name);
    if (out_.symbols[id].is_defined()) continue;
    Symbol place = *original;
    place.section = placement.section;
    place.value += placement.shift;
    define_as(id, *original, place);
  }
}

void Output::define_as(SymbolId id, const Symbol& original, const Symbol& place) {
  Symbol& symbol = out_.symbols[id];
  const bool is_hidden = symbol.name != original.name && symbol.visibility() == Symbol::hidden;
  symbol = {symbol.name, place.value,    place.size,   original.binding,
            place.type,  original.other, place.section};
  if (is_hidden) symbol.hide();
  if (plan_.own_names.count(original.name) != 0) symbol.binding = Symbol::weak;
  if (plan_.facts.wide.count(original.name) != 0 && out_.sections[place.section].group.empty())
    explain_missing_name(original.name);
}

// Another object's copy can replace this one only if it was checked for the same ISAs.
std::string Output::linked_name(std::string_view name, SectionRef ref) const {
  VariantMask isas = 0;
  for (std::uint32_t isa = 0; isa < plan_.variant_of.size(); ++isa) {
    if ((plan_.of(ref).serves & mask_of(plan_.variant_of[isa])) != 0) isas |= mask_of(isa);
  }
  return names_.linked(name, plan_.isa_of[ref.variant], isas);
}

std::string Output::own_name(std::string_view name) const {
  return names_.own(name, plan_.facts.dependent.count(name) != 0);
}

SymbolId Output::section_symbol(SectionId section) {
  if (section >= section_symbols_.size()) section_symbols_.resize(out_.sections.size(), no_id);
  if (section_symbols_[section] == no_id) {
    section_symbols_[section] =
        out_.add(Symbol{{}, 0, 0, Symbol::local, Symbol::section_start, 0, section});
  }
  return section_symbols_[section];
}

SymbolId Output::absolute_zero() {
  if (absolute_zero_ == no_id) {
    absolute_zero_ = out_.add(
        Symbol{".Lzero", 0, 0, Symbol::local, Symbol::untyped, 0, no_id, Symbol::absolute});
  }
  return absolute_zero_;
}

SymbolId Output::global(std::string_view name) {
  const auto [entry, is_new] = globals_.try_emplace(std::string(name), no_id);
  if (is_new) entry->second = out_.add(Symbol{entry->first, 0, 0, Symbol::global});
  return entry->second;
}

SymbolId Output::define(Symbol symbol) {
  const SymbolId id = global(symbol.name);
  out_.symbols[id] = std::move(symbol);
  return id;
}

// A function that passes a wide vector has a calling convention for each ISA. Under a name that
// only this set uses, a call across the set's edge fails to link instead of passing garbage.
SymbolId Output::named(std::string_view original_name) {
  const auto own = plan_.own_names.find(original_name);
  const bool is_own = own != plan_.own_names.end();
  if (!is_own && plan_.facts.wide.count(original_name) == 0) return global(original_name);
  const SymbolId id = global(
      is_own ? own_name(original_name)
             : listed_names_.of_set(original_name, "passes_a_wide_vector_so_must_be_in_the_set"));
  // Another image of the set may share what is complete.
  if (!is_own || !own->second) out_.symbols[id].hide();
  return id;
}

Address Output::own_address(VariantId variant, const Symbol& symbol, std::int64_t addend) {
  const SymbolId original = plan_.variants[variant].id_of(symbol);
  if (symbol.section == no_id) {
    if (symbols_[variant][original] == no_id) symbols_[variant][original] = out_.add(symbol);
    return {symbols_[variant][original], addend};
  }
  const SectionRef home = plan_.of({variant, symbol.section}).home;
  const Placement placement = place(home);
  const Variant& keeper = plan_.variants[home.variant];
  if (plan_.of(home).kind == SectionPlan::exported && plan_.of(home).in_group) {
    // The linker may keep another object's group, where only global names lead.
    for (const Symbol* name : keeper.symbols_in(home.section)) {
      const auto distance = static_cast<std::int64_t>(symbol.value - name->value);
      if (!name->is_local()) return {named(name->name), addend + distance};
    }
  }
  if (symbol.type == Symbol::section_start) {
    return {section_symbol(placement.section), addend + static_cast<std::int64_t>(placement.shift)};
  }
  SymbolId& id = symbols_[variant][original];
  if (id == no_id) {
    const Symbol* twin = keeper.symbol_at({home.section, symbol.value});
    if (twin != nullptr && twin->type == symbol.type)
      id = symbols_[home.variant][keeper.id_of(*twin)];
    twin = symbol.is_local() ? nullptr : keeper.global(symbol.name);
    if (twin != nullptr && twin->section == home.section) {
      id = symbols_[home.variant][keeper.id_of(*twin)];
    }
  }
  if (id == no_id) {
    id = out_.add(
        Symbol{".L" + symbol.name, symbol.value + placement.shift, 0, Symbol::local,
               symbol.type == Symbol::thread_variable ? Symbol::thread_variable : Symbol::untyped,
               0, placement.section});
  }
  return {id, addend};
}

Address Output::address_of(VariantId variant, const Target& target) {
  switch (target.kind) {
    case Target::name:
      return {named(target.symbol->name), target.addend};
    case Target::stub:
      return {stub_symbols_[target.stub_id], target.addend};
    case Target::own:
      return own_address(variant, *target.symbol, target.addend);
    case Target::number:
      break;
  }
  return {no_id, target.addend};
}

// The variant that keeps folded code describes it, and a debugger must not see it twice.
bool Output::is_gone(VariantId variant, const Target& target) const {
  if (target.kind != Target::own || target.symbol->section == no_id) return false;
  const SectionPlan& fate = plan_.of({variant, target.symbol->section});
  return fate.is_dropped ||
         (plan_.variants[variant].is_in_code(*target.symbol) && fate.home.variant != variant);
}

void Output::copy_relocations(SectionRef from) {
  const Section& section = plan_.section(from);
  const Placement placement = place(from);
  std::vector<Relocation> relocations = std::move(out_.sections[placement.section].relocations);
  relocations.reserve(relocations.size() + section.relocations.size());
  for (const Relocation& relocation : section.relocations) {
    const Target target = plan_.target_of(from, relocation);
    Address address{no_id, tombstone(section)};
    if (section.is_loaded() || !is_gone(from.variant, target)) {
      address = address_of(from.variant, target);
    } else if (plan_.machine.needs_symbols()) {
      address.symbol = absolute_zero();
    }
    relocations.push_back(
        {relocation.offset + placement.shift, relocation.type, address.symbol, address.addend});
  }
  out_.sections[placement.section].relocations = std::move(relocations);
}

}  // namespace isakit
