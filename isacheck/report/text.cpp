// The answer comes first, then the files from the worst to the best, then what to do.
#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "isacheck/report/accepted.hpp"
#include "isacheck/report/report.hpp"
#include "isacheck/report/wording.hpp"

namespace isakit {
namespace {

constexpr std::size_t most_details = 12, most_shown_findings = 3;
constexpr std::size_t a_handful = 5;

std::string cpu_phrase(const Cpu& cpu) {
  const std::string name = cpu.is_this_machine ? "this machine" : printable(cpu.name);
  return starts_with(name, cpu.level().name) ? name : name + " (" + cpu.level().name + ")";
}

std::string_view outcome_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::will_crash:
      return "will crash on";
    case Verdict::unguarded:
      return "can crash on";
    case Verdict::refuses:
      return "will refuse to run on";
    case Verdict::review:
      return "may have parts that crash on";
    case Verdict::dispatched:
      return "should run on";
    default:
      return verdict < Verdict::clean ? "could not be checked for" : "will run on";
  }
}

/// The files that have something to say, the worst first. An archive speaks through its members.
std::vector<const FileReport*> by_severity(const std::vector<FileReport>& files) {
  std::vector<const FileReport*> order;
  for (const FileReport& file : files) {
    if (file.kind != FileReport::archive || !file.problem.empty()) order.push_back(&file);
  }
  const auto severity = [](const FileReport* file) {
    const int open =
        file->verdict == Verdict::unreadable ? 2 : file->verdict == Verdict::not_checked;
    const bool is_urgent = file->verdict >= Verdict::review;
    return std::tuple(is_urgent, !file->is_accepted, open, !is_urgent && !file->sets.empty(),
                      file->verdict);
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return severity(a) > severity(b); });
  return order;
}

std::string subject_of(const std::vector<FileReport>& files,
                       const std::vector<const FileReport*>& order, Verdict worst) {
  if (files.front().members + 1 == files.size()) return printable(files.front().path);
  const auto count =
      static_cast<std::size_t>(std::count_if(order.begin(), order.end(), [&](auto file) {
        return worst < Verdict::review && worst >= Verdict::clean ? file->verdict >= Verdict::clean
                                                                  : file->verdict == worst;
      }));
  if (order.empty()) return "These archives";
  if (count == order.size())
    return count == 1   ? printable(order[0]->path)
           : count == 2 ? "Both files"
                        : "All " + counted(count, "file");
  return fmt::format("{} of {}", count, counted(order.size(), "file"));
}

std::string lowest_line(const std::vector<FileReport>& files, Arch arch, Verdict worst) {
  std::optional<FeatureSet> features;
  for (const FileReport& file : files) {
    if (file.lowest && file.counts_towards_lowest())
      features = features.value_or(FeatureSet()) | file.lowest->features;
  }
  if (!features) return "";
  return fmt::format("The lowest CPU that will do{}: {}.\n",
                     worst == Verdict::review ? ", those parts aside" : "",
                     with_example(isa_with(arch, *features)));
}

FeatureSet all_missing(const std::vector<FileReport>& files) {
  FeatureSet missing;
  for (const FileReport& file : files) missing |= fails(file.verdict) ? file.missing : FeatureSet();
  return missing;
}

std::string path_text(std::vector<std::string> path) {
  constexpr std::size_t kept = 3;
  if (path.size() > 2 * kept + 1) {
    path[kept] = fmt::format("({} more)", path.size() - 2 * kept);
    path.erase(path.begin() + kept + 1, path.end() - kept);
  }
  for (std::string& name : path) name = short_name(name);
  return join(path, " -> ");
}

std::string route_text(const Finding& finding) {
  const std::string path = path_text(finding.path);
  if (finding.origin.empty())
    return finding.path.size() > 1 ? "      reached by " + path + "\n" : "";
  if (finding.path.size() > 1)
    return fmt::format("      reached from {}: {}\n", finding.origin, path);
  return fmt::format("      entered {} {}\n", finding.origin == "a pointer" ? "through" : "as",
                     finding.origin);
}

