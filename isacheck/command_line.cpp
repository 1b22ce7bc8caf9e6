#include "isacheck/command_line.hpp"

#include "isacheck/cpu/cpu.hpp"
#include "support/options.hpp"

namespace isakit {
namespace {

constexpr const char* check_footer = R"(Examples:
  isacheck                                 this CPU: its level, and what the next level lacks
  isacheck --cpu haswell dist/*.whl        will these run on a Haswell?
  isacheck --cpu their-cpuinfo.txt ./app   will it run on the machine in that bug report?
  isacheck run -- python -c 'import m'     explain an illegal instruction (isacheck run --help)
  isacheck tune -o my.plan -- ./bench      find what gains from each ISA (isacheck tune --help)

CPU is an ISA (x86-64-v3), a name (haswell, znver2, qemu64), or a file ('-' for standard input)
that holds /proc/cpuinfo, lscpu, sysctl, Coreinfo, a raw CPUID dump or the output of --json.

Exit status: 0 if everything will run, 1 if not, 2 for a wrong call or an unreadable file.)";

constexpr const char* run_footer = R"(Example:
  isacheck run --cpu nehalem -- ./app input.txt

Exit status: the program's own; 132 for an illegal instruction, 127 if there is no such program.)";

constexpr const char* tune_footer = R"(Example:
  isacheck tune -o isakit.plan -- ./bench data.bin    a fat build with symbols, and no plan
  make CC="isacc --plan $PWD/isakit.plan gcc"

The workload should take about a second. It is run some 19 times, with its output hidden.

Exit status: 0 with a report; 2 if the workload fails, is too short or runs no dispatched code.)";

Command parse_check(const std::vector<std::string>& arguments) {
  CheckCommand check;
  CLI::App app("Tells what a CPU can run, and whether binaries and packages will run on it.",
               "isacheck");
  app.footer(check_footer);
  app.set_version_flag("--version", "isacheck " ISAKIT_VERSION);
  CLI::Option* paths =
      app.add_option("PATH", check.paths, "Executables, libraries, folders, wheels or packages")
          ->type_name("");
  app.add_option("--cpu", check.cpu, "The CPU to check against (default: this machine's)")
      ->type_name("CPU");
  app.add_flag("--json", check.json, "Print JSON");
  app.add_flag("--strict", check.strict, "Fail on the verdict 'review' too")->needs(paths);
  app.add_option("--accept", check.accept,
                 "Globs of functions whose 'review' does not fail --strict")
      ->type_name("FILE")
      ->needs(paths);
  app.add_option("--os", check.os, "Judge only the files for linux, windows or macos")
      ->type_name("SYSTEM")
      ->check(CLI::IsMember({"linux", "windows", "macos"}).description(""))
      ->needs(paths);
  app.add_flag("--matrix", check.matrix, "Print one table of the files against the levels")
      ->needs(paths);
  const CLI::Option* list = app.add_flag("--list-cpus", "List the names of CPUs");
  if (auto text = parse_options(app, arguments)) return PrintCommand{*text};
  if (!list->empty()) return PrintCommand{cpu_list()};
  return check;
}

Command parse_run(const std::vector<std::string>& arguments) {
  RunCommand run;
  CLI::App app("Runs a program, as an older CPU if asked, and explains any illegal instruction.",
               "isacheck run");
  app.footer(run_footer);
  app.positionals_at_end();
  app.add_option("PROGRAM", run.program, "The program and its arguments, after --")
      ->type_name("")
      ->required();
  CLI::Option* cpu =
      app.add_option("--cpu", run.cpu, "The CPU that the program sees")->type_name("CPU");
  app.add_option("--engine", run.engine, "How to emulate that CPU (default: auto)")
      ->type_name("ENGINE")
      ->check(CLI::IsMember({"auto", "ptrace", "qemu"}))
      ->needs(cpu);
  app.add_flag("--keep-going", run.keep_going, "Let only the faulting process die, as on that CPU")
      ->needs(cpu);
  app.add_option("--json", run.json_file, "Write the outcome to FILE")->type_name("FILE");
  app.add_flag("-q,--quiet", run.quiet, "Print nothing unless an instruction is illegal");
  if (auto text = parse_options(app, arguments)) return PrintCommand{*text};
  return run;
}

Command parse_tune(const std::vector<std::string>& arguments) {
  constexpr int fewest_rounds = 2, most_rounds = 1000;
  TuneCommand tune;
  CLI::App app("Runs a fat program's workload at each ISA, says what gains, and writes a plan.",
               "isacheck tune");
  app.footer(tune_footer);
  app.positionals_at_end();
  app.add_option("COMMAND", tune.program, "The workload and its arguments, after --")
      ->type_name("")
      ->required();
  app.add_option("-o,--output", tune.plan, "Write the plan for isacc --plan")->type_name("PLAN");
  app.add_option("--rounds", tune.rounds, "Run each ISA this often (default: as time allows)")
      ->type_name("N")
      ->check(CLI::Range(fewest_rounds, most_rounds).description(""));
  app.add_flag("--json", tune.json, "Print JSON");
  if (auto text = parse_options(app, arguments)) return PrintCommand{*text};
  return tune;
}

}  // namespace

Command parse_command_line(const std::vector<std::string>& arguments) {
  // Only in first place, so that `isacheck bin run` checks two paths.
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first != "run" && first != "tune") return parse_check(arguments);
  return (first == "run" ? parse_run : parse_tune)({arguments.begin() + 1, arguments.end()});
}

}  // namespace isakit
