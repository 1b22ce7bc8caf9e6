#include "dispatch/pipeline.hpp"

#include <algorithm>

#include "dispatch/checks/inspect.hpp"
#include "dispatch/checks/layouts.hpp"
#include "dispatch/checks/lost_paths.hpp"
#include "dispatch/checks/microsoft_variables.hpp"
#include "dispatch/checks/sharing.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/ladder.hpp"
#include "dispatch/loader_build.hpp"
#include "dispatch/lto/unit.hpp"
#include "dispatch/outside.hpp"
#include "dispatch/own_flags.hpp"
#include "dispatch/planned.hpp"
#include "dispatch/rewrite/reachability.hpp"
#include "formats/bytes.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

// A source that no ISA of the set calls for still has to give an object.
Object empty_object(const Job& job) {
  const TemporaryFolder folder("isacc-");
  const fs::path file = folder.path() / "empty.o";
  Words command = job.compiler.target().bare_command;
  // The linker marks an image as protected only if every object is.
  for (const Words& option : job.inherited) {
    if (starts_with(option.front(), "-f") || starts_with(option.front(), "-m")) {
      if (contains(option.front(), "-protection")) command += option;
    }
  }
  job.compiler.target().run(command + Words{"-c", "-x", "c", null_device, "-o", file.u8string()});
  return read_object(read_file(file), job.compiler.target().container);
}

// A configure step compiles such a program to ask about a flag, and may take any message for a no.
bool has_next_to_no_code(const Variants& variants) {
  constexpr std::uint64_t an_empty_main = 32;
  const Object& object = variants.objects[variants.compiled().front()];
  std::uint64_t size = 0;
  for (const Section& section : object.sections) size += section.is_code() ? section.size() : 0;
  return size <= an_empty_main &&
         std::none_of(object.symbols.begin(), object.symbols.end(), [&](const Symbol& symbol) {
           return !symbol.is_local() && symbol.section != no_id &&
                  object.sections[symbol.section].is_code() && symbol.name != "main";
         });
}

void record_uses(const Job& job, const Survey& survey, const Words& files, Object& object) {
  if (job.set.held) return add_use_records(object, {uses_from_outside(job, files)});
  const References references{true, !job.compiler.links_with_plugin()};
  if (job.set.is_on_call) {
    const UseRecord outside = uses_from_outside(job, files);
    const UseRecord flagged{"own flags", outside.source, of_flagged_sources(outside.uses)};
    return add_use_records(object, {outside, flagged}, references);
  }
  Words isas;
  for (const Isa& isa : job.listed_set().isas) isas.push_back(isa.name);
  const UseRecord exported{"", "", exported_uses(job, survey)};
  add_use_records(object,
                  {{join(isas, ","), job.source_name(), shared_uses(job, survey, false)}, exported},
                  references);
  for (const SharedUse& use : exported.uses)
    job.cache.note_once(describe(Crossing{use, {}, {}}), "warning");
}

// Gives a note if -flto asks for it in vain.
bool takes_part_in_lto(const Job& job, const Variants& variants, const SourceFacts& facts) {
  if (!uses_lto(job.inherited)) return false;
  std::string reason = job.reason_against_lto();
  if (!facts.stand_ins.empty()) reason = "it has functions that need its own flags";
  // In a partial link GCC inlines one, though the real link may yet replace it.
  for (const Object& object : variants.objects) {
    for (const Symbol& symbol : object.symbols) {
      if (symbol.binding == Symbol::weak && is_only_definition(object, symbol))
        reason = "it defines the weak symbol " + quoted(demangle(symbol.name));
    }
  }
  if (reason.empty()) return job.keeps_intermediate_code();
  job.cache.note_once("link-time optimisation (LTO) is off for " + printable(job.source.text()) +
                          ", since " + reason + ".",
                      "note", "no LTO: " + reason);
  return false;
}

// The source's own flags, and what they give.
struct FlaggedCopy {
  Job job;
  Variants variants;
};

class Pipeline {
 public:
  int run(const Job& job) {
    Variants variants(job);
    rungs_ = climb(job, variants, on_failure_);
    const std::optional<Job> flagged = job.set.is_on_call ? std::nullopt : with_own_flags(job);
    if (!flagged || variants.compiled().empty()) return finish(job, variants);
    if (variants.status() != 0) return run(*flagged);
    return job.set.held ? finish(job, variants) : honour_flags(job, variants, *flagged);
  }

