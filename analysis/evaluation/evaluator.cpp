#include "analysis/evaluation/evaluator.hpp"

#include <algorithm>
#include <utility>

#include "analysis/evaluation/presence.hpp"
#include "analysis/evaluation/pruning.hpp"

namespace isakit {
namespace evaluation {
namespace {

// The work stays in proportion to the code: these many operations, and one for eight instructions.
constexpr std::int64_t least_budget = 3'000'000;
constexpr std::uint16_t longest_getter = 20;  // instructions
constexpr int most_runs = 12, most_rounds = 4, farthest_result = 3, most_idle_readers = 200;

std::vector<bool> find_choosers(const Program& program, FeatureSet cpu) {
  const Module& module = program.module;
  std::vector<bool> leads_there(module.size()), may_choose(module.size());
  std::vector<std::uint32_t> work;
  const auto note = [&](std::uint32_t function, bool chooses) {
    if (!leads_there[function] || (chooses && !may_choose[function])) work.push_back(function);
    leads_there[function] = true;
    may_choose[function] = may_choose[function] || chooses;
  };
  for (std::uint32_t function = 0; function < module.first_import; ++function) {
    for (const Site& site : module.sites_of(function)) {
      if (!includes(cpu, site.needs)) note(function, site.gate != Gate::always);
    }
  }
  while (!work.empty()) {
    const std::uint32_t function = work.back();
    work.pop_back();
    for (const Program::Use& use : program.uses_of(function))
      note(use.user, may_choose[function] || use.gate != Gate::always || use.kind != Edge::call);
  }
  return may_choose;
}

class Evaluation {
 public:
  Evaluation(Program& program, PresenceFinder& presences, FeatureSet cpu)
      : program_(program),
        presences_(presences),
        module_(program.module),
        knowledge_{cpu, Variables(program.image), {}, find_choosers(program, cpu), least_budget} {
    for (const Function& function : module_.functions) knowledge_.budget += function.length / 8;
    for (const Root& root : module_.roots) entries_.insert(root.function);
    for (const std::uint32_t asker : program.code.askers) enqueue(asker, true);
  }

  CallGraph graph() && {
    for (int round = 1;; ++round) {
      run_all();
      std::set<std::uint32_t> unknown = unfinished_;
      for (const std::uint32_t reader : c_readers_) {
        if (runs_.count(reader) == 0 || runs_.at(reader).is_cut_short) unknown.insert(reader);
      }
      Pruned pruned = prune(program_, standing(), unknown, knowledge_.cpu);
      const Presences found = presences_.find(pruned, knowledge_.variables);
      if (round < most_rounds && revise(found.functions)) continue;
      pruned.graph.is_in_live_table = found.is_in_live_table;
      pruned.graph.is_withheld = found.is_withheld;
      sum_up(found.functions, pruned.graph);
      return std::move(pruned.graph);
    }
  }

 private:
  /// Writers go first, so that few readers have to run twice.
  void enqueue(std::uint32_t function, bool writes) {
    if (module_.functions[function].is_exempt) return;
    if (writes) queue_.erase({true, function});
    if (queue_.count({false, function}) == 0) queue_.emplace(!writes, function);
  }

  /// Of the functions that use what a static C library has detected, a program can call only the
  /// getters behind <sys/platform/x86.h>.
  bool is_c_librarys_own(std::uint32_t reader) const {
    const Function& function = module_.functions[reader];
    return !program_.starts_c_library(reader) && !function.is_resolver &&
           function.length > longest_getter;
  }

  /// The variable may be a field of the record whose address is taken last before it: if the writer
  /// fills in other fields, a getter returns it, or nothing reads the variable by its own address.
  std::uint64_t record_around(std::uint64_t variable, std::uint32_t writer) const {
    constexpr std::uint64_t record_size = 64;
    std::uint64_t record = 0;
    bool is_likely = false;
    for (const DataUse& use :
         program_.uses_between(variable - std::min(variable, record_size - 1), variable)) {
      if (use.access == Access::address && std::exchange(record, use.address) != use.address)
        is_likely = false;
      const Range<Edge> edges = module_.edges_of(use.function);
      is_likely |= use.function == writer ||
                   (use.access == Access::address && edges.begin() == edges.end() &&
                    module_.functions[use.function].length <= longest_getter);
    }
    const Range<DataUse> own = program_.uses_between(variable, variable + 1);
    const auto is_read = [&](const DataUse& use) {
      return use.access != Access::write && use.function != writer;
    };
    return is_likely || std::none_of(own.begin(), own.end(), is_read) ? record : 0;
  }

