// The table, names and selection of <isakit/detail/features.h> as C++ values, for the tools.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isakit {

enum class Arch : std::uint8_t { x86_64, aarch64 };

/// One bit per row of an architecture's table. Bits may move between releases: store names.
using FeatureSet = std::uint64_t;

constexpr FeatureSet all_features = ~FeatureSet{0};

constexpr bool includes(FeatureSet whole, FeatureSet part) { return (part & ~whole) == 0; }

struct Feature {
  FeatureSet bit = 0;
  std::string_view name;
  std::vector<std::string_view> spellings;  ///< the name, then its aliases
  int word = 0;                             ///< an isakit_word: where the CPU reports it
  int position = 0;                         ///< its bit in that word
  int state = 0;                            ///< an isakit_state: what the OS must save
  int level = 0;                            ///< the lowest level that has it, or 0
  FeatureSet implies = 0;                   ///< what its flag also turns on, transitively
  std::string_view flag;
  std::string_view macro;
};

struct Isa {
  Arch arch = Arch::x86_64;
  FeatureSet features = 0;  ///< implied ones included
  std::string name;         ///< canonical

  friend bool operator==(const Isa& a, const Isa& b) { return a.name == b.name; }
  friend bool operator!=(const Isa& a, const Isa& b) { return !(a == b); }
};

struct CpuFeatures {
  Arch arch = Arch::x86_64;
  FeatureSet present = 0;  ///< what the CPU reports
  FeatureSet usable = 0;   ///< the part of it that the OS allows
};

const std::vector<Feature>& features_of(Arch arch);

/// Any spelling, in any case and punctuation. Null if there is no such feature.
const Feature* find_feature(Arch arch, std::string_view spelling);

/// In table order.
std::vector<std::string> feature_names(Arch arch, FeatureSet features);

/// In rising order; the first is the architecture itself.
const std::vector<Isa>& levels_of(Arch arch);

/// The highest level that `features` includes.
const Isa& level_of(Arch arch, FeatureSet features);

/// The least ISA that has `features`.
Isa isa_with(Arch arch, FeatureSet features);

std::optional<Isa> find_isa(std::string_view name);

/// As find_isa, but throws Error, suggesting the nearest name.
Isa parse_isa(std::string_view name);

/// The default ISA list of an architecture.
std::vector<Isa> default_isas(Arch arch);

/// The position in `isas` of the ISA that a program runs, or nothing below the baseline.
std::optional<std::size_t> select_isa(const std::vector<Isa>& isas, FeatureSet cpu,
                                      FeatureSet cap = all_features);

CpuFeatures host_cpu();

}  // namespace isakit
