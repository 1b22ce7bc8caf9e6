#include "isacheck/tune/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isacheck/report/wording.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit::tune {
namespace {

constexpr std::size_t most_shown_units = 15, longest_list = 80;

std::string bar(double value, double largest, int width, bool is_good, const Style& style) {
  const int length = std::clamp(static_cast<int>(std::lround(width * value / largest)), 1, width);
  std::string blocks;
  for (int at = 0; at < length; ++at) blocks += "█";
  return (style.colour && is_good ? coloured(blocks, Colour::green) : blocks) +
         std::string(width - length, ' ');
}

std::string gain_text(const Change& change) {
  const auto ratio = ratio_of(change);
  if (!ratio) return change.before == 0 ? "runs only there" : "too quick to be seen";
  constexpr double lopsided = 0.25;
  const double spread = 1 + change.relative_noise;
  if (change.relative_noise > lopsided)
    return fmt::format("{:5.2f}x ({:.1f} to {:.1f})", ratio->first, ratio->first / spread,
                       ratio->first * spread);
  return fmt::format("{:5.2f}x ± {:.2f}", ratio->first, ratio->second);
}

double gain_of(const std::optional<Change>& change) {
  const auto ratio = change ? ratio_of(*change) : std::nullopt;
  return ratio ? ratio->first : 0;
}

std::string_view remark_on(const IsaResult& result) {
  switch (result.outcome) {
    case Outcome::baseline:
      return "baseline";
    case Outcome::gains:
      return result.whole && result.whole->is_faster(least_whole_gain) ? "keep"
                                                                       : "keep: only parts gain";
    case Outcome::no_gain:
      return "drop: no gain";
    case Outcome::unclear:
      return "no gain that this run could show";
    case Outcome::slower:
      return "drop: slower";
    case Outcome::no_code:
      return "not run: it has no code of its own";
    case Outcome::unmeasured:
      break;
  }
  return "unmeasured: this machine cannot run it";
}

class Writer {
 public:
  Writer(const Report& report, const Style& style)
      : report_(report), rungs_(report.profile.rungs), gains_(report.gains), style_(style) {
    constexpr std::size_t widest = 24;
    for (const Rung& rung : rungs_) {
      if (rung.isa.name.size() <= widest) name_width_ = std::max(name_width_, rung.isa.name.size());
    }
  }

  std::string text() const {
    std::string text = wrapped(headline(), 0) + unlike_output() + isa_table() + gaining() +
                       not_gaining() + elsewhere() + "\n";
    for (const std::string& note : report_.notes) text += wrapped(note, 0);
    return text + advice();
  }

 private:
  std::string heading(std::string_view title) const { return "\n" + style_.bold(title) + "\n"; }

  // A long name gets a line of its own.
  std::string label(std::size_t rung, std::size_t indent) const {
    const std::string& name = rungs_[rung].isa.name;
    return std::string(indent, ' ') +
           (name.size() <= name_width_ ? fmt::format("{:{}}  ", name, name_width_)
                                       : name + "\n" + std::string(indent + name_width_ + 2, ' '));
  }

  std::string headline() const {
    const std::string command = short_name(join(report_.command, " "));
    std::size_t best = 0;
    for (std::size_t at = 0; at < rungs_.size(); ++at) {
      const std::optional<Change>& whole = gains_.isas[at].whole;
      if (whole && whole->is_faster(least_whole_gain) &&
          gain_of(whole) > gain_of(gains_.isas[best].whole))
        best = at;
    }
    if (best == 0)
      return fmt::format("{}: no ISA is faster than {}, beyond the noise.", command,
                         rungs_[0].isa.name);
    return fmt::format("{}: {:.2f} times as fast at {} as at {}.", command,
                       gain_of(gains_.isas[best].whole), rungs_[best].isa.name, rungs_[0].isa.name);
  }

  std::string unlike_output() const {
    if (!report_.unlike_output) return "";
    const UnlikeOutput& unlike = *report_.unlike_output;
    const std::string &lower = rungs_[0].isa.name, &upper = rungs_[unlike.rung].isa.name;
    std::string text = heading("Warning: the output differs between ISAs");
    if (unlike.line == 0) {
      text += fmt::format("  {} and {} differ after the first megabyte.\n", lower, upper);
    } else {
      for (const auto& [isa, line] :
           {std::pair(&lower, &unlike.lower_text), {&upper, &unlike.upper_text}})
        text += fmt::format("  {:{}}  line {}: {}\n", *isa, name_width_, unlike.line,
                            short_name(*line));
    }
    return text + wrapped(
                      "Unless that is a time or the ISA's name, look for code under #if, and for "
                      "-ffast-math or -ffp-contract=fast.",
                      2);
  }

  std::string isa_table() const {
    constexpr int width = 24;
    std::size_t spare = 0;
    double largest = 1;
    for (const IsaResult& result : gains_.isas) largest = std::max(largest, gain_of(result.whole));
    std::string text = heading(fmt::format("{:{}}  {:>7}  {:>4}  {:>8}  Speed of the whole program",
                                           "ISA", name_width_ + 2, "Code", "Runs", "Time"));
    for (std::size_t at = 0; at < rungs_.size(); ++at) {
      const IsaResult& result = gains_.isas[at];
      if (is_spare(report_.profile, at)) {
        ++spare;
        continue;
      }
      text += fmt::format("{}{:>7}  ", label(at, 2), size_text(rungs_[at].bytes));
      if (result.whole) {
        text += fmt::format(
            "{:4}  {:6.3f} s  {} {:13}  ", rungs_[at].runs.size(), result.whole->after,
            bar(gain_of(result.whole), largest, width, result.outcome == Outcome::gains, style_),
            at == 0 ? " 1.00x" : gain_text(*result.whole));
      }
      text += std::string(remark_on(result)) + "\n";
    }
    return spare == 0 ? text
                      : text + fmt::format("  and {} more, with no code of their own\n", spare);
  }

