#include "dispatch/compilers/variants.hpp"

#include <algorithm>
#include <ctime>
#include <unordered_map>
#include <unordered_set>

#include "dispatch/cli/dependencies.hpp"
#include "dispatch/compilers/diagnostics.hpp"
#include "dispatch/compilers/flags.hpp"
#include "formats/bytes.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

fs::path with_extension(fs::path path, const char* extension) {
  return path.replace_extension(extension);
}

std::string read_if_there(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? read_file(path) : std::string();
}

// The compiler's output is captured, so it would not know that it ends up on a terminal.
Words colour_flags(const Job& job) {
  const bool is_chosen = std::any_of(job.inherited.begin(), job.inherited.end(), [](auto& option) {
    return starts_with(option.front(), "-f") && contains(option.front(), "diagnostics");
  });
  if (is_chosen || !takes_colour(Stream::errors)) return {};
  return {"-fdiagnostics-color=always"};
}

// Compilers name their side files after the object, and record those names in it. So each variant
// is compiled beside the real output, under a name that is the same in every build. Coverage and
// profile data are looked for under the real output's own stem, so those builds use that. The
// output itself is never written here: were isacc killed, Make would take it for the finished
// object.
class VariantCompiler {
 public:
  VariantCompiler(const Job& job, Cleanup& on_failure) : job_(job), on_failure_(on_failure) {
    std::error_code ignored;
    if (fs::is_other(job.output, ignored)) {
      stem_ = scratch_.emplace("isacc-").path() / "output";
      return;
    }
    stem_ = job.output.extension() == ".o" ? with_extension(job.output, "") : job.output;
    for (const char* option : {"--coverage", "-coverage", "-ftest-coverage", "-fprofile-arcs",
                               "-fprofile-generate", "-fprofile-use"}) {
      has_counters_ |= has_option(job.inherited, option);
    }
  }

  Outcome compile(std::size_t isa, Variants& variants) {
    fs::path own = stem_;
    own += ".isakit-" + as_suffix(job_.set.isas[isa].name) + ".o";
    const fs::path rules = with_extension(own, ".d");
    Cleanup temporaries;
    temporaries.add(own);
    temporaries.add(rules);

    if (has_counters_) {
      // Notes that an earlier build left would be reported as lines that never ran.
      std::error_code ignored;
      fs::remove(with_extension(own, ".gcno"), ignored);
    }

    const bool is_in_place = has_counters_ && !has_option(job_.inherited, "-gsplit-dwarf");
    fs::path object = is_in_place ? with_extension(job_.output, ".isakit") : own;
    temporaries.add(object);
    Outcome outcome = run(isa, object, rules);
    if (is_in_place && outcome.status == 0 && !shares_coverage_notes()) {
      outcome = run(isa, object = own, rules);
    }
    if (outcome.status != 0) return outcome;
    if (is_in_place && object != own) temporaries.add(with_extension(own, ".gcda"));

    try {
      variants.objects[isa] = read_object(read_file(object));
    } catch (const FormatError& error) {
      throw Error("cannot use the object that " + quoted(job_.options.compiler.front()) +
                  " made for " + job_.set.isas[isa].name + ": " + error.what() +
                  ". Compile this source once, with KEEP_FLAGS or --keep.");
    }
    for (std::string& file : read_prerequisites(as_utf8(read_if_there(rules)))) {
      if (file != null_device && seen_.insert(file).second)
        variants.files.push_back(std::move(file));
    }
    return outcome;
  }

 private:
  Outcome run(std::size_t isa, const fs::path& object, const fs::path& rules) {
    on_failure_.add(object);
    for (const char* side_file : {".dwo", ".gcno", ".su"}) {
      on_failure_.add(with_extension(object, side_file));
    }
    Words command = job_.options.launcher + job_.command_for(isa) + colour_flags(job_);
    if (has_counters_) {
      command += job_.compiler.counter_flags(job_.inherited, hex_digest(job_.source_text()));
    }
    return job_.run(command + Words{"-MD", "-MF", rules.u8string(), "-MT", "object", "-c", "-o",
                                    object.u8string()});
  }

