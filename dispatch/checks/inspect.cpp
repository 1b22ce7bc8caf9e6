#include "dispatch/checks/inspect.hpp"

#include <algorithm>
#include <array>

#include "dispatch/checks/symbol_names.hpp"
#include "dispatch/compilers/flags.hpp"
#include "formats/symbol_kinds.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

struct Causes {
  bool instantiation = false;
  bool wide_vectors = false;
};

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
  const Words command = job.pass_for(isa) + Words{"-g0", "-S"} + flags;
  // Without optimisation the pass is quicker and hides no call, but some sources need it.
  Outcome outcome = job.run(command + Words{"-O0"});
  if (outcome.status != 0) outcome = job.run(command);
  if (outcome.status != 0) {
    throw Error(
        quoted(job.options.compiler.front()) +
        " failed in the pass that finds explicit instantiations and vector arguments. It said:\n" +
        std::string(trim(outcome.output)));
  }
}

[[noreturn]] void refuse_dumps(const Job& job) {
  throw Error("isacc cannot read the dumps of " + quoted(job.options.compiler.front()) +
              ", which show explicit instantiations and vector arguments. Use another version of "
              "the compiler, or hold this source to the baseline, with EXCLUDE or --hold.");
}

// A dump is no stable interface. One that isacc misreads would look like a source with nothing to
// find, so each compiler first has to show what is known to be in a sample.
void check_dumps(const Job& job, std::size_t isa, bool instantiations) {
  const CompilerTarget& target = job.compiler.target();
  const Words command = target.bare_command + job.compiler.flags_for(job.set.isas[isa]) +
                        Words{"-w", "-S", "-x", instantiations ? "c++" : "c"};
  const std::string sample =
      instantiations
          ? "template <class T> T f(T x) { return x; }\ntemplate int f(int);\n"
          : "typedef float W __attribute__((vector_size(32)));\nW f(W x) { return x; }\n";
  job.cache.get("dumps\n" + target.identity + join(command, " "), [&] {
    const TemporaryFolder folder("isacc-");
    const fs::path file = folder.path() / "sample";
    write_file(file, sample);
    const auto compile = [&](const Words& flags) {
      target.run(command + flags + Words{file.u8string()});
    };
    Inspection found;
    try {
      found =
          job.compiler.inspect({instantiations, instantiations ? 0 : 16, folder.path(), compile});
    } catch (const Error&) {
      refuse_dumps(job);
    }
    const char* const instance =
        target.container == Container::msvc ? "??$f@H@@YAHH@Z" : "_Z1fIiET_S0_";
    // MinGW passes every vector in memory.
    if (instantiations ? found.instantiated.count(instance) == 0
                       : found.wide.count("f") == 0 && target.container != Container::coff)
      refuse_dumps(job);
    return std::string();
  });
}

void inspect_variant(const Job& job, std::size_t isa, Causes wanted, SourceFacts& facts) {
  const TemporaryFolder folder("isacc-");
  if (wanted.instantiation) check_dumps(job, isa, true);
  if (wanted.wide_vectors) check_dumps(job, isa, false);
  Inspection found = job.compiler.inspect(
      {wanted.instantiation, wanted.wide_vectors ? vector_bytes(job.set.isas.front()) : 0,
       folder.path(), [&](const Words& flags) { run_pass(job, isa, flags); }});
  facts.instantiated.merge(found.instantiated);
  for (const std::string& name : found.wide) facts.wide.try_emplace(name);
}

template <class Visit>
void for_each_global(const std::vector<Object>& objects, Visit visit) {
  std::array<std::unordered_set<std::string_view>, 2> seen;
  for (const Object& object : objects) {
    for (const Symbol& symbol : object.symbols) {
      const bool is_merged =
          symbol.section != no_id && !object.sections[symbol.section].group.empty();
      if (!symbol.is_local() && seen[is_merged ? 1 : 0].insert(symbol.name).second)
        visit(symbol, is_merged);
    }
  }
}

// A template that only this source defines can be used by others, which see only its declaration.
NameSet own_templates(const Job& job) {
  const std::string text = job.source_text();
  NameSet names;
  if (!contains(text, "template")) return names;
  const Tokens tokens = tokenise(text);
  for (const Declaration& each : outline_of(tokens).declarations) {
    if (each.kind == Declaration::function && each.is_template && each.has_body &&
        !each.is_inline && !each.names.empty() && tokens.list[each.begin].at.file == 0) {
      names.insert(each.scope + std::string(each.names.front()));
    }
  }
  return names;
}

NameIndex index_of(const NameSet& names) {
  NameIndex index;
  for (const std::string& name : names) index.add(name);
  return index;
}

void name_wide_symbols(const Job& job, const Variants& variants, const Survey& survey,
                       SourceFacts& facts) {
  NameIndex carriers;
  for (const auto& [name, cause] : survey.wide_vectors().carriers) carriers.add(name, cause);
  for (const auto& [name, is_wide] : survey.wide_vectors().functions) {
    // MinGW passes every vector in memory.
    if (is_wide && job.compiler.target().container != Container::coff) carriers.add(name);
  }
  for_each_global(variants.objects, [&](const Symbol& symbol, bool is_merged) {
    const std::string* const cause =
        is_merged || job.options.whole_program ? nullptr : carriers.declaring(symbol.name);
    if (cause != nullptr) facts.wide.try_emplace(symbol.name, *cause);
  });
}

