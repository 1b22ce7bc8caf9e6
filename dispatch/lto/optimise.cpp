#include "dispatch/lto/optimise.hpp"

#include <algorithm>

#include "dispatch/compilers/diagnostics.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/compilers/job_slots.hpp"
#include "dispatch/loader_build.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

using Units = std::vector<const LtoUnit*>;

// The options that shape code. The rest are about libraries and the final file.
Words code_options(const LtoLink& link) {
  const Words wanted = {"-O*", "-g*", "-f*", "-m*", "--param*", "-W*", "-w", "--ld-path*lld*"};
  const Words unwanted = split_response(
      "-W[alp],* -gsplit-dwarf* -gz* -fwhole-program* -fsanitize* -fprofile-* -fopenmp* "
      "-f[pP][iI][cC] -ffat-lto-objects -mllvm*");
  // Unless it is told, GCC takes each global of a partial link for replaceable, and inlines none.
  Words words = {link.makes_library ? "-fPIC" : "-fPIE", "-flto"};
  for (const Words& option : link.inherited) {
    const std::string& name = option.front();
    for (const std::string_view item :
         split(starts_with(name, "-Wl,") ? name : std::string_view(), ',')) {
      if (matches_any({"--lto-*", "--thinlto-*", "*-plugin-opt=*"}, item))
        words.push_back("-Wl," + std::string(item));
    }
    if (!matches_any(wanted, name) || matches_any(unwanted, name)) continue;
    // mold joins the sections of different functions, and gold cannot be told to keep them apart.
    words +=
        starts_with(name, "-fuse-ld=") && !contains(name, "lld") ? Words{"-fuse-ld=bfd"} : option;
  }
  return words + link.compiler.partial_link_flags() + link.compiler.unused_option_flags() +
         split_response(
             "-r -nostdlib -Wl,--unique,--build-id=none -ffunction-sections -fdata-sections");
}

std::size_t server_of(const LtoUnit& unit, std::size_t isa) {
  return unit.facts.served_by.empty() ? isa : unit.facts.served_by[isa];
}

// Under `auto`, an ISA needs a variant only if some source has one of its own for it.
std::vector<std::size_t> common_servers(const Units& units) {
  const std::vector<Isa>& isas = units.front()->set.isas;
  std::vector<std::size_t> servers;
  for (std::size_t isa = 0; isa < isas.size(); ++isa) {
    const auto can_serve = [&](std::size_t lower) {
      return includes(isas[isa].features, isas[lower].features) &&
             std::all_of(units.begin(), units.end(), [&](const LtoUnit* unit) {
               return server_of(*unit, lower) == server_of(*unit, isa);
             });
    };
    std::size_t lower = 0;
    while (lower < isa && !(servers[lower] == lower && can_serve(lower))) ++lower;
    servers.push_back(lower);
  }
  return servers;
}

std::vector<Object> link_variants(const LtoLink& link, const Units& units,
                                  const std::vector<std::size_t>& servers) {
  const std::vector<Isa>& isas = units.front()->set.isas;
  const TemporaryFolder folder("isacc-");
  const auto file_for = [&](std::size_t isa, const std::string& name) {
    return (folder.path() / (std::to_string(isa) + "-" + name)).u8string();
  };
  std::vector<std::size_t> linked;
  std::vector<Words> commands;
  for (std::size_t isa = 0; isa < isas.size(); ++isa) {
    Words inputs;
    for (const LtoUnit* unit : units) {
      const std::string& code = unit->code[server_of(*unit, isa)];
      if (servers[isa] != isa || code.empty()) continue;
      write_file(
          fs::u8path(inputs.emplace_back(file_for(isa, std::to_string(inputs.size()) + ".o"))),
          code);
    }
    if (inputs.empty()) continue;
    write_file(fs::u8path(file_for(isa, "inputs")), join_response(inputs));
    linked.push_back(isa);
    commands.push_back(link.compiler.target().bare_command + code_options(link) +
                       link.compiler.flags_for(isas[isa]) +
                       Words{"@" + file_for(isa, "inputs"), "-o", file_for(isa, "set.o")});
  }
  std::vector<Object> objects(isas.size());
  std::vector<CompilerOutput> outputs(linked.size());
  run_side_by_side(
      linked.size(), link.options.jobs, {}, [&](std::size_t at) { return commands[at]; },
      [&](std::size_t at, const Outcome& outcome) {
        const std::string& name = isas[linked[at]].name;
        if (outcome.status != 0)
          throw Error("it failed for " + name + ", where the compiler said " +
                      first_error(outcome.output));
        outputs[at] = {name, outcome.output};
        objects[linked[at]] = read_object(read_file(fs::u8path(file_for(linked[at], "set.o"))));
        return true;
      });
  say(merge_diagnostics(outputs));
  return objects;
}

SourceFacts facts_of_all(const LtoLink& link, const Units& units, DeclaredNames& declared) {
  SourceFacts facts;
  for (const LtoUnit* unit : units) {
    facts.interposable |= unit->facts.interposable && link.makes_library;
    facts.calls_by_name |= unit->facts.calls_by_name;
    facts.instantiated.insert(unit->facts.instantiated.begin(), unit->facts.instantiated.end());
    facts.wide.insert(unit->facts.wide.begin(), unit->facts.wide.end());
    for (const auto list :
         {&DeclaredNames::of_headers, &DeclaredNames::of_source, &DeclaredNames::templates})
      (declared.*list).insert((unit->declared.*list).begin(), (unit->declared.*list).end());
  }
  facts.served_by = common_servers(units);
  return facts;
}

}  // namespace

std::string optimise_together(const LtoLink& link, const Units& units) {
  const ManifestSet& set = units.front()->set;
  const ManifestSet& listed = units.front()->listed_set;
  DeclaredNames declared;
  SourceFacts facts = facts_of_all(link, units, declared);
  if (!set.held) facts.listed_set = &listed;
  NameSet offered = facts.instantiated;
  for (const LtoUnit* unit : units) offered.insert(unit->defined.begin(), unit->defined.end());

  std::vector<Object> variants = link_variants(link, units, facts.served_by);
  for (Object& variant : variants) undo_partial_link(variant, offered);
  name_merged_symbols(variants, declared, false, facts);
  Object merged = rewrite(set, std::move(variants), facts);
  // The first source's name would stand for the functions of all.
  for (Symbol& symbol : merged.symbols) {
    if (symbol.type == Symbol::file) symbol.name = "<set " + set.name + ">";
  }
  add_address_aliases(merged, listed);
  add_loader(merged, set, link.compiler, link.cache);
  std::vector<UseRecord> records;
  for (const LtoUnit* unit : units)
    records.insert(records.end(), unit->records.begin(), unit->records.end());
  add_use_records(merged, records, {true, !link.compiler.links_with_plugin()});
  return write_object(merged);
}

}  // namespace isakit
