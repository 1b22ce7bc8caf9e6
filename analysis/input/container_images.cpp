#include "analysis/input/container_images.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using Json = nlohmann::json;
using Items = std::deque<Item>;

constexpr std::size_t most_manifests = 256, most_layers = 256, deepest_json = 64;
constexpr std::string_view whiteout = ".wh.", opaque = ".wh..wh..opq";

struct Manifest {
  std::string name;
  Place configuration;
  std::vector<Place> layers;
};

bool lists_layers(std::string_view text) {
  return starts_with(trim(text), "[") && contains(text, "\"Layers\"") &&
         contains(text, "\"Config\"");
}

// Finds the images under one root.
class Catalogue {
 public:
  Catalogue(const Place& root, const Inventory& inventory, const Listings& listings)
      : root_(root), inventory_(inventory), documents_(listings.documents) {}

  bool is_there() const {
    return (text_at(at("oci-layout")) != nullptr && text_at(at("index.json")) != nullptr) ||
           (text_at(at("manifest.json")) != nullptr && lists_layers(*text_at(at("manifest.json"))));
  }

  std::vector<Manifest> manifests() {
    if (text_at(at("oci-layout")) != nullptr && text_at(at("index.json")) != nullptr) {
      add_index(json_at(at("index.json")));
    } else {
      for (const Json& each : json_at(at("manifest.json"))) add_saved(each);
    }
    if (manifests_.empty()) throw Error("it is a container image with no manifest");
    return std::move(manifests_);
  }

  Json json_at(const Place& place) const {
    const std::string* const text = text_at(place);
    if (text == nullptr)
      throw Error("it is a container image whose " + quoted(place.name()) +
                  " is missing, or over 4 MiB");
    return Json::parse(*text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (static_cast<std::size_t>(depth) > deepest_json)
        throw Error("it is a container image whose JSON is nested too deeply");
      return true;
    });
  }

 private:
  Place at(const std::string& relative) const {
    const Place place = root_.resolved("./" + relative);
    if (place.tree != Place::disk) return followed(inventory_.links, place);
    std::error_code ignored;
    return {Place::disk, std::filesystem::weakly_canonical(place.path, ignored).string()};
  }

  const std::string* text_at(const Place& place) const {
    const auto found = documents_.find(place);
    return found != documents_.end() ? &found->second : nullptr;
  }

  Place blob(const Json& descriptor) const {
    std::string digest = descriptor.at("digest");
    std::replace(digest.begin(), digest.end(), ':', '/');
    return at("blobs/" + digest);
  }

  void add(Manifest manifest) {
    constexpr std::size_t short_id = 12;
    if (manifest.layers.size() > most_layers)
      throw Error("it is a container image of over 256 layers");
    manifest.name = manifest.name.substr(0, short_id);
    manifests_.push_back(std::move(manifest));
  }

  void count_one() {
    if (++documents_read_ > most_manifests)
      throw Error("it holds over 256 manifests. Save one image");
  }

  void add_saved(const Json& entry) {
    count_one();
    const Place configuration = at(entry.at("Config"));
    Manifest manifest{std::string(configuration.name()), configuration, {}};
    for (const Json& layer : entry.at("Layers")) manifest.layers.push_back(at(layer));
    add(std::move(manifest));
  }

  // An index names the manifests of every platform, though only one may have been saved.
  void add_index(const Json& index) {
    for (const Json& descriptor : index.at("manifests")) {
      const Place place = blob(descriptor);
      if (text_at(place) == nullptr || !seen_.insert(place).second) continue;
      count_one();
      const Json document = json_at(place);
      if (document.contains("manifests")) {
        add_index(document);
        continue;
      }
      Manifest manifest{
          std::string(blob(document.at("config")).name()), blob(document.at("config")), {}};
      // Attestations and signatures have layers of JSON.
      for (const Json& layer : document.at("layers")) {
        if (!ends_with(layer.value("mediaType", ""), "json"))
          manifest.layers.push_back(blob(layer));
      }
      if (!manifest.layers.empty()) add(std::move(manifest));
    }
  }

  const Place& root_;
  const Inventory& inventory_;
  const std::map<Place, std::string>& documents_;
  std::vector<Manifest> manifests_;
  std::set<Place> seen_;
  std::size_t documents_read_ = 0;
};

// Calls `visit` with each entry of a map or set whose place lies in that tree.
template <class Sorted, class Visit>
void for_each_in(std::size_t tree, const Sorted& sorted, Visit visit) {
  std::for_each(sorted.lower_bound({tree, ""}), sorted.lower_bound({tree + 1, ""}), visit);
}

