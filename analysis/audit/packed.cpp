// The audit of what isapack made. The selected build must suit the CPU, and every other its own
// ISA.
#include <algorithm>

#include "analysis/audit/audit.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// What a build that this CPU will not select adds to the verdict.
void weigh_unselected(const Isa& isa, FileReport& build) {
  if (build.verdict < Verdict::review) {
    static_cast<Judgement&>(build) = {
        std::max(build.verdict, Verdict::verified), Cause::none, {}, {}, build.guarded, 0, {}};
  } else if (fails(build.verdict)) {
    build.verdict = Verdict::review;
    build.cause = Cause::build_exceeds_isa;
    build.doubt_whole_file();
  }
  build.notes.push_back("This is a build for " + isa.name + ", which this CPU will not select");
}

}  // namespace

const std::vector<std::vector<const Item*>>& Auditor::builds_of(const Item& item) {
  const auto [known, is_new] = builds_.try_emplace(&item, item.packing->isas.size());
  for (std::size_t isa = 0; is_new && isa < known->second.size(); ++isa) {
    std::vector<const Item*>& files = known->second[isa];
    for (const std::string& name : item.packing->files[isa]) {
      const Item* file = libraries_.at(item.place.folder().resolved(name));
      const bool is_build = file != nullptr && file->module && !file->packing &&
                            file->module->arch == item.module->arch;
      files.push_back(is_build ? file : nullptr);
    }
    if (item.packing->builds.empty()) continue;
    Item& build = unpacked_.emplace_back(item);
    build.module = item.packing->builds[isa];
    build.packing = nullptr;
    files.push_back(&build);
  }
  return known->second;
}

FileReport Auditor::audit_packed(const Item& item, FeatureSet cpu, FileReport report) {
  const Packing& packing = *item.packing;
  const std::optional<std::size_t> selected = select_isa(packing.isas, cpu);
  report.sets = {
      {packing.set.empty() ? std::string(item.place.name()) : packing.set, packing.isas, selected}};
  for (const std::vector<const Item*>& files : builds_of(item)) {
    std::uint64_t& bytes = report.sets.front().bytes.emplace_back();
    for (const Item* file : files) bytes += file != nullptr ? file->module->code_bytes : 0;
  }
  report.verdict = selected ? Verdict::verified : Verdict::refuses;
  if (!selected) {
    report.cause = Cause::no_build;
    report.missing = report.least = packing.isas.front().features & ~cpu;
    return report;
  }
  for (std::size_t isa = 0; isa < packing.isas.size(); ++isa) {
    const std::vector<const Item*>& files = builds_of(item)[isa];
    if (std::count(files.begin(), files.end(), nullptr) != 0) {
      report.verdict = Verdict::unreadable;
      report.problem = "its build for " + packing.isas[isa].name + " is missing or damaged";
      return report;
    }
    for (const Item* file : files) {
      FileReport build =
          audit_alone(*file, isa == selected ? cpu : cpu_with(packing.isas[isa]).likely());
      if (isa != selected) weigh_unselected(packing.isas[isa], build);
      if (isa == selected && file == files.front()) {
        report.needs = build.needs;
        report.notes = build.notes;
        report.absent_exports = build.absent_exports;
      }
      report.add_doubts(build.doubts);
      if (build.verdict <= report.verdict) continue;
      report.become(build);
      report.culprit = build.culprit;
    }
  }
  return report;
}

/// The files that `item` loads for an ISA and not for all. A program's are its own libraries.
std::vector<const Item*> Auditor::files_for(const Item& item, std::size_t isa) {
  const auto& builds = builds_of(item);
  if (item.packing->builds.empty()) return builds[isa];
  std::vector<const Item*> files;
  for (const Loaded& library :
       libraries_.loaded_with(*builds[isa].back(), item.packing->isas[isa].features)) {
    const std::vector<Loaded>& always =
        libraries_.loaded_with(*builds.front().back(), item.packing->isas[isa].features);
    const auto is_same = [&](const Loaded& other) { return other.item == library.item; };
    if (std::none_of(always.begin(), always.end(), is_same)) files.push_back(library.item);
  }
  return files;
}

void Auditor::weigh_builds(Arch arch, FeatureSet cpu, std::vector<FileReport>& reports) {
  std::map<const Item*, const Isa*> owners;  // null where the CPU selects it
  for (const Item& item : inventory_.items) {
    if (!item.packing || item.module->arch != arch) continue;
    const std::vector<Isa>& isas = item.packing->isas;
    for (std::size_t isa = 0; isa < isas.size(); ++isa) {
      for (const Item* file : files_for(item, isa)) {
        const auto owner = owners.emplace(file, &isas[isa]).first;
        if (select_isa(isas, cpu) == isa) owner->second = nullptr;
      }
    }
  }
  for (std::size_t at = 0; at < reports.size(); ++at) {
    const Item& item = inventory_.items[at];
    const auto owner = owners.find(&item);
    if (owner == owners.end() || !item.module) continue;
    if (owner->second != nullptr) {
      reports[at] = audit_alone(item, cpu_with(*owner->second).likely());
      weigh_unselected(*owner->second, reports[at]);
    }
    reports[at].is_alternative = true;
  }
}

}  // namespace isakit