 private:
  // The source compiles without its flags, but they may have been meant for it all the same.
  int honour_flags(const Job& listed, Variants& of_listed, const Job& flagged) {
    const std::optional<Job> longer = with_flag_rungs(listed, flagged, of_listed.files);
    if (longer && longer->set.isas.size() > most_isas) return run(flagged);
    Variants of_longer = longer ? carried_over(of_listed, listed, *longer) : Variants(listed);
    Rungs rungs = longer ? climb(*longer, of_longer, on_failure_) : Rungs();
    const bool is_longer = longer && of_longer.status() == 0;
    const Job& job = is_longer ? *longer : listed;
    Variants& variants = is_longer ? of_longer : of_listed;
    if (is_longer) rungs_ = std::move(rungs);
    if (of_longer.status() == 0 && !has_uneven_names(variants)) return finish(job, variants);

    FlaggedCopy copy{flagged, Variants(flagged)};
    climb(copy.job, copy.variants, on_failure_);
    if (copy.variants.status() != 0 ||
        (!has_native_flags(job) && is_named_after_flags(variants, copy.variants.objects.front()))) {
      rungs_ = {};
      return finish(copy.job, copy.variants);
    }
    copy_.emplace(std::move(copy));
    return finish(job, variants);
  }

  int finish(const Job& job, Variants& variants) {
    if (const int status = variants.status()) {
      explain_failure(job, variants, on_failure_);
      return status;
    }
    report(job, variants);
    const bool is_empty = variants.compiled().empty();
    if (is_empty) variants.files = {job.source.text()};
    if (!is_empty) give_notes(job, variants);
    std::string bytes;
    try {
      bytes = is_empty ? write_object(empty_object(job)) : merge(job, variants);
    } catch (const FormatError& error) {
      throw Error("cannot use what " + quoted(job.options.compiler.front()) + " made: " +
                  error.what() + ". Hold this source to the baseline, with EXCLUDE or --hold.");
    }
    throw_if_interrupted();
    if (job.dependencies.is_wanted) on_failure_.add(fs::u8path(job.dependencies.file));
    write_dependencies(job, variants.files);
    replace_file(job.output, bytes);
    on_failure_.cancel();
    return 0;
  }

  static void give_notes(const Job& job, const Variants& variants) {
    if (job.set.is_on_call) return note_limits_of_own_set(job, variants);
    if (!has_next_to_no_code(variants)) note_ignored_flags(job);
    if (job.set.held) return note_path_lost_by_holding(job, variants.files);
    note_gaps_in_list(job.options, job.compiler.target().arch, job.cache);
    note_lost_features(job, variants.files);
  }

  NameSet stand_ins(const Variants& variants) const {
    if (!copy_) return {};
    std::vector<const Object*> objects;
    for (const std::size_t isa : variants.compiled()) objects.push_back(&variants.objects[isa]);
    return find_stand_ins(copy_->variants.objects.front(), objects);
  }

  std::string merge(const Job& job, Variants& variants) const {
    check_layouts(job, variants);
    const bool needs_own_text = has_merged_symbols(variants) ||
                                (job.keeps_intermediate_code() && language_of(job.source) != "c");
    std::optional<Survey> fresh;
    const Survey& survey =
        rungs_.survey ? *rungs_.survey
                      : fresh.emplace(job, variants.files, variants.compiled(), needs_own_text);
    const ManifestSet listed = job.listed_set();
    const DeclaredNames declared = declared_names(job, variants, survey);
    SourceFacts facts = inspect_source(job, variants, survey, declared);
    check_microsoft_variables(variants.objects, job.set, facts, job.options.whole_program);
    facts.served_by = rungs_.served_by;
    facts.needed_copies = rungs_.needed_copies;
    facts.stand_ins = stand_ins(variants);
    if (!job.set.held && !job.set.is_on_call) facts.listed_set = &listed;
    const bool has_unit = takes_part_in_lto(job, variants, facts);
    Object merged = rewrite(job.set, std::move(variants.objects), facts);
    add_address_aliases(merged, listed);
    if (follows_plan(job) && merged.container == Container::elf)
      merged.add(Symbol{std::string(DispatchPlan::mark), 0, 0, Symbol::local, Symbol::untyped, 0,
                        no_id, Symbol::absolute});
    if (copy_ && !facts.stand_ins.empty()) {
      add_stand_ins(merged, copy_->variants.objects.front(), facts.stand_ins, copy_->job.set);
      add_loader(merged, copy_->job.set, job.compiler, job.cache);
    }
    add_loader(merged, job.set, job.compiler, job.cache);
    record_uses(job, survey, variants.files, merged);
    if (!has_unit) return write_object(merged);
    return write_with_unit(std::move(merged),
                           {job.source_name(), job.compiler.target().version, job.set, listed,
                            facts, declared, std::move(variants.intermediate_code)});
  }

  Cleanup on_failure_;
  Rungs rungs_;
  std::optional<FlaggedCopy> copy_;
};

}  // namespace

int dispatch_source(const Job& job) {
  for (const Words& option : job.inherited) {
    if (matches_any({"-fsanitize=cfi*", "-fsanitize=*,cfi*"}, option.front())) {
      throw Error(printable(option.front()) +
                  " needs every function's address at link-time optimisation, and isacc makes its "
                  "stubs from machine code. Use -fsanitize=kcfi, or leave this source to --keep.");
    }
  }
  return Pipeline().run(job);
}

void note_ignored_flags(const Job& job) {
  if (job.ignored.empty()) return;
  job.cache.note_once("ignoring " + printable(job.ignored) +
                      ": each variant gets the flags of its own ISA.");
}

}  // namespace isakit
