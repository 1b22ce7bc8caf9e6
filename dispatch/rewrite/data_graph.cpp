#include "dispatch/rewrite/data_graph.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/section_kinds.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::string sizes_differ(const Plan& plan, VariantId a, std::uint64_t a_size, VariantId b,
                         std::uint64_t b_size) {
  return "is " + std::to_string(a_size) + " bytes for " + plan.isa_name(a) + " and " +
         std::to_string(b_size) + " for " + plan.isa_name(b) +
         ". Variants share data: give it one size, or make it file-local.";
}

std::string values_differ(const Plan& plan, VariantId a, VariantId b) {
  return "has one value for " + plan.isa_name(a) + " and another for " + plan.isa_name(b) +
         ". Variants share data: give it one value, make it file-local, or return the value from "
         "a function.";
}

// Commons and absolute symbols have no section to compare, and a name must be of one kind.
void compare_symbols(const Plan& plan) {
  std::unordered_map<std::string_view, std::pair<VariantId, const Symbol*>> firsts;
  for (VariantId id = 0; id < plan.variant_count(); ++id) {
    for (const Symbol& symbol : plan.variants[id].object().symbols) {
      if (symbol.is_local() || !symbol.is_defined()) continue;
      const auto [first_id, first] = firsts.try_emplace(symbol.name, id, &symbol).first->second;
      std::string difference;
      if (first->special != symbol.special ||
          plan.variants[first_id].is_in_code(*first) != plan.variants[id].is_in_code(symbol) ||
          (symbol.special == Symbol::absolute && symbol.value != first->value)) {
        difference = values_differ(plan, first_id, id);
      } else if (symbol.special != 0 && symbol.size != first->size) {
        difference = sizes_differ(plan, first_id, first->size, id, symbol.size);
      }
      if (!difference.empty()) throw Error(quoted(demangle(symbol.name)) + " " + difference);
    }
  }
}

class GraphBuilder {
 public:
  explicit GraphBuilder(const Plan& plan) : plan_(plan) {}

  std::vector<DataNode> build() {
    add_roots();
    // NOLINTNEXTLINE(modernize-loop-convert): examining a node adds more
    for (std::size_t id = 0; id < nodes_.size(); ++id) {
      DataNode node = nodes_[id];
      examine(node);
      nodes_[id] = std::move(node);
    }
    return std::move(nodes_);
  }

 private:
  const Variant& variant_of(SectionRef ref) const { return plan_.variants[ref.variant]; }

  std::size_t node_for(const std::vector<SectionRef>& members) {
    std::string key;
    for (const SectionRef& member : members) append(key, member);
    const auto [entry, is_new] = ids_.try_emplace(std::move(key), nodes_.size());
    if (is_new) nodes_.emplace_back().members = members;
    return entry->second;
  }

  std::size_t node_for_name(std::string_view name) {
    std::vector<SectionRef> members;
    for (VariantId id = 0; id < plan_.variant_count(); ++id) {
      const Symbol* symbol = plan_.variants[id].global(name);
      if (symbol != nullptr && symbol->section != no_id) members.push_back({id, symbol->section});
    }
    return node_for(members);
  }

  bool is_data(SectionRef ref) const {
    const Section& section = plan_.section(ref);
    return section.is_loaded() && !section.is_code() && !is_initialiser_list(section);
  }

  void add_roots() {
    std::map<std::pair<std::string_view, std::size_t>, std::vector<SectionRef>> user_named;
    for (VariantId variant = 0; variant < plan_.variant_count(); ++variant) {
      std::map<std::string_view, std::size_t> seen;
      for (SectionId id = 0; id < plan_.variants[variant].section_count(); ++id) {
        const Section& section = plan_.section({variant, id});
        if (!is_data({variant, id})) continue;
        for (const Symbol* symbol : plan_.variants[variant].symbols_in(id)) {
          if (symbol->is_local()) continue;
          const std::size_t node = node_for_name(symbol->name);
          nodes_[node].is_root = true;
          if (is_user_named(section) && has_bounds_symbols(section))
            require_everywhere(nodes_[node]);
        }
        if (is_user_named(section) && section.size() != 0 && section.group.empty()) {
          user_named[{section.name, seen[section.name]++}].push_back({variant, id});
        }
      }
    }
    for (const auto& [key, members] : user_named) {
      const std::size_t id = node_for(members);
      nodes_[id].is_root = true;
      require_everywhere(nodes_[id]);
    }
  }

