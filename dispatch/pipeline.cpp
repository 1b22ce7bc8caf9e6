#include "dispatch/pipeline.hpp"

#include "dispatch/checks/inspect.hpp"
#include "dispatch/checks/layouts.hpp"
#include "dispatch/checks/sharing.hpp"
#include "dispatch/cli/dependencies.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/loader_build.hpp"
#include "formats/bytes.hpp"
#include "support/files.hpp"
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
  run_captured(command + Words{"-c", "-x", "c", null_device, "-o", file.u8string()});
  return read_object(read_file(file));
}

UseRecord use_record(const Job& job, const Survey& survey, bool is_outside) {
  Words isas;
  for (const Isa& isa : job.set.isas) isas.push_back(isa.name);
  return {is_outside ? "" : join(isas, ","), fs::u8path(job.source.text()).filename().u8string(),
          shared_uses(job, survey, is_outside)};
}

// A source outside the set is read as the set would read it.
UseRecord uses_from_outside(const Job& job, const Words& files) {
  Job inside = job;
  inside.set = set_for(job.options, job.compiler.target().arch, Role::dispatched);
  if (inside.set.isas.size() == 1 || job.options.whole_program) return {};
  return use_record(inside, Survey(inside, files, {0}, false), true);
}

Object merge_variants(const Job& job, Variants& variants) {
  check_layouts(job, variants);
  const Survey survey(job, variants.files, variants.compiled, has_merged_symbols(variants));
  const SourceFacts facts = inspect_source(job, variants, survey);
  Object merged = rewrite(job.set, std::move(variants.objects), facts);
  add_address_aliases(merged, set_for(job.options, merged.arch, Role::dispatched));
  add_loader(merged, job.set, job.compiler, job.cache);
  add_use_record(
      merged,
      job.set.held ? uses_from_outside(job, variants.files) : use_record(job, survey, false),
      {true, !job.compiler.links_with_plugin()});
  const UseRecord exported{"", "", exported_uses(job, survey)};
  add_use_record(merged, exported);
  for (const SharedUse& use : exported.uses)
    job.cache.note_once(describe(Crossing{use, {}, {}}), "warning");
  return merged;
}

// A list that -MMD or a precompiled header has shortened will not do.
Words files_read_by(const Job& job) {
  const DependencyRequest& request = job.dependencies;
  std::error_code ignored;
  if (request.is_wanted && !request.omits_system_headers &&
      !has_option(job.inherited, "-include") && !has_option(job.inherited, "-Xclang") &&
      fs::is_regular_file(fs::u8path(request.file), ignored)) {
    return read_prerequisites(as_utf8(read_file(fs::u8path(request.file))));
  }
  const TemporaryFolder folder("isacc-");
  const fs::path rules = folder.path() / "rules";
  job.run(job.pass_for(0) + Words{"-M", "-MG", "-MF", rules.u8string()});
  return fs::exists(rules, ignored) ? read_prerequisites(as_utf8(read_file(rules))) : Words{};
}

}  // namespace

int mark_outside_source(const Job& job, const std::function<int(const Words&)>& compile) {
  std::error_code ignored;
  if (const int status = compile({}); status != 0 || !fs::is_regular_file(job.output, ignored))
    return status;
  Cleanup on_failure;
  on_failure.add(job.output);
  const UseRecord record = uses_from_outside(job, files_read_by(job));
  if (uses_lto(job.inherited) && !record.uses.empty()) {
    job.cache.note_once(
        "link-time optimisation (LTO) is off for sources outside a set that use ISA-dependent "
        "declarations, since it would drop isacc's record of those.");
    if (const int status = compile({"-fno-lto", "-w"})) return status;
  }
  try {
    Object object = read_object(read_file(job.output));
    const std::pair size(object.sections.size(), object.symbols.size());
    add_use_record(object, record);
    if (!uses_lto(job.inherited) || !record.uses.empty()) {
      mark_weak_names(object, weak_names(object));
      add_address_aliases(object, set_for(job.options, object.arch, Role::dispatched));
    }
    if (size != std::pair(object.sections.size(), object.symbols.size()))
      replace_file(job.output, write_object(object));
  } catch (const FormatError& error) {
    if (!record.uses.empty()) {
      throw Error("cannot record its ISA-dependent declarations in the object that " +
                  quoted(job.options.compiler.front()) + " made: " + error.what() +
                  ". Dispatch this source, or use ALLOW_SHARED or --allow-shared.");
    }
  }
  on_failure.cancel();
  return 0;
}

int dispatch_source(const Job& job) {
  if (uses_lto(job.inherited)) {
    job.cache.note_once("link-time optimisation (LTO) is off for the sources of the set " +
                        quoted(job.set.name) +
                        ", since it would mix their variants. Other sources keep it.");
  }
  Cleanup on_failure;
  Variants variants = compile_variants(job, on_failure);
  if (variants.status != 0) return variants.status;

  Object merged;
  if (variants.compiled.empty()) {
    merged = empty_object(job);
    variants.files = {job.source.text()};
  } else {
    try {
      merged = merge_variants(job, variants);
    } catch (const FormatError& error) {
      throw Error("cannot use what " + quoted(job.options.compiler.front()) + " made: " +
                  error.what() + ". Compile this source once, with KEEP_FLAGS or --keep.");
    }
  }
  const std::string bytes = write_object(merged);
  throw_if_interrupted();
  if (job.dependencies.is_wanted) on_failure.add(fs::u8path(job.dependencies.file));
  write_dependencies(job, variants.files);
  replace_file(job.output, bytes);
  on_failure.cancel();
  return 0;
}

}  // namespace isakit