  // Variants with the same control flow share one .gcno, and so count into one .gcda.
  bool shares_coverage_notes() {
    const fs::path file = with_extension(job_.output, ".gcno");
    const std::string notes = read_if_there(file);
    if (!first_notes_) first_notes_ = notes;
    if (notes == *first_notes_) return true;
    write_file(file, *first_notes_);
    return false;
  }

  const Job& job_;
  Cleanup& on_failure_;
  std::optional<TemporaryFolder> scratch_;
  fs::path stem_;
  bool has_counters_ = false;
  std::optional<std::string> first_notes_;
  std::unordered_set<std::string> seen_;
};

// Clang's source-based coverage has a record for each function, which maps counters to lines.
bool has_differing_coverage_maps(const std::vector<Object>& objects) {
  // Before the map come a digest of the file's list of headers, which may differ, and the
  // function's.
  constexpr std::size_t function_digests_size = 20, header_size = 28;
  std::unordered_map<std::string_view, std::string> maps;
  for (const Object& object : objects) {
    for (const Section& section : object.sections) {
      if (section.name != "__llvm_covfun" || section.bytes.size() < header_size) continue;
      const std::string map =
          section.bytes.substr(0, function_digests_size) + section.bytes.substr(header_size);
      if (maps.try_emplace(section.group, map).first->second != map) return true;
    }
  }
  return false;
}

}  // namespace

Cleanup::~Cleanup() {
  for (const fs::path& path : paths_) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored)) fs::remove(path, ignored);
  }
}

// So that __DATE__ and __TIME__ are the same in each variant. Compilers show this time in UTC.
void stop_the_clock() {
  if (!path_in_variable("SOURCE_DATE_EPOCH").empty()) return;
  const std::time_t now = std::time(nullptr);
  std::tm utc = *std::gmtime(&now);
  utc.tm_isdst = std::localtime(&now)->tm_isdst;
  set_variable("SOURCE_DATE_EPOCH", std::to_string(2 * now - std::mktime(&utc)));
}

Variants compile_variants(const Job& job, Cleanup& on_failure) {
  Variants variants;
  variants.compiled = compiled_isas(job.options, job.set, job.source.text());
  variants.objects.resize(job.set.isas.size());
  // An ISA that the compiler cannot build for is reported before any time is spent.
  for (const std::size_t isa : variants.compiled) job.compiler.flags_for(job.set.isas[isa]);

  VariantCompiler compiler(job, on_failure);
  std::vector<CompilerOutput> outputs;
  Words failed;
  for (const std::size_t isa : variants.compiled) {
    // After a fault in the first variant, the last is enough to tell whether the ISA is the cause.
    const bool first_failed = !outputs.empty() && !failed.empty() && failed[0] == outputs[0].isa;
    if (first_failed && isa != variants.compiled.back()) continue;
    Outcome outcome = compiler.compile(isa, variants);
    outputs.push_back({job.set.isas[isa].name, std::move(outcome.output)});
    if (outcome.status == 0) continue;
    variants.status = outcome.status;
    failed.push_back(job.set.isas[isa].name);
  }
  say(merge_diagnostics(outputs));
  const bool is_silent = !failed.empty() && outputs.back().text.empty();
  if (!failed.empty() && (failed.size() < outputs.size() || is_silent)) {
    say("isacc: " + printable(job.source.text()) + ": it does not compile for " +
        join(failed, ", ") +
        ". Guard code that needs an ISA with #if, as in `#if __AVX2__`, or name the lowest ISA "
        "that the file needs with isakit_variant or --from.\n");
  }
  if (has_differing_coverage_maps(variants.objects)) {
    say("isacc: note: " + printable(job.source.text()) +
        ": a function's lines depend on the ISA, and -fcoverage-mapping can describe only the "
        "baseline's. For exact counts of such functions, use --coverage, or build one ISA.\n");
  }
  return variants;
}

}  // namespace isakit
