// No input's bytes are changed. A library's builds get new names in its own folder, so that $ORIGIN
// means what it did. Where a build needs other builds, a group library loads them all in one step
// and ahead of their proxies, so that symbols bind as they did in the wheel that they came from.
#include "isapack/wheel/merge.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "isapack/embedded.hpp"
#include "isapack/exe.hpp"
#include "isapack/wheel/plan.hpp"
#include "isapack/wheel/symbols.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

WheelFile generated(std::string bytes) {
  return {std::make_shared<Contents>(Contents{std::move(bytes)}), true};
}

/// Links from the folder of `member` to `targets`, after the folders that are there already.
Links links_to(const std::string& member, const std::vector<std::string>& targets,
               std::vector<std::string> folders) {
  Links links;
  for (const std::string& target : targets) {
    const fs::path path = relative_path(member, target);
    if (path.string().find_first_of(":$") != std::string::npos) {
      throw Refusal("the dynamic linker cannot name " + quoted(target) +
                    ", which has ':' or '$' in its path. Rename it.");
    }
    const std::string folder = ("$ORIGIN" / path).parent_path();
    if (std::count(folders.begin(), folders.end(), folder) == 0) folders.push_back(folder);
    links.needed.push_back(path.filename());
  }
  links.search_path = join(folders, ":");
  return links;
}

class Merger {
 public:
  explicit Merger(const std::vector<Wheel>& wheels)
      : wheels_(wheels), name_(wheels.front().name), plan_(plan_merge(wheels)) {}

  MergedWheel merge() && {
    for (const auto& [member, fate] : plan_.fates) {
      try {
        add_member(member, fate);
      } catch (const FormatError& error) {
        throw Refusal("cannot merge " + quoted(member) + ": " + error.what() + ".");
      }
    }
    return std::move(merged_);
  }

 private:
  void add_member(const std::string& member, Fate fate) {
    check_programs(member);
    merged_.selected += fate == Fate::proxied || fate == Fate::packed ? 1 : 0;
    if (fate == Fate::proxied) return add_proxy(member);
    if (fate == Fate::packed) return add_packed(member);
    for (const Wheel& wheel : wheels_) {
      if (wheel.find(member) == nullptr) continue;
      const fs::path path = member;
      add(fate == Fate::copied ? path.parent_path() / wheel.isa.name / path.filename() : path,
          wheel.files.at(member));
      if (fate != Fate::copied) return;
    }
  }

  void add(const std::string& member, const WheelFile& file) {
    const auto [place, is_new] = merged_.files.emplace(member, file);
    if (!is_new && place->second.contents != file.contents) {
      throw Refusal("the merged wheel needs the name " + quoted(member) +
                    " for two files. Rename the input's.");
    }
  }

  // The dynamic linker takes libraries of one name for the same, even from different packages.
  std::string unique_name(const std::string& member, const Isa& isa) const {
    return member + "." + isa.name + "." +
           hex_digest(name_.project + "-" + name_.version + "/" + member).substr(0, 8);
  }

  /// Equal builds are stored once, under the first of their ISAs.
  std::string build_name(const Wheel& wheel, const std::string& member) const {
    const auto first = std::find_if(wheels_.begin(), wheels_.end(), [&](const Wheel& other) {
      return other.find(member) == wheel.find(member);
    });
    return unique_name(member, first->isa);
  }

  /// Adds one ISA's files for a library, and returns them as Proxy::files has them.
  std::vector<std::string> add_build(std::size_t isa, const std::string& member) {
    const Wheel& wheel = wheels_[isa];
    std::vector<std::string> files = {build_name(wheel, member)}, bundled;
    add(files.front(), wheel.files.at(member));
    for (const std::string& needed : plan_.dependencies[isa].at(member)) {
      if (plan_.fates.at(needed) == Fate::proxied) files.push_back(build_name(wheel, needed));
      if (plan_.fates.at(needed) == Fate::bundled) bundled.push_back(needed);
    }
    if (files.size() > 1) {
      const Identity& code = *wheel.find(member)->code;
      const Links links =
          links_to(member, files,
                   code.search_path_is_inherited ? code.search_path : std::vector<std::string>());
      files.insert(files.begin(), unique_name(member, wheel.isa) + ".group");
      add(files.front(), generated(write_group(wheel.isa.arch, links)));
    }
    files.insert(files.end(), bundled.begin(), bundled.end());
    for (std::string& file : files) file = relative_path(member, file);
    return files;
  }

  void add_proxy(const std::string& member) {
    Proxy proxy{name_.project, {}, {}};
    std::vector<std::string_view> builds;
    for (std::size_t isa = 0; isa < wheels_.size(); ++isa) {
      const Contents* const build = wheels_[isa].find(member);
      proxy.isas.push_back(wheels_[isa].isa);
      proxy.files.push_back(build != nullptr ? add_build(isa, member) : std::vector<std::string>());
      if (build != nullptr) builds.push_back(build->bytes);
    }
    Links links = links_to(member, {runtime_for(member)}, {});
    // Before glibc 2.34, dlopen() is not in the C library.
    if (!contains(name_.tags, "musllinux")) links.needed.emplace_back("libdl.so.2");
    add(member, generated(write_proxy(proxy, exports_of(builds), links)));
  }

  /// One copy serves all proxies whose places are fixed relative to it.
  const std::string& runtime_for(const std::string& member) {
    std::string& runtime = runtimes_[installed_root(member)];
    if (!runtime.empty()) return runtime;
    // Where possible outside the .data folder, so that a wheel that is merely unzipped works too.
    const auto first = std::find_if(plan_.fates.begin(), plan_.fates.end(), [&](const auto& file) {
      return file.second == Fate::proxied &&
             installed_path(file.first) == installed_root(member) + "/" + file.first;
    });
    runtime = fs::path(first != plan_.fates.end() ? first->first : member)
                  .replace_filename(name_.project + "-" + name_.version + ".isapack");
    add(runtime, generated(std::string(proxy_runtime_image())));
    return runtime;
  }

  void add_packed(const std::string& member) {
    std::vector<ProgramBuild> builds;
    builds.reserve(wheels_.size());
    for (const Wheel& wheel : wheels_) {
      builds.push_back(
          {wheel.isa, wheel.find(member)->bytes, quoted(member) + " in " + quoted(wheel.path)});
    }
    add(member, generated(pack_exe(builds, {})));
  }

  // A program is bound to its libraries before their proxies can load the builds. Functions then
  // go through the proxy, but variables cannot.
  void check_programs(const std::string& member) const {
    for (std::size_t isa = 0; isa < wheels_.size(); ++isa) {
      const Contents* const program = wheels_[isa].find(member);
      if (program == nullptr || !program->code || program->code->kind != Identity::program)
        continue;
      for (const std::string& library : plan_.dependencies[isa].at(member)) {
        if (plan_.fates.at(library) != Fate::proxied) continue;
        if (const auto variable =
                shared_variable(program->bytes, wheels_[isa].find(library)->bytes)) {
          throw Refusal("the program " + quoted(member) + " uses the variable " +
                        quoted(demangle(*variable)) + " of " + quoted(library) +
                        ", which is selected too late for that. Link "
                        "the library into the program statically.");
        }
      }
    }
  }

  const std::vector<Wheel>& wheels_;
  const WheelName& name_;
  const Plan plan_;
  std::map<std::string, std::string> runtimes_;  ///< by installed root
  MergedWheel merged_;
};

}  // namespace

MergedWheel merge_wheels(const std::vector<Wheel>& wheels) { return Merger(wheels).merge(); }

}  // namespace isakit