template <class Value>
void erase_below(std::map<Place, Value>& entries, const Place& folder) {
  const std::string stem = folder.path == "/" ? "" : folder.path;
  entries.erase(entries.lower_bound({folder.tree, stem + "/"}),
                entries.lower_bound({folder.tree, stem + "0"}));
}

// One image's layers, laid over one another in a tree of their own.
class FileSystem {
 public:
  FileSystem(Inventory& inventory, Listings& listings)
      : inventory_(inventory), listings_(listings), tree_(++listings.trees) {}

  /// `items` are the layer's members, each with its own.
  void add(const Listings::Listing& layer, const std::map<Place, std::size_t>& items) {
    // First, since what lies in a folder does not go through the link that the folder replaces.
    for (const std::string& path : std::set(layer.folders.begin(), layer.folders.end())) {
      files_.erase(here(path));
      links_.erase(here(path));
    }
    // A layer's whiteouts hide only what lies in lower ones.
    for (const std::string& path : layer.paths) {
      const Place place = here(path);
      if (place.name() == opaque) {
        remove_below(place.folder());
      } else {
        remove(starts_with(place.name(), whiteout)
                   ? place.folder().resolved(place.name().substr(whiteout.size()))
                   : place);
      }
    }
    for_each_in(layer.tree, inventory_.links, [&](const auto& link) {
      links_[here(link.first.path)] = {tree_, link.second.path};
      const auto original = items.find(link.second);
      if (original != items.end() && listings_.hard_links.count(link.first) != 0)
        hard_links_[here(link.first.path)] = original->second;
    });
    for_each_in(layer.tree, items,
                [&](const auto& item) { files_[here(item.first.path)] = item.second; });
    for_each_in(layer.tree, listings_.documents,
                [&](const auto& each) { texts_[here(each.first.path)] = &each.second; });
    Words choosers;
    for_each_in(layer.tree, inventory_.choosers,
                [&](const Place& each) { choosers.push_back(each.path); });
    for (const std::string& path : choosers) inventory_.choosers.insert(here(path));
  }

  /// The positions of the items that are left, by their places.
  std::map<Place, std::size_t> finish(const Words& environment) && {
    std::set<std::size_t> kept;
    for (const auto& [place, item] : files_) kept.insert(item);
    // A file lives on under its other names.
    for (const auto& [place, item] : hard_links_) {
      if (links_.count(place) == 0 || !kept.insert(item).second) continue;
      files_[place] = item;
      links_.erase(place);
    }
    inventory_.links.insert(links_.begin(), links_.end());
    ImageFolders& folders = inventory_.images[tree_];
    constexpr std::string_view variable = "LD_LIBRARY_PATH=";
    for (const std::string_view each : environment) {
      for (const std::string_view folder :
           split(starts_with(each, variable) ? each.substr(variable.size()) : "", ':')) {
        if (starts_with(folder, "/"))
          folders.of_environment.push_back(Place{tree_, "/"}.resolved(folder));
      }
    }
    for (const auto& [place, text] : texts_) {
      for (const std::string_view line :
           split(starts_with(place.path, "/etc/ld") ? std::string_view(*text) : "", '\n')) {
        if (starts_with(trim(line), "/"))
          folders.of_system.push_back(Place{tree_, "/"}.resolved(trim(line)));
      }
    }
    for (const char* folder : {"/lib64", "/usr/lib64", "/lib", "/usr/local/lib", "/usr/lib"})
      folders.of_system.push_back({tree_, folder});
    return std::move(files_);
  }

 private:
  // A file is unpacked through the links among its folders, such as /lib to /usr/lib.
  Place here(const std::string& path) const {
    const Place place{tree_, path};
    return followed(links_, place.folder()).resolved(place.name());
  }

  void remove_below(const Place& folder) {
    erase_below(files_, folder);
    erase_below(links_, folder);
    erase_below(texts_, folder);
  }

  void remove(const Place& place) {
    files_.erase(place);
    links_.erase(place);
    hard_links_.erase(place);
    texts_.erase(place);
    remove_below(place);
  }

  Inventory& inventory_;
  Listings& listings_;
  std::size_t tree_;
  std::map<Place, std::size_t> files_, hard_links_;
  std::map<Place, Place> links_;
  std::map<Place, const std::string*> texts_;
};

class Unfolder {
 public:
  Unfolder(Inventory& inventory, Listings& listings)
      : inventory_(inventory), listings_(listings), scanned_(std::exchange(inventory.items, {})) {}

