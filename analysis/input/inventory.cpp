#include "analysis/input/inventory.hpp"

#include <algorithm>
#include <filesystem>

#include "analysis/code/makers.hpp"
#include "analysis/input/container_images.hpp"
#include "analysis/input/workers.hpp"
#include "formats/archive/reader.hpp"
#include "support/error.hpp"
#include "support/mapped_file.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t largest_script = 1 << 20;

/// Any archive is opened, but only one with such a name must be sound. Others may be data, such as
/// the deliberately broken archives of test suites.
bool is_named_as_package(std::string_view name) {
  constexpr std::string_view endings[] = {".whl",  ".conda", ".deb", ".rpm",  ".egg",   ".jar",
                                          ".war",  ".ear",   ".aar", ".apk",  ".nupkg", ".zip",
                                          ".jmod", ".tar",   ".tgz", ".tbz2", ".txz"};
  return ends_with(name.substr(0, name.rfind('.')), ".tar") ||
         std::any_of(std::begin(endings), std::end(endings),
                     [&](std::string_view ending) { return ends_with(name, ending); });
}

/// So that a library that was emptied or overwritten is not passed over in silence.
bool is_named_as_library(std::string_view name) {
  return ends_with(name, ".pyd") || (ends_with(name, ".so") && contains(name, ".cpython-"));
}

/// Code that loads native modules by their names.
bool is_script(std::string_view name) {
  constexpr std::string_view endings[] = {".py", ".class", ".js", ".cjs", ".mjs"};
  return std::any_of(std::begin(endings), std::end(endings),
                     [&](std::string_view ending) { return ends_with(name, ending); });
}

bool speaks_of_isas(std::string_view script) {
  const std::vector<std::string_view> words = words_of_choosers();
  return std::any_of(words.begin(), words.end(),
                     [&](std::string_view word) { return contains(script, word); });
}

Place disk_place(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return {Place::disk, error ? path : real.string()};
}

class Scanner {
 public:
  Scanner(Inventory& inventory, Listings& listings, const Progress& progress,
          std::optional<System> only)
      : inventory_(inventory), listings_(listings), progress_(progress), only_(only) {}

