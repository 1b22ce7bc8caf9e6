#include "isapack/audit.hpp"

#include <algorithm>

#include "analysis/verdicts.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// isacheck leaves open whether a caller tests the CPU. But in one of several builds, code that is
// too new is far more likely a build under the wrong name, unless the file dispatches elsewhere.
bool needs_more(const FileReport& file) {
  const bool has_no_test =
      file.guarded.none() && (file.cause == Cause::exports || file.cause == Cause::pointers ||
                              file.cause == Cause::possible_refusal);
  return fails(file.verdict) ||
         (file.verdict == Verdict::review && has_no_test && file.culprit.empty());
}

std::string evidence(const FileReport& file) {
  if (file.findings.empty()) return reason_for(file);
  const Finding& first = file.findings.front();
  if (first.feature.empty()) return reason_for(file) + " One is " + quoted(first.function) + ".";
  return reason_for(file) + " One instance is `" + first.instruction + "` in " +
         quoted(first.function) + ".";
}

}  // namespace

std::optional<std::string> audit_input(const Input& input, bool strict) {
  const Inventory inventory = scan_paths({input.path});
  std::optional<std::string> doubt;
  const FeatureSet allowed = cpu_with(input.isa).likely();
  for (const FileReport& file : Auditor(inventory).audit({input.isa.arch, allowed, allowed})) {
    if (file.kind == FileReport::archive) continue;
    if (needs_more(file)) {
      const Isa needed = whole_level_with(input.isa.arch, input.isa.features | file.missing);
      throw Refusal(quoted(file.path) + " needs more than " + input.isa.name + ". " +
                    evidence(file) + " Declare it as " + needed.name + ", or rebuild it for " +
                    input.isa.name + ". If that code never runs on older CPUs, pass --no-audit.");
    }
    if (!doubt && (file.verdict == Verdict::review || file.verdict == Verdict::unreadable)) {
      doubt =
          file.cause == Cause::crossing
              ? quoted(file.path) + " may misread its own data. " + describe(file.crossings.front())
              : quoted(file.path) + " may need more than " + input.isa.name + ". " + evidence(file);
    }
  }
  if (doubt && strict) throw Refusal(*doubt + " Leave out --strict to accept that.");
  return doubt;
}

}  // namespace isakit
