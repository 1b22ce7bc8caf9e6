#include <algorithm>

#include "dispatch/rewrite/output.hpp"
#include "formats/bytes.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t pointer_size = 8;

// The same in every object, whatever the order of its symbols.
const std::string& least_name(const Stub& stub) {
  return (*std::min_element(stub.names.begin(), stub.names.end(),
                            [](auto* a, auto* b) { return a->name < b->name; }))
      ->name;
}

std::vector<StubRecipe::Branch> branches_to(const std::vector<Address>& targets) {
  std::vector<StubRecipe::Branch> branches;
  for (std::size_t at = targets.size(); at-- > 0;) {
    if (branches.empty() || !(branches.back().target == targets[at]))
      branches.push_back({0, targets[at]});
    branches.back().lowest_choice = static_cast<std::uint8_t>(at + 1);
  }
  // An inner call's stub need not know the lowest ISAs.
  if (branches.back().target.symbol == no_id) branches.pop_back();
  return branches;
}

}  // namespace

SymbolId Output::loader(std::string_view role) {
  const SymbolId id = global(loader_symbol(plan_.set, role));
  out_.symbols[id].hide();
  return id;
}

SectionId Output::add_code(Section code, const std::string& group) {
  code.name = stub_section_name(out_.container, plan_.set.id);
  code.flags = Section::loaded | Section::executable;
  code.group = group;
  return out_.add(std::move(code));
}

SectionId Output::add_jump(Address target, const std::string& group) {
  StubRecipe jump;
  jump.branches = {{0, target}};
  Section code = plan_.machine.stub(jump).code;
  code.alignment = 4;
  return add_code(std::move(code), group);
}

Address Output::missing_target(const Stub& stub, const std::string& group) {
  if (stub.linkage == Stub::split && plan_.facts.stand_ins.count(least_name(stub)) != 0) {
    return {section_symbol(add_jump({global(stand_in_name(least_name(stub))), 0}, group)), 0};
  }
  if (stub.kind == Stub::gate) return {loader("skip"), 0};
  if (stub.kind == Stub::resolver && stub.linkage != Stub::split) return {loader("unresolved"), 0};
  Section text;
  text.name = ".rodata.isakit";
  text.flags = Section::loaded;
  text.bytes = printable(demangle(stub.model->name)) + '\0';
  text.group = group;
  const Address name{section_symbol(out_.add(std::move(text))), 0};
  const SymbolId handler = loader(stub.kind == Stub::resolver ? "unresolved" : "missing");
  return {section_symbol(add_code(plan_.machine.report(name, handler), group)), 0};
}

// The linker keeps one object's stub for an inline function, and that object may lack a variant
// that another has. So each real copy is offered under a name, through a jump that the linker keeps
// one of. A stub goes by that name where it has no copy, and its weak definition is the last
// resort.
Address Output::link_variant(const Stub& stub, std::uint32_t isa, Address target,
                             const std::string& group) {
  if (!format().ranks_definitions) return target;
  const bool borrows = (stub.borrows & mask_of(plan_.variant_of[isa])) != 0;
  const std::string name = names_.linked(least_name(stub), isa, mask_of(isa)) + ".lent";
  const SectionId jump = add_jump(target, borrows ? group : name);
  const SymbolId link =
      define({name, 0, out_.sections[jump].size(), borrows ? Symbol::weak : Symbol::global,
              Symbol::function, Symbol::hidden, jump});
  return borrows ? Address{link, 0} : target;
}

Address Output::branch_target(const Stub& stub, std::uint32_t isa, const std::string& group,
                              Address& missing) {
  const Destination& to = stub.destinations[plan_.variant_of[isa]];
  Address target;
  if (to.is_missing()) {
    if (missing.symbol == no_id) missing = missing_target(stub, group);
    target = missing;
  } else if (!to.name.empty()) {
    target = {named(to.name), 0};
  } else if (const Symbol* function = plan_.variants[to.variant].function_at(to.place)) {
    target = own_address(to.variant, *function, 0);
  } else {
    target = {section_symbol(place({to.variant, to.place.section}).section),
              static_cast<std::int64_t>(to.place.offset)};
  }
  if (stub.lends) return link_variant(stub, isa, target, group);
  if (stub.linkage != Stub::split) return target;

  // Each variant goes by a global name, so that another object's code overrides the report.
  const Symbol& there = out_.symbols[target.symbol];
  Symbol link{names_.linked(least_name(stub), isa, mask_of(isa)),
              there.value + target.addend,
              there.size,
              to.is_missing() ? Symbol::weak : stub.model->binding,
              Symbol::function,
              stub.model->other,
              there.section};
  link.hide();
  return {define(std::move(link)), 0};
}

