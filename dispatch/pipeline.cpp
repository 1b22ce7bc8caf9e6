#include "dispatch/pipeline.hpp"

#include "dispatch/checks/inspect.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/loader_build.hpp"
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

}  // namespace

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
    check_layouts(job, variants);
    const SourceFacts facts = inspect_source(job, variants);
    merged = rewrite(job.set, std::move(variants.objects), facts);
    add_loader(merged, job.set, job.compiler, job.cache);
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
