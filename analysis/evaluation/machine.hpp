// Carries out operations on a state: arithmetic, memory, and questions to the CPU.
#pragma once

#include "analysis/evaluation/answers.hpp"
#include "analysis/evaluation/observations.hpp"
#include "analysis/evaluation/program.hpp"
#include "analysis/evaluation/variables.hpp"

namespace isakit::evaluation {

/// One call of a function within a run.
struct Frame {
  std::uint32_t function = 0;
  const Routine* routine = nullptr;
  const Frame* caller = nullptr;
  std::int64_t top = 0;  ///< the stack pointer at its entry
  int depth = 0;
  int depth_under_test = 0;  ///< how many of the calls that lead here a CPU test stood before
  bool is_glance = false;    ///< it is run only for the flags that it may set
  bool is_in_doubt = false;  ///< one of those tests is undecided
};

/// A state on its way through a frame.
struct Path {
  State state;
  bool is_ours = true;
  const Frame* frame = nullptr;

  bool is_in_doubt() const { return frame->is_in_doubt || state.is_in_doubt(); }
  bool is_sure() const { return is_ours && !is_in_doubt(); }
  bool is_under_test() const {
    return !is_ours || frame->depth_under_test != 0 || !state.tests.empty();
  }
};

class Machine : public Surroundings {
 public:
  /// For a run of `function`, which is told to `seen`.
  Machine(Program& program, FeatureSet cpu, const Variables& variables, std::uint32_t function,
          Observations& seen);

  void execute(const Routine::Stretch& stretch, Path& path);

  void store(Path& path, const Value& address, const Value& value, unsigned width);

  /// Whether the value is of the CPU, or points to something that is.
  bool carries(const Path& path, const Value& value) const;

  /// The import whose address the value is.
  std::optional<std::uint32_t> import_in(const Value& value) const;

  void use(const Value& value, bool is_chosen);
  void lose(const Path& path, Loss::Kind kind, const Value& value = {});
  void decide(const Path& path, std::uint32_t step, Decision::Kind kind, std::uint32_t target = 0);

  Value unwritten(Symbol base, std::uint64_t word) override;
  bool is_code_address(const Value& value) const;
  bool leads_to_code(const Value& value) const override {
    return is_code_address(value) || is_vtable(value);
  }
  void let_go(const Value& value) override { use(value, false); }

 private:
  bool is_vtable(const Value& value) const;
  Value load(Path& path, const Value& address, unsigned width);
  Value load_word(State& state, const Value& address, std::uint64_t word);
  Value selected(const Path& path, const Value& a, const Value& b);
  Value result_of(const Operation& operation, const Value& a, const Value& b, Path& path);

  Program& program_;
  FeatureSet cpu_;
  const Variables& variables_;
  const Answers& answers_;
  std::uint32_t function_;
  Observations& seen_;
  std::map<Symbol, std::uint32_t> imports_;
};

}  // namespace isakit::evaluation