// A pointer to the function is now the stub's, so that takes its alignment, and the bytes before it
// that say what its type is. The entry moves behind those.
std::uint64_t Output::keep_attributes(const Stub& stub, Section& code) const {
  constexpr std::uint64_t longest_prefix = 64;
  const auto first = std::find_if(stub.destinations.begin(), stub.destinations.end(),
                                  [](auto& to) { return to.place.section != no_id; });
  if (first == stub.destinations.end() || stub.kind == Stub::gate || stub.kind == Stub::inner_call)
    return 0;
  std::uint64_t alignment = ~std::uint64_t{0};
  for (const Destination& to : stub.destinations) {
    if (to.place.section != no_id)
      alignment = std::min(alignment, plan_.section({to.variant, to.place.section}).alignment);
  }
  code.alignment = std::max(code.alignment, alignment);
  const std::uint64_t size =
      plan_.facts.has_prefixes ? std::min(first->place.offset, longest_prefix) : 0;
  const std::uint64_t entry = align_up(size, code.alignment);
  code.bytes.insert(
      0, std::string(entry - size, '\0') + plan_.section({first->variant, first->place.section})
                                               .bytes.substr(first->place.offset - size, size));
  for (Relocation& relocation : code.relocations) relocation.offset += entry;
  return entry;
}

// Returns the stub's place and size as a local symbol.
Symbol Output::add_stub_code(const Stub& stub, const std::vector<Address>& targets,
                             const std::string& group) {
  StubRecipe recipe;
  recipe.branches = branches_to(targets);
  if (runs_everywhere_ && recipe.branches.size() == 1) {
    const Symbol& code = out_.symbols[targets.front().symbol];
    if (group.empty() && code.is_local() && code.section != no_id) {
      return {{},
              code.value + targets.front().addend,
              code.size,
              Symbol::local,
              Symbol::function,
              0,
              code.section};
    }
    recipe.branches.front().lowest_choice = 0;
  }
  if (!runs_everywhere_) {
    const bool is_entry = !stub.names.empty() && least_name(stub) == format().library_entry;
    if (stub.kind == Stub::gate) recipe.refusal = loader("skip");
    if (is_entry) recipe.refusal = loader(format().library_entry_refusal);
    if (stub.kind == Stub::resolver) recipe.refusal = loader("unresolved");
    if (stub.kind == Stub::python_module) recipe.refusal = loader("import");
  }
  recipe.choice = loader("choice");
  recipe.select = loader(recipe.refusal == no_id ? "require" : "start");
  recipe.landing_pad = out_.has_landing_pads;

  MachineCode made = plan_.machine.stub(recipe);
  const std::uint64_t size = made.code.size();
  const std::uint64_t entry = keep_attributes(stub, made.code);
  const SectionId section = add_code(std::move(made.code), group);
  if (has_unwind_records_) {
    made.unwind.owner = section;
    made.unwind.relocations.front().symbol = section_symbol(section);
    made.unwind.relocations.front().addend = static_cast<std::int64_t>(entry);
    out_.add(std::move(made.unwind));
  }
  return {{}, entry, size, Symbol::local, Symbol::function, 0, section};
}

// Where only global names are involved, the linker keeps one object's stub.
void Output::add_inner_stub(const Stub& stub) {
  std::vector<Address> targets(plan_.variant_of.size());
  Address missing;
  std::string identity;
  bool is_mergeable = true;
  for (std::uint32_t isa = 0; isa < plan_.variant_of.size(); ++isa) {
    if (!stub.destinations[plan_.variant_of[isa]].is_missing()) {
      targets[isa] = branch_target(stub, isa, {}, missing);
      is_mergeable &= !out_.symbols[targets[isa].symbol].is_local();
      identity += out_.symbols[targets[isa].symbol].name;
    } else if (isa > 0 && targets[isa - 1].symbol != no_id) {
      // No caller comes here under this ISA.
      targets[isa] = includes(plan_.set.isas[isa].features, plan_.set.isas[isa - 1].features)
                         ? targets[isa - 1]
                         : Address{loader("require"), 0};
    }
    identity += ' ';
  }
  const std::string name =
      names_.of_set(stub.model->name, is_mergeable ? "stub_" + hex_digest(identity) : "stub");
  Symbol entry = add_stub_code(stub, targets, is_mergeable ? name : "");
  entry.name = name;
  if (is_mergeable) {
    entry.binding = Symbol::of_group;
    entry.hide();
  }
  stub_symbols_.push_back(is_mergeable ? define(std::move(entry)) : out_.add(std::move(entry)));
}

