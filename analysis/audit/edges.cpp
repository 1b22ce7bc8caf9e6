#include "analysis/audit/edges.hpp"

#include <algorithm>
#include <unordered_map>

#include "support/text.hpp"

namespace isakit {
namespace {

void name_files(const Item& item, std::vector<DeadEnd>& dead_ends) {
  for (DeadEnd& end : dead_ends) {
    std::string& file = end.finding.file;
    file = file.empty() ? item.path : item.path + "/" + file;
  }
}

/// A crossing counts on every CPU, even one that selects the baseline, where both sides agree. That
/// is the CPU for which a build is audited, and `verified` speaks for the other variants too.
void weigh_crossings(std::vector<Crossing> crossings, Judgement& judgement) {
  if (crossings.empty()) return;
  for (const Crossing& crossing : crossings)
    judgement.doubts.insert({crossing.use.header, crossing.use.declaration});
  judgement.crossings = std::move(crossings);
  if (judgement.verdict >= Verdict::review) return;
  judgement.verdict = Verdict::review;
  judgement.cause = Cause::crossing;
}

void weigh_trace(const Item& item, Trace& trace, FileReport& report) {
  name_files(item, trace.dead_ends);
  weigh_dead_ends(trace.dead_ends, report);
  report.absent_exports = std::move(trace.absent_exports);
}

/// The objects of a run, and the libraries that they may be linked with.
class Link {
 public:
  Link(const Inventory& inventory, Arch arch, FeatureSet cpu) : inventory_(inventory), cpu_(cpu) {
    for (std::size_t at = 0; at < inventory.items.size(); ++at) {
      const Item& item = inventory.items[at];
      if (!item.module || item.module->arch != arch || item.packing) continue;
      if (item.module->kind == Identity::object) objects_.push_back(at);
      if (item.module->kind == Identity::object ||
          (item.module->kind == Identity::library && item.is_given)) {
        parts_.push_back(&item);
      }
    }
  }

  void weigh(std::vector<FileReport>& reports) {
    if (objects_.empty()) return;
    find_absent_names();
    for (const std::size_t at : objects_) weigh_calls(inventory_.items[at], reports[at]);
    weigh_records(reports);
  }

 private:
  /// A function may be split, so that each of several objects has it for some of the ISAs.
  void find_absent_names() {
    std::unordered_map<std::string_view, std::size_t> lacking;
    for (const Item* part : parts_) {
      for (const std::string_view name : absent_names(*part->module, cpu_)) {
        absent_.emplace(name, part);
        ++lacking[name];
      }
    }
    if (absent_.empty()) return;
    std::unordered_map<std::size_t, std::size_t> definers;
    for (const Item* part : parts_) {
      for (const auto& each : part->module->exports) ++definers[each.first];
    }
    for (const auto& [name, count] : lacking) {
      if (definers[Module::hash_of(name)] <= count) continue;
      absent_.erase(name);
      completed_.insert(name);
    }
  }

  void weigh_calls(const Item& item, FileReport& report) {
    Trace trace = trace_file(*item.module, cpu_);
    std::vector<DeadEnd>& ends = trace.dead_ends;
    const auto is_completed = [&](const DeadEnd& end) { return completed_.count(end.stub) != 0; };
    ends.erase(std::remove_if(ends.begin(), ends.end(), is_completed), ends.end());
    weigh_trace(item, trace, report);
    for (const std::string_view name : trace.imports) {
      const auto definer = absent_.find(name);
      if (definer == absent_.end()) continue;
      const auto& known = dead_ends_of(*definer->second);
      if (const auto end = known.find(name); end != known.end())
        weigh_dead_ends({end->second}, report);
    }
  }

  /// By the public names of its missing functions.
  const std::map<std::string, DeadEnd, std::less<>>& dead_ends_of(const Item& part) {
    const auto [known, is_new] = dead_ends_.try_emplace(&part);
    if (!is_new) return known->second;
    Trace trace = trace_use(*part.module, cpu_,
                            [&](std::string_view name) { return absent_.count(name) != 0; });
    trace.dead_ends.insert(trace.dead_ends.end(), trace.refused_calls.begin(),
                           trace.refused_calls.end());
    name_files(part, trace.dead_ends);
    for (const DeadEnd& end : trace.dead_ends) known->second.emplace(end.stub, end);
    return known->second;
  }

  /// A crossing is told of the files that hold either of its sources.
  void weigh_records(std::vector<FileReport>& reports) const {
    std::vector<UseRecord> records;
    for (const Item* part : parts_)
      records.insert(records.end(), part->module->uses.begin(), part->module->uses.end());
    const std::vector<Crossing> crossings = find_crossings(records);
    std::multimap<std::pair<std::string_view, std::string_view>, std::size_t> by_source;
    for (std::size_t at = 0; at < crossings.size(); ++at) {
      const Crossing& each = crossings[at];
      by_source.insert({{each.outside, each.use.family}, at});
      by_source.insert({{each.inside, each.use.family}, at});
    }
    for (const std::size_t at : objects_) {
      std::set<std::size_t> found;
      for (const UseRecord& record : inventory_.items[at].module->uses) {
        for (const SharedUse& use : record.uses) {
          const auto [first, last] = by_source.equal_range({record.source, use.family});
          for (auto each = first; each != last; ++each) found.insert(each->second);
        }
      }
      std::vector<Crossing> own;
      own.reserve(found.size());
      for (const std::size_t each : found) own.push_back(crossings[each]);
      weigh_crossings(std::move(own), reports[at]);
    }
  }

  const Inventory& inventory_;
  FeatureSet cpu_;
  std::vector<std::size_t> objects_;
  std::vector<const Item*> parts_;
  std::unordered_map<std::string_view, const Item*> absent_;
  std::unordered_set<std::string_view> completed_;
  std::map<const Item*, std::map<std::string, DeadEnd, std::less<>>> dead_ends_;
};

}  // namespace

LoadedFiles::LoadedFiles(const Item& item, FeatureSet cpu, FileReport& report) : cpu_(cpu) {
  if (item.module->kind == Identity::object) return;
  Trace trace = trace_file(*item.module, cpu);
  weigh_trace(item, trace, report);
  unbound_.insert(trace.imports.begin(), trace.imports.end());
  records_ = item.module->uses;
}

void LoadedFiles::add_library(const Item& library, const std::vector<std::string_view>& reached,
                              Judgement& judgement) {
  const Module& module = *library.module;
  Trace trace =
      trace_use(module, cpu_, [&](std::string_view name) { return unbound_.count(name) != 0; });
  name_files(library, trace.dead_ends);
  weigh_dead_ends(trace.dead_ends, judgement);
  for (auto name = unbound_.begin(); name != unbound_.end();)
    name = module.find_export(*name) ? unbound_.erase(name) : std::next(name);
  const std::vector<std::string_view>& imports = module.routes.empty() ? reached : trace.imports;
  unbound_.insert(imports.begin(), imports.end());
  records_.insert(records_.end(), module.uses.begin(), module.uses.end());
}

void LoadedFiles::finish(FileReport& report) const {
  weigh_crossings(find_crossings(records_), report);
}

void weigh_objects(const Inventory& inventory, Arch arch, FeatureSet cpu,
                   std::vector<FileReport>& reports) {
  Link(inventory, arch, cpu).weigh(reports);
}

}  // namespace isakit
