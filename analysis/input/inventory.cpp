#include "analysis/input/inventory.hpp"

#include <algorithm>
#include <filesystem>

#include "analysis/code/makers.hpp"
#include "analysis/input/workers.hpp"
#include "formats/archive/reader.hpp"
#include "support/error.hpp"
#include "support/mapped_file.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t largest_script = 1 << 20;

/// Inside a folder or archive only packages are opened. Other compressed files there are data, such
/// as manual pages and the deliberately broken archives of test suites.
bool is_named_as_package(std::string_view name) {
  constexpr std::string_view endings[] = {".whl", ".conda", ".deb", ".egg",  ".jar",
                                          ".zip", ".tar",   ".tgz", ".tbz2", ".txz"};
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
  Scanner(Inventory& inventory, const Progress& progress)
      : inventory_(inventory), progress_(progress) {}

  void add_path(const std::string& path) {
    std::error_code error;
    if (fs::is_directory(path, error)) {
      add_folder(path, disk_place(path).path);
    } else {
      add_file(path, true);
    }
    ++given_;
  }

  /// `owner` keeps `bytes` alive.
  void add_bytes(const std::string& path, std::string_view bytes,
                 const std::shared_ptr<const void>& owner, bool is_given) {
    const std::string_view head = bytes.substr(0, head_size);
    const bool opens =
        !is_binary(head) && is_archive(head) && (is_given || is_named_as_package(path));
    if (!opens && !is_given && !is_binary(head) && !is_named_as_library(path)) {
      if (is_script(path) && speaks_of_isas(bytes.substr(0, largest_script))) {
        inventory_.choosers.insert(disk_place(path).folder());
      }
      return;
    }
    Item& item = add_item(path, disk_place(path));
    item.is_given = is_given;
    if (opens) {
      add_archive(item, bytes);
    } else {
      analyse_later(item, bytes, owner);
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

  static void mark_unreadable(Item& item, const std::string& problem) {
    item.verdict = Verdict::unreadable;
    item.problem = problem;
  }

  void analyse_later(Item& item, std::string_view bytes, const std::shared_ptr<const void>& owner) {
    workers_.add(bytes.size(),
                 [&item, bytes, owner] { static_cast<Binary&>(item) = read_binary(bytes, owner); });
  }

  void add_file(const std::string& path, bool is_given) {
    try {
      const auto file = std::make_shared<MappedFile>(path);
      add_bytes(path, file->bytes(), file, is_given);
    } catch (const Error& error) {
      mark_unreadable(add_item(path, disk_place(path)), error.what());
    }
  }

  void add_folder(const std::string& path, const std::string& root) {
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

  /// `source` is the archive's bytes, or the reader whose current member it is.
  template <class Source>
  void add_archive(Item& archive, Source source) {
    archive.is_archive = true;
    archive.verdict = Verdict::clean;
    const std::size_t first = inventory_.items.size();
    const Place root{++trees_, "/"};
    try {
      ArchiveReader reader(source);
      while (const auto member = reader.next()) add_member(archive, root, reader, *member);
    } catch (const Error& error) {
      mark_unreadable(archive, error.what());
    } catch (const std::bad_alloc&) {
      mark_unreadable(archive, "there is not enough memory to read it");
    }
    archive.members = inventory_.items.size() - first;
  }

  void add_member(const Item& archive, const Place& root, ArchiveReader& reader,
                  const ArchiveMember& member) {
    const Place place = root.resolved(member.name);
    if (member.kind == ArchiveMember::symbolic_link || member.kind == ArchiveMember::hard_link) {
      const Place from = member.kind == ArchiveMember::hard_link ? root : place.folder();
      inventory_.links[place] = from.resolved(member.link_target);
    }
    if (member.kind != ArchiveMember::file) return;
    const std::string_view name = member.name;
    const std::string path =
        archive.path + "/" + std::string(name.substr(starts_with(name, "./") ? 2 : 0));
    const std::string_view head = reader.head();
    if (is_binary(head) || is_named_as_library(name)) {
      workers_.wait_for_room(member.size.value_or(0));
      const auto bytes = std::make_shared<std::string>(reader.contents());
      analyse_later(add_item(path, place), *bytes, bytes);
    } else if (is_archive(head) && is_named_as_package(name)) {
      add_archive(add_item(path, place), &reader);
    } else if (is_script(name) && member.size.value_or(0) <= largest_script) {
      if (speaks_of_isas(reader.contents())) inventory_.choosers.insert(place.folder());
    }
  }

  Inventory& inventory_;
  const Progress& progress_;
  std::size_t given_ = 0, trees_ = Place::disk;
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

Inventory scan_paths(const std::vector<std::string>& paths, const Progress& progress) {
  Inventory inventory;
  {
    Scanner scanner(inventory, progress);
    for (const std::string& path : paths) scanner.add_path(path);
  }
  return inventory;
}

Inventory scan_bytes(const std::string& path, std::string_view bytes) {
  Inventory inventory;
  Scanner(inventory, {}).add_bytes(path, bytes, nullptr, true);
  return inventory;
}

}  // namespace isakit
