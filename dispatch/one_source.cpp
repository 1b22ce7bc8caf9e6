#include "dispatch/one_source.hpp"

#include <iostream>
#include <iterator>

#include "dispatch/cli/dependencies.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/compilers/modules.hpp"
#include "dispatch/microsoft_cl.hpp"
#include "dispatch/outside.hpp"
#include "dispatch/own_flags.hpp"
#include "dispatch/pipeline.hpp"
#include "support/files.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

// A trial says nothing if it fails.
int compile_once(const Job& job, const Command& command, const Words& more, bool is_trial = false) {
  const Words output =
      job.source.kind == Argument::header ? Words{} : Words{"-o", job.output.u8string()};
  const Words flags = role_of(job.options, job.source.text()) == Role::observed
                          ? flatten(command.options())
                          : flatten(job.inherited) + options_for_lowest(job.options, job.compiler,
                                                                        job.inherited, job.source);
  const Words words = job.options.launcher + job.options.compiler + flags + more +
                      job.dependencies.words + Words{"-c"} + output;
  Outcome outcome =
      is_trial ? job.run(words) : Outcome{run_attached(job.with_source(words), job.input), {}};
  const int status = outcome.status;
  if (status != 0) return status;
  const Words files = job.compiler.target().dialect->take_listing({}, {}, outcome.output);
  if (!files.empty()) show_dependencies(job.dependencies, {files.begin() + 1, files.end()});
  say(outcome.output);
  if (job.dependencies.is_wanted || !job.dependencies.shown_after.empty())
    extend_dependencies(job.options, job.dependencies);
  return 0;
}

// The variants use no precompiled header, but other sources may.
int precompile(Job job, const Command& command) {
  const TemporaryFolder folder("isacc-");
  job.output = folder.path() / "unused.obj";
  job.dependencies = {};
  return compile_once(job, command, {"-w"});
}

// cl needs the object that comes with its precompiled header, so that source is always its own.
int leave_to_cl(const Job& job, const Command& command, Role role) {
  if (role == Role::dispatched && !starts_with(job.source_name(), "cmake_pch.")) {
    job.cache.note_once(printable(job.source.text()) +
                        " is held to the baseline, since it makes cl's precompiled header. Put the "
                        "code to dispatch into another source.");
  }
  const auto compile = [&](const Words& more) {
    return compile_with_cl(job, command, role == Role::observed, !more.empty());
  };
  const int status = compile({});
  return status != 0 || command.precompiles ? status : mark_outside_source(job, compile);
}

}  // namespace

void extend_dependencies(const Options& options, const DependencyRequest& request) {
  std::error_code ignored;
  const fs::path file = fs::u8path(request.file);
  show_dependencies(request, options.extra_dependencies);
  if (options.extra_dependencies.empty() || request.targets.empty() ||
      !fs::is_regular_file(file, ignored)) {
    return;
  }
  const Words paths = read_prerequisites(as_utf8(read_file(file))) + options.extra_dependencies;
  replace_file(file, write_rule(request.targets, paths, request.has_phony_targets));
}

std::string read_stream(const std::string& source) {
  if (source == "-") return {std::istreambuf_iterator<char>(std::cin), {}};
  return "#line 1 " + join_response({source}) + read_file(fs::u8path(source));
}

Words options_for_lowest(const Options& options, const Compiler& compiler,
                         const std::vector<Words>& inherited, const Argument& source) {
  const Role role = role_of(options, source.text());
  const ManifestSet set = set_for(options, compiler.target().arch, role);
  const std::vector<std::size_t> isas = compiled_isas(options, set, source.text());
  const Isa& lowest = set.isas[isas.empty() ? 0 : isas.front()];
  return options_for(options, compiler, inherited, lowest, set.held);
}

int compile_source(Job job, const Command& command, Role role) {
  const Argument& source = job.source;
  // No CPU is below such a baseline, so there is nothing to gate.
  const bool is_once =
      role == Role::observed || (job.set.held && job.set.isas.front().features.none());
  if (source.kind == Argument::header || (is_once && is_module_interface(source, job.inherited)))
    return compile_once(job, command, {});
  std::optional<TemporaryFolder> folder;
  std::error_code ignored;
  if (source.text() == "-" || fs::is_other(fs::u8path(source.text()), ignored)) {
    job.input = folder.emplace("isacc-").path() / "input";
    write_file(job.input, read_stream(source.text()));
  }
  try {
    if (!job.options.replaced.empty() &&
        (command.precompiles || role == Role::observed || (is_once && job.isa_flags.empty())))
      return leave_to_cl(job, command, role);
    if (!is_once) {
      const int status = command.precompiles ? precompile(job, command) : 0;
      return status != 0 ? status : dispatch_source(job);
    }
    const std::optional<Job> flagged = role == Role::held ? with_own_flags(job) : std::nullopt;
    if (const int status = compile_once(job, command, {}, flagged.has_value()))
      return flagged ? dispatch_source(*flagged) : status;
    if (role == Role::held) note_ignored_flags(job);
    return mark_outside_source(job,
                               [&](const Words& more) { return compile_once(job, command, more); });
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(printable(source.text()) + ": " + error.what());
  }
}

}  // namespace isakit