std::string findings_text(const FileReport& file) {
  std::string text;
  const std::size_t shown = std::min(file.findings.size(), most_shown_findings);
  for (std::size_t at = 0; at < shown; ++at) {
    const Finding& finding = file.findings[at];
    const bool is_member = starts_with(finding.file, file.path + "/");
    const std::string member =
        is_member ? " in " + printable(finding.file.substr(file.path.size() + 1)) : "";
    text += fmt::format("    {}{}\n      {:#x}: {}{}\n", short_name(finding.function), member,
                        finding.address, finding.instruction,
                        finding.feature.empty() ? "" : "  [" + finding.feature + "]");
    if (!finding.tests.empty())
      text +=
          fmt::format("      tests {}, runs {}\n", listed(finding.tests, "and"), finding.feature);
    text += route_text(finding);
  }
  if (file.functions > shown) text += fmt::format("    and {} more\n", file.functions - shown);
  return text;
}

std::string crossings_text(const FileReport& file) {
  std::string text;
  const std::size_t shown = std::min(file.crossings.size(), most_shown_findings);
  for (std::size_t at = 0; at < shown; ++at) text += wrapped(describe(file.crossings[at]), 4);
  if (file.crossings.size() > shown)
    text += fmt::format("    and {} more\n", file.crossings.size() - shown);
  return text;
}

std::string sets_text(const FileReport& file, const Style& style) {
  std::string text;
  for (const SetReport& set : file.sets) {
    std::vector<std::string> names;
    names.reserve(set.isas.size());
    for (const Isa& isa : set.isas) names.push_back(isa.name);
    std::string outcome = file.verdict < Verdict::clean ? "" : "; none will run";
    if (set.is_on_call && !outcome.empty()) outcome = "; only a call into it is refused";
    if (set.selected) outcome = "; " + style.bold(names[*set.selected]) + " will run";
    text += fmt::format("  Set {} has {}{}.\n", quoted(set.name), join(names, ", "), outcome);
    std::vector<std::string> sizes;
    sizes.reserve(set.bytes.size());
    for (const std::uint64_t bytes : set.bytes) sizes.push_back(size_text(bytes));
    text += wrapped(
        (sizes.size() == 1 ? "Its code takes " : "Their code takes ") + listed(sizes, "and") + ".",
        4);
  }
  return text;
}

/// `package` is the path of the one archive that was given, or empty.
std::string details(const FileReport& file, std::string_view package, bool is_alone,
                    const Style& style) {
  const bool is_member = !package.empty() && file.path.size() > package.size();
  std::string text =
      fmt::format("\n{}: {}\n", style.tinted(file.verdict, verdict_name(file.verdict)),
                  printable(file.path.substr(is_member ? package.size() + 1 : 0)));
  text += wrapped(reason_for(file), 2) + sets_text(file, style);
  if (file.verdict >= Verdict::review && file.cause != Cause::alternative)
    text += findings_text(file) + crossings_text(file);
  if (!file.lost_answer.empty() &&
      (file.verdict == Verdict::dispatched || file.verdict == Verdict::review))
    text += wrapped("Note: " + note_on_evaluation(file) + ".", 2);
  if (file.is_accepted) text += "  --accept lists all of this.\n";
  if (!file.absent_exports.empty()) text += wrapped("Note: " + note_on_exports(file) + ".", 2);
  if (!is_alone && fails(file.verdict) && file.lowest)
    text += "  It needs " + file.lowest->name + ".\n";
  return text;
}

std::string tally(const std::vector<const FileReport*>& order) {
  std::map<Verdict, std::size_t, std::greater<>> counts;
  for (const FileReport* file : order) ++counts[file->verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts)
    parts.push_back(fmt::format("{} {}", count, verdict_name(verdict)));
  return fmt::format("{}: {}.", counted(order.size(), "file"), join(parts, ", "));
}