  void add_path(const std::string& path) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
      add_folder(path, disk_place(path).path, true);
    } else {
      add_file(path, true);
    }
    ++given_;
  }

  /// `owner` keeps `bytes` alive.
  void add_bytes(const std::string& path, std::string_view bytes,
                 const std::shared_ptr<const void>& owner, bool is_given) {
    const std::string_view head = bytes.substr(0, head_size);
    const bool opens = !is_binary(head) && (is_archive(head) || ends_in_zip(bytes));
    if (!opens && !is_given && !is_binary(head) && !is_named_as_library(path)) {
      if (is_script(path) && speaks_of_isas(bytes.substr(0, largest_script))) {
        inventory_.choosers.insert(disk_place(path).folder());
      }
      if (images_open_ != 0)
        note_for_images(disk_place(path), head, bytes.size(), [&] { return bytes; });
      return;
    }
    Item& item = add_item(path, disk_place(path));
    item.is_given = is_given;
    if (opens) {
      add_archive(item, bytes);
    } else {
      add_binary(item, bytes, owner);
      if (ends_in_zip(bytes)) add_archive(add_appended(item), bytes);
    }
  }

 private:
  Item& add_item(const std::string& path, Place place) {
    if (progress_) progress_(path);
    Item& item = inventory_.items.emplace_back();
    item.path = path;
    item.place = std::move(place);
    item.given = given_;
    return item;
  }

  Item& add_appended(const Item& binary) {
    return add_item(binary.path + "/zip", binary.place.resolved("zip"));
  }

  static void mark_unreadable(Item& item, const std::string& problem) {
    item.verdict = Verdict::unreadable;
    item.problem = problem;
  }

  void add_binary(Item& item, std::string_view bytes, const std::shared_ptr<const void>& owner) {
    if (const std::optional<System> system = system_of(bytes); only_ && system && system != only_) {
      item.problem = "it is for " + std::string(title_of(*system)) + ", and --os asks for " +
                     std::string(title_of(*only_));
    } else if (is_universal(bytes)) {
      add_slices(item, bytes, owner);
    } else {
      analyse_later(item, bytes, owner);
    }
  }

  void analyse_later(Item& item, std::string_view bytes, const std::shared_ptr<const void>& owner) {
    workers_.add(bytes.size(),
                 [&item, bytes, owner] { static_cast<Binary&>(item) = read_binary(bytes, owner); });
  }

  /// Each lies at the universal file's own place.
  void add_slices(Item& universal, std::string_view bytes,
                  const std::shared_ptr<const void>& owner) {
    universal.is_archive = true;
    universal.verdict = Verdict::clean;
    try {
      const std::vector<MachOSlice> slices = slices_of(bytes);
      for (const MachOSlice& slice : slices) {
        Item& item = add_item(universal.path + "/" + slice.name, universal.place);
        ++universal.members;
        if (slice.name == "x86_64h" && std::any_of(slices.begin(), slices.end(), [](auto& each) {
              return each.name == "x86_64";
            })) {
          item.problem = "macOS takes it only on a Haswell or later, in place of x86_64";
        } else {
          analyse_later(item, slice.bytes, owner);
        }
      }
    } catch (const Error& error) {
      mark_unreadable(universal, error.what());
    }
  }

  template <class Read>
  void note_for_images(const Place& place, std::string_view head, std::uint64_t size,
                       Read contents) {
    // An empty layer is only the zeros that end a tar archive.
    if (!head.empty() && head.find_first_not_of('\0') == head.npos)
      listings_.of_archives[place] = {++listings_.trees, {}, {}, {}};
    if (size <= largest_document && may_describe_an_image(place, head))
      listings_.documents[place] = contents();
  }

  void add_file(const std::string& path, bool is_given) {
    try {
      const auto file = std::make_shared<MappedFile>(path);
      add_bytes(path, file->bytes(), file, is_given);
    } catch (const Error& error) {
      mark_unreadable(add_item(path, disk_place(path)), error.what());
    }
  }

  void add_folder(const std::string& path, const std::string& root, bool is_given = false) {
    if (!is_image_folder(path)) return add_entries(path, root);
    Item& image = add_item(path.substr(0, path.find_last_not_of('/') + 1), disk_place(path));
    image.is_archive = true;
    image.is_given = is_given;
    image.verdict = Verdict::clean;
    image.root = image.place;
    const std::size_t first = inventory_.items.size();
    ++images_open_;
    add_entries(image.path, root);
    --images_open_;
    image.members = inventory_.items.size() - first;
  }

  void add_entries(const std::string& path, const std::string& root) {
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator at(path, error); !error && at != fs::directory_iterator();
         at.increment(error)) {
      entries.push_back(*at);
    }
    if (error) mark_unreadable(add_item(path, {}), "it cannot be listed: " + error.message());
    std::sort(entries.begin(), entries.end());
    for (const fs::directory_entry& entry : entries) {
      // Links to folders are not followed, so there are no loops. A link to a file counts if the
      // file is not met under its own name.
      const bool is_link = entry.is_symlink(error);
      if (!is_link && entry.is_directory(error)) add_folder(entry.path().string(), root);
      if (!entry.is_regular_file(error)) continue;
      if (is_link) {
        const std::string target = disk_place(entry.path().string()).path;
        if (starts_with(target, root + "/") || !linked_.insert(target).second) continue;
      }
      add_file(entry.path().string(), false);
    }
  }

  /// `source` is what ArchiveReader takes.
  template <class... Source>
  void add_archive(Item& archive, Source... source) {
    archive.is_archive = true;
    archive.verdict = Verdict::clean;
    const std::size_t first = inventory_.items.size();
    archive.root = {++listings_.trees, "/"};
    Listings::Listing& listing =
        listings_.of_archives[archive.place] = {archive.root.tree, {}, {}, {}};
    try {
      ArchiveReader reader(source...);
      while (const auto member = reader.next()) {
        (member->kind == ArchiveMember::folder ? listing.folders : listing.paths)
            .push_back(archive.root.resolved(member->name).path);
        add_member(archive, reader, *member);
      }
    } catch (const Error& error) {
      listing.problem = error.what();
    } catch (const std::bad_alloc&) {
      listing.problem = "there is not enough memory to read it";
    }
    archive.members = inventory_.items.size() - first;
    if (!listing.problem.empty()) mark_unreadable(archive, listing.problem);
    if (archive.is_given || archive.members != 0 || is_named_as_package(archive.path)) return;
    if (listing.problem.empty()) return inventory_.items.pop_back();
    archive.verdict = Verdict::not_checked;
  }

  void add_member(const Item& archive, ArchiveReader& reader, const ArchiveMember& member) {
    const Place place = archive.root.resolved(member.name);
    if (member.kind == ArchiveMember::symbolic_link)
      inventory_.links[place] = place.folder().resolved(member.link_target);
    if (member.kind == ArchiveMember::hard_link) {
      inventory_.links[place] = archive.root.resolved(member.link_target);
      listings_.hard_links.insert(place);
    }
    if (member.kind != ArchiveMember::file) return;
    if (!member.link_target.empty())
      inventory_.links[archive.root.resolved(member.link_target)] = place;
    const std::string_view name = member.name;
    const std::string path =
        archive.path + "/" + std::string(name.substr(starts_with(name, "./") ? 2 : 0));
    const std::string_view head = reader.head();
    if (is_binary(head) || (is_named_as_library(name) && !starts_with(place.name(), ".wh."))) {
      workers_.wait_for_room(member.size.value_or(0));
      const auto bytes = std::make_shared<std::string>(reader.contents());
      Item& item = add_item(path, place);
      add_binary(item, *bytes, bytes);
      if (ends_in_zip(*bytes)) add_archive(add_appended(item), &reader, std::string_view(*bytes));
    } else if (is_archive(head)) {
      add_archive(add_item(path, place), &reader);
    } else if (starts_with(head, "#!") || starts_with(head, "JM\1") ||
               (is_script(name) && member.size.value_or(0) <= largest_script)) {
      const std::string bytes = reader.contents();
      if (ends_in_zip(bytes)) {
        add_archive(add_item(path, place), &reader, std::string_view(bytes));
      } else if (is_script(name) &&
                 speaks_of_isas(std::string_view(bytes).substr(0, largest_script))) {
        inventory_.choosers.insert(place.folder());
      }
    } else {
      note_for_images(place, head, member.size.value_or(~std::uint64_t{0}),
                      [&] { return reader.contents(); });
    }
  }

  Inventory& inventory_;
  Listings& listings_;
  const Progress& progress_;
  std::optional<System> only_;
  std::size_t given_ = 0;
  int images_open_ = 0;  // of folders on disk
  std::set<std::string> linked_;
  Workers workers_;
};

}  // namespace