  void run() {
    for (std::size_t at = 0; at < scanned_.size(); at += 1 + scanned_[at].members)
      copy(at, scanned_[at].path, scanned_[at].place);
  }

 private:
  template <class Visit>
  void for_each_member(std::size_t archive, Visit visit) const {
    for (std::size_t at = archive + 1; at <= archive + scanned_[archive].members;
         at += 1 + scanned_[at].members)
      visit(at);
  }

  // With its members, which keep their paths below it.
  void copy(std::size_t at, const std::string& path, const Place& place) {
    const Item& original = scanned_[at];
    Item& item = inventory_.items.emplace_back(original);
    item.path = path;
    item.place = place;
    const std::size_t first = inventory_.items.size();
    Catalogue catalogue(original.root, inventory_, listings_);
    if (!original.is_archive || !original.problem.empty() || !catalogue.is_there()) {
      for_each_member(at, [&](std::size_t member) {
        const Item& each = scanned_[member];
        const bool is_slice =
            each.place.tree == original.place.tree && each.place.path == original.place.path;
        copy(member, path + each.path.substr(original.path.size()), is_slice ? place : each.place);
      });
    } else {
      item.problem = add_images(at, catalogue, path);
      if (!item.problem.empty()) item.verdict = Verdict::unreadable;
    }
    item.members = inventory_.items.size() - first;
  }

  // Returns what is wrong with them.
  std::string add_images(std::size_t at, Catalogue& catalogue, const std::string& path) {
    std::map<Place, std::size_t> items;
    for_each_member(at, [&](std::size_t layer) {
      for_each_member(layer, [&](std::size_t member) { items[scanned_[member].place] = member; });
    });
    try {
      const std::vector<Manifest> manifests = catalogue.manifests();
      for (const Manifest& manifest : manifests) {
        FileSystem files(inventory_, listings_);
        for (const Place& layer : manifest.layers) files.add(listing_of(layer), items);
        const Json settings = catalogue.json_at(manifest.configuration).value("config", Json());
        const Json variables = settings.is_object() ? settings.value("Env", Json()) : Json();
        for (const auto& [place, item] :
             std::move(files).finish(variables.is_null() ? Words() : variables.get<Words>()))
          copy(item, path + (manifests.size() > 1 ? "/" + manifest.name : "") + place.path, place);
      }
      std::set<Place> layers;
      for (const Manifest& manifest : manifests)
        layers.insert(manifest.layers.begin(), manifest.layers.end());
      // What was packed beside the image. A blob that no manifest names is part of no image.
      for_each_member(at, [&](std::size_t member) {
        const Item& each = scanned_[member];
        if (layers.count(each.place) == 0 && each.place.folder().folder().name() != "blobs")
          copy(member, path + each.path.substr(scanned_[at].path.size()), each.place);
      });
      return "";
    } catch (const Json::exception& error) {
      return "it is a container image whose description is damaged: " + printable(error.what());
    } catch (const Error& error) {
      return error.what();
    }
  }

  const Listings::Listing& listing_of(const Place& layer) const {
    const auto found = listings_.of_archives.find(layer);
    const std::string title =
        "its layer " + quoted(layer.name() == "layer.tar" ? layer.folder().name() : layer.name());
    if (found == listings_.of_archives.end())
      throw Error(title + " is missing, or is no tar archive. Save the image again");
    if (!found->second.problem.empty())
      throw Error(title + " cannot be read: " + found->second.problem);
    return found->second;
  }

  Inventory& inventory_;
  Listings& listings_;
  const Items scanned_;
};

}  // namespace

bool may_describe_an_image(const Place& place, std::string_view head) {
  constexpr std::size_t digest_length = 64;
  const std::string_view name = place.name(), start = trim(head).substr(0, 1);
  const bool is_named =
      name == "oci-layout" || name == "index.json" || name == "manifest.json" ||
      std::min(name.find_first_not_of("0123456789abcdef"), name.size()) >= digest_length;
  return (is_named && (start == "{" || start == "[")) ||
         (place.tree != Place::disk &&
          matches_any({"/etc/ld.so.conf*", "/etc/ld-musl-*.path"}, place.path));
}

bool is_image_folder(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::is_regular_file(fs::path(path) / "oci-layout", error)) return true;
  const fs::path manifest = fs::path(path) / "manifest.json";
  try {
    return fs::file_size(manifest, error) <= largest_document && lists_layers(read_file(manifest));
  } catch (const Error&) {
    return false;  // the scan of the folder reports that file
  }
}

void unfold_images(Inventory& inventory, Listings& listings) {
  if (!listings.documents.empty()) Unfolder(inventory, listings).run();
}

}  // namespace isakit