  void require_everywhere(DataNode& node) const {
    if (node.members.size() == plan_.variant_count()) return;
    node.difference = "exists for " + plan_.isa_name(node.members.front().variant) +
                      " but not for every ISA. Variants share the sections that you name: "
                      "give them the same contents for every ISA.";
  }

  void examine(DataNode& node) {
    for (const SectionRef& member : node.members) {
      node.points_into_code |= points_into_code(member);
      if (node.difference.empty()) node.difference = compare_contents(node.members.front(), member);
    }
    if (node.points_into_code) {
      node.difference =
          "holds addresses inside a function, which differ between variants. Make "
          "it file-local.";
    }
    const std::size_t count = plan_.section(node.members.front()).relocations.size();
    for (std::size_t at = 0; at < count && node.difference.empty(); ++at) follow(node, at);
  }

  bool points_into_code(SectionRef ref) const {
    const Variant& variant = variant_of(ref);
    const Section& section = plan_.section(ref);
    return std::any_of(section.relocations.begin(), section.relocations.end(), [&](auto& each) {
      const Reference to = variant.resolve(section, each);
      return to.symbol != nullptr && to.symbol->is_local() && variant.is_in_code(*to.symbol) &&
             variant.function_at(to.place) == nullptr;
    });
  }

  std::string compare_contents(SectionRef first, SectionRef other) const {
    const Section& a = plan_.section(first);
    const Section& b = plan_.section(other);
    if (first == other) return {};
    bool is_moved = false;
    for (const Symbol* symbol : variant_of(first).symbols_in(first.section)) {
      const Symbol* twin = symbol->is_local() ? nullptr : variant_of(other).global(symbol->name);
      if (twin == nullptr || twin->section == no_id) continue;
      if (twin->size != symbol->size && variant_of(first).symbols_in(first.section).size() == 1) {
        return sizes_differ(plan_, first.variant, symbol->size, other.variant, twin->size);
      }
      is_moved |= twin->value != symbol->value || twin->size != symbol->size;
    }
    if (a.size() != b.size()) {
      return sizes_differ(plan_, first.variant, a.size(), other.variant, b.size());
    }
    const auto same_field = [](auto& x, auto& y) {
      return x.offset == y.offset && x.type == y.type;
    };
    if (is_moved || a.bytes != b.bytes || ((a.flags ^ b.flags) & Section::per_thread) != 0 ||
        !std::equal(a.relocations.begin(), a.relocations.end(), b.relocations.begin(),
                    b.relocations.end(), same_field)) {
      return values_differ(plan_, first.variant, other.variant);
    }
    return {};
  }

  // What one variant's pointer leads to, reduced to what must agree between variants.
  struct Pointee {
    enum Kind : std::uint8_t { named, function, literal, data };
    Kind kind = named;
    Literal value;  // the name and addend, the literal, or only the offset into data
    Place place;
  };

  Pointee pointee(SectionRef from, std::size_t index) const {
    const Variant& variant = variant_of(from);
    const Relocation& relocation = plan_.section(from).relocations[index];
    const Reference to = variant.resolve(plan_.section(from), relocation);
    if (to.symbol == nullptr) return {Pointee::named, {{}, relocation.addend}, {}};
    if (!to.symbol->is_local() || to.symbol->section == no_id || to.symbol->type == Symbol::ifunc) {
      return {Pointee::named, {to.symbol->name, relocation.addend}, to.place};
    }
    if (variant.is_in_code(*to.symbol)) return {Pointee::function, {}, to.place};
    if (auto literal = variant.pooled_literal(relocation)) return {Pointee::literal, *literal, {}};
    if (auto literal = variant.loose_literal(to.place)) return {Pointee::literal, *literal, {}};
    return {Pointee::data, {{}, static_cast<std::int64_t>(to.place.offset)}, to.place};
  }

