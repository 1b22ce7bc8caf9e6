#include "isacheck/tune/gains.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit::tune {
namespace {

// What a copy of a function must bring to be worth its bytes: of its own time, and of the run's.
constexpr double least_gain = 1.05, least_share_saved = 0.003;

class Judge {
 public:
  explicit Judge(const Profile& profile) : profile_(profile), statistics_(profile) {
    std::map<std::string, FunctionIds> by_source;
    for (std::size_t id = 0; id < profile.functions.size(); ++id) {
      const HotFunction& each = profile.functions[id];
      by_source[each.file + '\0' + *each.sources.rbegin()].push_back(id);
    }
    for (std::size_t rung = 0; rung < profile.rungs.size(); ++rung) {
      if (!profile.rungs[rung].runs.empty()) measured_.push_back(rung);
    }
    for (const auto& [source, functions] : by_source) add_units(functions);
  }

  Gains run() {
    Gains gains;
    for (std::size_t rung = 0; rung < profile_.rungs.size(); ++rung) {
      IsaResult& result = gains.isas.emplace_back();
      if (profile_.rungs[rung].runs.empty()) {
        result.outcome = profile_.rungs[rung].can_run ? Outcome::no_code : Outcome::unmeasured;
        continue;
      }
      result.whole = statistics_.whole(0, rung);
      result.outcome = rung == 0 ? Outcome::baseline : judge(rung);
    }
    for (Unit& unit : units_) {
      for (const std::size_t rung : measured_) {
        const bool counts = unit.gains.empty() || rung == 0;
        if (counts) unit.share = std::max(unit.share, share_of(unit.functions, rung));
      }
      add_to_plan(unit, gains.plan);
      (unit.gains.empty() ? gains.not_gaining : gains.gaining).push_back(unit);
    }
    for (std::vector<Unit>* units : {&gains.gaining, &gains.not_gaining}) {
      std::stable_sort(units->begin(), units->end(),
                       [](const Unit& a, const Unit& b) { return a.share > b.share; });
    }
    return gains;
  }

 private:
  double share_of(const FunctionIds& functions, std::size_t rung) const {
    return statistics_.of(functions, rung, rung).after / statistics_.cpu_seconds(rung);
  }

  // It is busy at one ISA, and never seen at another.
  bool comes_and_goes(std::size_t function) const {
    constexpr int busy = 30;
    int least = busy, most = 0;
    for (const std::size_t rung : measured_) {
      least = std::min(least, statistics_.samples({function}, rung));
      most = std::max(most, statistics_.samples({function}, rung));
    }
    return least == 0 && most >= busy;
  }

  bool changes(std::size_t function) const {
    return std::any_of(measured_.begin(), measured_.end(), [&](std::size_t rung) {
      const Change change = statistics_.of({function}, 0, rung);
      return change.is_faster(least_gain) || change.is_slower(least_gain);
    });
  }

  // The time of a function that comes and goes is found in others of its source.
  void add_units(FunctionIds functions) {
    const auto all_samples = [&](std::size_t id) {
      int samples = 0;
      for (const std::size_t rung : measured_) samples += statistics_.samples({id}, rung);
      return samples;
    };
    std::stable_sort(functions.begin(), functions.end(),
                     [&](auto a, auto b) { return all_samples(a) > all_samples(b); });
    const bool has_moves = std::any_of(functions.begin(), functions.end(),
                                       [&](std::size_t id) { return comes_and_goes(id); });
    Unit together;
    const std::size_t first = units_.size();
    for (const std::size_t id : functions) {
      if (has_moves && (comes_and_goes(id) || changes(id))) {
        together.functions.push_back(id);
      } else {
        units_.push_back({{id}, 0, {}});
      }
    }
    if (has_moves) units_.push_back(std::move(together));
    sources_.emplace_back(first, units_.size());
  }

  bool is_below(std::size_t lower, std::size_t upper) const {
    return lower < upper &&
           includes(profile_.rungs[upper].isa.features, profile_.rungs[lower].isa.features);
  }

  // The rung whose code would run in place of this one's.
  std::size_t stand_in(const Unit& unit, std::size_t rung) const {
    std::size_t best = 0;
    for (const auto& [lower, change] : unit.gains) best = is_below(lower, rung) ? lower : best;
    return best;
  }

  // The same code cannot gain, whatever the clock says.
  bool has_other_code(const Unit& unit, std::size_t rung) const {
    const std::size_t lower = stand_in(unit, rung);
    return std::any_of(unit.functions.begin(), unit.functions.end(), [&](std::size_t id) {
      const Rung &ours = profile_.rungs[rung], &theirs = profile_.rungs[lower];
      const std::vector<Isa>& isas = profile_.functions[id].isas;
      return select_isa(isas, ours.isa.features) != select_isa(isas, theirs.isa.features) &&
             (ours.variants[id] > theirs.variants[id] || comes_and_goes(id));
    });
  }

  Change change_of(const Unit& unit, std::size_t rung) const {
    return statistics_.of(unit.functions, stand_in(unit, rung), rung);
  }

  bool is_worth_it(const Change& change, std::size_t rung) const {
    return change.is_faster(least_gain) &&
           change.saved() > least_share_saved * statistics_.cpu_seconds(rung);
  }

