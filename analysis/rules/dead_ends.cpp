#include "analysis/rules/dead_ends.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/rules/judge.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t longest_path = 100;

/// A module's routes, as they are on one CPU.
class Map {
 public:
  Map(const Module& mapped, FeatureSet cpu) : module(mapped), cpu_(cpu) {
    for (const ManifestSet& set : module.sets) selected_.push_back(select_isa(set.isas, cpu));
  }

  std::size_t size() const { return module.size() + module.routes.stops.size(); }

  template <class Visit>
  void for_each_next(std::uint32_t node, Visit visit) const {
    const Routes& routes = module.routes;
    for (std::uint32_t at = routes.first[node]; at < routes.first[node + 1]; ++at) {
      if (routes.all[at].condition.holds(selected_)) visit(routes.all[at].to);
    }
  }

  const Stop* stop(std::uint32_t node) const {
    return node < module.size() ? nullptr : &module.routes.stops[node - module.size()];
  }

  bool is_missing(std::uint32_t node) const { return stop(node) && stop(node)->is_missing; }

  const CodeRole* role(std::uint32_t node, CodeRole::Kind kind) const {
    if (node >= module.first_import) return nullptr;
    const std::optional<CodeRole>& role = module.area_of(node).role;
    return role && role->kind == kind ? &*role : nullptr;
  }

  bool refuses(std::uint32_t node) const {
    return node < module.size() && module.routes.can_refuse[node] &&
           !selected_[role(node, CodeRole::stubs)->set];
  }

  /// Whether a stub leads to a stand-in that refuses, and so has no code for this CPU.
  bool refuses_in_place_of(std::uint32_t stub, std::uint32_t next) const {
    return refuses(next) && role(stub, CodeRole::stubs) != nullptr;
  }

  bool is_stub_entry(std::uint32_t node) const {
    return node < module.size() && module.routes.is_stub_entry[node];
  }

  /// Whether it is a stub or data, which only lead on.
  bool is_passive(std::uint32_t node) const {
    return stop(node) != nullptr || role(node, CodeRole::stubs) != nullptr || is_stub_entry(node);
  }

  const Isa& isa_of(const CodeRole& variant) const {
    return module.sets[variant.set].isas[variant.isa];
  }

  /// What the CPU lacks for the variant that the node lies in.
  FeatureSet lacks(std::uint32_t node) const {
    const CodeRole* variant = role(node, CodeRole::variant);
    return variant != nullptr ? isa_of(*variant).features & ~cpu_ : FeatureSet();
  }

  bool is_unselected(std::uint32_t node) const {
    const CodeRole* variant = role(node, CodeRole::variant);
    return variant != nullptr && selected_[variant->set] != variant->isa;
  }

  std::string selection_at(std::uint32_t stub) const {
    const std::size_t set = role(stub, CodeRole::stubs)->set;
    return module.sets[set].isas[selected_[set].value_or(0)].name;
  }

  /// What the CPU lacks for the lowest ISA that has the stub's function.
  FeatureSet lacks_for(std::uint32_t stub) const {
    const Routes& routes = module.routes;
    std::uint32_t present = 0;
    for (std::uint32_t at = routes.first[stub]; at < routes.first[stub + 1]; ++at) {
      if (!is_missing(routes.all[at].to)) present |= routes.all[at].condition.isas;
    }
    const std::vector<Isa>& isas = module.sets[role(stub, CodeRole::stubs)->set].isas;
    for (std::size_t isa = 0; isa < std::min(isas.size(), Condition::most_isas); ++isa) {
      if ((present >> isa & 1) != 0) return isas[isa].features & ~cpu_;
    }
    return {};
  }

  FeatureSet lacks_for_call(std::uint32_t stub) const {
    return module.sets[role(stub, CodeRole::stubs)->set].isas.front().features & ~cpu_;
  }

  std::string name(std::uint32_t node) const {
    const Stop* found = stop(node);
    if (found == nullptr) return function_name(module, node);
    return found->name.empty() ? fmt::format("data_{:x}", found->address) : demangle(found->name);
  }