std::string unchecked_dependencies(const std::vector<FileReport>& files) {
  constexpr std::size_t most_names = 8;
  std::vector<std::string> names;
  for (const FileReport& file : files) {
    for (const Dependency& dependency : file.needs) {
      if (dependency.verdict < Verdict::clean) names.push_back(short_name(dependency.name));
    }
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (names.empty()) return "";
  const std::size_t more = names.size() - std::min(names.size(), most_names);
  names.resize(names.size() - more);
  return "\n" +
         wrapped(
             "Note: these dependencies were not found or not readable, so they were not checked: " +
                 join(names, ", ") + (more != 0 ? fmt::format(" and {} more.", more) : "."),
             0);
}

std::string advice(const FileReport& file, const Cpu& cpu, const Style& style) {
  std::string text;
  for (const auto& [reader, sentences] :
       {std::pair("If you use it:", advice_for_user(file, cpu)),
        std::pair("If you maintain it:", advice_for_maintainer(file, cpu.level()))}) {
    if (!sentences.empty()) text += style.bold(reader) + "\n" + wrapped(sentences, 2);
  }
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

std::string files_report(const Cpu& cpu, const std::vector<FileReport>& files, const Style& style) {
  if (files.empty()) return "No machine code was found, so the verdict is clean on any CPU.\n";
  const Verdict worst = worst_verdict(files);
  const std::vector<const FileReport*> order = by_severity(files);
  const FileReport* culprit =
      !order.empty() && order[0]->verdict >= Verdict::review ? order[0] : nullptr;
  std::string answer =
      fmt::format("{} {} {}", subject_of(files, order, worst), outcome_of(worst), cpu_phrase(cpu));
  if (fails(worst))
    answer += ", which lacks " + feature_list(cpu.features.arch, all_missing(files));
  std::string text = style.bold(style.tinted(worst, answer + ".")) + "\n" +
                     lowest_line(files, cpu.features.arch, worst);
  if (order.empty()) return text + "There is no machine code inside, so the verdict is clean.\n";

  // Among many files, those that simply pass are only counted.
  const bool is_package = files.front().members != 0 && files.front().members + 1 == files.size();
  const std::string package = is_package ? files.front().path : "";
  std::size_t shown = 0;
  for (const FileReport* file : order) {
    const bool is_plain = file->verdict == Verdict::clean || file->verdict == Verdict::dispatched;
    if (shown == most_details ||
        (is_plain && file->sets.empty() && (culprit != nullptr || order.size() > a_handful)))
      break;
    text += details(*file, package, order.size() == 1, style);
    ++shown;
  }
  if (order.size() > 1) {
    text += "\n" + wrapped(tally(order) +
                               (shown < order.size() ? " --matrix and --json list them all." : ""),
                           0);
  }
  text += unchecked_dependencies(files);
  for (const std::string& note : cpu.notes) text += "\n" + wrapped("Note: " + note, 0);
  return culprit != nullptr && !culprit->is_accepted ? text + advice(*culprit, cpu, style) : text;
}

std::string acceptance_report(const std::vector<FileReport>& files, bool is_strict,
                              const Style& style) {
  if (worst_verdict(files) != Verdict::review) return "";
  if (!needs_review(files)) return "\nAll that is for review has been accepted.\n";
  std::set<std::string> lines;
  for (const FileReport& file : files) {
    for (std::string& line : lines_to_accept(file)) lines.insert(std::move(line));
  }
  if (!is_strict && lines.size() > most_details)
    return fmt::format("\n--strict lists the {} lines with which --accept FILE records a review.\n",
                       lines.size());
  std::string text =
      "\n" + style.bold("If that is safe, record it for --accept FILE with these lines:") + "\n";
  for (const std::string& line : lines) text += "  " + line + "\n";
  return text;
}

}  // namespace isakit
