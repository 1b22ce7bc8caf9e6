#include "dispatch/compilers/job.hpp"

#include <algorithm>

#include "dispatch/cli/dependencies.hpp"
#include "dispatch/compilers/flags.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

std::string normal_path(const std::string& path) {
  return fs::u8path(path).lexically_normal().generic_u8string();
}

// The variants always list every header, since system headers can call for an extra pass.
Words without_system_headers(const Job& job, const Words& paths) {
  Words folders = job.compiler.target().system_folders;
  for (const Words& option : job.inherited) {
    for (const std::string_view name : {"-isystem", "-idirafter"}) {
      if (starts_with(option.front(), name))
        folders.push_back(join(option, "").substr(name.size()));
    }
  }
  for (std::string& folder : folders) folder = normal_path(folder + "/");
  Words kept;
  for (const std::string& path : paths) {
    const std::string normal = normal_path(path);
    const auto holds_it = [&](const std::string& folder) {
      return starts_with(normal, folder) ||
             (contains(normal, "/include/c++/") && fs::u8path(normal).is_absolute());
    };
    if (kept.empty() || std::none_of(folders.begin(), folders.end(), holds_it))
      kept.push_back(path);
  }
  return kept;
}

}  // namespace

Words options_for(const Options& options, const Compiler& compiler,
                  const std::vector<Words>& inherited, const Isa& isa, bool is_held) {
  std::vector<Words> extras;
  for (std::string& flag : flags_for(options, isa)) {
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

Outcome Job::run(const Words& command) const {
  return run_captured(command + to_words({source}), input);
}

void write_dependencies(const Job& job, const Words& paths) {
  const DependencyRequest& request = job.dependencies;
  if (!request.is_wanted) return;
  const Words listed = request.omits_system_headers ? without_system_headers(job, paths) : paths;
  replace_file(fs::u8path(request.file),
               write_rule(request.targets, listed + job.options.extra_dependencies,
                          request.has_phony_targets));
}

}  // namespace isakit
