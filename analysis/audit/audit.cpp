#include "analysis/audit/audit.hpp"

#include <algorithm>
#include <utility>

#include "analysis/audit/edges.hpp"
#include "analysis/audit/package.hpp"
#include "isa/architecture.hpp"
#include "isa/cpu_models.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::string_view arch_name(Arch arch) { return levels_of(arch).front().name; }

FileReport::Kind kind_of(const Item& item) {
  if (!item.module) return item.is_archive ? FileReport::archive : FileReport::other;
  constexpr std::array kinds = {FileReport::program, FileReport::library, FileReport::object};
  return kinds[item.module->kind];
}

FileReport outline_of(const Item& item) {
  FileReport report;
  report.path = item.path;
  report.kind = kind_of(item);
  report.verdict = item.verdict;
  report.problem = item.problem;
  report.members = item.members;
  if (!item.module) return report;
  report.arch = item.module->arch;
  for (std::size_t at = 0; at < item.module->sets.size(); ++at) {
    const ManifestSet& set = item.module->sets[at];
    if (!set.held) {
      report.sets.push_back(
          {set.name, set.isas, std::nullopt, set.is_on_call, item.module->variant_bytes[at]});
    }
  }
  return report;
}

void name_findings(const Item& item, Judgement& judgement) {
  const auto path_of = [&](const std::string& member) {
    return member.empty() ? item.path : item.path + "/" + member;
  };
  for (Finding& finding : judgement.findings) finding.file = path_of(finding.file);
  for (const Doubt& doubt : std::exchange(judgement.doubts, {}))
    judgement.doubts.insert({path_of(doubt.file), doubt.function, doubt.entry});
  judgement.makers = item.module->makers;
}

/// A call into a library that is not yet bound to it.
struct Call {
  Rank rank = Rank::unreached;
  std::size_t importer = 0;
  std::uint32_t import = 0;
};

struct Importer {
  const Module* module;
  Reach reach;
  bool has_unseen_tests;
  std::map<std::uint32_t, Call> entered;  ///< by function
};

/// The functions from the audited file's root to the call.
std::vector<std::string> path_before(const std::vector<Importer>& importers, const Call& call) {
  const Importer& importer = importers[call.importer];
  std::vector<std::string> path = path_to(*importer.module, importer.reach, call.import);
  path.pop_back();
  const auto outer = importer.entered.find(root_of(importer.reach, call.import));
  if (outer != importer.entered.end()) {
    const std::vector<std::string> before = path_before(importers, outer->second);
    path.insert(path.begin(), before.begin(), before.end());
  }
  return path;
}

void note_calls(const std::vector<Importer>& importers, std::map<std::string_view, Call>& calls) {
  const Importer& importer = importers.back();
  const Module& module = *importer.module;
  for (std::uint32_t import = module.first_import; import < module.size(); ++import) {
    // A call that this CPU's tests rule out still shows that the library is dispatched to.
    const Rank rank =
        std::min(importer.reach.ranks[import], module.detects_cpu ? Rank::tested : Rank::unreached);
    if (rank == Rank::unreached) continue;
    Call& call = calls[module.name_of(import)];
    if (rank < call.rank) call = {rank, importers.size() - 1, import};
  }
}

std::vector<std::string_view> reached_imports(const Module& module, const Reach& reach) {
  std::vector<std::string_view> names;
  for (std::uint32_t import = module.first_import; import < module.size(); ++import) {
    if (reach.ranks[import] != Rank::unreached) names.push_back(module.name_of(import));
  }
  return names;
}

/// Moves the calls that `library` serves into its `entered`.
Use bind_calls(const std::vector<Importer>& importers, std::map<std::string_view, Call>& calls,
               Importer& library) {
  Use use;
  for (auto call = calls.begin(); call != calls.end();) {
    const std::optional<std::uint32_t> function = library.module->find_export(call->first);
    if (!function) {
      ++call;
      continue;
    }
    use.seeds.push_back({*function, call->second.rank});
    const Importer& caller = importers[call->second.importer];
    use.callers_detect_cpu |= caller.has_unseen_tests || caller.module->detects_cpu;
    use.callers_have_unseen_tests |= caller.has_unseen_tests;
    library.entered.emplace(*function, call->second);
    call = calls.erase(call);
  }
  return use;
}

