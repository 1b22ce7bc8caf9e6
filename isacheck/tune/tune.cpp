#include "isacheck/tune/tune.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "isacheck/tune/causes.hpp"
#include "isacheck/tune/measurement.hpp"
#include "isacheck/tune/report.hpp"
#include "support/error.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit::tune {
namespace {

namespace fs = std::filesystem;

constexpr double hot_share = 0.05;

// Before the time is spent.
void check_destination(const fs::path& plan, const Words& program) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(plan, ignored).parent_path();
  if (fs::is_directory(plan, ignored) || !fs::is_directory(folder, ignored) ||
      (!fs::is_other(plan, ignored) && access(folder.c_str(), W_OK) != 0)) {
    throw Error("cannot write the plan " + quoted(plan.u8string()) +
                ". Give -o a file in a folder that you may write to.");
  }
  if (std::any_of(program.begin(), program.end(),
                  [&](const std::string& word) { return fs::equivalent(plan, word, ignored); })) {
    throw Error(quoted(plan.u8string()) + " is part of the workload. Give -o another file.");
  }
  if (!fs::is_regular_file(plan, ignored) ||
      contains(lower_case(plan.filename().u8string()), "plan"))
    return;
  try {
    read_plan(plan);
  } catch (const Error&) {
    throw Error(quoted(plan.u8string()) +
                " is there, and is no plan. Give -o another file, or remove that one.");
  }
}

// A new date would rebuild every source.
void write_if_changed(const fs::path& plan, const std::string& text) {
  std::error_code ignored;
  if (fs::file_size(plan, ignored) != text.size() || read_file(plan) != text)
    replace_file(plan, text);
}

std::string remark_on_noise(const Gains& gains) {
  constexpr double much = 0.1;
  double most = 0;
  for (const IsaResult& isa : gains.isas) {
    if (isa.whole && isa.outcome != Outcome::baseline)
      most = std::max(most, isa.whole->relative_noise);
  }
  if (most < much) return "";
  return fmt::format(
      "The noise is {:.0f}%, which hides smaller gains. Use an idle machine, or more --rounds.",
      100 * most);
}

Report make_report(const TuneCommand& command, const Measurement& measurement, const Gains& gains) {
  const OutputComparison outputs = compare_outputs(measurement.runs);
  Report report{command.program,    measurement.profile, gains,       {}, {},
                outputs.difference, measurement.notes,   command.plan};
  for (const Unit& unit : gains.not_gaining) {
    if (unit.share >= hot_share)
      report.causes.push_back(likely_cause(measurement.spots[unit.functions.front()]));
  }
  for (const auto& [file, share] : measurement.elsewhere) {
    if (share >= hot_share) report.elsewhere.emplace_back(file, share);
  }
  std::stable_sort(report.elsewhere.begin(), report.elsewhere.end(),
                   [](auto& a, auto& b) { return a.second > b.second; });
  if (measurement.profile.has_plan) {
    report.notes.emplace_back(
        "This build had a plan, and what that left out cannot gain. To tune anew, build without "
        "it.");
  }
  if (outputs.varies)
    report.notes.emplace_back(
        "Some of the output changes from run to run, and only the rest was compared.");
  if (std::string remark = remark_on_noise(gains); !remark.empty())
    report.notes.push_back(std::move(remark));
  return report;
}

}  // namespace

int tune_program(const TuneCommand& command) {
  if (command.plan) check_destination(fs::u8path(*command.plan), command.program);
  Workload workload(command.program);
  const Measurement measurement = measure(workload, command.rounds, !command.json);
  const Gains gains = find_gains(measurement.profile);
  const Report report = make_report(command, measurement, gains);
  if (command.plan) write_if_changed(fs::u8path(*command.plan), write_plan(gains.plan));
  fmt::print("{}", command.json ? report_json(report)
                                : report_text(report, {takes_colour(Stream::output)}));
  return 0;
}

}  // namespace isakit::tune