  void follow(DataNode& node, std::size_t index) {
    const Pointee first = pointee(node.members.front(), index);
    std::vector<Destination> places;
    for (const SectionRef& member : node.members) {
      const Pointee each = pointee(member, index);
      if (each.kind != first.kind || !(each.value == first.value)) {
        node.difference = values_differ(plan_, node.members.front().variant, member.variant);
        return;
      }
      if (each.place.section != no_id) places.push_back({member.variant, each.place, {}});
    }
    if (first.kind == Pointee::named && passes_wide_vector(first.value.bytes)) {
      node.difference = points_at_wide(first.value.bytes);
    }
    node.points_at_own_name |=
        first.kind == Pointee::named && plan_.own_names.count(first.value.bytes) != 0;
    if (places.empty()) return;
    const SectionRef target{places.front().variant, places.front().place.section};
    if (first.kind == Pointee::data) {
      std::vector<SectionRef> members;
      members.reserve(places.size());
      for (const Destination& each : places) members.push_back({each.variant, each.place.section});
      node.targets.push_back(node_for(members));
    } else if (is_data(target)) {
      node.targets.push_back(node_for_name(first.value.bytes));
    } else if (plan_.section(target).is_code() && plan_.stub_named.count(first.value.bytes) == 0) {
      node.points_at_private_inline |= first.kind == Pointee::named;
      add_slot(node, index, places);
    }
  }

  bool passes_wide_vector(std::string_view function) const {
    const auto found = plan_.facts.wide.find(function);
    return found != plan_.facts.wide.end() && found->second.empty();
  }

  static std::string points_at_wide(std::string_view function) {
    return "points at " + quoted(demangle(function)) +
           ", which passes a vector wider than the baseline's by value, so that its calling "
           "convention depends on the ISA. Pass the vector by reference, or use --whole-program "
           "if only dispatched sources call it.";
  }

  void add_slot(DataNode& node, std::size_t index, const std::vector<Destination>& places) const {
    DataNode::Slot slot{plan_.section(node.members.front()).relocations[index].offset, {}};
    slot.stub.destinations.resize(plan_.variant_count());
    for (const Destination& each : places) {
      const Symbol* function = plan_.variants[each.variant].function_at(each.place);
      if (function == nullptr || places.size() != node.members.size()) {
        node.difference =
            values_differ(plan_, node.members.front().variant, node.members.back().variant);
        return;
      }
      if (passes_wide_vector(function->name)) node.difference = points_at_wide(function->name);
      if (slot.stub.model == nullptr) slot.stub.model = function;
      slot.stub.destinations[each.variant] = each;
    }
    node.slots.push_back(std::move(slot));
  }

  const Plan& plan_;
  std::vector<DataNode> nodes_;
  std::unordered_map<std::string, std::size_t> ids_;
};

}  // namespace

std::vector<DataNode> build_data_graph(const Plan& plan) {
  compare_symbols(plan);
  return GraphBuilder(plan).build();
}

std::string describe(const Plan& plan, const DataNode& node) {
  const SectionRef first = node.members.front();
  std::vector<std::string> names;
  for (const Symbol* symbol : plan.variants[first.variant].symbols_in(first.section)) {
    constexpr std::size_t most = 4;
    if (names.size() == most) names.emplace_back("...");
    if (symbol->size != 0 && names.size() < most) names.push_back(quoted(demangle(symbol->name)));
  }
  if (!names.empty() && !is_user_named(plan.section(first))) return names.front();
  return "the section " + quoted(plan.section(first).name) +
         (names.empty() ? "" : ", which holds " + join(names, ", ") + ",");
}

}  // namespace isakit