  // Gains that are too small to show alone can show in their sum. Those of the units that lean the
  // right way are then kept.
  void try_together(std::size_t begin, std::size_t end, std::size_t rung) {
    std::map<std::size_t, std::vector<Unit*>> by_stand_in;
    for (std::size_t at = begin; at < end; ++at) {
      if (units_[at].gains.count(rung) == 0 && has_other_code(units_[at], rung))
        by_stand_in[stand_in(units_[at], rung)].push_back(&units_[at]);
    }
    for (const auto& [lower, units] : by_stand_in) {
      FunctionIds all;
      for (const Unit* unit : units)
        all.insert(all.end(), unit->functions.begin(), unit->functions.end());
      if (!is_worth_it(statistics_.of(all, lower, rung), rung)) continue;
      for (Unit* unit : units) {
        Change lean = change_of(*unit, rung);
        lean.noise /= 3;
        if (lean.is_faster(least_gain))
          unit->gains[rung] = statistics_.of(unit->functions, 0, rung);
      }
    }
  }

  // On a busy machine the clock can show a gain that no function's few samples do.
  void try_by_the_clock(std::size_t rung) {
    const auto is_beaten = [&](std::size_t lower) {
      if (!is_below(lower, rung)) return true;
      const Change whole = statistics_.whole(lower, rung);
      return whole.before > least_whole_gain * whole.after * (1 + whole.relative_noise);
    };
    if (!std::all_of(measured_.begin(), measured_.end(), is_beaten)) return;
    for (Unit& unit : units_) {
      Change lean = change_of(unit, rung);
      lean.noise = 0;
      if (has_other_code(unit, rung) && is_worth_it(lean, rung))
        unit.gains[rung] = statistics_.of(unit.functions, 0, rung);
    }
  }

  // Whether it would be rash to advise against the ISA.
  bool may_hide_a_gain(std::size_t rung) const {
    constexpr double worth_having = 1.15;
    return profile_.has_plan ||
           std::all_of(measured_.begin(), measured_.end(), [&](std::size_t lower) {
             if (!is_below(lower, rung)) return true;
             const Change whole = statistics_.whole(lower, rung);
             return whole.before * (1 + whole.relative_noise) > worth_having * whole.after;
           });
  }

  Outcome judge(std::size_t rung) {
    for (const std::size_t lower : measured_) {
      if (is_below(lower, rung) && statistics_.whole(lower, rung).is_slower(least_whole_gain))
        return Outcome::slower;
    }
    for (std::size_t at = 0; at < units_.size(); ++at) try_together(at, at + 1, rung);
    for (const auto& [begin, end] : sources_) try_together(begin, end, rung);
    try_together(0, units_.size(), rung);
    const auto gains = [&](const Unit& unit) { return unit.gains.count(rung) != 0; };
    if (std::none_of(units_.begin(), units_.end(), gains)) try_by_the_clock(rung);
    if (std::none_of(units_.begin(), units_.end(), gains))
      return may_hide_a_gain(rung) ? Outcome::unclear : Outcome::no_gain;
    // Work that moves to another source shows as a gain in the one that it left.
    for (Unit& unit : units_) {
      if (comes_and_goes(unit.functions.front()) && statistics_.samples(unit.functions, 0) == 0 &&
          statistics_.samples(unit.functions, rung) != 0 && has_other_code(unit, rung))
        unit.gains[rung] = statistics_.of(unit.functions, 0, rung);
    }
    return Outcome::gains;
  }

  void add_to_plan(const Unit& unit, DispatchPlan& plan) const {
    if (unit.gains.empty()) return;
    for (const std::size_t id : unit.functions) {
      const HotFunction& function = profile_.functions[id];
      for (std::size_t rung = 1; rung < profile_.rungs.size(); ++rung) {
        const Rung& each = profile_.rungs[rung];
        const std::optional<std::size_t> selected = select_isa(function.isas, each.isa.features);
        if (selected.value_or(0) == 0) continue;
        const Isa& isa = function.isas[selected.value_or(0)];
        if (unit.gains.count(rung) != 0 ||
            (!each.can_run && isa == each.isa && !is_spare(profile_, rung)))
          add(function, {isa, each.can_run}, plan);
      }
    }
  }

  static void add(const HotFunction& function, const PlannedIsa& planned, DispatchPlan& plan) {
    for (const std::string& source : function.sources) {
      std::vector<PlannedIsa>& isas = plan.sources[printable(source)][function.name];
      if (std::none_of(isas.begin(), isas.end(),
                       [&](auto& each) { return each.isa == planned.isa; }))
        isas.push_back(planned);
    }
  }

  const Profile& profile_;
  Statistics statistics_;
  std::vector<std::size_t> measured_;
  std::vector<Unit> units_;
  std::vector<std::pair<std::size_t, std::size_t>> sources_;  // ranges of those
};

}  // namespace

bool is_spare(const Profile& profile, std::size_t rung) {
  const Rung& each = profile.rungs[rung];
  const std::vector<Isa> usual = default_isas(each.isa.arch);
  return profile.rungs.size() > usual.size() && each.bytes == 0 && each.runs.empty() &&
         std::count(usual.begin(), usual.end(), each.isa) == 0;
}

Gains find_gains(const Profile& profile) { return Judge(profile).run(); }

}  // namespace isakit::tune