void pass_on(const Dependency& dependency, FileReport& report) {
  report.add_doubts(dependency.doubts);
  if (dependency.verdict < Verdict::review || dependency.verdict <= report.verdict) return;
  const FeatureSet guarded = report.guarded;
  report.become(dependency);
  report.guarded = guarded;
  report.culprit = dependency.path;
}

}  // namespace

Isa whole_level_with(Arch arch, FeatureSet features) {
  const Isa exact = isa_with(arch, features);
  const FeatureSet on_every_cpu = found_with(arch, exact.features);
  FeatureSet whole, below;
  for (const auto& each : architecture(arch).generations) {
    const FeatureSet generation = parse_isa(each.isa).features;
    if (includes(on_every_cpu, generation) && (generation & ~below & exact.features).any())
      whole = generation;
    below = generation;
  }
  return isa_with(arch, exact.features | whole);
}

bool Auditor::fails_alone(const Item& item, FeatureSet cpu) {
  const auto [known, is_new] = fails_alone_[&item].emplace(cpu, false);
  if (is_new && !includes(cpu | unknown_feature, item.module->needs)) {
    known->second = fails(judge_file(graphs_.of_dependency(item, cpu), cpu).verdict);
  }
  return known->second;
}

void Auditor::add_dependencies(const Item& item, FeatureSet cpu, Ruling ruling,
                               FileReport& report) {
  LoadedFiles files(item, cpu, report);
  std::vector<Importer> importers;
  std::map<std::string_view, Call> calls;
  importers.push_back(
      {item.module.get(), std::move(ruling.reach), graphs_.of(item, cpu).has_unseen_tests(), {}});
  note_calls(importers, calls);
  for (const Loaded& loaded : libraries_.loaded_with(item, cpu)) {
    Dependency& dependency = report.needs.emplace_back();
    dependency.name = loaded.name;
    dependency.verdict = loaded.item != nullptr ? loaded.item->verdict : Verdict::not_checked;
    if (loaded.item != nullptr) dependency.path = loaded.item->path;
    if (loaded.item == nullptr || !loaded.item->module) {
      report.notes.push_back(quoted(loaded.name) + " was not checked: " +
                             (loaded.item != nullptr ? loaded.item->problem : "it was not found"));
      continue;
    }
    const CallGraph& graph = graphs_.of_dependency(*loaded.item, cpu);
    Importer library{&graph.module, {}, graph.has_unseen_tests(), {}};
    Use use = bind_calls(importers, calls, library);
    use.fails_alone = fails_alone(*loaded.item, cpu);
    ruling = judge_use(graph, cpu, use);
    if (explains_) graphs_.name_tests(*loaded.item, cpu, ruling);
    static_cast<Judgement&>(dependency) = ruling;
    name_findings(*loaded.item, dependency);
    for (Finding& finding : dependency.findings) {
      const auto call = library.entered.find(finding.root);
      if (call == library.entered.end()) continue;
      const std::vector<std::string> before = path_before(importers, call->second);
      finding.origin = {};
      finding.path.insert(finding.path.begin(), before.begin(), before.end());
    }
    files.add_library(*loaded.item, reached_imports(*library.module, ruling.reach), dependency);
    pass_on(dependency, report);
    // Only a test of the file's own, which was not evaluated, stands before that code.
    if (use.callers_have_unseen_tests && dependency.verdict == Verdict::dispatched &&
        report.verdict == Verdict::clean && !is_language_runtime(graph.module)) {
      report.verdict = Verdict::dispatched;
      report.guarded |= dependency.guarded;
    }
    library.reach = std::move(ruling.reach);
    importers.push_back(std::move(library));
    note_calls(importers, calls);
  }
  files.finish(report);
}

FileReport Auditor::audit_alone(const Item& item, FeatureSet cpu) {
  FileReport report = outline_of(item);
  if (item.packing) return audit_packed(item, cpu, std::move(report));
  for (SetReport& set : report.sets) set.selected = select_isa(set.isas, cpu);
  const CallGraph& graph = graphs_.of(item, cpu);
  Ruling ruling = judge_file(graph, cpu);
  if (explains_) graphs_.name_tests(item, cpu, ruling);
  report.is_evaluated = graph.detects_cpu;
  report.lost_answer = describe_loss(graph, ruling);
  static_cast<Judgement&>(report) = ruling;
  name_findings(item, report);
  add_dependencies(item, cpu, std::move(ruling), report);
  return report;
}