// A linker takes no more of a static library once a function is defined, but GNU ld does look there
// for a real definition of a common symbol. So the objects of a split function find each other.
void Output::add_split_markers(const Stub& stub) {
  if (!format().searches_for_commons) return;
  Section mark{".bss.isakit",
               Section::zeroed,
               Section::loaded | Section::writable,
               1,
               0,
               {},
               1,
               {},
               no_id,
               {}};
  const SectionId section = out_.add(std::move(mark));
  for (std::uint32_t isa = 0; isa < plan_.variant_of.size(); ++isa) {
    Symbol marker{names_.linked(least_name(stub), isa, mask_of(isa)) + ".exists",
                  0,
                  1,
                  stub.model->binding,
                  Symbol::variable,
                  Symbol::hidden,
                  section};
    if (stub.destinations[plan_.variant_of[isa]].is_missing()) {
      marker = {marker.name,   1, 1, Symbol::global, Symbol::variable, Symbol::hidden, no_id,
                Symbol::common};
    }
    define(std::move(marker));
  }
}

// GNU ld and gold print such a section's text when another file refers to the name.
void Output::explain_missing_name(const std::string& name) {
  if (!format().has_link_warnings) return;
  Section warning;
  warning.name = ".gnu.warning." + name;
  const std::string& cause = plan_.facts.wide.at(name);
  const std::string readable = demangle(name);
  warning.bytes = "isacc: " + quoted(readable) +
                  (cause.empty() ? ""
                   : cause == readable.substr(0, readable.find('('))
                       ? " has a callback that"
                       : " leads to " + quoted(cause) + ", which") +
                  " passes a vector wider than the baseline's by value, so only its own set can "
                  "call it. Pass the vector by reference, or dispatch the caller in the same set.";
  out_.add(std::move(warning));
}

void Output::add_stub(const Stub& stub) {
  if (stub.kind == Stub::inner_call) return add_inner_stub(stub);
  if (stub.linkage == Stub::split) add_split_markers(stub);
  std::string group;
  if (stub.linkage != Stub::plain) {
    const std::string count = std::to_string(stub.names.size());
    group = stub.linkage == Stub::own
                ? own_name(least_name(stub)) + count
                : names_.of_set(least_name(stub), (stub.lends ? "lender" : "stub") + count);
  }
  // In the compiler's own group, it displaces the other copies or is displaced, with its alias.
  if (stub.linkage == Stub::merged && stub.is_compared && !stub.lends && stub.names.size() == 1 &&
      format().ranks_definitions && plan_.facts.wide.count(stub.model->name) == 0)
    group = stub.model->name;
  std::vector<Address> targets(plan_.variant_of.size());
  Address missing;
  for (std::uint32_t isa = 0; isa < plan_.variant_of.size(); ++isa) {
    targets[isa] = branch_target(stub, isa, group, missing);
  }
  Symbol entry = add_stub_code(stub, targets, group);
  if (stub.kind == Stub::resolver) entry.type = Symbol::ifunc;
  if (stub.model != nullptr) entry.other = stub.model->other & ~Symbol::visibility_mask;

  SymbolId public_name = no_id;
  for (const Symbol* original : stub.names) {
    if (original->is_local()) continue;
    public_name = named(original->name);
    define_as(public_name, *original, entry);
    if (stub.linkage == Stub::split && plan_.facts.wide.count(original->name) != 0)
      explain_missing_name(original->name);
  }
  // A local label cannot be overridden, as a local alias of the function could not be. It is an
  // assembler's temporary where there is a better name to show.
  entry.name = public_name != no_id ? ".Lstub"
               : stub.model         ? names_.of_set(stub.model->name, "stub")
                                    : names_.of_set("isakit", "gate");
  if (public_name != no_id && stub.kind != Stub::resolver)
    entry = {entry.name, entry.value, 0, Symbol::local, Symbol::untyped, 0, entry.section};
  // Where nothing can override a name, it serves, and its type puts the stub into the table of
  // control-flow guard.
  const bool has_label = group.empty() && (format().can_interpose || public_name == no_id);
  stub_symbols_.push_back(has_label ? out_.add(std::move(entry)) : public_name);
}

void Output::fill_gate_list(const GateList& list) {
  Section& section = out_.sections[place(list.model).section];
  section.bytes.resize(list.gates.size() * pointer_size);
  for (std::size_t at = 0; at < list.gates.size(); ++at) {
    section.relocations.push_back(
        {at * pointer_size, plan_.machine.pointer_relocation(), stub_symbols_[list.gates[at]], 0});
  }
}

}  // namespace isakit
