// How tools describe the CPUs of one architecture. `text` and the readers are as in
// description.hpp.
#pragma once

#include "isacheck/cpu/description.hpp"

namespace isakit {

enum class FlagList : std::uint8_t {
  none,
  partial,  ///< written by hand, or by a tool that shows only the vector features
  whole,
};

class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Its own formats: those that count for more than a list of flags beside them, and the others.
  virtual std::optional<Cpu> read_first(std::string_view /*text*/) const { return std::nullopt; }
  virtual std::optional<Cpu> read_last(std::string_view /*text*/) const { return std::nullopt; }

  /// Whether the flag is no feature, but tells something about its list.
  virtual bool is_landmark(std::string_view flag) const = 0;
  virtual FlagList classify(const TextField& field) const = 0;
  /// Throws Error if `cpu`, as read from `list`, cannot be the whole truth.
  virtual void check(const TextField& /*list*/, const Cpu& /*cpu*/) const {}
  /// Adds what such a list takes for granted, and leaves open that on which it is silent.
  virtual void complete(const TextField& /*list*/, Cpu& /*cpu*/) const {}
  /// Whether the line names a flag that the tool would have put earlier in `list`.
  virtual bool is_out_of_order(const TextField& /*list*/, const Words& /*line*/) const {
    return false;
  }

  /// The lines of /proc/cpuinfo that tell the CPU's model and features.
  virtual std::string cpuinfo_lines(const Cpu& cpu) const = 0;

  /// Adds what the text tells of the model, where `cpu` lacks it.
  virtual void identify(std::string_view text, Cpu& cpu) const = 0;
};

/// Each file in arch/ defines one of these.
#define ISAKIT_DIALECT(arch, ARCH) const Dialect& arch##_dialect();
ISAKIT_ARCHITECTURES(ISAKIT_DIALECT)
#undef ISAKIT_DIALECT

inline const Dialect& dialect_of(Arch arch) {
#define ISAKIT_DIALECT(arch, ARCH) &arch##_dialect(),
  const Dialect* const all[] = {ISAKIT_ARCHITECTURES(ISAKIT_DIALECT)};
#undef ISAKIT_DIALECT
  return *all[static_cast<std::size_t>(arch)];
}

/// This machine's CPU, except for its features. Defined in the host's file in arch/.
Cpu host_identity();

}  // namespace isakit