  void wake_readers(const Cell& cell, std::uint32_t writer) {
    constexpr std::uint64_t widest_access = 16;
    bool skips = false;
    const auto wake = [&](std::uint64_t start, std::uint64_t end, bool only_addresses) {
      for (const DataUse& use : program_.uses_between(start, end)) {
        const bool counts = use.access == Access::address || !only_addresses;
        if (!counts || use.function == writer) continue;
        if (program_.starts_c_library(writer) && is_c_librarys_own(use.function)) {
          c_readers_.insert(use.function);
        } else if (skips && use.access != Access::write) {
          unfinished_.insert(use.function);
        } else {
          enqueue(use.function, use.access == Access::write);
        }
      }
    };
    const std::uint64_t mask = knowledge_.variables.mask_of(cell.word);
    const std::uint64_t first = cell.word + __builtin_ctzll(mask) / 8;
    // Each would find only that its tests are undecided.
    const Value value = knowledge_.variables.read(cell.word, Variables::nobody);
    const Range<DataUse> uses = program_.uses_between(cell.word, cell.word + 8);
    skips = (value.known & value.of_cpu & low_bits(16)) == 0 &&
            uses.end() - uses.begin() > most_idle_readers;
    // A read that starts a little before may take it in.
    wake(first % widest_access == 0 ? first : first - first % widest_access,
         cell.word + 8 - __builtin_clzll(mask) / 8, false);
    const std::uint64_t record = record_around(first, writer);
    if (!program_.starts_c_library(writer) &&
        (program_.is_pointed_to(first) || program_.is_pointed_to(record) ||
         program_.is_pointed_to(cell.record)))
      exposer_ = writer;
    for (const std::uint64_t start : {record, cell.record}) {
      knowledge_.variables.add_record(start, start == cell.record);
      wake(start, start + 1, true);
    }
    for (const std::uint32_t reader : readers_[cell.word]) {
      if (reader != writer) enqueue(reader, !runs_.at(reader).writes.empty());
    }
    // A word that has just become a variable was unknown to its writer too.
    if (cell.written != mask) enqueue(writer, true);
  }

  void note_result(std::uint32_t function, const Result& result) {
    const auto known = knowledge_.results.find(function);
    const bool informs = result.informs() && !module_.functions[function].is_resolver &&
                         !program_.starts_c_library(function);
    if (known == knowledge_.results.end() ? !informs : known->second.key() == result.key()) return;
    if (informs) {
      knowledge_.results[function] = result;
    } else {
      knowledge_.results.erase(function);
    }
    for (const Program::Use& use : program_.uses_of(function)) {
      if (use.kind == Edge::call) enqueue(use.user, true);
    }
  }

  void run_all() {
    while (!queue_.empty()) {
      const std::uint32_t function = queue_.extract(queue_.begin()).value().second;
      if (knowledge_.budget < 0 || ++counts_[function] > most_runs) {
        unfinished_.insert(function);
        continue;
      }
      Observations& seen = runs_[function] =
          Interpreter(program_, knowledge_, function).run(presence_of(function));
      limit_writes(function, seen);
      limit_result(function, seen);
      if (seen.is_cut_short)
        (program_.starts_c_library(function) ? c_readers_ : unfinished_).insert(function);
      for (const std::uint64_t word : seen.reads) readers_[word].insert(function);
      for (const Cell& cell : seen.writes) readers_[cell.word].insert(function);
      unfinished_.insert(seen.may_be_told.begin(), seen.may_be_told.end());
      passed_over_.insert(seen.passed_over.begin(), seen.passed_over.end());
      for (const auto& [callee, is_needed] : seen.followed) followed_[callee] |= is_needed;
      for (const auto& [callee, is_needed] : seen.followed) {
        if (runs_.count(callee) != 0 && !runs_.at(callee).writes.empty()) publish(callee);
      }
      publish(function);
      note_result(function, seen.result);
    }
  }

  /// Sizes that follow the CPU reach all of a program, and are hardly ever its tests.
  void limit_writes(std::uint32_t function, Observations& seen) const {
    // Those of a static C library wake next to nothing, and lie among its features.
    if (program_.starts_c_library(function)) return;
    const auto is_dropped = [](const Cell& cell) { return is_quantity(cell.value); };
    const auto kept = std::remove_if(seen.writes.begin(), seen.writes.end(), is_dropped);
    if (kept != seen.writes.end() && !seen.loss) seen.loss = Loss{Loss::stored, function};
    seen.writes.erase(kept, seen.writes.end());
  }

