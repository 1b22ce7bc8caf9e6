#include "analysis/audit/reasons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "analysis/audit/audit.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// {it} is the file or its dependency, {features} what the CPU lacks, {functions} how many need it.
struct Wording {
  Cause cause;
  std::string_view reason, cure;
};

constexpr std::string_view rebuild =
    "Build without -march=native, -mavx2 and the like, and compile the code that needs them once "
    "per ISA, with isakit_dispatch() or isacc.";
constexpr std::string_view try_it =
    "Make sure that a CPU test comes before every call. `isacheck run --cpu {level}` shows whether "
    "a given run gets there.";
constexpr std::string_view test_or_guard =
    "Test the CPU before each such call, or give that source a fallback under #else, so that it "
    "compiles without its -m flags.";

constexpr Wording wordings[] = {
    {Cause::start_up, "{it} uses {features} as it starts or loads, before any CPU test.", rebuild},
    {Cause::no_test, "{it} uses {features} in {functions}, with no CPU test on the way.", rebuild},
    {Cause::wrong_test, "{it} tests {tests}, but then runs {features} in {functions}.",
     "Test for every feature that the code behind the test is compiled for, or compile it once per "
     "ISA with isakit_dispatch() or isacc, which do."},
    {Cause::whole_file,
     "{it} uses {features} throughout, in {functions}, as code that was compiled for a newer CPU "
     "does.",
     rebuild},
    {Cause::exports,
     "{it} uses {features} in {functions} that public functions reach with no CPU test. It is "
     "safe if their callers test the CPU.",
     try_it},
    {Cause::pointers,
     "{it} uses {features} in {functions} that only pointers lead to, with no CPU test on the way.",
     try_it},
    {Cause::unclear_test,
     "{it} uses {features} in {functions}, behind branches that may or may not be its CPU test.",
     try_it},
    {Cause::leak,
     "{it} tests the CPU, but code that needs {features} is called whatever the answer. The linker "
     "may have kept one copy of an inline function for every ISA.",
     "Give the inline functions of files with their own ISA flags internal linkage, or compile "
     "those files with isakit_dispatch() or isacc, which keep each ISA's copies apart."},
    {Cause::dead_code,
     "{it} uses {features} in {functions} that nothing seems to call on this CPU, and has no CPU "
     "test for them.",
     "Link with --gc-sections to drop such code, or dispatch it with isakit_dispatch() or isacc."},
    {Cause::unknown_instruction,
     "{it} has instructions in {functions} that isacheck cannot judge: they do not decode, or "
     "belong to an extension that it does not know.",
     try_it},
    {Cause::unknown_support,
     "{it} uses {features} with no CPU test on the way, and what is known of this CPU does not say "
     "whether it can run that.",
     "Give --cpu a CPU's name, the feature after a '+', or a new report of `isacheck --json`."},
    {Cause::variant_exceeds_isa,
     "{it} was built with isakit, but a variant has instructions beyond its own ISA: {features}.",
     "Look for assembly or a target attribute there, and put it under the ISA's macro, as in "
     "#if __AVX2__."},
    {Cause::not_compiled,
     "{it} was built with isakit, but has a path to {functions} that the selected ISA lacks. A "
     "call "
     "there ends the program with a message.",
     "Define each such function for every ISA, or put its uses under the same #if, in a dispatched "
     "source."},
    {Cause::around_stub,
     "{it} was built with isakit, but a path goes around the stubs to {functions} of a variant "
     "that "
     "needs {features}.",
     "Use each function by its own name, which is its stub, and not by the name of a variant."},
    {Cause::crossing,
     "{it} was built with isakit, but a declaration that follows the ISA is used on both sides of "
     "a "
     "set's edge.",
     ""},
    {Cause::baseline, "{it} will stop with a message, since its baseline needs {features}.",
     "Add {level} to the front of the set's ISAS."},
    {Cause::refused_call,
     "{it} will stop with a message when it calls code that was built with its own flags and needs "
     "{features}. No CPU test is on the way to {functions} of that code.",
     test_or_guard},
    {Cause::possible_refusal,
     "{it} has {functions} that it or its users may call with no CPU test, in code that was built "
     "with its own flags and needs {features}. Such a call ends the program with a message.",
     test_or_guard},
    {Cause::no_build, "{it} will stop with a message, since its lowest build needs {features}.",
     "Give isapack a build for {level} too."},
    {Cause::build_exceeds_isa,
     "{it} was made by isapack, but a build for another CPU goes beyond its own ISA: {features}.",
     "Pack it again without --no-audit, which names that build."},
    {Cause::isa_note,
     "{it} will stop with a message, since it declares that it needs {features} (an ELF ISA note, "
     "or GOAMD64).",
     "Build it for {level} too."},
    {Cause::alternative,
     "{it} needs {features}, but it is one of several builds. Another suits the CPU, and is for "
     "the package's code or the dynamic linker to choose.",
     ""},
    {Cause::guarded_by_caller,
     "{it} uses {features} with no CPU test of its own, but a file that needs it has one.", try_it},
};

const Wording* wording_of(Cause cause) {
  const Wording* found = std::find_if(std::begin(wordings), std::end(wordings),
                                      [&](const Wording& each) { return each.cause == cause; });
  return found == std::end(wordings) ? nullptr : found;
}

/// Code beside the sets, or a dependency, can take away the older CPUs that the sets were built
/// for.
std::string floor_remark(const FileReport& file) {
  FeatureSet baselines;
  for (const SetReport& set : file.sets) {
    if (!set.is_on_call) baselines |= set.isas.front().features;
  }
  if (file.sets.empty() || !file.lowest ||
      includes(whole_level_with(file.lowest->arch, baselines).features, file.lowest->features)) {
    return "";
  }
  return " But other code in it, or a dependency, needs " + file.lowest->name +
         ", which is above its baseline.";
}

