#include "analysis/input/libraries.hpp"

#include <algorithm>
#include <filesystem>

#include "support/error.hpp"
#include "support/mapped_file.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_loaded = 4096, most_folders = 256;

std::vector<Place> search_folders(const Item& item, const Place& origin, const LoaderView& view) {
  std::vector<Place> folders;
  for (const std::string& entry : item.module->search_path) {
    if (folders.size() >= most_folders) break;
    for (Place& folder : expanded(entry, origin, view)) folders.push_back(std::move(folder));
  }
  return folders;
}

/// The kernel follows the links to a program, but the loader takes a library's path as it is given.
Place origin_of(const Item& item) {
  std::error_code error;
  if (item.place.tree != Place::disk || item.module->kind == Identity::program ||
      !fs::is_symlink(item.path, error))
    return item.place.folder();
  return {Place::disk, fs::absolute(item.path, error).parent_path()};
}

Place within(const Place& folder, const std::string& name) {
  return folder.tree == Place::disk ? Place{Place::disk, folder.path + "/" + name}
                                    : folder.resolved(name);
}

/// Windows and macOS do not tell upper from lower case.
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

Libraries::Libraries(const Inventory& inventory)
    : inventory_(inventory), system_folders_(system_folders()) {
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
}

const Item* Libraries::at(Place place, std::optional<Arch> arch) {
  if (place.tree != Place::disk) place = followed(inventory_.links, place);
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
    const auto file = std::make_shared<MappedFile>(place.path);
    static_cast<Binary&>(item) = read_binary(file->bytes(), file);
    for (const MachOSlice& slice :
         is_universal(file->bytes()) ? slices_of(file->bytes()) : std::vector<MachOSlice>()) {
      if (!item.module && is_macho(slice.bytes) && MachOFile(slice.bytes).arch() == arch)
        static_cast<Binary&>(item) = read_binary(slice.bytes, file);
    }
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
    // An image has all that it needs, and lends nothing.
    const std::size_t ours = needer.place.tree, theirs = each->second->place.tree;
    if (ours != theirs && inventory_.images.count(ours) + inventory_.images.count(theirs) != 0)
      continue;
    if (suits(each->second, needer) &&
        (best == nullptr || nearness(each->second) > nearness(best))) {
      best = each->second;
    }
  }
  return best;
}

Libraries::Search Libraries::find(const std::string& name, const Search& search,
                                  const LoaderView& view) {
  const Item& needer = *search.needer;
  Search found;
  const auto is_at = [&](const Place& place) {
    const Item* item = at(place, needer.module->arch);
    if (suits(item, needer)) found = {item, place.folder(), {}};
    return found.needer != nullptr;
  };
  const auto is_in = [&](const std::vector<Place>& folders) {
    return std::any_of(folders.begin(), folders.end(), [&](const Place& folder) {
      return std::any_of(
          view.subfolders.begin(), view.subfolders.end(), [&](const std::string& subfolder) {
            return is_at(within(folder, subfolder.empty() ? name : subfolder + "/" + name));
          });
    });
  };
  const auto as_found = [](const Item* item) {
    return item != nullptr ? Search{item, item->place.folder(), {}} : Search();
  };
  if (needer.module->container == Container::coff)
    return !contains(name, "/") && is_at(search.origin.resolved(name))
               ? found
               : as_found(by_name(name, needer));
  if (needer.module->container == Container::macho) {
    const std::vector<Place> places = places_for_dyld(name, search.origin, search.inherited);
    return std::any_of(places.begin(), places.end(), is_at)
               ? found
               : as_found(by_name(name.substr(name.rfind('/') + 1), needer));
  }
  if (contains(name, "/")) {
    std::vector<Place> places = expanded(name, search.origin, view);
    places.push_back(search.origin.resolved(name));
    return std::any_of(places.begin(), places.end(), is_at) ? found : Search();
  }
  const auto image = inventory_.images.find(needer.place.tree);
  const bool is_in_image = image != inventory_.images.end();
  if ((needer.module->search_path_is_inherited && is_in(search.inherited)) ||
      (needer.place.tree == Place::disk && is_in(environment_folders_)) ||
      (is_in_image && is_in(image->second.of_environment)) ||
      is_in(search_folders(needer, search.origin, view)) ||
      (is_in_image && is_in(image->second.of_system)))
    return found;
  // What lies in the same package or folder was built to go with the file.
  const Item* named = by_name(name, needer);
  if (named != nullptr && named->given == needer.given)
    return is_in({named->place.folder()}) ? found : as_found(named);
  return !is_in_image && is_in(system_folders_) ? found : as_found(named);
}

const std::vector<Loaded>& Libraries::loaded_with(const Item& item, FeatureSet cpu) {
  const LoaderView view(item.module->arch, cpu);
  const auto [known, is_new] = known_.try_emplace({&item, view});
  std::vector<Loaded>& order = known->second;
  if (!is_new) return order;

  // Names are bound breadth first, as the loader binds them.
  std::map<std::string, const Item*> bound = {{item.module->soname, &item}};
  std::set<const Item*> seen = {&item};
  for (std::deque<Search> queue = {{&item, origin_of(item), {}}}; !queue.empty();
       queue.pop_front()) {
    Search& search = queue.front();
    if (search.needer->module->search_path_is_inherited) {
      const std::vector<Place> own = search_folders(*search.needer, search.origin, view);
      search.inherited.insert(search.inherited.begin(), own.begin(), own.end());
      search.inherited.resize(std::min(search.inherited.size(), most_folders));
    }
    for (const std::string& name : search.needer->module->needed) {
      if (bound.count(name) != 0 || bound.size() > most_loaded) continue;
      const Search found = find(name, search, view);
      bound[name] = found.needer;
      if (found.needer != nullptr && found.needer->module && seen.insert(found.needer).second) {
        queue.push_back({found.needer, found.origin, search.inherited});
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