  /// A constant is followed to any caller. Other results may be known once the arguments are, so
  /// they are followed a little way, unless they are those of a kernel.
  void limit_result(std::uint32_t function, Observations& seen) {
    Result& result = seen.result;
    int& distance = distances_[function];
    for (const Edge& edge : module_.edges_of(function)) {
      const auto known = knowledge_.results.find(edge.to);
      if (known != knowledge_.results.end() && !known->second.is_plain() && edge.to != function)
        distance = std::max(distance, distances_[edge.to] + 1);
    }
    const bool is_far =
        distance > farthest_result || (seen.loss && seen.loss->kind != Loss::compared);
    if (module_.functions[function].is_resolver || result.is_plain() ||
        !(is_far || seen.reads_import || program_.is_kernel(function)))
      return;
    const bool is_lost = result.writes_arguments || (result.value && result.is_unread);
    if (is_lost && !seen.loss)
      seen.loss = Loss{seen.reads_import ? Loss::imported : Loss::returned, function};
    result.has_second = result.writes_arguments = false;
    if (result.value && !result.value->is_constant()) result.value.reset();
  }

  /// Whether every call of it has been run with its real arguments, which its own run lacks.
  bool is_covered_by_callers(std::uint32_t function) const {
    const auto followed = followed_.find(function);
    if (followed == followed_.end() || !followed->second || passed_over_.count(function) != 0 ||
        module_.functions[function].is_pointed_to || entries_.count(function) != 0)
      return false;
    const Range<Program::Use> uses = program_.uses_of(function);
    return std::all_of(uses.begin(), uses.end(), [&](const Program::Use& use) {
      return use.kind == Edge::call &&
             (runs_.count(use.user) != 0 || followed_.count(use.user) != 0);
    });
  }

  /// As a program's init() that nobody remembered to call.
  bool is_never_called(std::uint32_t function) const {
    const Range<Program::Use> uses = program_.uses_of(function);
    const Function& own = module_.functions[function];
    return module_.kind == Identity::program && uses.begin() == uses.end() && !own.is_pointed_to &&
           entries_.count(function) == 0 && module_.makers.toolchain != Makers::go;
  }

  void publish(std::uint32_t function) {
    const std::vector<Cell> writes = is_covered_by_callers(function) || is_never_called(function)
                                         ? std::vector<Cell>()
                                         : runs_.at(function).writes;
    for (const Cell& cell : knowledge_.variables.write(function, writes))
      wake_readers(cell, function);
  }

  /// The runs that count.
  Runs standing() const {
    Runs runs;
    for (const auto& [function, seen] : runs_) {
      if (!is_covered_by_callers(function)) runs.emplace(function, &seen);
    }
    return runs;
  }

  Presence presence_of(std::uint32_t function) const {
    const auto known = assumed_.find(function);
    return known != assumed_.end() ? known->second : Presence::sure;
  }

  /// Whether it alone sets a variable that a caller of it looks at first.
  bool is_lazy_detection(std::uint32_t function, const Observations& seen) const {
    const Range<Program::Use> uses = program_.uses_of(function);
    return std::any_of(seen.writes.begin(), seen.writes.end(), [&](const Cell& cell) {
      return knowledge_.variables.count_writers(cell.word) == 1 &&
             std::any_of(uses.begin(), uses.end(), [&](const Program::Use& use) {
               const auto run = runs_.find(use.user);
               return run != runs_.end() && run->second.reads.count(cell.word) != 0;
             });
    });
  }

  /// A function that this CPU never runs must not set variables, or decide for those that it calls.
  bool revise(const std::vector<Presence>& presences) {
    for (const auto& [function, seen] : runs_) {
      const auto decides_for_another = [](const Decision& each) {
        return each.is_called && each.kind == Decision::by_cpu;
      };
      const bool has_effects =
          !seen.writes.empty() || assumed_.count(function) != 0 ||
          std::any_of(seen.decisions.begin(), seen.decisions.end(), decides_for_another);
      if (!has_effects || presences[function] == presence_of(function)) continue;
      if (pinned_.count(function) != 0 || is_lazy_detection(function, seen)) continue;
      // It is skipped only because it has run before.
      if (presence_of(function) > presences[function]) pinned_.insert(function);
      assumed_[function] = presences[function];
      enqueue(function, true);
    }
    return !queue_.empty();
  }