  /// Its report has a function's name even in a stripped file.
  std::string missing_name(std::uint32_t stub, std::uint32_t report) const {
    return stop(report) == nullptr || stop(report)->name.empty() ? name(stub) : stop(report)->name;
  }

  const Module& module;

 private:
  FeatureSet cpu_;
  std::vector<std::optional<std::size_t>> selected_;
};

/// A breadth-first search, so that each dead end is shown by a short path from the surest start.
class Search {
 public:
  Search(const Module& module, FeatureSet cpu)
      : map_(module, cpu), visits_(map_.size()), is_offered_(map_.size()) {}

  void enter(const RouteStart& start) { reach(start.node, {no_function, &start}); }

  /// The stubs and tables behind a public name do nothing until another file uses them. The code
  /// behind those is this file's to answer for.
  void offer(const RouteStart& start) {
    std::vector<std::uint32_t> work;
    const auto add = [&](std::uint32_t node) {
      if (!map_.is_passive(node) || (map_.refuses(node) && start.kind == RouteStart::exported)) {
        reach(node, {no_function, &start});
      } else if (!is_offered_[node]) {
        is_offered_[node] = true;
        work.push_back(node);
      }
    };
    add(start.node);
    while (!work.empty()) {
      const std::uint32_t node = work.back();
      work.pop_back();
      map_.for_each_next(node, [&](std::uint32_t next) {
        if (!map_.is_missing(next) && !map_.refuses_in_place_of(node, next)) return add(next);
        if (start.kind == RouteStart::exported) absent_.insert(map_.missing_name(node, next));
      });
    }
  }

  /// Follows the starts of one kind to their ends.
  template <class Begin>
  void run(RouteStart::Kind kind, Begin begin) {
    for (const RouteStart& start : map_.module.routes.starts) {
      if (start.kind == kind) begin(start);
    }
    while (done_ < queue_.size()) {
      const std::uint32_t node = queue_[done_++];
      if (map_.lacks(node).any()) continue;
      map_.for_each_next(node, [&](std::uint32_t next) {
        // Each variant may have thread-local data of its own, which points into it.
        if (kind != RouteStart::thread || map_.stop(node) == nullptr || map_.lacks(next).none())
          reach(next, {node, visits_[node].start});
      });
    }
  }

  void run_loading() {
    run(RouteStart::loading, [&](const RouteStart& start) { enter(start); });
    run(RouteStart::resolver, [&](const RouteStart& start) { offer(start); });
  }

  const Map& map() const { return map_; }

  Trace trace() const {
    Trace trace;
    std::set<std::string> told;
    for (const std::uint32_t node : queue_) {
      if (node >= map_.module.first_import && map_.stop(node) == nullptr)
        trace.imports.push_back(map_.module.name_of(node));
      if (map_.refuses(node)) trace.refused_calls.push_back(dead_end(node));
      if (!map_.is_missing(node) && map_.lacks(node).none()) continue;
      DeadEnd found = dead_end(node);
      if (told.insert(found.finding.function).second) trace.dead_ends.push_back(std::move(found));
    }
    trace.absent_exports.assign(absent_.begin(), absent_.end());
    return trace;
  }

 private:
  struct Visit {
    std::uint32_t from = no_function;
    const RouteStart* start = nullptr;
  };

  void reach(std::uint32_t node, const Visit& visit) {
    if (visits_[node].start != nullptr) return;
    visits_[node] = visit;
    queue_.push_back(node);
  }

  std::vector<std::string> path_to(std::uint32_t node) const {
    const std::uint32_t start = visits_[node].start->node;
    std::vector<std::string> path;
    for (; node != no_function && path.size() < longest_path; node = visits_[node].from) {
      if (!map_.is_stub_entry(visits_[node].from)) path.push_back(map_.name(node));
      if (visits_[node].from == no_function && node != start) path.push_back(map_.name(start));
    }
    std::reverse(path.begin(), path.end());
    return path;
  }

