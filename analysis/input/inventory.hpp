// The binaries under the given paths, each analysed once.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "analysis/input/binary.hpp"

namespace isakit {

/// Where a file lies: on disk, or in the tree that an archive would unpack to.
struct Place {
  static constexpr std::size_t disk = 0;

  std::size_t tree = disk;
  std::string path;  ///< absolute within the tree, and normal

  Place folder() const;
  Place resolved(std::string_view relative) const;  ///< taking this as a folder
  std::string_view name() const;

  friend bool operator<(const Place& a, const Place& b) {
    return std::tie(a.tree, a.path) < std::tie(b.tree, b.path);
  }
};

struct Item : Binary {
  std::string path;  ///< as shown; a member's is its archive's, a slash, and its name
  Place place;
  std::size_t given = 0;  ///< which of the given paths it came from
  bool is_given = false;  ///< rather than found in a folder or archive
  bool is_archive = false;
  std::size_t members = 0;  ///< how many of the following items an archive holds
  Place root;               ///< where those lie
};

struct ImageFolders {
  std::vector<Place> of_environment, of_system;
};

struct Inventory {
  std::deque<Item> items;
  std::map<Place, Place> links;  ///< symbolic and hard links in archives
  /// Folders with Python, Java or JavaScript code that speaks of ISAs, and so may choose among
  /// builds of a module.
  std::set<Place> choosers;
  /// For each tree that is the file system of a container image, where its loader looks.
  std::map<std::size_t, ImageFolders> images;
};

/// Told each file's path as work on it starts.
using Progress = std::function<void(const std::string& path)>;

/// Files, folders and archives. What cannot be read becomes an item with a problem, and so does
/// what is for another system than `only`.
Inventory scan_paths(const std::vector<std::string>& paths, const Progress& progress = {},
                     std::optional<System> only = {});

/// With every link on the way followed, in a tree other than the disk.
Place followed(const std::map<Place, Place>& links, const Place& place);

/// A binary or an archive in memory, as if it lay at `path`. `bytes` must outlive the inventory.
Inventory scan_bytes(const std::string& path, std::string_view bytes);

}  // namespace isakit
