#include "isapack/command_line.hpp"

#include <map>

#include "isa/architecture.hpp"
#include "support/options.hpp"

namespace isakit {
namespace {

constexpr const char* main_footer = R"(Examples:
  isapack exe -o app x86-64=v1/app x86-64-v3=v3/app
  isapack wheel -o dist x86-64=v1/m-1.0-py3-none-linux_x86_64.whl x86-64-v3=v3/m-1.0-py3-none-linux_x86_64.whl

Exit status: 0 on success, 1 if an input is refused, 2 for a wrong call or an unreadable file.)";

constexpr const char* exe_footer = R"(Example:
  isapack exe -o app x86-64=v1/app x86-64-v3=v3/app x86-64-v4=v4/app

MODE is how the packed file becomes a build:
  exec      execute it from memory; /proc/self/exe opens the build, but is in no folder
  in-place  load it into the same process; /proc/self/exe and $ORIGIN name the packed file
  auto      in-place for a program that uses either of those, unless it has appended data)";

constexpr const char* wheel_footer = R"(Example:
  isapack wheel -o dist x86-64=$(echo v1/*.whl) x86-64-v3=$(echo v3/*.whl)

The wheels may differ in compiled code only. SOURCE_DATE_EPOCH sets the files' dates.)";

const std::map<std::string, ExeMode> modes = {
    {"auto", ExeMode::automatic}, {"exec", ExeMode::exec}, {"in-place", ExeMode::in_place}};

void add_common(CLI::App& app, PackCommand& command, std::vector<std::string>& inputs,
                const std::string& input_form) {
  app.add_option("BUILDS", inputs, "Each build, and the ISA that it was built for")
      ->type_name(input_form)
      ->required();
  CLI::Option* strict =
      app.add_flag("--strict", command.strict, "Also refuse an input whose audit ends in 'review'");
  app.add_flag_callback(
         "--no-audit", [&] { command.audit = false; }, "Trust that each input stays within its ISA")
      ->excludes(strict);
  app.add_flag("-q,--quiet", command.quiet, "Print only warnings and errors");
}

}  // namespace

Command parse_command_line(const std::vector<std::string>& arguments) {
  CLI::App app("Makes one executable or wheel from its builds for several ISAs.", "isapack");
  app.set_version_flag("--version", "isapack " ISAKIT_VERSION);
  app.require_subcommand(0, 1);
  std::vector<std::string> inputs;

  ExeCommand exe;
  std::string mode = "auto";
  CLI::App& exe_app = *app.add_subcommand("exe", "Make one executable that becomes the best build");
  exe_app.add_option("-o,--output", exe.output, "The file to write")->type_name("OUT")->required();
  exe_app.add_option("--mode", mode, "How it starts (default: auto)")
      ->type_name("MODE")
      ->check(CLI::IsMember({"auto", "exec", "in-place"}));
  exe_app.add_option("--level", exe.options.level, "The zstd level, from 1 to 22 (default: 19)")
      ->type_name("N")
      ->check(CLI::Range(1, 22).description(""));
  exe_app.footer(exe_footer);
  add_common(exe_app, exe, inputs, "ISA=FILE");

  WheelCommand wheel;
  CLI::App& wheel_app = *app.add_subcommand("wheel", "Make one wheel that imports the best build");
  wheel_app.add_option("-o,--output", wheel.output, "The folder to write it to")
      ->type_name("OUT_DIR")
      ->required();
  wheel_app
      .add_option("--from-baseline", wheel.from_baseline,
                  "Take matching files from the baseline's wheel, though they differ; repeatable")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  wheel_app.footer(wheel_footer);
  add_common(wheel_app, wheel, inputs, "ISA=WHEEL");

  ExtractCommand extract;
  CLI::App& extract_app = *app.add_subcommand("extract", "Write out a packed executable's builds");
  extract_app.add_option("FILE", extract.file, "A packed executable")->type_name("")->required();
  extract_app.add_option("-o,--output", extract.folder, "The folder to write FILE.ISA to")
      ->type_name("OUT_DIR")
      ->required();
  app.footer(main_footer);

  if (auto text = parse_options(app, arguments)) return PrintCommand{*text};
  if (extract_app.parsed()) return extract;
  exe.options.mode = modes.at(mode);
  exe.inputs = wheel.inputs = parse_inputs(inputs, host_cpu().arch);
  if (exe_app.parsed()) return exe;
  if (wheel_app.parsed()) return wheel;
  throw Error("say what to make: exe or wheel. See `isapack --help`.");
}

}  // namespace isakit
