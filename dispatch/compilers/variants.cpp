#include "dispatch/compilers/variants.hpp"

#include <algorithm>
#include <ctime>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "dispatch/compilers/diagnostics.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/compilers/job_slots.hpp"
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
  VariantCompiler(const Job& job, Variants& variants, Cleanup& on_failure)
      : job_(job),
        variants_(variants),
        on_failure_(on_failure),
        seen_(variants.files.begin(), variants.files.end()) {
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

  void compile(const std::vector<std::size_t>& isas) {
    // These write files of one name for every variant.
    const bool takes_turns = has_counters_ || has_option(job_.inherited, "-save-temps") ||
                             has_option(job_.inherited, "-MJ");
    const auto compile_from = [&](std::size_t first, std::size_t count) {
      run_side_by_side(
          count, takes_turns ? 1 : job_.options.jobs, job_.input,
          [&](std::size_t at) {
            return job_.with_source(command_for(isas[first + at], object_for(isas[first + at])));
          },
          [&](std::size_t at, Outcome outcome) {
            const bool goes_on = first + at != 0 || outcome.status == 0;
            finish(isas[first + at], std::move(outcome));
            return goes_on;
          });
    };
    // Fortran's other variants would read a module file that the first is about to replace.
    const std::size_t alone = is_fortran(job_.source) ? 1 : 0;
    compile_from(0, alone);
    if (alone == 0 || variants_.status() == 0) compile_from(alone, isas.size() - alone);
    // In the order of the ISAs, whichever ended first.
    for (const std::size_t isa : isas) {
      for (std::string& file : files_[isa]) {
        if (file != null_device && seen_.insert(file).second)
          variants_.files.push_back(std::move(file));
      }
    }
  }

 private:
  const Dialect& dialect() const { return *job_.compiler.target().dialect; }

  fs::path own_object(std::size_t isa) const {
    constexpr std::size_t longest = 40;
    const std::string name = as_suffix(job_.set.isas[isa].name);
    return fs::path(stem_) += ".isakit-" + (name.size() > longest ? hex_digest(name) : name) + ".o";
  }

  fs::path object_for(std::size_t isa) const {
    const bool is_in_place = has_counters_ && !has_option(job_.inherited, "-gsplit-dwarf");
    return is_in_place ? with_extension(job_.output, ".isakit") : own_object(isa);
  }

  Words command_for(std::size_t isa, const fs::path& object) {
    const fs::path rules = with_extension(own_object(isa), ".d");
    temporaries_.add(object);
    temporaries_.add(rules);
    for (const char* side_file : {".dwo", ".gcno", ".su"})
      on_failure_.add(with_extension(object, side_file));
    Words command = job_.options.launcher + job_.command_for(isa) + colour_flags(job_);
    if (has_counters_) {
      // Notes that an earlier build left would be reported as lines that never ran.
      std::error_code ignored;
      fs::remove(with_extension(own_object(isa), ".gcno"), ignored);
      command += job_.compiler.counter_flags(job_.inherited, hex_digest(job_.source_text()));
    }
    if (job_.keeps_intermediate_code() && job_.compiler.makes_fat_lto_objects())
      command += lto_flags(job_.inherited) + Words{"-ffat-lto-objects"};
    command += {"-c", "-o", object.u8string()};
    if (!is_fortran(job_.source)) return command + dialect().listing_flags(rules);
    return variants_.compiled().empty() ? with_own_rules(command) : without_module_files(command);
  }

  // gfortran's rules also name the module files, and need its preprocessor.
  Words with_own_rules(const Words& command) const {
    const DependencyRequest& request = job_.dependencies;
    if (!request.is_wanted) return command;
    return command + request.words + Words{"-MF", request.file, "-MT", request.targets.front()};
  }

  // Where the first variant has written them is searched still.
  Words without_module_files(Words command) {
    for (std::string& word : command) {
      if (starts_with(word, "-J")) word[1] = 'I';
    }
    return command + Words{"-J", module_folders_.emplace_back("isacc-").path().u8string()};
  }

  void finish(std::size_t isa, Outcome outcome) {
    fs::path object = object_for(isa);
    if (object != own_object(isa) && outcome.status == 0 && !shares_coverage_notes()) {
      object = own_object(isa);
      outcome = job_.run(command_for(isa, object));
      temporaries_.add(with_extension(object, ".gcda"));
    }
    files_[isa] = dialect().take_listing(job_.source.text(), with_extension(own_object(isa), ".d"),
                                         outcome.output);
    try {
      if (outcome.status == 0)
        variants_.objects[isa] = read_object(read_file(object), job_.compiler.target().container);
      if (outcome.status == 0 && job_.keeps_intermediate_code())
        variants_.intermediate_code[isa] = intermediate_code(isa, object, outcome);
    } catch (const FormatError& error) {
      throw Error("cannot use the object that " + quoted(job_.options.compiler.front()) +
                  " made for " + job_.set.isas[isa].name + ": " + error.what() +
                  ". Remove the flag that asks for that, or hold this source to the baseline, with "
                  "EXCLUDE or --hold.");
    }
    variants_.outcomes[isa] = std::move(outcome);
  }

  std::string intermediate_code(std::size_t isa, const fs::path& object, Outcome& outcome) {
    if (job_.compiler.makes_fat_lto_objects())
      return job_.compiler.intermediate_code(read_file(object));
    Outcome again = job_.run(command_for(isa, object) + lto_flags(job_.inherited));
    if (again.status == 0) return read_file(object);
    outcome = std::move(again);
    return "";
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
  Variants& variants_;
  Cleanup& on_failure_;
  std::optional<TemporaryFolder> scratch_;
  fs::path stem_;
  bool has_counters_ = false;
  std::optional<std::string> first_notes_;
  std::map<std::size_t, Words> files_;  // that each ISA's compile read
  std::unordered_set<std::string> seen_;
  std::deque<TemporaryFolder> module_folders_;
  Cleanup temporaries_;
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

std::vector<std::size_t> Variants::compiled() const {
  std::vector<std::size_t> isas;
  for (std::size_t isa = 0; isa < outcomes.size(); ++isa) {
    if (outcomes[isa]) isas.push_back(isa);
  }
  return isas;
}

int Variants::status() const {
  for (const std::optional<Outcome>& outcome : outcomes) {
    if (outcome && outcome->status != 0) return outcome->status;
  }
  return 0;
}

void compile_variants(const Job& job, const std::vector<std::size_t>& isas, Variants& variants,
                      Cleanup& on_failure) {
  std::vector<std::size_t> wanted;
  for (const std::size_t isa : isas) {
    // An ISA that the compiler cannot build for is reported before any time is spent.
    job.compiler.flags_for(job.set.isas[isa]);
    if (!variants.outcomes[isa]) wanted.push_back(isa);
  }
  if (!wanted.empty()) VariantCompiler(job, variants, on_failure).compile(wanted);
}

void report(const Job& job, const Variants& variants) {
  std::vector<CompilerOutput> outputs;
  for (const std::size_t isa : variants.compiled())
    outputs.push_back({job.set.isas[isa].name, variants.outcomes[isa].value_or(Outcome()).output});
  say(merge_diagnostics(outputs));
  if (has_differing_coverage_maps(variants.objects)) {
    say("isacc: note: " + printable(job.source.text()) +
        ": a function's lines depend on the ISA, and -fcoverage-mapping can describe only the "
        "baseline's. For exact counts of such functions, use --coverage, or build one ISA.\n");
  }
}

}  // namespace isakit
