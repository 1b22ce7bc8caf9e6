#include "isacheck/report/check.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/verdicts.hpp"
#include "isacheck/report/accepted.hpp"
#include "isacheck/report/report.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::optional<System> system_named(const std::optional<std::string>& name) {
  for (const System system : {System::linux_kernel, System::windows, System::macos}) {
    if (name == lower_case(title_of(system))) return system;
  }
  return std::nullopt;
}

/// For the CPU's architecture, unless all the files are of others.
std::vector<Isa> matrix_isas(const Inventory& inventory, Arch cpu_arch) {
  std::set<Arch> present;
  for (const Item& item : inventory.items) {
    if (item.module) present.insert(item.module->arch);
  }
  const Arch arch = present.empty() || present.count(cpu_arch) != 0 ? cpu_arch : *present.begin();
  std::vector<Isa> isas;
  for (const std::string& name : architecture(arch).matrix_isas) isas.push_back(parse_isa(name));
  return isas;
}

/// Whether the user asked about something and gets no answer. A foreign file beside others in a
/// package, such as a 32-bit helper, is only listed.
bool is_unanswered(const Item& item, const FileReport& file) {
  return file.verdict == Verdict::unreadable ||
         (item.is_given && file.verdict == Verdict::not_checked);
}

int exit_status(const Inventory& inventory, const std::vector<FileReport>& files, bool strict) {
  const Verdict worst = worst_verdict(files);
  bool unanswered = worst == Verdict::not_checked;
  for (std::size_t at = 0; at < files.size(); ++at) {
    const bool counts = is_unanswered(inventory.items[at], files[at]);
    unanswered |= counts;
    if (counts && !files[at].problem.empty()) {
      fmt::print(stderr, "isacheck: {} was not checked: {}.\n", quoted(files[at].path),
                 files[at].problem);
    } else if (counts && files[at].verdict == Verdict::not_checked) {
      fmt::print(stderr, "isacheck: none of the binaries in {} was checked.\n",
                 quoted(files[at].path));
    }
  }
  if (unanswered) return exit_wrong_call;
  return fails(worst) || (strict && needs_review(files)) ? 1 : 0;
}

}  // namespace

int check_files(const CheckCommand& command, const Cpu& cpu) {
  AcceptList accepted = command.accept ? AcceptList(*command.accept) : AcceptList();
  ProgressLine progress;
  const Inventory inventory = scan_paths(
      command.paths, [&](const auto& path) { progress.show(path); }, system_named(command.os));
  Auditor auditor(inventory);
  std::vector<Column> columns;
  Cpu target = cpu;
  if (command.matrix) {
    for (const Isa& isa : matrix_isas(inventory, cpu.features.arch)) {
      columns.push_back({isa, auditor.audit(cpu_with(isa))});
    }
    if (!command.cpu && columns[0].isa.arch != cpu.features.arch)
      target = cpu_of(columns.back().isa);
  }
  std::vector<FileReport> files = auditor.audit_with_lowest(target.features);
  progress.finish();
  accepted.apply(files);
  // Another CPU may need the other lines, so they matter only if one of them was meant for this.
  if (const Words unused = accepted.unused(); !unused.empty() && needs_review(files)) {
    fmt::print(stderr, "isacheck: note: {} of {} matched nothing, such as {}.\n",
               counted(unused.size(), "line"), quoted(*command.accept),
               quoted(unused.front().substr(0, 100)));
  }

  const Style style{takes_colour(Stream::output)};
  const std::string text = command.json     ? files_report_json(target, files, columns)
                           : command.matrix ? matrix_report(columns, style)
                                            : files_report(target, files, style) +
                                                  acceptance_report(files, command.strict, style);
  fmt::print("{}", text);
  std::fflush(stdout);  // before what follows on standard error
  return exit_status(inventory, files, command.strict);
}

}  // namespace isakit