  std::string title_of(const Unit& unit) const {
    constexpr std::size_t most_names = 3;
    Words names = report_.names_of(unit), sources;
    const std::size_t count = names.size();
    if (count > most_names) names.resize(most_names - 1);
    for (std::string& name : names) name = short_name(name);
    if (count > most_names) names.push_back(fmt::format("{} more", count - names.size()));
    for (const std::string& source : report_.sources_of(unit)) sources.push_back(printable(source));
    const std::string& file = report_.profile.functions[unit.functions.front()].file;
    if (sources.empty()) sources = {"any source of " + printable(file.substr(file.rfind('/') + 1))};
    const std::string share =
        unit.share == 0
            ? ""
            : fmt::format(", {}{:.0f}% of the {}time", unit.gains.empty() ? "up to " : "",
                          std::max(1.0, 100 * unit.share), unit.gains.empty() ? "" : "baseline's ");
    return fmt::format("  {} ({}){}\n", listed(names, "and"), join(sources, ", "), share);
  }

  std::string gaining() const {
    constexpr int width = 24;
    if (gains_.gaining.empty()) return "";
    const std::size_t shown = std::min(gains_.gaining.size(), most_shown_units);
    double largest = 1;
    for (std::size_t at = 0; at < shown; ++at) {
      for (const auto& [rung, change] : gains_.gaining[at].gains)
        largest = std::max(largest, gain_of(change));
    }
    std::string text = heading("Functions that gain");
    for (std::size_t at = 0; at < shown; ++at) {
      text += title_of(gains_.gaining[at]);
      for (const auto& [rung, change] : gains_.gaining[at].gains) {
        text += fmt::format(
            "{}{}{}\n", label(rung, 4),
            ratio_of(change) ? bar(gain_of(change), largest, width, true, style_) + " " : "",
            gain_text(change));
      }
    }
    if (shown < gains_.gaining.size())
      text += fmt::format("  and {} more, in the plan\n", gains_.gaining.size() - shown);
    return text;
  }

  std::string not_gaining() const {
    std::string text;
    for (std::size_t at = 0; at < report_.causes.size(); ++at) {
      const bool repeats = at != 0 && report_.causes[at] == report_.causes[at - 1];
      text +=
          title_of(gains_.not_gaining[at]) + wrapped(repeats ? "The same." : report_.causes[at], 4);
    }
    return text.empty() ? "" : heading("Hot functions that gain nothing") + text;
  }

  std::string elsewhere() const {
    std::string text;
    for (const auto& [file, share] : report_.elsewhere)
      text += fmt::format("  {}, {:.0f}% of the time\n", printable(file), 100 * share);
    return text.empty() ? "" : heading("Code that is not dispatched") + text;
  }

  std::string advice() const {
    std::string text;
    const Words dropped = report_.isas(true);
    if (gains_.gaining.empty())
      text = wrapped("No function gains on this workload, so the plan is empty.", 0);
    if (!dropped.empty()) {
      const std::string rest = join(report_.isas(false), ",");
      text += wrapped(fmt::format("The plan drops {}, but code that tests the ISA is still "
                                  "compiled and run there. To stop that too, {}.",
                                  listed(dropped, "and"),
                                  rest.size() < longest_list ? "use --isas " + rest
                                                             : "shorten the list of ISAs"),
                      0);
    }
    if (!report_.plan_file) return text + "To write the plan, add -o isakit.plan.\n";
    return text + wrapped("The plan is in " + quoted(*report_.plan_file) +
                              ". Build with isacc --plan, or with isakit_dispatch(... PLAN).",
                          0);
  }

  const Report& report_;
  const std::vector<Rung>& rungs_;
  const Gains& gains_;
  const Style& style_;
  std::size_t name_width_ = 0;
};

}  // namespace

Words Report::names_of(const Unit& unit) const {
  Words names;
  for (const std::size_t id : unit.functions) {
    const std::string& name = profile.functions[id].name;
    if (std::count(names.begin(), names.end(), name) == 0) names.push_back(name);
  }
  return names;
}

NameSet Report::sources_of(const Unit& unit) const {
  NameSet sources;
  for (const std::size_t id : unit.functions)
    sources.insert(profile.functions[id].sources.begin(), profile.functions[id].sources.end());
  sources.erase(std::string(DispatchPlan::any));
  return sources;
}

Words Report::isas(bool to_drop) const {
  Words names;
  for (std::size_t at = 0; at < gains.isas.size(); ++at) {
    const Outcome outcome = gains.isas[at].outcome;
    if (to_drop == (outcome == Outcome::no_gain || outcome == Outcome::slower))
      names.push_back(profile.rungs[at].isa.name);
  }
  return names;
}

std::optional<std::pair<double, double>> ratio_of(const Change& change) {
  if (change.before == 0 || change.after == 0) return std::nullopt;
  const double ratio = change.before / change.after;
  return std::pair(ratio, ratio * change.relative_noise);
}

std::string report_text(const Report& report, const Style& style) {
  return Writer(report, style).text();
}

}  // namespace isakit::tune