Place Place::folder() const {
  return {tree, path.substr(0, std::max<std::size_t>(path.rfind('/'), 1))};
}

std::string_view Place::name() const { return std::string_view(path).substr(path.rfind('/') + 1); }

Place Place::resolved(std::string_view relative) const {
  std::string result = starts_with(relative, "/") || path == "/" ? "" : path;
  for (const std::string_view part : split(relative, '/')) {
    if (part == "..") {
      result.resize(result.empty() ? 0 : std::min(result.rfind('/'), result.size()));
    } else if (!part.empty() && part != ".") {
      result.append("/").append(part);
    }
  }
  return {tree, result.empty() ? "/" : result};
}

Place followed(const std::map<Place, Place>& links, const Place& place) {
  constexpr int most_links = 40;
  std::string path = place.path;
  int hops = 0;
  for (std::size_t end = 0; end != path.npos && hops < most_links;) {
    end = path.find('/', end + 1);
    const auto link = links.find({place.tree, path.substr(0, end)});
    if (link == links.end()) continue;
    path = link->second.resolved(end == path.npos ? "" : path.substr(end + 1)).path;
    end = 0;
    ++hops;
  }
  return {place.tree, path};
}

Inventory scan_paths(const std::vector<std::string>& paths, const Progress& progress,
                     std::optional<System> only) {
  Inventory inventory;
  Listings listings;
  {
    Scanner scanner(inventory, listings, progress, only);
    for (const std::string& path : paths) scanner.add_path(path);
  }
  unfold_images(inventory, listings);
  return inventory;
}

Inventory scan_bytes(const std::string& path, std::string_view bytes) {
  Inventory inventory;
  Listings listings;
  Scanner(inventory, listings, {}, {}).add_bytes(path, bytes, nullptr, true);
  unfold_images(inventory, listings);
  return inventory;
}

}  // namespace isakit