/// A fault that rests only on what the CPU may or may not have is a doubt.
FileReport Auditor::audit_with_unknowns(const Item& item, const CpuFeatures& cpu) {
  FileReport without = audit_alone(item, cpu.usable);
  FeatureSet open = cpu.unknown;
  const Architecture& target = architecture(cpu.arch);
  if ((features_named(cpu.arch, target.mode_feature) & cpu.usable & item.module->needs).any())
    open |= features_named(cpu.arch, target.features_in_mode);
  if (!fails(without.verdict) || (without.missing & open).none()) return without;
  if (FileReport with = audit_alone(item, cpu.usable | open); with.verdict >= Verdict::review) {
    if (fails(with.verdict)) return with;
    without.add_doubts(with.doubts);
  }
  without.verdict = Verdict::review;
  without.cause = Cause::unknown_support;
  without.missing &= open;
  if (without.findings.empty() || without.functions > without.findings.size())
    without.doubt_whole_file();
  for (const Finding& finding : without.findings)
    without.doubts.insert({finding.file, finding.function});
  for (Dependency& dependency : without.needs) {
    if (!fails(dependency.verdict)) continue;
    dependency.verdict = Verdict::review;
    dependency.cause = Cause::unknown_support;
  }
  return without;
}

std::vector<FileReport> Auditor::audit(const CpuFeatures& cpu) {
  const Arch arch = cpu.arch;
  std::vector<FileReport> reports;
  for (const Item& item : inventory_.items) {
    if (item.module && item.module->arch == arch) {
      reports.push_back(audit_with_unknowns(item, cpu));
      continue;
    }
    FileReport& report = reports.emplace_back(outline_of(item));
    if (!item.module) continue;
    const std::string own(arch_name(item.module->arch));
    report.verdict = Verdict::not_checked;
    report.problem = "it is for " + own + ", and the CPU is " + std::string(arch_name(arch)) +
                     ". Name a CPU that suits it, as in --cpu " + own;
  }
  weigh_objects(inventory_, arch, cpu.usable, reports);
  weigh_package(inventory_, reports);
  weigh_builds(arch, cpu.usable, reports);
  sum_up_archives(reports);
  return reports;
}

/// Adds what the file lacks until it passes: what is left in doubt does not raise the answer.
std::optional<Isa> Auditor::lowest_for(const Item& item, const FileReport& audited,
                                       const CpuFeatures& cpu) {
  const Arch arch = item.module->arch;
  Isa isa = levels_of(arch).front();
  // Older CPUs fail a test that is too weak, and so run. The answer is for this CPU and those
  // above.
  if (audited.cause == Cause::wrong_test && fails(audited.verdict))
    isa = whole_level_with(arch, level_of(arch, cpu.usable).features | audited.least);
  // What no level names is asked for only where this CPU fails for lack of it.
  FeatureSet unasked = features_named(arch, architecture(arch).outside_levels);
  if (fails(audited.verdict)) unasked &= ~audited.missing;
  for (;;) {
    const CpuFeatures lowest{arch, isa.features, isa.features, unasked & ~isa.features};
    const FileReport report = audit_with_unknowns(item, lowest);
    if (!fails(report.verdict)) return isa;
    if (includes(isa.features | unasked, report.least)) return std::nullopt;
    isa = whole_level_with(isa.arch, isa.features | (report.least & ~unasked));
  }
}

std::vector<FileReport> Auditor::audit_with_lowest(const CpuFeatures& cpu) {
  std::vector<FileReport> reports = audit(cpu);
  explains_ = false;
  for (std::size_t at = 0; at < reports.size(); ++at) {
    FileReport& report = reports[at];
    if (report.arch == cpu.arch) report.lowest = lowest_for(inventory_.items[at], report, cpu);
    // The file's own kernels may be among the findings, and what they need is not to blame.
    if (fails(report.verdict) && report.lowest &&
        (report.missing & report.lowest->features).any()) {
      report.missing &= report.lowest->features;
    }
  }
  explains_ = true;
  sum_up_archives(reports);
  return reports;
}

}  // namespace isakit
