#include "isacheck/run/explain/explanation.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/decoding.hpp"
#include "isacheck/report/wording.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

using Json = nlohmann::ordered_json;

struct Wording {
  const char* name;
  const char* reason;
  const char* advice;  ///< null where it depends on the CPU and the owner
};

// In the order of Fault.
constexpr std::array<Wording, 7> wordings = {{
    {"cpu", "{file} needs {features}, which {cpu} lacks.", nullptr},
    {"os", "{file} needs {features}, which {cpu} has but the OS has not enabled.", nullptr},
    {"engine", "{file} needs {features}, which {cpu} has but the engine cannot provide.",
     "The real CPU would run this instruction. Try the other engine, or another machine."},
    {"permission", "{file} uses {features}, which the CPU has but the OS has not allowed yet.",
     "The program must call arch_prctl(ARCH_REQ_XCOMP_PERM) and configure its tiles first."},
    {"trap", "{file} reached a deliberate trap. No CPU feature is missing.",
     "Compilers put traps behind failed checks, __builtin_trap() and undefined behaviour. Report "
     "the backtrace as a bug of the program: another CPU would not help."},
    {"unknown",
     "{file} holds an instruction that {cpu} refuses, of no feature that isacheck knows.",
     "It is of a rare or very new extension, or the program has jumped into data. Try a generic "
     "build, and report the backtrace to its maintainer."},
    {"signal", "the program died of SIGILL, but no illegal instruction was found.",
     "The signal was most likely sent with kill() or raise(). See the program's own messages."},
}};

const Wording& wording_of(const Finding& finding) {
  return wordings.at(static_cast<std::size_t>(finding.fault));
}

std::string file_name(const Frame& frame) {
  return frame.file.empty() ? "generated code"
                            : printable(frame.file.substr(frame.file.rfind('/') + 1));
}

std::string reason(const Finding& finding, const Cpu& cpu) {
  return fmt::format(
      fmt::runtime(wording_of(finding).reason),
      fmt::arg("file", finding.backtrace.empty() ? "" : file_name(finding.backtrace.front())),
      fmt::arg("features", feature_list(finding.arch, finding.features)),
      fmt::arg("cpu", cpu.is_this_machine ? "this CPU" : "the CPU " + quoted(cpu.name)));
}

std::string owner_text(const Owner& owner) {
  const std::string kind = owner.kind == "python"  ? "Python distribution"
                           : owner.kind == "conda" ? "conda package"
                                                   : "Debian package";
  return printable(trim(fmt::format("{} {} {}", kind, owner.name, owner.version)));
}

std::string advice_for_user(const Finding& finding, const Cpu& cpu) {
  if (wording_of(finding).advice != nullptr) return wording_of(finding).advice;
  const std::string& level = cpu.level().name;
  std::string cure =
      fmt::format("Get a build for {}, or build it from source on that machine.", level);
  if (!finding.overrides.empty()) {
    cure = fmt::format("The environment has {}, which overrides the library's CPU test. Unset it.",
                       printable(join(finding.overrides, " and ")));
  } else if (finding.backtrace.front().file.empty()) {
    cure = "The program generated this code: look for a setting of the CPU that it compiles for.";
  } else if (finding.owner && finding.owner->kind == "python") {
    cure = fmt::format(
        "Try another version of {0}, or build it from source on that machine: "
        "pip install --force-reinstall --no-binary {0} {0}",
        printable(finding.owner->name));
  } else if (finding.owner) {
    cure = fmt::format("Look for a build for {} in {} or another version of it, or report a bug.",
                       level, printable(finding.owner->name));
  }
  return std::string(trim(advice_for(cpu, finding.features) + " " + cure));
}

std::string advice_for_maintainer(const Finding& finding, const Cpu& cpu) {
  if (wording_of(finding).advice != nullptr || !finding.overrides.empty()) return "";
  return fmt::format(
      "Compile this code for {}, or run it only after a test of {} itself. isakit_dispatch does "
      "both.",
      cpu.level().name, feature_list(finding.arch, finding.features));
}

std::string row(std::string_view label, const std::string& text) {
  return text.empty() ? "" : fmt::format("  {:<13}{}\n", label, text);
}

