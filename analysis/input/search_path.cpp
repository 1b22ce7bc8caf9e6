#include "analysis/input/search_path.hpp"

#include <glob.h>

#include <filesystem>
#include <fstream>

#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

void read_loader_configuration(const std::string& pattern, int depth, std::vector<Place>& folders) {
  glob_t found{};
  if (depth < 4 && glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    for (std::size_t at = 0; at < found.gl_pathc; ++at) {
      std::ifstream file(found.gl_pathv[at]);
      for (std::string text; std::getline(file, text);) {
        const std::string_view line = trim(split(text, '#').front());
        if (starts_with(line, "/")) folders.push_back({Place::disk, std::string(line)});
        if (!starts_with(line, "include ")) continue;
        read_loader_configuration(fs::path("/etc") / trim(line.substr(8)), depth + 1, folders);
      }
    }
  }
  globfree(&found);
}

/// Each text with each of the values in place of $NAME and ${NAME}.
Words with_each(const Words& texts, const std::string& name, const Words& values) {
  Words results;
  for (const std::string& text : texts) {
    for (const std::string& value : values) {
      std::string result = text;
      for (const std::string& token : {"${" + name + "}", "$" + name}) {
        for (auto at = result.find(token); at != result.npos;
             at = result.find(token, at + value.size()))
          result.replace(at, token.size(), value);
      }
      results.push_back(result);
      if (result == text) break;
    }
  }
  return results;
}

}  // namespace

LoaderView::LoaderView(Arch arch, FeatureSet cpu) {
  const Architecture& own = architecture(arch);
  const std::vector<Isa>& levels = levels_of(arch);
  for (std::size_t level = levels.size(); level-- > 1;) {
    if (includes(cpu, levels[level].features))
      subfolders.push_back("glibc-hwcaps/" + levels[level].name);
  }
  subfolders.emplace_back();
  for (const Architecture::Platform& platform : own.loader_platforms) {
    if (includes(cpu, parse_isa(platform.isa).features) &&
        (cpu & features_named(arch, platform.without)).none())
      platforms.emplace_back(platform.name);
  }
  platforms.emplace_back(own.identifier);
  libs = {"lib/" + std::string(own.identifier) + "-linux-gnu", "lib64", "lib"};
}

std::vector<Place> expanded(std::string_view entry, const Place& origin, const LoaderView& view) {
  constexpr std::size_t longest = 4096;
  std::vector<Place> places;
  Words texts = {std::string(entry.substr(0, longest))};
  for (const std::string_view mark : {"@loader_path", "@executable_path"}) {
    if (starts_with(entry, mark)) texts.front().replace(0, mark.size(), "${ORIGIN}");
  }
  texts = with_each(with_each(texts, "LIB", view.libs), "PLATFORM", view.platforms);
  for (const std::string& text : with_each(texts, "ORIGIN", {origin.path})) {
    if (!starts_with(text, "/")) continue;
    // On disk, the system resolves `..` after the links before it.
    places.push_back(origin.tree == Place::disk ? Place{Place::disk, text} : origin.resolved(text));
  }
  return places;
}

std::vector<Place> places_for_dyld(std::string_view name, const Place& origin,
                                   const std::vector<Place>& run_paths) {
  const std::string rest(name.substr(name.find('/') + 1));
  std::vector<Place> places;
  if (starts_with(name, "@loader_path/") || starts_with(name, "@executable_path/"))
    places = {origin};
  if (starts_with(name, "@rpath/")) places = run_paths;
  for (Place& place : places) place = place.resolved(rest);
  return places;
}

std::vector<Place> system_folders() {
  std::vector<Place> folders;
  read_loader_configuration("/etc/ld.so.conf", 0, folders);
  for (const char* folder : {"/lib64", "/usr/lib64", "/lib", "/usr/lib"})
    folders.push_back({Place::disk, folder});
  for (const Architecture& each : architectures())
    folders.push_back({Place::disk, each.cross_root() + "/lib"});
  return folders;
}

}  // namespace isakit
