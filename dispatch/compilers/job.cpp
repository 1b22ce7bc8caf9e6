#include "dispatch/compilers/job.hpp"

#include <algorithm>
#include <cstdio>

#include "dispatch/cli/dependencies.hpp"
#include "dispatch/compilers/flags.hpp"
#include "formats/object.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

std::string normal_path(const std::string& path) {
  return fs::u8path(path).lexically_normal().generic_u8string();
}

Words folders_in(const std::vector<Words>& options, std::initializer_list<std::string_view> names) {
  Words folders;
  for (const Words& option : options) {
    for (const std::string_view name : names) {
      if (starts_with(option.front(), name))
        folders.push_back(join(option, "").substr(name.size()));
    }
  }
  return folders;
}

// The length of the longest of the folders that holds the path, or 0.
std::size_t depth_in(const Words& folders, const std::string& path) {
  std::size_t longest = 0;
  for (const std::string& folder : folders) {
    const std::string start = normal_path(folder + "/");
    if (starts_with(normal_path(path), start)) longest = std::max(longest, start.size());
  }
  return longest;
}

// The variants always list every header, since system headers can call for an extra pass. A folder
// of the user's may lie within one of the system's.
Words without_system_headers(const Job& job, const Words& paths) {
  const CompilerTarget& target = job.compiler.target();
  const Words system =
      target.system_folders + folders_in(job.inherited, {"-isystem", "-idirafter"});
  const Words own = folders_in(job.inherited, {"-I", "-iquote"}) +
                    Words{fs::u8path(job.source.text()).parent_path().u8string() + "/."};
  Words kept;
  for (const std::string& path : paths) {
    const std::size_t in_system = depth_in(system, path), in_own = depth_in(own, path);
    if (kept.empty() || in_own > std::max<std::size_t>(in_system, 1) ||
        (in_system == 0 && !is_toolchain_header(target, path))) {
      kept.push_back(path);
    }
  }
  return kept;
}

}  // namespace

Words options_for(const Options& options, const Compiler& compiler,
                  const std::vector<Words>& inherited, const Isa& isa, bool is_held) {
  std::vector<Words> extras;
  for (std::string& flag : isa.flags.empty() ? flags_for(options, isa) : Words{}) {
    const auto gives_it = [&](const Feature& feature) {
      return feature.flag == flag && includes(isa.features, feature.bit);
    };
    const std::vector<Feature>& features = features_of(isa.arch);
    if (std::any_of(features.begin(), features.end(), gives_it)) continue;
    if (is_isa_option({flag})) {
      throw UsageError(quoted(flag) +
                       " chooses instructions, which the run-time test would not "
                       "know of. Put the feature into the ISA instead, as in x86-64-v3+aes.");
    }
    extras.push_back({std::move(flag)});
  }
  std::vector<Words> all = inherited;
  all.insert(all.end(), extras.begin(), extras.end());
  return flatten(extras) + meaning_flags(compiler, all, isa, is_held);
}

Words Job::command_for(std::size_t isa) const {
  return options.compiler + rewritable_options(compiler, inherited) +
         options_for(options, compiler, inherited, set.isas[isa], set.held);
}

Outcome Job::run(const Words& command) const { return run_captured(with_source(command), input); }

Words Job::with_source(const Words& command) const {
  if (input.empty()) return compiler.target().spelled(command + to_words({source}));
  const Words beside =
      source.text() == "-"
          ? Words{}
          : Words{"-iquote", (fs::u8path(source.text()).parent_path() / ".").u8string()};
  return compiler.target().spelled(command + beside + Words{"-x", language_of(source), "-"});
}

Words Job::pass_for(std::size_t isa) const {
  Words command = command_for(isa);
  const Words with_side_files = {"-save-temps*",
                                 "--save-temps*",
                                 "-ftime-trace*",
                                 "-fdump-*",
                                 "-fstack-usage",
                                 "-fopt-info*",
                                 "-P",
                                 "-C",
                                 "-CC",
                                 "-H",
                                 "-v",
                                 "-fdirectives-only"};
  command.erase(
      std::remove_if(command.begin() + 1, command.end(),
                     [&](const std::string& word) { return matches_any(with_side_files, word); }),
      command.end());
  return command + Words{"-w"};
}

std::string Job::source_text() const {
  return read_file(input.empty() ? fs::u8path(source.text()) : input);
}

std::string Job::reason_against_lto() const {
  if (!format_of(compiler.target().container).can_prelink)
    return "this platform's linkers cannot join objects";
  if (set.is_on_call) return "it is built with flags of its own";
  for (const char* option : {"--coverage", "-coverage", "-fprofile-arcs", "-fprofile-generate",
                             "-fprofile-instr-generate", "-fsanitize"}) {
    if (has_option(inherited, option)) return std::string("it is built with ") + option;
  }
  return "";
}

bool Job::keeps_intermediate_code() const {
  return uses_lto(inherited) && !assumes_nothing_of_callees(inherited) &&
         reason_against_lto().empty();
}

void show_dependencies(const DependencyRequest& request, const Words& paths) {
  if (request.shown_after.empty()) return;
  for (const std::string& path : paths) std::puts((request.shown_after + path).c_str());
  std::fflush(stdout);
}

void write_dependencies(const Job& job, const Words& paths) {
  const DependencyRequest& request = job.dependencies;
  if (!paths.empty())
    show_dependencies(request,
                      Words(paths.begin() + 1, paths.end()) + job.options.extra_dependencies);
  if (!request.is_wanted || is_fortran(job.source)) return;  // whose first variant has written it
  const Words listed = request.omits_system_headers ? without_system_headers(job, paths) : paths;
  replace_file(fs::u8path(request.file),
               write_rule(request.targets, listed + job.options.extra_dependencies,
                          request.has_phony_targets));
}

}  // namespace isakit
