// What a CPU with given features, and the system on it, answer when code asks about them.
#pragma once

#include <optional>
#include <string_view>

#include "analysis/evaluation/value.hpp"
#include "isa/isa.hpp"

namespace isakit::evaluation {

/// Bits that the table of features does not explain are unknown, and of the CPU.
class Answers {
 public:
  virtual ~Answers() = default;

  /// For Operation::cpu_answer.
  virtual Value of_instruction(FeatureSet cpu, const Value& a, const Value& b, int part) const = 0;
  virtual Value os_state(FeatureSet /*cpu*/) const { return Value::unknown(true); }
  /// Rather than from an instruction, which can be seen wherever it is.
  virtual bool come_from_system() const { return false; }
  /// What an ifunc resolver is handed as its first argument, and in the record behind its second.
  virtual std::vector<Value> resolver_arguments(FeatureSet /*cpu*/) const { return {}; }

  /// The word at that distance from system_table_symbol.
  virtual Value in_system_table(FeatureSet /*cpu*/, std::uint64_t /*word*/) const {
    return Value::unknown(true);
  }

  /// The result of a system's function of that name, if it is one whose result is known.
  std::optional<Value> of_call(FeatureSet cpu, std::string_view name, const Value& argument) const;

 protected:
  static constexpr std::uint64_t system_row_size = 32;

  struct WindowsFeature {
    std::uint64_t number;
    std::string_view features;
  };

  explicit Answers(Arch arch) : arch_(arch) {}

  /// The rows of the table for one part of one answer. `always` are bits that every CPU sets.
  Value reported(FeatureSet cpu, std::uint64_t leaf, std::uint64_t subleaf, int part,
                 std::uint64_t always = 0) const;
  virtual Value auxiliary_entry(FeatureSet cpu, std::uint64_t entry) const = 0;
  bool has(FeatureSet cpu, std::string_view features) const;

  std::vector<WindowsFeature> windows_features_;

 private:
  Arch arch_;
};

/// Each file in arch/ defines one of these.
#define ISAKIT_ANSWERS(arch, ARCH) const Answers& arch##_answers();
ISAKIT_ARCHITECTURES(ISAKIT_ANSWERS)
#undef ISAKIT_ANSWERS

const Answers& answers_of(Arch arch);

}  // namespace isakit::evaluation