std::string backtrace_text(const std::vector<Frame>& frames) {
  constexpr std::size_t most_shown = 24;
  std::string text = "  Backtrace:\n";
  for (std::size_t at = 0; at < std::min(frames.size(), most_shown); ++at) {
    const Frame& frame = frames[at];
    text += fmt::format("    #{:<2} {} in {} at {:#x}{}\n", at,
                        frame.function.empty() ? "??" : printable(frame.function), file_name(frame),
                        frame.address, frame.source.empty() ? "" : ", " + printable(frame.source));
  }
  return frames.size() > most_shown ? text + "    ...\n" : text;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json frame_json(const Frame& frame) {
  return {{"file", text_or_null(frame.file)},
          {"function", text_or_null(frame.function)},
          {"address", fmt::format("{:#x}", frame.address)},
          {"source", text_or_null(frame.source)}};
}

Json finding_json(const Finding& finding, const Cpu& cpu) {
  Json object = frame_json(finding.backtrace.empty() ? Frame() : finding.backtrace.front());
  if (finding.backtrace.empty()) object["address"] = nullptr;
  object["instruction"] = text_or_null(finding.instruction);
  object["feature"] =
      finding.features.none() ? Json() : Json(telling_feature(finding.arch, finding.features));
  object["features"] = feature_names(finding.arch, finding.features);
  object["cause"] = wording_of(finding).name;
  object["reason"] = reason(finding, cpu);
  object["advice"] = advice_for_user(finding, cpu);
  object["owner"] = nullptr;
  if (const std::optional<Owner>& owner = finding.owner) {
    object["owner"] = {{"kind", owner->kind}, {"name", owner->name}, {"version", owner->version}};
  }
  object["program"] = finding.program;
  object["process"] = finding.process;
  object["handled"] = finding.was_handled;
  object["backtrace"] = Json::array();
  for (const Frame& frame : finding.backtrace) object["backtrace"].push_back(frame_json(frame));
  return object;
}

}  // namespace

std::string announcement(const Cpu& cpu, const Choice& choice) {
  return fmt::format("isacheck: running as {} with the {} engine. {}\n", printable(cpu.name),
                     engine_name(choice.engine), join(choice.limits, " "));
}

std::string explanation(const Finding& finding, const Cpu& cpu, EngineKind engine) {
  if (finding.backtrace.empty()) {
    return fmt::format("isacheck: {} {}\n", reason(finding, cpu), advice_for_user(finding, cpu));
  }
  const Frame& place = finding.backtrace.front();
  std::string text = fmt::format("isacheck: illegal instruction: {}\n", reason(finding, cpu));
  text += row("Instruction:", fmt::format("{}, at {:#x}", finding.instruction, place.address));
  text += row("Function:", place.function.empty() ? "has no symbol" : printable(place.function));
  text += row("Source:", printable(place.source));
  text += row("File:", printable(place.file));
  text += row("Owner:", finding.owner ? owner_text(*finding.owner) : "");
  text += row("Process:", fmt::format("{} (pid {})", printable(finding.program), finding.process));
  text += row("CPU:", fmt::format("{} ({}){}", printable(cpu.name), cpu.level().name,
                                  engine == EngineKind::native
                                      ? ""
                                      : ", by the " + engine_name(engine) + " engine"));
  if (finding.is_silent) {
    text += row("Note:", "The real CPU does not stop here: it runs BSR, and gets a wrong value.");
  }
  if (finding.was_handled) text += row("Note:", "The program's own handler ran, and ended it.");
  text += row("What to do:", advice_for_user(finding, cpu));
  text += row("Maintainer:", advice_for_maintainer(finding, cpu));
  return text + backtrace_text(finding.backtrace);
}

std::string outcome_json(const Outcome& outcome) {
  Json report = {{"schema", 1},
                 {"cpu", cpu_json(outcome.cpu)},
                 {"command", outcome.command},
                 {"engine", engine_name(outcome.choice.engine)},
                 {"limits", outcome.choice.limits},
                 {"notes", outcome.notes},
                 {"exit_status", outcome.exit_status},
                 {"findings", Json::array()}};
  for (const Finding& finding : outcome.findings) {
    report["findings"].push_back(finding_json(finding, outcome.cpu));
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace isakit::run
