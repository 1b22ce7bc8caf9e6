// Finds the libraries that a file needs, as the dynamic loader would, in archives too.
#pragma once

#include "analysis/input/search_path.hpp"

namespace isakit {

/// A file, or one of the libraries that are loaded with it.
struct Loaded {
  std::string name;            ///< as it was asked for
  const Item* item = nullptr;  ///< null if it was not found
};

class Libraries {
 public:
  /// `inventory` must outlive this.
  explicit Libraries(const Inventory& inventory);

  /// All that loading `item` on that CPU loads, each once, and each after those that need it.
  const std::vector<Loaded>& loaded_with(const Item& item, FeatureSet cpu);

  /// The file at a place, read from disk if the inventory lacks it. Null if there is none. Of a
  /// universal file, the part for `arch` is read.
  const Item* at(Place place, std::optional<Arch> arch = {});

 private:
  struct Search {
    const Item* needer = nullptr;
    Place origin;  ///< the folder that it was found in, before its own link is followed
    std::vector<Place> inherited;  ///< the DT_RPATH folders of the files that led to it
  };

  const Item* by_name(const std::string& name, const Item& needer) const;
  /// The library as the needer of a further search, without what it inherits.
  Search find(const std::string& name, const Search& search, const LoaderView& view);

  const Inventory& inventory_;
  std::map<Place, const Item*> places_;
  std::multimap<std::string, const Item*> names_;
  std::deque<Item> from_disk_;
  std::vector<Place> environment_folders_, system_folders_;
  std::map<std::pair<const Item*, LoaderView>, std::vector<Loaded>> known_;
};

}  // namespace isakit
