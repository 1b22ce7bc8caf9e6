#include "dispatch/rewrite/variant.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/section_kinds.hpp"

namespace isakit {
namespace {

bool is_function(const Symbol& symbol) {
  return !symbol.is_local() || symbol.type == Symbol::function || symbol.type == Symbol::ifunc;
}

auto first_at(const std::vector<const Symbol*>& symbols, std::uint64_t offset) {
  return std::partition_point(symbols.begin(), symbols.end(),
                              [&](const Symbol* symbol) { return symbol->value < offset; });
}

}  // namespace

Variant::Variant(Object object, const Machine& machine)
    : object_(std::move(object)),
      machine_(&machine),
      symbols_in_(section_count()),
      attachments_(section_count()),
      groups_(1),
      group_ids_(section_count()) {
  globals_.reserve(object_.symbols.size());
  for (const Symbol& symbol : object_.symbols) {
    if (!symbol.is_local()) globals_.emplace(symbol.name, &symbol);
    if (symbol.section != no_id && symbol.type != Symbol::section_start) {
      symbols_in_[symbol.section].push_back(&symbol);
    }
  }
  std::unordered_map<std::string_view, std::uint32_t> ids_by_name;
  for (SectionId id = 0; id < section_count(); ++id) {
    std::sort(symbols_in_[id].begin(), symbols_in_[id].end(), [](const Symbol* a, const Symbol* b) {
      return std::tuple(a->value, a->is_local(), a) < std::tuple(b->value, b->is_local(), b);
    });
    if (section(id).owner != no_id) attachments_[section(id).owner].push_back(id);
    if (section(id).group.empty()) continue;
    const auto [entry, is_new] = ids_by_name.try_emplace(section(id).group, groups_.size());
    if (is_new) groups_.emplace_back();
    group_ids_[id] = entry->second;
    groups_[entry->second].push_back(id);
  }
  relocate_own_addresses();
}

// The assembler works out the address of a function in the same section, and leaves nothing to
// point at a stub.
void Variant::relocate_own_addresses() {
  for (SectionId id = 0; id < section_count(); ++id) {
    Section& code = object_.sections[id];
    if (!code.is_code()) continue;
    const auto known = static_cast<std::ptrdiff_t>(code.relocations.size());
    for (Relocation relocation : machine_->resolved_addresses(code)) {
      const std::int64_t bias = machine_->bias(code, relocation);
      const Symbol* function = function_at({id, std::uint64_t(relocation.addend + bias)});
      if (function == nullptr) continue;
      // Only a local name is ever resolved that early, and a global one could be interposed.
      for (auto at = first_at(symbols_in_[id], function->value);
           at != symbols_in_[id].end() && (*at)->value == function->value; ++at) {
        if ((*at)->is_local() && (*at)->type == Symbol::function) function = *at;
      }
      relocation.symbol = id_of(*function);
      relocation.addend = -bias;
      store(code.bytes, relocation.offset, std::uint32_t{0});
      code.relocations.push_back(relocation);
    }
    std::inplace_merge(code.relocations.begin(), code.relocations.begin() + known,
                       code.relocations.end(),
                       [](auto& a, auto& b) { return a.offset < b.offset; });
  }
}

bool Variant::defines_globals(SectionId id) const {
  return std::any_of(symbols_in_[id].begin(), symbols_in_[id].end(),
                     [](const Symbol* symbol) { return !symbol->is_local(); });
}

const std::vector<SectionId>& Variant::group_of(SectionId id) const {
  return groups_[group_ids_[id]];
}

const Symbol* Variant::global(std::string_view name) const {
  const auto found = globals_.find(name);
  return found == globals_.end() ? nullptr : found->second;
}

bool Variant::is_in_code(const Symbol& symbol) const {
  return symbol.section != no_id && section(symbol.section).is_code();
}

const Symbol* Variant::symbol_at(Place place) const {
  const std::vector<const Symbol*>& symbols = symbols_in_[place.section];
  const auto at = first_at(symbols, place.offset);
  return at != symbols.end() && (*at)->value == place.offset ? *at : nullptr;
}

const Symbol* Variant::function_at(Place place) const {
  if (place.section == no_id || !section(place.section).is_code()) return nullptr;
  const std::vector<const Symbol*>& symbols = symbols_in_[place.section];
  for (auto at = first_at(symbols, place.offset);
       at != symbols.end() && (*at)->value == place.offset; ++at) {
    if (is_function(**at)) return *at;
  }
  return nullptr;
}

Reference Variant::resolve(const Section& from, const Relocation& relocation) const {
  Reference reference;
  if (relocation.symbol == no_id) return reference;
  const Symbol& symbol = object_.symbols[relocation.symbol];
  reference.symbol = &symbol;
  reference.bias = machine_->bias(from, relocation);
  reference.place = {symbol.section, symbol.value + relocation.addend + reference.bias};
  if (from.is_code()) {
    if (machine_->is_branch(from, relocation)) reference.use = Reference::branch;
  } else if (from.owner != no_id || !from.is_loaded()) {
    if (symbol.is_local() || symbol.section == from.owner) reference.use = Reference::position;
  } else if (symbol.is_local() && relocation.type != machine_->pointer_relocation()) {
    // An entry of a jump table counts from the table, so `place` is not even where it leads.
    reference.use = Reference::position;
  }
  return reference;
}

std::optional<Literal> Variant::pooled_literal(const Relocation& relocation) const {
  if (relocation.symbol == no_id) return std::nullopt;
  const Symbol& symbol = object_.symbols[relocation.symbol];
  if (symbol.section == no_id || !is_constant_pool(section(symbol.section))) return std::nullopt;
  const Section& pool = section(symbol.section);
  const std::string_view bytes = pool.bytes;
  const std::uint64_t step = pool.entry_size;
  // As linkers do: a named symbol picks the entry, and for a section's symbol the addend does.
  const std::uint64_t anchor =
      symbol.value + (symbol.type == Symbol::section_start ? relocation.addend : 0);
  if (anchor >= bytes.size()) return std::nullopt;
  std::uint64_t start = anchor - anchor % step;
  std::uint64_t end = start;
  if ((pool.flags & Section::strings) != 0) {
    const auto ends_string = [&](std::uint64_t at) {
      return at >= bytes.size() || bytes.substr(at, step).find_first_not_of('\0') == bytes.npos;
    };
    while (start > 0 && !ends_string(start - step)) start -= step;
    while (!ends_string(end)) end += step;
  }
  return Literal{bytes.substr(start, end + step - start),
                 static_cast<std::int64_t>(symbol.value - start) + relocation.addend};
}

std::optional<Literal> Variant::loose_literal(Place place) const {
  const Section& data = section(place.section);
  const std::vector<const Symbol*>& symbols = symbols_in_[place.section];
  const bool has_pointers =
      !data.relocations.empty() && !format_of(object_.container).mixes_strings_and_pointers;
  if ((data.flags & Section::writable) != 0 || has_pointers || !data.group.empty() ||
      place.offset >= data.bytes.size() ||
      std::any_of(symbols.begin(), symbols.end(), [](auto* symbol) { return symbol->size != 0; })) {
    return std::nullopt;
  }
  if (referenced_offsets_.empty()) {
    referenced_offsets_.resize(section_count());
    for (const Section& from : object_.sections) {
      for (const Relocation& relocation : from.relocations) {
        const Place to = resolve(from, relocation).place;
        if (from.is_loaded() && to.section != no_id) {
          referenced_offsets_[to.section].push_back(to.offset);
        }
      }
    }
    for (auto& offsets : referenced_offsets_) std::sort(offsets.begin(), offsets.end());
  }
  // A reference into the middle of a string does not end it.
  const std::uint64_t least_end = std::min(data.bytes.find('\0', place.offset), data.bytes.size());
  const std::vector<std::uint64_t>& offsets = referenced_offsets_[place.section];
  const auto next = std::upper_bound(offsets.begin(), offsets.end(), least_end);
  const std::uint64_t end = next == offsets.end() ? data.bytes.size() : *next;
  const auto field = std::partition_point(data.relocations.begin(), data.relocations.end(),
                                          [&](auto& each) { return each.offset < place.offset; });
  if (field != data.relocations.end() && field->offset < end) return std::nullopt;
  const auto bytes = std::string_view(data.bytes).substr(place.offset, end - place.offset);
  return Literal{bytes.substr(0, bytes.find_last_not_of('\0') + 1), 0};
}

}  // namespace isakit
