#include "dispatch/checks/inspect.hpp"

#include <algorithm>

#include "dispatch/checks/source_text.hpp"
#include "dispatch/compilers/flags.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

// These declare the vector types, or instantiate nothing, and would give cause every time.
bool is_compilers_own(std::string_view path) {
  return (contains(path, "/include/c++/") && !contains(path, "/experimental/") &&
          !contains(path, "simd")) ||
         ((contains(path, "/lib/gcc") || contains(path, "/lib/clang/")) &&
          !contains(path, "/c++/")) ||
         ends_with(path, "/bits/link.h");
}

struct Causes {
  bool instantiation = false;
  bool wide_vectors = false;
};

Causes find_causes(const Job& job, const Variants& variants, Causes possible) {
  Causes found;
  Words files = variants.files;
  files.push_back(job.input.empty() ? job.source.text() : job.input.u8string());
  if (files.size() > 1 && files.front() == files.back()) files.pop_back();
  for (const std::string& file : files) {
    std::error_code ignored;
    if (!possible.instantiation && !possible.wide_vectors) break;
    if (is_compilers_own(file) || !fs::is_regular_file(fs::u8path(file), ignored)) continue;
    const std::string text = read_file(fs::u8path(file));
    found.instantiation |= possible.instantiation && may_instantiate_explicitly(text);
    found.wide_vectors |= possible.wide_vectors && may_use_wide_vectors(text);
    possible.instantiation &= !found.instantiation;
    possible.wide_vectors &= !found.wide_vectors;
  }
  return found;
}

bool is_inline_function(const Object& object, const Symbol& symbol) {
  return !symbol.is_local() && symbol.section != no_id &&
         object.sections[symbol.section].is_code() &&
         !object.sections[symbol.section].group.empty();
}

bool has_inline_functions(const Object& object) {
  return std::any_of(object.symbols.begin(), object.symbols.end(),
                     [&](const Symbol& symbol) { return is_inline_function(object, symbol); });
}

// An inline function that nothing in the object uses was most likely instantiated explicitly.
bool has_unexplained_function(const Object& object, const NameSet& instantiated) {
  std::vector<bool> is_explained(object.sections.size());
  for (const Section& section : object.sections) {
    if (!section.is_loaded() || section.owner != no_id) continue;
    for (const Relocation& relocation : section.relocations) {
      const SectionId to =
          relocation.symbol == no_id ? no_id : object.symbols[relocation.symbol].section;
      if (to != no_id && &object.sections[to] != &section) is_explained[to] = true;
    }
  }
  return std::any_of(object.symbols.begin(), object.symbols.end(), [&](const Symbol& symbol) {
    return is_inline_function(object, symbol) && !is_explained[symbol.section] &&
           instantiated.count(symbol.name) == 0;
  });
}

void run_pass(const Job& job, std::size_t isa, const Words& flags) {
  const Words command = job.command_for(isa) + Words{"-w", "-g0", "-S"} + flags;
  // Without optimisation the pass is quicker and hides no call, but some sources need it.
  Outcome outcome = job.run(command + Words{"-O0"});
  if (outcome.status != 0) outcome = job.run(command);
  if (outcome.status != 0) {
    throw Error(
        "the compiler failed in the pass that finds explicit instantiations and vector "
        "arguments. It said:\n" +
        std::string(trim(outcome.output)));
  }
}

void inspect_variant(const Job& job, std::size_t isa, Causes wanted, SourceFacts& facts) {
  const TemporaryFolder folder("isacc-");
  Inspection found = job.compiler.inspect(
      {wanted.instantiation, wanted.wide_vectors ? vector_bytes(job.set.isas.front()) : 0,
       folder.path(), [&](const Words& flags) { run_pass(job, isa, flags); }});
  facts.instantiated.merge(found.instantiated);
  facts.wide.merge(found.wide);
}

// The vector function ABI puts the ISA into the name, so those functions are safe.
void remove_allowed(const Options& options, NameSet& wide) {
  for (auto name = wide.begin(); name != wide.end();) {
    const std::string readable = demangle(*name);
    const bool is_allowed = starts_with(*name, "_ZGV") || matches_any(options.allow_wide, *name) ||
                            matches_any(options.allow_wide, readable.substr(0, readable.find('(')));
    name = is_allowed ? wide.erase(name) : std::next(name);
  }
}

}  // namespace

SourceFacts inspect_source(const Job& job, const Variants& variants) {
  SourceFacts facts;
  const ObjectFormat& format = format_of(job.compiler.target().container);
  facts.interposable = format.can_interpose && is_for_shared_library(job.inherited);
  std::size_t widest = 0;
  Causes possible;
  for (const std::size_t isa : variants.compiled) {
    if (vector_bytes(job.set.isas[isa]) >= vector_bytes(job.set.isas[widest])) widest = isa;
    // An inline function under dllexport must keep its name too.
    for (const auto& name : format.exported_names(variants.objects[isa]))
      facts.instantiated.insert(name);
    possible.instantiation |= has_inline_functions(variants.objects[isa]);
  }
  possible.wide_vectors = !job.options.whole_program &&
                          vector_bytes(job.set.isas[widest]) > vector_bytes(job.set.isas.front());
  const Causes causes = find_causes(job, variants, possible);
  if (!causes.instantiation && !causes.wide_vectors) return facts;

  inspect_variant(job, widest, causes, facts);
  for (const std::size_t isa : variants.compiled) {
    if (causes.instantiation && isa != widest &&
        has_unexplained_function(variants.objects[isa], facts.instantiated)) {
      inspect_variant(job, isa, {true, false}, facts);
    }
  }
  remove_allowed(job.options, facts.wide);
  return facts;
}

}  // namespace isakit
