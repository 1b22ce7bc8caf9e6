#include "analysis/input/libraries.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "isa/architecture.hpp"
#include "support/error.hpp"
#include "support/mapped_file.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;
constexpr std::size_t most_loaded = 4096, most_folders = 256;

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

std::vector<Place> search_folders(const Item& item) {
  std::vector<Place> folders;
  const Place home = item.place.folder();
  for (const std::string& folder : item.module->search_path) {
    if (folders.size() == most_folders) break;
    const std::size_t length = starts_with(folder, "$ORIGIN")     ? 7
                               : starts_with(folder, "${ORIGIN}") ? 9
                                                                  : 0;
    if (length != 0) {
      folders.push_back(home.resolved("." + folder.substr(length)));
    } else if (starts_with(folder, "/")) {
      folders.push_back(home.resolved(folder));
    }
  }
  return folders;
}

/// Windows does not tell upper from lower case.
std::string key_of(std::string_view name, const Module& module) {
  return module.container == Container::elf ? std::string(name) : lower_case(name);
}

bool suits(const Item* library, const Item& needer) {
  if (library == nullptr) return false;
  if (!library->module) return library->verdict == Verdict::unreadable;
  return library->module->arch == needer.module->arch &&
         library->module->container == needer.module->container &&
         library->module->kind != Identity::object;
}

}  // namespace

Libraries::Libraries(const Inventory& inventory) : inventory_(inventory) {
  for (const Item& item : inventory.items) {
    places_.emplace(item.place, &item);
    if (!item.module || item.module->kind != Identity::library) continue;
    names_.emplace(key_of(item.place.name(), *item.module), &item);
    if (item.module->soname != item.place.name()) names_.emplace(item.module->soname, &item);
  }
  const std::string variable = path_in_variable("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(variable, ':')) {
    if (!folder.empty()) environment_folders_.push_back({Place::disk, fs::absolute(folder)});
  }
  read_loader_configuration("/etc/ld.so.conf", 0, system_folders_);
  for (const char* folder : {"/lib64", "/usr/lib64", "/lib", "/usr/lib"}) {
    system_folders_.push_back({Place::disk, folder});
  }
  for (const Architecture& each : architectures()) {
    system_folders_.push_back({Place::disk, each.cross_root() + "/lib"});
  }
}

const Item* Libraries::at(Place place) {
  for (int hop = 0; hop < most_links && inventory_.links.count(place) != 0; ++hop) {
    place = inventory_.links.at(place);
  }
  std::error_code error;
  if (place.tree == Place::disk) {
    place.path = fs::canonical(place.path, error).string();
    if (error || !fs::is_regular_file(place.path, error)) return nullptr;
  }
  const auto [known, is_new] = places_.emplace(place, nullptr);
  if (!is_new || place.tree != Place::disk) return known->second;
  Item& item = from_disk_.emplace_back();
  item.path = place.path;
  item.place = place;
  item.given = ~std::size_t{0};
  try {
    static_cast<Binary&>(item) = read_binary(MappedFile(place.path).bytes());
  } catch (const Error& failure) {
    item.verdict = Verdict::unreadable;
    item.problem = failure.what();
  }
  return known->second = &item;
}

/// Among the files being checked: the nearest one, since installing will put it within reach.
const Item* Libraries::by_name(const std::string& name, const Item& needer) const {
  const Item* best = nullptr;
  const auto nearness = [&](const Item* item) {
    const auto shared =
        std::mismatch(item->path.begin(), item->path.end(), needer.path.begin(), needer.path.end());
    // Of equally near ones the least deep, which is not a build for glibc-hwcaps.
    const std::string_view common =
        std::string_view(item->path).substr(0, shared.first - item->path.begin());
    return std::pair(common.rfind('/') + 1, ~item->path.size());
  };
  const auto [first, last] = names_.equal_range(key_of(name, *needer.module));
  for (auto each = first; each != last; ++each) {
    if (suits(each->second, needer) &&
        (best == nullptr || nearness(each->second) > nearness(best))) {
      best = each->second;
    }
  }
  return best;
}

const Item* Libraries::find(const std::string& name, const Search& search) {
  const Item& needer = *search.needer;
  const auto in = [&](const std::vector<Place>& folders) -> const Item* {
    for (const Place& folder : folders) {
      if (const Item* found = at(folder.resolved(name)); suits(found, needer)) return found;
    }
    return nullptr;
  };
  const Place home = needer.place.folder();
  if (needer.module->container == Container::coff) {
    const Item* beside = contains(name, "/") ? nullptr : in({home});
    return beside != nullptr ? beside : by_name(name, needer);
  }
  if (contains(name, "/")) {
    const Item* found =
        at(home.resolved(starts_with(name, "$ORIGIN") ? "." + name.substr(7) : name));
    return suits(found, needer) ? found : nullptr;
  }
  const bool is_on_disk = needer.place.tree == Place::disk;
  const Item* found = needer.module->search_path_is_inherited ? in(search.inherited) : nullptr;
  if (found == nullptr && is_on_disk) found = in(environment_folders_);
  if (found == nullptr) found = in(search_folders(needer));
  // What lies in the same package or folder was built to go with the file.
  const Item* named = found == nullptr ? by_name(name, needer) : nullptr;
  if (named != nullptr && named->given == needer.given) found = named;
  if (found == nullptr) found = in(system_folders_);
  return found != nullptr ? found : named;
}

const std::vector<Loaded>& Libraries::loaded_with(const Item& item) {
  const auto [known, is_new] = known_.try_emplace(&item);
  std::vector<Loaded>& order = known->second;
  if (!is_new) return order;

  // Names are bound breadth first, as the loader binds them.
  std::map<std::string, const Item*> bound = {{item.module->soname, &item}};
  std::set<const Item*> seen = {&item};
  for (std::deque<Search> queue = {{&item, {}}}; !queue.empty(); queue.pop_front()) {
    Search& search = queue.front();
    if (search.needer->module->search_path_is_inherited) {
      const std::vector<Place> own = search_folders(*search.needer);
      search.inherited.insert(search.inherited.begin(), own.begin(), own.end());
      search.inherited.resize(std::min(search.inherited.size(), most_folders));
    }
    for (const std::string& name : search.needer->module->needed) {
      if (bound.count(name) != 0 || bound.size() > most_loaded) continue;
      const Item* found = bound[name] = find(name, search);
      if (found != nullptr && found->module && seen.insert(found).second) {
        queue.push_back({found, search.inherited});
      }
    }
  }

  seen = {&item};
  const std::function<void(const Item&)> add_needs = [&](const Item& needer) {
    const std::vector<std::string>& names = needer.module->needed;
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
      const auto binding = bound.find(*name);
      if (binding == bound.end()) continue;
      const Item* library = binding->second;
      bound.erase(binding);
      if (library != nullptr && !seen.insert(library).second) continue;
      if (library != nullptr && library->module) add_needs(*library);
      order.push_back({*name, library});
    }
  };
  add_needs(item);
  std::reverse(order.begin(), order.end());
  return order;
}

}  // namespace isakit
