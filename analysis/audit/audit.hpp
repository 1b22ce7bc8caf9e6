// Judges each file of an inventory together with the libraries that it loads.
#pragma once

#include <unordered_map>

#include "analysis/audit/graphs.hpp"

namespace isakit {

class Auditor {
 public:
  /// `inventory` must outlive this.
  explicit Auditor(const Inventory& inventory)
      : inventory_(inventory), libraries_(inventory), graphs_(libraries_) {}

  /// One report for each item of the inventory, in order.
  std::vector<FileReport> audit(const CpuFeatures& cpu);

  /// As audit(), and also finds the lowest CPU for each file.
  std::vector<FileReport> audit_with_lowest(const CpuFeatures& cpu);

  /// One file with its dependencies, as if nothing lay beside it. `item` must have a module.
  FileReport audit_alone(const Item& item, FeatureSet cpu);

 private:
  FileReport audit_with_unknowns(const Item& item, const CpuFeatures& cpu);
  bool fails_alone(const Item& item, FeatureSet cpu);
  void add_dependencies(const Item& item, FeatureSet cpu, Ruling ruling, FileReport& report);
  std::optional<Isa> lowest_for(const Item& item, const FileReport& report, const CpuFeatures& cpu);

  // In packed.cpp, for items with a packing.
  const std::vector<std::vector<const Item*>>& builds_of(const Item& item);
  std::vector<const Item*> files_for(const Item& item, std::size_t isa);
  FileReport audit_packed(const Item& item, FeatureSet cpu, FileReport report);
  void weigh_builds(Arch arch, FeatureSet cpu, std::vector<FileReport>& reports);

  const Inventory& inventory_;
  Libraries libraries_;
  Graphs graphs_;
  bool explains_ = true;  ///< false while only verdicts are wanted
  std::map<const Item*, std::unordered_map<FeatureSet, bool>> fails_alone_;
  std::map<const Item*, std::vector<std::vector<const Item*>>> builds_;  ///< null where missing
  std::deque<Item> unpacked_;
};

/// The least ISA with `features`, raised to a generation that every CPU with them has.
Isa whole_level_with(Arch arch, FeatureSet features);

}  // namespace isakit