  /// Whether callers that are not known may learn of the CPU from it.
  bool tells_strangers(std::uint32_t function, const Result& result, bool is_exported) const {
    const Function& own = module_.functions[function];
    const bool tells_much = result.writes_arguments || result.stops;
    if (own.is_resolver) return false;
    if (own.is_initialiser) return result.stops || result.may_stop;
    if (is_exported) return tells_much || result.value;
    const Range<Program::Use> uses = program_.uses_of(function);
    const bool is_pointed_to =
        own.is_pointed_to || std::any_of(uses.begin(), uses.end(),
                                         [](const auto& use) { return use.kind != Edge::call; });
    return is_pointed_to && (tells_much || (result.value && result.is_unread));
  }

  void sum_up(const std::vector<Presence>& presences, CallGraph& graph) const {
    std::set<std::uint32_t> exports, starts;
    for (const Root& root : module_.roots) {
      if (root.entrance == Entrance::start) starts.insert(root.function);
      if (root.entrance >= Entrance::method && module_.kind != Identity::program)
        exports.insert(root.function);
    }
    const auto lose = [&](const Loss& loss) {
      if (!graph.loss || (loss.kind == Loss::returned && graph.loss->kind != Loss::returned))
        graph.loss = loss;
    };
    for (const auto& [function, seen] : runs_) {
      if (seen.result.value && !module_.functions[function].is_resolver)
        graph.tellers.push_back(function);
      graph.has_c_library |= program_.starts_c_library(function);
      if (presences[function] == Presence::absent || is_covered_by_callers(function) ||
          program_.starts_c_library(function))
        continue;
      graph.chooses_pointers |= seen.chooses_pointers;
      const bool tells = starts.count(function) == 0 &&
                         tells_strangers(function, seen.result, exports.count(function) != 0);
      if (tells) lose({seen.result.stops ? Loss::refused : Loss::returned, function});
      if (seen.loss) lose(*seen.loss);
      if (tells || seen.loss) graph.lost_answers[function] = seen.sent;
      graph.may_know_more |=
          seen.reads_import || module_.functions[function].reads_cpu_text ||
          (seen.loss && (seen.loss->kind == Loss::imported || seen.loss->kind == Loss::compared));
      if (module_.functions[function].reads_cpu_text) lose({Loss::imported, function});
    }

    graph.may_know_more |= !unfinished_.empty() || exposer_;
    if (exposer_) lose({Loss::stored, exposer_});
    if (!unfinished_.empty()) lose({Loss::too_long, *unfinished_.begin()});
    // Go, and a C library without names, read what the kernel hands over for themselves.
    const bool has_no_name_for_it =
        program_.code.getauxval == 0 && module_.first_import == module_.size();
    if (answers_of(module_.arch).come_from_system() &&
        (has_no_name_for_it || module_.makers.toolchain == Makers::go))
      lose({Loss::imported, std::nullopt});
  }

  Program& program_;
  PresenceFinder& presences_;
  const Module& module_;
  Knowledge knowledge_;
  std::set<std::pair<bool, std::uint32_t>> queue_;  ///< with whether it only reads
  std::map<std::uint32_t, Observations> runs_;
  std::unordered_map<std::uint32_t, int> counts_, distances_;
  std::unordered_map<std::uint32_t, Presence> assumed_;
  std::unordered_map<std::uint64_t, std::set<std::uint32_t>> readers_;
  std::unordered_map<std::uint32_t, bool> followed_;
  std::optional<std::uint32_t> exposer_;  ///< it writes a variable that data points to
  std::set<std::uint32_t> pinned_, entries_, passed_over_, unfinished_, c_readers_;
};

}  // namespace
}  // namespace evaluation

struct Evaluator::Shared {
  explicit Shared(const Module& module) : program(module) {}

  evaluation::Program program;
  std::optional<evaluation::PresenceFinder> presences;
};

Evaluator::Evaluator(const Module& module)
    : module_(module), shared_(module.code ? std::make_unique<Shared>(module) : nullptr) {}

Evaluator::~Evaluator() = default;

CallGraph Evaluator::outline() {
  if (!shared_) return CallGraph(module_);
  const std::vector<std::uint32_t>& askers = module_.code->askers;
  CallGraph graph =
      evaluation::prune(shared_->program, {}, {askers.begin(), askers.end()}, {}).graph;
  graph.loss = Loss{Loss::too_long, std::nullopt};
  return graph;
}

CallGraph Evaluator::evaluate(FeatureSet cpu) {
  if (!shared_) return CallGraph(module_);
  if (!shared_->presences) shared_->presences.emplace(shared_->program);
  return evaluation::Evaluation(shared_->program, *shared_->presences, cpu).graph();
}

}  // namespace isakit
