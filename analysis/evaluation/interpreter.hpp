// Runs one function as one CPU would, on arguments that are not known.
//
// Both sides of every CPU test are run. This CPU's side gives the values; the other shows which of
// them depend on the CPU, as `level` does after `level = 0; if (has_avx2) level = 2;`.
#pragma once

#include <functional>

#include "analysis/evaluation/machine.hpp"

namespace isakit::evaluation {

/// How this CPU gets to a function.
enum class Presence : std::uint8_t { sure, doubtful, absent };

/// What the runs so far have found out, for one CPU.
struct Knowledge {
  FeatureSet cpu;
  Variables variables;
  std::unordered_map<std::uint32_t, Result> results;  ///< of the functions that inform
  /// By function: a branch in it, or in one that it calls, stands before what the CPU lacks.
  std::vector<bool> may_choose;
  std::int64_t budget = 0;  ///< the operations that are left for all runs
};

class Interpreter {
 public:
  Interpreter(Program& program, Knowledge& knowledge, std::uint32_t function);

  Observations run(Presence presence) &&;

 private:
  /// The blocks of one frame that are still to be run.
  struct Agenda {
    struct Loop {
      Ways last;
      int widenings = 0;
    };

    std::map<std::uint32_t, Ways> pending;
    std::map<std::uint32_t, Loop> loops;
    Ways returned;
  };

  Ways run_frame(Path entry);
  std::optional<Path> one_path(Ways ways, const Frame& frame);
  bool enter_loop(Agenda::Loop& loop, Path& path);
  void run_block(std::uint32_t at, Path path, Agenda& agenda);
  void branch(std::uint32_t at, Path path, Agenda& agenda);
  void jump_indirectly(std::uint32_t at, Path path, Agenda& agenda);
  void go_to(std::uint32_t block, Path path, Agenda& agenda);
  void leave_through(const Routine::Stretch& stretch, Path path, Agenda& agenda);
  void end(Path path);

  // In calls.cpp.
  Ways call(const Routine::Stretch& stretch, Path path, bool is_tail);
  std::optional<std::uint32_t> callee_of(const Routine::Stretch& stretch, const Path& path);
  Ways call_within(const Routine::Stretch& stretch, std::uint32_t callee, Path path, bool is_tail);
  Ways follow(std::uint32_t callee, Path path, bool is_tail, bool is_glance);
  Ways pass_over(const Routine::Stretch& stretch, Path path, const Convention& convention,
                 const std::optional<Value>& result);
  std::uint32_t carrying_arguments(const Path& path, const Convention& convention) const;

  // In effects.cpp.
  State entry_state(const Frame& frame);
  void note_effects(const Path& path, bool returns);
  void note_result(const Path& path);

  Program& program_;
  Knowledge& knowledge_;
  std::uint32_t function_;
  Observations seen_;
  Machine machine_;
  Ways ended_;  ///< the states of all frames that never return
  std::map<std::pair<std::uint32_t, bool>, int> tries_;  ///< by callee and way
  int turns_ = 0;
  std::int64_t allowance_ = 0, spent_ = 0, spent_on_glances_ = 0;
};

}  // namespace isakit::evaluation