// The vector function ABI puts the ISA into the name, so those functions are safe.
void remove_allowed(const Options& options, SourceFacts& facts) {
  for (auto each = facts.wide.begin(); each != facts.wide.end();) {
    const auto& [name, cause] = *each;
    const std::string readable = demangle(name);
    const bool is_allowed =
        starts_with(name, "_ZGV") || matches_any(options.allow_wide, name) ||
        matches_any(options.allow_wide, readable.substr(0, readable.find('('))) ||
        (!cause.empty() && matches_any(options.allow_wide, cause));
    each = is_allowed ? facts.wide.erase(each) : std::next(each);
  }
}

void run_passes(const Job& job, const Variants& variants, const Survey& survey,
                SourceFacts& facts) {
  const auto bytes_at = [&](std::size_t isa) { return vector_bytes(job.set.isas[isa]); };
  const std::vector<std::size_t> compiled = variants.compiled();
  const std::size_t widest =
      *std::max_element(compiled.rbegin(), compiled.rend(),
                        [&](auto a, auto b) { return bytes_at(a) < bytes_at(b); });
  // In Microsoft's C, `extern` makes an inline function one that other files rely on.
  const bool has_extern_inline =
      job.compiler.target().container == Container::msvc && language_of(job.source) == "c";
  const Causes causes{
      (survey.text().may_emit_for_others || has_extern_inline) &&
          std::any_of(variants.objects.begin(), variants.objects.end(), has_inline_functions),
      survey.wide_vectors().is_used && !job.options.whole_program &&
          bytes_at(widest) > bytes_at(0)};
  if (!causes.instantiation && !causes.wide_vectors) return;
  inspect_variant(job, widest, causes, facts);
  for (const std::size_t isa : variants.compiled()) {
    if (causes.instantiation && isa != widest &&
        has_unexplained_function(variants.objects[isa], facts.instantiated)) {
      inspect_variant(job, isa, {true, false}, facts);
    }
  }
}

}  // namespace

bool has_merged_symbols(const Variants& variants) {
  return std::any_of(variants.objects.begin(), variants.objects.end(), [](const Object& object) {
    return std::any_of(object.symbols.begin(), object.symbols.end(), [&](const Symbol& symbol) {
      return is_mangled(symbol.name) || is_inline_function(object, symbol);
    });
  });
}

DeclaredNames declared_names(const Job& job, const Variants& variants, const Survey& survey) {
  DeclaredNames names;
  for (const Entity& each : survey.entities()) {
    if (each.is_dependent)
      (each.file.empty() ? names.of_source : names.of_headers)
          .insert(each.full_name() +
                  "::" + std::string(each.member == "operator" ? "" : each.member));
  }
  if (has_merged_symbols(variants) && !job.set.is_on_call) names.templates = own_templates(job);
  return names;
}

void name_merged_symbols(const std::vector<Object>& objects, const DeclaredNames& declared,
                         bool are_all_dependent, SourceFacts& facts) {
  const NameIndex of_headers = index_of(declared.of_headers),
                  of_source = index_of(declared.of_source),
                  templates = index_of(declared.templates);
  for_each_global(objects, [&](const Symbol& symbol, bool is_merged) {
    if (!is_merged) return;
    if (are_all_dependent || of_headers.held_by(symbol.name) != nullptr) {
      facts.dependent.insert(symbol.name);
    } else if (of_source.held_by(symbol.name) != nullptr) {
      facts.dependent.insert(symbol.name);
      facts.of_this_source.insert(symbol.name);
    }
    if (templates.declaring(symbol.name) != nullptr) facts.instantiated.insert(symbol.name);
  });
}

SourceFacts inspect_source(const Job& job, const Variants& variants, const Survey& survey,
                           const DeclaredNames& declared) {
  SourceFacts facts;
  const ObjectFormat& format = format_of(job.compiler.target().container);
  facts.interposable = format.can_interpose && is_for_shared_library(job.inherited);
  facts.calls_by_name =
      assumes_nothing_of_callees(job.inherited) || survey.text().stops_optimisation;
  facts.redirected = redirected_names(job.inherited);
  facts.has_prefixes = checks_callee_types(job.inherited);
  // An inline function under dllexport must keep its name too.
  for (const std::size_t isa : variants.compiled()) {
    for (const auto& name : format.exported_names(variants.objects[isa]))
      facts.instantiated.insert(name);
  }
  run_passes(job, variants, survey, facts);
  // Code with flags of its own must lend no inline function to a CPU that cannot run it.
  name_merged_symbols(variants.objects, declared, job.set.is_on_call, facts);
  name_wide_symbols(job, variants, survey, facts);
  remove_allowed(job.options, facts);
  return facts;
}

}  // namespace isakit