std::string tests_before(const FileReport& file) {
  const bool are_known = !file.findings.empty() && !file.findings.front().tests.empty();
  return are_known ? listed(file.findings.front().tests, "and") : "other features";
}

/// In place of `rebuild`, where the flags of GCC and Clang are not what to look for.
std::string_view cure_for(const FileReport& file) {
  const FeatureSet atomics =
      *file.arch == Arch::aarch64 ? features_named(Arch::aarch64, "lse rcpc") : FeatureSet();
  if (file.makers.has_mimalloc && (file.missing & atomics).any()) {
    return "It has mimalloc, whose build may add -march=armv8.1-a by itself. Configure mimalloc "
           "with -DMI_OPT_ARCH=OFF and -DMI_NO_OPT_ARCH=ON, or use a release of the crate that "
           "wraps it without that default.";
  }
  const bool is_in_c = !file.findings.empty() && !contains(file.findings.front().function, ".");
  switch (file.makers.toolchain) {
    case Makers::rust:
      return "Take -C target-cpu and -C target-feature out of RUSTFLAGS and .cargo/config.toml, "
             "and -march out of the C code that build.rs compiles. Put what needs more under "
             "#[target_feature], behind is_{rust_arch}_feature_detected!.";
    case Makers::go:
      return is_in_c ? "Take -march=native, -mavx2 and the like out of CGO_CFLAGS and the #cgo "
                       "lines, or compile that C code once per ISA, with CC=\"isacc gcc\"."
                     : "Call that code only where golang.org/x/sys/cpu reports the feature, and "
                       "leave GOAMD64 and GOARM64 unset.";
    case Makers::zig:
      return "Zig builds for the CPU of the machine that it runs on unless it is told otherwise. "
             "Pass -Dcpu=baseline to `zig build`, or -mcpu=baseline to `zig cc` and `zig "
             "build-lib`.";
    case Makers::msvc:
      return "Build without /arch:AVX, /arch:AVX2 and /arch:AVX512, and compile the code that "
             "needs "
             "them once per ISA, with isakit_dispatch(). Intrinsics compile without /arch too, so "
             "they need a CPU test of their own.";
    default:
      return rebuild;
  }
}

std::string reason_to_pass(const FileReport& file) {
  if (file.verdict == Verdict::verified) {
    return "It was built with isakit. Every instruction beyond the CPU lies in a variant that will "
           "not be selected, and each variant stays inside its ISA." +
           floor_remark(file);
  }
  if (file.verdict == Verdict::clean) return "It has no instruction beyond the CPU.";
  const std::string beyond =
      file.guarded.any() ? feature_list(*file.arch, file.guarded) : "other CPUs";
  return "It has code for " + beyond + ", and its own CPU test. No way around the test was found.";
}

}  // namespace

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string feature_list(Arch arch, FeatureSet features) {
  constexpr std::size_t longest = 10;
  std::vector<std::string> names = feature_names(arch, features);
  if (names.empty()) return "an unknown extension";
  if (names.size() > longest + 1) {
    names[longest] = fmt::format("{} more", names.size() - longest);
    names.resize(longest + 1);
  }
  return listed(names, "and");
}

std::string reason_for(const FileReport& file) {
  if (!file.problem.empty()) {
    return static_cast<char>(std::toupper(file.problem[0])) + file.problem.substr(1) + ".";
  }
  if (file.kind == FileReport::archive) {
    return file.members == 0 ? "It holds no machine code."
                             : "That is the worst verdict of its members.";
  }
  const Wording* wording = wording_of(file.cause);
  if (wording == nullptr) return reason_to_pass(file);
  const std::string it = file.culprit.empty() ? "It" : "Its dependency " + quoted(file.culprit);
  return fmt::format(fmt::runtime(wording->reason), fmt::arg("it", it),
                     fmt::arg("features", feature_list(*file.arch, file.missing)),
                     fmt::arg("tests", tests_before(file)),
                     fmt::arg("functions", counted(file.functions, "function")));
}

std::string note_on_evaluation(const FileReport& file) {
  if (file.lost_answer.empty()) return "";
  return "Not all of its CPU tests could be evaluated: " + file.lost_answer;
}

std::string note_on_exports(const FileReport& file) {
  constexpr std::size_t most_names = 8;
  const std::vector<std::string>& absent = file.absent_exports;
  if (absent.empty()) return "";
  std::vector<std::string> names;
  for (std::size_t at = 0; at < std::min(absent.size(), most_names); ++at)
    names.push_back(quoted(absent[at]));
  if (absent.size() > most_names)
    names.push_back(fmt::format("{} more", absent.size() - most_names));
  return listed(names, "and") + (absent.size() == 1 ? " is" : " are") +
         " exported, but not compiled for the selected ISA. A call from another file would end the "
         "program with a message";
}

std::string advice_for_maintainer(const FileReport& file, const Isa& level) {
  const Wording* wording = wording_of(file.cause);
  if (wording == nullptr) return "";
  if (file.cause == Cause::isa_note && file.makers.toolchain == Makers::go)
    return "Build it with a lower GOAMD64.";
  return fmt::format(fmt::runtime(wording->cure == rebuild ? cure_for(file) : wording->cure),
                     fmt::arg("level", level.name),
                     fmt::arg("rust_arch", *file.arch == Arch::x86_64 ? "x86" : "aarch64"));
}

}  // namespace isakit