  DeadEnd dead_end(std::uint32_t node) const {
    const Module& module = map_.module;
    const RouteStart& start = *visits_[node].start;
    const bool is_missing = map_.is_missing(node);
    const bool is_stand_in = map_.refuses_in_place_of(visits_[node].from, node);
    const std::uint32_t function = is_missing || is_stand_in ? visits_[node].from : node;
    const Area& area = module.area_of(function);
    DeadEnd end;
    end.function = node;
    Finding& finding = end.finding;
    if (is_missing) {
      end.missing = map_.lacks_for(function);
      end.stub = module.name_of(function);
      finding.function = map_.missing_name(function, node);
      finding.instruction = "(not compiled for " + map_.selection_at(function) + ")";
    } else if (map_.refuses(node)) {
      end.cause = Cause::possible_refusal;
      end.missing = map_.lacks_for_call(node);
      end.stub = module.name_of(function);
      finding.function = map_.name(function);
      finding.instruction = "(compiled only for " + map_.selection_at(node) + ")";
    } else {
      end.cause = Cause::around_stub;
      end.missing = map_.lacks(node);
      finding.function = map_.name(node);
      finding.instruction =
          "(compiled for " + map_.isa_of(*map_.role(node, CodeRole::variant)).name + ")";
    }
    finding.file = area.member;
    finding.address =
        module.functions[function].address - (module.kind == Identity::object ? area.address : 0);
    finding.path = path_to(function);
    finding.path.back() = finding.function;
    finding.root = start.node;
    finding.origin = origin_of(module, start.node, Rank::unreached);
    return end;
  }

  Map map_;
  std::vector<Visit> visits_;
  std::vector<bool> is_offered_;
  std::vector<std::uint32_t> queue_;
  std::size_t done_ = 0;
  std::set<std::string> absent_;
};

}  // namespace

Trace trace_file(const Module& module, FeatureSet cpu) {
  if (module.routes.empty()) {
    Trace trace;
    for (std::uint32_t import = module.first_import; import < module.size(); ++import)
      trace.imports.push_back(module.name_of(import));
    return trace;
  }
  Search search(module, cpu);
  search.run_loading();
  search.run(RouteStart::exported, [&](const RouteStart& start) { search.offer(start); });
  search.run(RouteStart::unclaimed, [&](const RouteStart& start) {
    if (!search.map().is_unselected(start.node)) search.enter(start);
  });
  search.run(RouteStart::thread, [&](const RouteStart& start) { search.enter(start); });
  return search.trace();
}

Trace trace_use(const Module& module, FeatureSet cpu,
                const std::function<bool(std::string_view)>& is_used) {
  if (module.routes.empty()) return {};
  Search search(module, cpu);
  search.run_loading();
  search.run(RouteStart::exported, [&](const RouteStart& start) {
    if (is_used(start.name)) search.enter(start);
  });
  return search.trace();
}

std::vector<std::string_view> absent_names(const Module& module, FeatureSet cpu) {
  const Map map(module, cpu);
  std::vector<std::string_view> names;
  for (const RouteStart& start : module.routes.starts) {
    if (start.kind != RouteStart::exported) continue;
    map.for_each_next(start.node, [&](std::uint32_t next) {
      if (map.is_missing(next) || map.refuses_in_place_of(start.node, next))
        names.emplace_back(start.name);
    });
  }
  return names;
}

void weigh_dead_ends(const std::vector<DeadEnd>& dead_ends, Judgement& judgement) {
  if (dead_ends.empty() || judgement.verdict > Verdict::review) return;
  if (judgement.verdict < Verdict::review) {
    judgement.verdict = Verdict::review;
    judgement.cause = dead_ends.front().cause;
  }
  for (const DeadEnd& end : dead_ends) {
    judgement.doubts.insert({end.finding.file, end.finding.function});
    const auto is_same = [&](const Finding& known) {
      return known.function == end.finding.function;
    };
    if (std::any_of(judgement.findings.begin(), judgement.findings.end(), is_same)) continue;
    ++judgement.functions;
    if (end.cause == judgement.cause) judgement.missing |= end.missing;
    if (judgement.findings.size() < most_findings) judgement.findings.push_back(end.finding);
  }
}

}  // namespace isakit
