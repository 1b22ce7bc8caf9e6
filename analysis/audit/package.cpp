#include "analysis/audit/package.hpp"

#include <algorithm>

#include "analysis/rules/isa_names.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

bool is_found_library(const Item& item) {
  return !item.is_given && item.module && item.module->kind == Identity::library;
}

bool opens_libraries_by_cpu(const Module& module) {
  for (std::uint32_t import = module.first_import; module.detects_cpu && import < module.size();
       ++import) {
    const std::string_view name = module.name_of(import);
    if (name == "dlopen" || starts_with(name, "LoadLibrary")) return true;
  }
  return false;
}

bool is_for_hwcaps(const Item& item) { return contains(item.place.path, "/glibc-hwcaps/"); }

class Package {
 public:
  Package(const Inventory& inventory, const std::vector<FileReport>& reports)
      : choosers_(inventory.choosers) {
    for (std::size_t at = 0; at < reports.size(); ++at) {
      const Item& item = inventory.items[at];
      if (!item.module) continue;
      const bool passes = reports[at].verdict >= Verdict::clean && !fails(reports[at].verdict);
      if (passes && is_found_library(item))
        passing_builds_.insert({family_of(item), item.place.folder()});
      if (passes && item.module->speaks_of_isas && !names_an_isa(item.place.name()))
        choosers_.insert(item.place.folder());
      if (passes && opens_libraries_by_cpu(*item.module)) openers_.insert(item.given);
      for (const Dependency& dependency : reports[at].needs) {
        if (passes && item.module->detects_cpu) guarded_.insert(dependency.path);
      }
    }
  }

  /// One build among several for different ISAs, where another passes and something can choose.
  /// A file that links to it outright still gets its faults, as a dependency's.
  bool is_alternative(const Item& item) const {
    const Place folder = item.place.folder();
    const std::string name = std::string(folder.name()) + "/" + std::string(item.place.name());
    // The builds need not be named alike, as `_ghash_clmul` and `_ghash_portable` are not.
    const bool has_sibling =
        passing_builds_.count(family_of(item)) != 0 ||
        (names_an_isa(item.place.name()) && passing_builds_.count(folder) != 0);
    if (!names_an_isa(name) || !has_sibling) return false;
    if (is_for_hwcaps(item) || openers_.count(item.given) != 0) return true;
    // An archive is one package. A folder may hold many, each with its choosers at its top.
    if (folder.tree != Place::disk) {
      const auto first = choosers_.lower_bound({folder.tree, ""});
      return first != choosers_.end() && first->tree == folder.tree;
    }
    return choosers_.count(folder) != 0 || choosers_.count(folder.folder()) != 0 ||
           choosers_.count(folder.folder().folder()) != 0;
  }

  /// A file with a CPU test needs it, and passes with it.
  bool is_guarded_by_caller(const Item& item) const { return guarded_.count(item.path) != 0; }

 private:
  static Place family_of(const Item& item) {
    return {item.place.tree, without_isa_words(item.place.path)};
  }

  std::set<Place> choosers_, passing_builds_;  // the latter by family, and by folder
  std::set<std::size_t> openers_;
  std::set<std::string> guarded_;
};

}  // namespace

void weigh_package(const Inventory& inventory, std::vector<FileReport>& reports) {
  const Package package(inventory, reports);
  for (std::size_t at = 0; at < reports.size(); ++at) {
    const Item& item = inventory.items[at];
    FileReport& report = reports[at];
    if (!is_found_library(item) || report.verdict < Verdict::clean) continue;
    report.is_alternative = package.is_alternative(item);
    if (!fails(report.verdict)) continue;
    if (report.is_alternative) {
      report.verdict = is_for_hwcaps(item) ? Verdict::dispatched : Verdict::review;
      report.cause = Cause::alternative;
      report.doubt_whole_file();
    } else if (report.verdict == Verdict::unguarded && package.is_guarded_by_caller(item)) {
      report.verdict = Verdict::review;
      report.cause = Cause::guarded_by_caller;
      report.doubt_whole_file();
    }
  }
}

void sum_up_archives(std::vector<FileReport>& reports) {
  for (auto archive = reports.rbegin(); archive != reports.rend(); ++archive) {
    if (archive->members == 0) continue;
    const auto first = archive.base(), last = first + static_cast<std::ptrdiff_t>(archive->members);
    std::optional<Isa> lowest;
    for (auto member = first; member != last; ++member) {
      if (!member->lowest || !member->counts_towards_lowest()) continue;
      lowest = isa_with(member->lowest->arch,
                        member->lowest->features | (lowest ? lowest->features : FeatureSet()));
    }
    archive->lowest = lowest;
    if (archive->problem.empty()) archive->verdict = worst_verdict(&*first, archive->members);
  }
}

}  // namespace isakit
