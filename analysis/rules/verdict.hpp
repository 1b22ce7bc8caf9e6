// What the audit concludes about one file on one CPU.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "analysis/code/image.hpp"
#include "formats/isakit/uses.hpp"
#include "isa/isa.hpp"

namespace isakit {

/// From best to worst. The first two say nothing about the code.
enum class Verdict : std::uint8_t {
  unreadable,
  not_checked,
  clean,
  verified,
  dispatched,
  review,
  refuses,
  unguarded,
  will_crash,
};

std::string_view verdict_name(Verdict verdict);

constexpr bool fails(Verdict verdict) { return verdict >= Verdict::refuses; }

/// Why a file has its verdict.
enum class Cause : std::uint8_t {
  none,
  start_up,
  no_test,
  wrong_test,
  whole_file,
  exports,
  pointers,
  unclear_test,
  leak,
  dead_code,
  unknown_instruction,
  unknown_support,
  variant_exceeds_isa,
  not_compiled,
  around_stub,
  crossing,
  baseline,
  refused_call,
  possible_refusal,
  isa_note,
  alternative,
  guarded_by_caller,
  no_build,
  build_exceeds_isa,
};

struct Finding {
  std::string file;
  std::string function;  ///< demangled; "sub_1a20" where the file has no name for it
  std::uint64_t address = 0;
  std::string instruction;
  std::string feature;            ///< empty where a whole function is at fault, and no instruction
  std::vector<std::string> path;  ///< the functions that lead to it, from the outside in
  std::uint32_t root = 0;         ///< where that path enters its module
  std::string_view origin;        ///< what that is, as in "an initialiser"; may be empty
  /// The features whose tests let this CPU through to it.
  std::vector<std::string> tests = {};
  std::uint32_t node = 0;  ///< the function, in its module
};

struct SetReport {
  std::string name;
  std::vector<Isa> isas;
  std::optional<std::size_t> selected;
  bool is_on_call = false;
  std::vector<std::uint64_t> bytes = {};  ///< of each ISA's code
};

/// How many findings a file keeps; `functions` counts them all.
constexpr std::size_t most_findings = 20;

/// A function that the verdict `review` rests on; "*" for a whole file.
struct Doubt {
  std::string file, function;
  std::string entry = {};  ///< the public function that leads to it, if one does

  friend bool operator<(const Doubt& a, const Doubt& b) {
    return std::tie(a.file, a.function) < std::tie(b.file, b.function);
  }
};

struct Judgement {
  Verdict verdict = Verdict::clean;
  Cause cause = Cause::none;
  FeatureSet missing = {};    ///< what the CPU lacks, and the verdict rests on
  FeatureSet least = {};      ///< the part of that which the surest finding needs
  FeatureSet guarded = {};    ///< what it lacks, but only code behind a CPU test uses
  std::size_t functions = 0;  ///< how many the verdict rests on
  std::vector<Finding> findings;
  std::vector<Crossing> crossings = {};
  /// Of every cause for `review`, not only the one that is reported.
  std::set<Doubt> doubts = {};
  Makers makers = {};

  void add_doubts(const std::set<Doubt>& more) { doubts.insert(more.begin(), more.end()); }

  /// Takes over another judgement, but keeps the doubts.
  void become(Judgement other) {
    other.add_doubts(doubts);
    *this = std::move(other);
  }
};

struct Dependency : Judgement {
  std::string name;
  std::string path;  ///< empty if it was not found
};

struct FileReport : Judgement {
  enum Kind : std::uint8_t { other, program, library, object, archive };

  std::string path;
  Kind kind = other;
  std::optional<Arch> arch;
  std::string problem;          ///< why it is unreadable or not checked
  std::string culprit;          ///< the dependency that the verdict comes from, if any
  std::size_t members = 0;      ///< how many of the following reports are of files in this archive
  bool is_alternative = false;  ///< one of several builds, among which the package chooses
  std::optional<Isa> lowest;    ///< the least CPU on which it passes
  std::vector<SetReport> sets;
  std::vector<Dependency> needs;
  std::vector<std::string> notes;
  std::vector<std::string> absent_exports;  ///< public, but not compiled for the selected ISA

  /// Where the evaluation of its CPU tests lost sight of an answer; empty if it never did.
  std::string lost_answer;
  bool is_evaluated = false;
  bool is_accepted = false;  ///< its verdict is `review`, and the user has accepted all its doubts

  void doubt_whole_file() { doubts = {{path, "*"}}; }

  /// A package needs only what its files need that nothing chooses by the CPU.
  bool counts_towards_lowest() const {
    return !is_alternative && cause != Cause::guarded_by_caller;
  }
};

/// The worst verdict about code; failing that, why there is none.
Verdict worst_verdict(const FileReport* files, std::size_t count);

inline Verdict worst_verdict(const std::vector<FileReport>& files) {
  return worst_verdict(files.data(), files.size());
}

}  // namespace isakit
