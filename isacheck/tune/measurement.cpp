#include "isacheck/tune/measurement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/isakit/plan.hpp"
#include "isacheck/cpu/cpu.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit::tune {
namespace {

class Progress {
 public:
  explicit Progress(bool may_log) : may_log_(may_log) {}
  ~Progress() {
    if (is_terminal_) say(erase_line);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(const std::string& text) const {
    if (is_terminal_) say(erase_line + ("isacheck tune: " + text));
    if (!is_terminal_ && may_log_) say("isacheck tune: " + text + "\n");
  }

 private:
  static constexpr const char* erase_line = "\r\33[K";
  bool may_log_, is_terminal_ = is_capable_terminal(Stream::errors);
};

std::optional<CodeRole> role_of(const Spot& spot) {
  return spot.address == 0 ? std::nullopt : spot.file->variant_at(spot.address);
}

void check_first_run(const Run& run, const Workload& workload) {
  constexpr double shortest = 0.1;
  std::map<const CodeFile*, int> by_file;
  const CodeFile* dispatched = nullptr;
  bool has_names = false;
  for (const auto& [spot, count] : run.samples) {
    by_file[spot.file] += count;
    if (spot.address == 0) continue;
    dispatched = spot.file;
    has_names |= spot.file->has_symbols();
  }
  if (run.cpu_seconds < shortest) {
    throw Error(fmt::format(
        "the workload is too short: it used {:.0f} ms of CPU time{}. Give it about a second of "
        "typical work{}.{}",
        1000 * run.cpu_seconds, dispatched != nullptr ? "" : ", and no dispatched code was seen",
        dispatched != nullptr ? "" : ", in a fat build", workload.remark_on_input()));
  }
  if (dispatched == nullptr) {
    const auto busiest = std::max_element(by_file.begin(), by_file.end(),
                                          [](auto& a, auto& b) { return a.second < b.second; });
    throw Error(
        "the workload runs no dispatched code" +
        (busiest == by_file.end() ? "" : ": its time goes to " + quoted(busiest->first->path())) +
        ". Make that a fat build, with isacc or isakit_dispatch() on all its sources and more than "
        "one ISA.");
  }
  if (!has_names) {
    throw Error(quoted(dispatched->path()) +
                " is stripped, so its functions cannot be told apart. Link it without -s, and tune "
                "it before it is stripped.");
  }
}

FeatureSet usable_features() {
  const std::string cap = path_in_variable("ISAKIT_MAX_ISA").u8string();
  const std::optional<Isa> isa = find_isa(cap);
  if (!cap.empty() && !isa)
    throw Error("ISAKIT_MAX_ISA is " + quoted(cap) + ", which is no ISA. Unset it.");
  return this_machine().features.usable & (isa ? isa->features : all_features);
}

// The ISAs of all the sets that the run was seen in.
std::vector<Rung> find_rungs(const Run& run) {
  std::set<std::pair<const CodeFile*, std::size_t>> sets;
  for (const auto& [spot, count] : run.samples) {
    if (const std::optional<CodeRole> role = role_of(spot)) sets.emplace(spot.file, role->set);
  }
  const FeatureSet usable = usable_features();
  std::vector<Rung> rungs;
  for (const auto& [file, set] : sets) {
    const std::vector<Isa>& isas = file->image().sets[set].isas;
    for (std::size_t at = 0; at < isas.size(); ++at) {
      auto rung = std::find_if(rungs.begin(), rungs.end(),
                               [&](auto& each) { return each.isa == isas[at]; });
      if (rung == rungs.end()) rung = rungs.insert(rung, {isas[at], {}});
      rung->can_run = includes(usable, isas[at].features);
      rung->bytes += file->image().variant_bytes()[set][at];
    }
  }
  std::sort(rungs.begin(), rungs.end(), [](const Rung& a, const Rung& b) {
    return std::pair(a.isa.features.count(), a.isa.name) <
           std::pair(b.isa.features.count(), b.isa.name);
  });
  return rungs;
}

// Of a long list, such as `auto`, most ISAs run a lower one's code.
std::vector<std::size_t> rungs_to_run(const std::vector<Rung>& rungs) {
  constexpr std::size_t a_short_list = 4;
  std::vector<std::size_t> all, with_code;
  for (std::size_t at = 0; at < rungs.size(); ++at) {
    if (rungs[at].can_run) all.push_back(at);
    if (rungs[at].can_run && (at == 0 || rungs[at].bytes != 0)) with_code.push_back(at);
  }
  if (all.size() < 2) {
    throw Error("this machine runs only " + rungs.front().isa.name +
                " of the workload's ISAs, so there is nothing to compare. Use a newer machine, "
                "and no ISAKIT_MAX_ISA.");
  }
  return all.size() > a_short_list && with_code.size() > 1 ? with_code : all;
}

// A slow ISA needs fewer runs to be told from the others, so the time goes to those that still fit.
class Schedule {
 public:
  Schedule(std::vector<std::size_t> rungs, double first_run, std::optional<int> rounds)
      : rungs_(std::move(rungs)), rounds_(rounds), one_run_(first_run), spent_(first_run) {}

