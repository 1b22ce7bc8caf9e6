#include "dispatch/outside.hpp"

#include <algorithm>

#include "dispatch/checks/sharing.hpp"
#include "dispatch/checks/tokens.hpp"
#include "dispatch/cli/dependencies.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/own_flags.hpp"
#include "dispatch/rewrite/rewrite.hpp"
#include "formats/bytes.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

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
  // The source may stop at an #error without its own flags.
  for (const Words& flags : {Words{}, job.isa_flags}) {
    job.run(job.pass_for(0) + flags + Words{"-M", "-MG", "-MF", rules.u8string()});
    if (fs::exists(rules, ignored)) return read_prerequisites(as_utf8(read_file(rules)));
  }
  if (!contains(language_of(job.source), "cpp-output")) {
    job.cache.note_once(quoted(job.options.compiler.front()) + " cannot list the headers of " +
                            printable(job.source.text()) +
                            ", so what it shares with a set is not checked. Make it preprocess for "
                            "the baseline, or check that by hand.",
                        "warning");
  }
  return {};
}

// Intermediate code shows isacc no symbols, so the project's own text has to tell.
bool may_have_weak_names(const Job& job, const Words& files) {
  const auto spells_weak = [](const std::string& text) {
    if (!contains(text, "weak")) return false;
    const Tokens tokens = tokenise(text);
    return contains(text, "pragma weak") ||
           std::any_of(tokens.macros.begin(), tokens.macros.end(),
                       [](const MacroDefinition& macro) { return contains(macro.text, "weak"); }) ||
           std::any_of(tokens.list.begin(), tokens.list.end(), [](const Token& token) {
             return is_one_of(token.text, " weak __weak__ weakref __weakref__ ");
           });
  };
  return spells_weak(job.source_text()) ||
         std::any_of(files.begin(), files.end(), [&](const std::string& file) {
           std::error_code ignored;
           return !is_installed_header(job.compiler.target(), file) &&
                  fs::is_regular_file(fs::u8path(file), ignored) &&
                  spells_weak(read_file(fs::u8path(file)));
         });
}

bool has_weak_names(const Job& job, const Words& files) {
  if (!may_have_weak_names(job, files)) return false;
  const TemporaryFolder folder("isacc-");
  const fs::path object = folder.path() / "trial.o";
  return job.run(job.pass_for(0) + Words{"-c", "-o", object.u8string()}).status != 0 ||
         !weak_names(read_object(read_file(object))).empty();
}

void rewrite_with_record(const Job& job, const UseRecord& record, bool stays_intermediate) {
  Object object = read_object(read_file(job.output));
  const std::pair size(object.sections.size(), object.symbols.size());
  add_use_records(object, {record});
  if (!stays_intermediate) {
    mark_weak_names(object, weak_names(object));
    add_address_aliases(object, job.listed_set());
  }
  if (size != std::pair(object.sections.size(), object.symbols.size()))
    replace_file(job.output, write_object(object));
}

// The object may be Microsoft's compiler's, which isacc does not take apart.
void append_record(const Job& job, const UseRecord& record) {
  Object added;
  added.container = job.compiler.target().container;
  add_use_records(added, {record});
  for (const Section& section : added.sections)
    replace_file(job.output,
                 format_of(added.container).add_section(read_file(job.output), section));
}

}  // namespace

// The source is read as the set would read it. One with flags of its own may not get through that.
UseRecord uses_from_outside(const Job& job, const Words& files) {
  Job inside = job;
  inside.set = job.listed_set();
  if (inside.set.isas.size() == 1 || job.options.whole_program) return {};
  UseRecord record{"", job.source_name(),
                   shared_uses(inside, Survey(inside, files, {}, false), true)};
  if (!job.set.is_on_call && role_of(job.options, job.source.text()) == Role::held &&
      !without_native(job.isa_flags).empty()) {
    const std::vector<SharedUse> more = of_flagged_sources(record.uses);
    record.uses.insert(record.uses.end(), more.begin(), more.end());
  }
  return record;
}

int mark_outside_source(const Job& job, const std::function<int(const Words&)>& compile) {
  std::error_code ignored;
  if (!fs::is_regular_file(job.output, ignored) || is_fortran(job.source)) return 0;
  Cleanup on_failure;
  on_failure.add(job.output);
  const Words files = files_read_by(job);
  if (role_of(job.options, job.source.text()) == Role::held) note_path_lost_by_holding(job, files);
  const UseRecord record = uses_from_outside(job, files);
  const bool is_only_added_to = format_of(job.compiler.target().container).add_section != nullptr;
  const bool stays_intermediate = uses_lto(job.inherited) && record.uses.empty() &&
                                  (is_only_added_to || !has_weak_names(job, files));
  if (uses_lto(job.inherited) && !stays_intermediate) {
    job.cache.note_once(
        "link-time optimisation (LTO) is off for sources outside a set that use ISA-dependent "
        "declarations or weak symbols, since it would drop isacc's record of those.");
    if (const int status = compile({"-fno-lto", "-w"})) return status;
  }
  try {
    if (is_only_added_to) {
      append_record(job, record);
    } else {
      rewrite_with_record(job, record, stays_intermediate);
    }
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

}  // namespace isakit
