#include "dispatch/inspect.hpp"

#include <algorithm>

#include "dispatch/compiler_dumps.hpp"
#include "dispatch/flags.hpp"
#include "dispatch/source_text.hpp"
#include "formats/coff_object.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

int vector_bytes(const Isa& isa) {
  const auto has = [&](std::string_view name) {
    return isa.arch == Arch::x86_64 && includes(isa.features, find_feature(isa.arch, name)->bit);
  };
  return has("avx512f") ? 64 : has("avx") ? 32 : 16;
}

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
  const fs::path output = folder.path() / "output", graph = folder.path() / "graph",
                 rtl = folder.path() / "rtl";
  const int widest = vector_bytes(job.set.isas.front());
  Words flags = {"-o", output.u8string()};
  if (job.toolchain.is_clang()) {
    run_pass(job, isa, flags + Words{"-emit-llvm", "-Xclang", "-disable-llvm-passes"});
    const std::string ir = read_file(output);
    facts.instantiated.merge(instantiations_in_llvm_ir(ir));
    if (wanted.wide_vectors) facts.wide.merge(wide_functions_in_llvm_ir(ir, widest));
    return;
  }
  if (wanted.instantiation) flags.push_back("-fdump-ipa-cgraph=" + graph.u8string());
  // The RTL shows a callee's name only for a direct call. With LTO, no code is generated at all.
  flags +=
      wanted.wide_vectors ? Words{"-fdump-rtl-expand=" + rtl.u8string(), "-fplt"} : Words{"-flto"};
  write_file(rtl, "");  // a source without functions gives no dump
  run_pass(job, isa, flags);
  if (wanted.instantiation)
    facts.instantiated.merge(instantiations_in_call_graph(read_file(graph)));
  facts.wide.merge(wide_functions_in_rtl(read_file(rtl), widest));
}

// The vector function ABI puts the ISA into the name, so those functions are safe.
void remove_allowed(const Options& options, NameSet& wide) {
  for (auto name = wide.begin(); name != wide.end();) {
    const std::string readable = demangle(*name);
    const auto allows = [&](const std::string& glob) {
      return matches_glob(glob, *name) ||
             matches_glob(glob, readable.substr(0, readable.find('(')));
    };
    const bool is_allowed =
        starts_with(*name, "_ZGV") ||
        std::any_of(options.allow_wide.begin(), options.allow_wide.end(), allows);
    name = is_allowed ? wide.erase(name) : std::next(name);
  }
}

}  // namespace

SourceFacts inspect_source(const Job& job, const Variants& variants) {
  SourceFacts facts;
  facts.interposable =
      job.toolchain.container() == Container::elf && is_for_shared_library(job.inherited);
  std::size_t widest = 0;
  Causes possible;
  for (const std::size_t isa : variants.compiled) {
    if (vector_bytes(job.set.isas[isa]) >= vector_bytes(job.set.isas[widest])) widest = isa;
    // An inline function under dllexport must keep its name too.
    for (const auto& name : exported_names(variants.objects[isa])) facts.instantiated.insert(name);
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