  /// Runs go up the ISAs and down again, so that a drift in the machine's speed favours none.
  template <class RunAt>
  void run(const std::vector<std::vector<Run>>& runs, RunAt run_at) {
    for (int round = 0; round < rounds_.value_or(most_rounds); ++round) {
      for (const std::size_t rung : rungs_) {
        const std::vector<Run>& before = runs[rung];
        const bool is_owed = before.empty() || (rung == top_ && before.size() < fewest_at_the_top);
        const double left = std::max(time_in_runs * one_run_, least_seconds) - spent_;
        if (!rounds_ && !is_owed && before.back().seconds >= left) continue;
        const double seconds = run_at(rung, round, left);
        spent_ += seconds;
        if (rung == top_) one_run_ = std::min(one_run_, seconds);
      }
      std::reverse(rungs_.begin(), rungs_.end());
    }
  }

 private:
  static constexpr double time_in_runs = 19, least_seconds = 5;
  static constexpr int most_rounds = 12;
  static constexpr std::size_t fewest_at_the_top = 3;

  std::vector<std::size_t> rungs_;
  std::size_t top_ = rungs_.back();
  std::optional<int> rounds_;
  double one_run_, spent_;
};

// Sorts the samples by function.
class Tally {
 public:
  explicit Tally(Measurement& measurement) : it_(measurement) {}

  void add(std::size_t position) {
    Rung& rung = it_.profile.rungs[position];
    std::map<std::size_t, std::map<Spot, int>> spots;
    std::map<std::string, double> elsewhere;
    for (const Run& run : it_.runs[position]) {
      Timing& timing = rung.runs.emplace_back(Timing{run.seconds, run.cpu_seconds, 0, {}});
      for (const auto& [spot, count] : run.samples) timing.all_samples += count;
      for (const auto& [spot, count] : run.samples) {
        const std::optional<CodeRole> role = role_of(spot);
        const std::optional<std::size_t> id = role ? function_at(spot, role->set) : std::nullopt;
        if (!role || !id) {
          elsewhere[spot.file->path()] +=
              1.0 * count / timing.all_samples / static_cast<double>(it_.runs[position].size());
          continue;
        }
        it_.profile.has_plan |= spot.file->was_built_with_a_plan();
        refuse_lost_cap(rung.isa, *spot.file, *role);
        timing.samples.resize(std::max(timing.samples.size(), *id + 1));
        rung.variants.resize(std::max(rung.variants.size(), *id + 1));
        timing.samples[*id] += count;
        rung.variants[*id] = std::max(rung.variants[*id], role->isa);
        spots[*id][spot] += count;
      }
    }
    for (auto& [id, counts] : spots) it_.spots[id] = std::move(counts);
    if (!rung.runs.empty()) it_.elsewhere = std::move(elsewhere);
  }

  void finish() {
    for (Rung& rung : it_.profile.rungs) {
      rung.variants.resize(it_.profile.functions.size());
      for (Timing& timing : rung.runs) timing.samples.resize(it_.profile.functions.size());
    }
    for (const std::string& path : stripped_) {
      it_.notes.push_back(quoted(path) +
                          " has dispatched code with no symbols, which the plan lacks. "
                          "If it is yours, tune it before it is stripped.");
    }
  }

 private:
  static void refuse_lost_cap(const Isa& cap, const CodeFile& file, const CodeRole& role) {
    const Isa& isa = file.image().sets[role.set].isas[role.isa];
    if (role.isa == 0 || includes(cap.features, isa.features)) return;
    throw Error(quoted(file.path()) + " ran its code for " + isa.name + " under ISAKIT_MAX_ISA=" +
                cap.name + ". Let the workload pass that variable on unchanged.");
  }

  std::optional<std::size_t> function_at(const Spot& spot, std::size_t set) {
    const FunctionSymbol* const symbol = spot.file->function_at(spot.address);
    if (symbol == nullptr) {
      if (!spot.file->has_symbols()) stripped_.insert(spot.file->path());
      return std::nullopt;
    }
    const std::string name = name_in_plan(symbol->name);
    std::vector<HotFunction>& functions = it_.profile.functions;
    const auto [known, is_new] =
        ids_.try_emplace({spot.file, set, symbol->source, name}, functions.size());
    if (is_new) {
      functions.push_back({name,
                           symbol->source.empty() ? spot.file->sources_calling(name)
                                                  : NameSet{std::string(symbol->source)},
                           spot.file->path(), spot.file->image().sets[set].isas});
      it_.spots.emplace_back();
    }
    return known->second;
  }

  Measurement& it_;
  std::map<std::tuple<const CodeFile*, std::size_t, std::string_view, std::string>, std::size_t>
      ids_;
  NameSet stripped_;
};

}  // namespace

Measurement measure(Workload& workload, std::optional<int> rounds, bool may_log) {
  const Progress progress(may_log);
  // It also fills the caches of files, so it does not count.
  progress.show("a first run, to find the dispatched code");
  const Run first = workload.run("");
  check_first_run(first, workload);

  Measurement measurement;
  const std::vector<Rung>& rungs = measurement.profile.rungs = find_rungs(first);
  measurement.runs.resize(rungs.size());
  Schedule(rungs_to_run(rungs), first.seconds, rounds)
      .run(measurement.runs, [&](std::size_t rung, int round, double seconds_left) {
        const std::string& isa = rungs[rung].isa.name;
        progress.show(rounds ? fmt::format("round {} of {}, {}", round + 1, *rounds, isa)
                             : fmt::format("round {}, {}; about {:.0f} s left", round + 1, isa,
                                           std::max(seconds_left, 1.0)));
        return measurement.runs[rung].emplace_back(workload.run(isa)).seconds;
      });
  Tally tally(measurement);
  for (std::size_t rung = 0; rung < rungs.size(); ++rung) tally.add(rung);
  tally.finish();
  return measurement;
}

}  // namespace isakit::tune
