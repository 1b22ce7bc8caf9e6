#include "isapack/wheel/libraries.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;
using Members = std::map<fs::path, std::string>;  // by installed path
using Folders = std::vector<fs::path>;

struct Scheme {
  std::string_view folder, installed;
};
constexpr std::array<Scheme, 5> schemes = {{{".data/platlib/", "/site/"},
                                            {".data/purelib/", "/site/"},
                                            {".data/scripts/", "/prefix/bin/"},
                                            {".data/headers/", "/headers/"},
                                            {".data/data/", "/prefix/"}}};

std::optional<fs::path> expand_origin(const std::string& path, const std::string& member) {
  for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
    if (!starts_with(path, token)) continue;
    return installed_path(member).parent_path().concat(path.substr(token.size()));
  }
  return std::nullopt;
}

struct Loaded {
  std::string member;
  Folders inherited;  ///< the DT_RPATHs of those that led to it
};

std::optional<std::string> resolve(const Members& members, const std::string& name,
                                   const std::string& user, const Folders& folders) {
  Folders candidates;
  if (const auto path = expand_origin(name, user)) candidates.push_back(*path);
  for (const fs::path& folder : folders) {
    if (!contains(name, "/")) candidates.push_back(folder / name);
  }
  for (const fs::path& candidate : candidates) {
    const auto found = members.find(candidate.lexically_normal());
    if (found != members.end()) return found->second;
  }
  return std::nullopt;
}

std::vector<std::string> dependencies_of(const Wheel& wheel, const Members& members,
                                         const std::string& root) {
  std::vector<Loaded> queue = {{root, {}}};
  std::vector<std::string> found;
  for (std::size_t at = 0; at < queue.size(); ++at) {
    const Loaded user = queue[at];
    const Identity& code = *wheel.find(user.member)->code;
    Folders folders;
    for (const std::string& entry : code.search_path) {
      if (const auto folder = expand_origin(entry, user.member)) folders.push_back(*folder);
    }
    if (code.search_path_is_inherited) {
      folders.insert(folders.end(), user.inherited.begin(), user.inherited.end());
    }
    for (const std::string& name : code.needed) {
      const auto member = resolve(members, name, user.member, folders);
      if (!member || member == root || std::count(found.begin(), found.end(), member) != 0)
        continue;
      found.push_back(*member);
      queue.push_back({*member, code.search_path_is_inherited ? folders : user.inherited});
    }
  }
  return found;
}

}  // namespace

fs::path installed_path(const std::string& member) {
  for (const Scheme& scheme : schemes) {
    const std::size_t at = member.find(scheme.folder);
    if (at < member.find('/')) {
      return std::string(scheme.installed) + member.substr(at + scheme.folder.size());
    }
  }
  return "/site/" + member;
}

std::string installed_root(const std::string& member) {
  const std::string path = installed_path(member);
  return path.substr(0, path.find('/', 1));
}

fs::path relative_path(const std::string& member, const std::string& target) {
  return installed_path(target).lexically_relative(installed_path(member).parent_path());
}

Dependencies find_dependencies(const Wheel& wheel) {
  Members members;
  for (const auto& [member, file] : wheel.files) {
    if (file.contents->code) members.emplace(installed_path(member), member);
  }
  Dependencies dependencies;
  for (const auto& [member, file] : wheel.files) {
    if (file.contents->code) dependencies[member] = dependencies_of(wheel, members, member);
  }
  return dependencies;
}

}  // namespace isakit
