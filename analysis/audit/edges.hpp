// What goes wrong only between files that are linked or loaded together: a call to a function that
// the other did not compile for the CPU, and an ISA-dependent declaration that both use.
#pragma once

#include <unordered_set>

#include "analysis/input/inventory.hpp"
#include "analysis/rules/dead_ends.hpp"

namespace isakit {

/// Follows one file's uses through its libraries, in the order in which they are loaded.
class LoadedFiles {
 public:
  /// Adds the file's own dead ends, and the note on its exports, to `report`.
  LoadedFiles(const Item& item, FeatureSet cpu, FileReport& report);

  /// `reached` is for a library that is not dispatched: the imports that this use of it reaches.
  void add_library(const Item& library, const std::vector<std::string_view>& reached,
                   Judgement& judgement);

  /// Adds the crossings among all those files.
  void finish(FileReport& report) const;

 private:
  FeatureSet cpu_;
  std::unordered_set<std::string_view> unbound_;
  std::vector<UseRecord> records_;
};

/// Objects and static archives name no dependencies, so those of one run are taken to be linked
/// with each other, and with the libraries that were given. `reports` are those of the items.
void weigh_objects(const Inventory& inventory, Arch arch, FeatureSet cpu,
                   std::vector<FileReport>& reports);

}  // namespace isakit
