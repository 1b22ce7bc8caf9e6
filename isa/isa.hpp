// ISAs: their names, their flags and the choice among them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/feature.hpp"
#include "support/words.hpp"

namespace isakit {

struct Isa {
  Arch arch{};
  FeatureSet features;  ///< implied ones included
  std::string name;     ///< canonical
  /// These are for the compiler, and are no part of its identity.
  Words tunings = {};  ///< the names of the CPU that it was given as
  Words flags = {};    ///< the user's own flags, in place of those from the table

  friend bool operator==(const Isa& a, const Isa& b) { return a.name == b.name; }
  friend bool operator!=(const Isa& a, const Isa& b) { return !(a == b); }
};

/// The most that one set can have.
constexpr std::size_t most_isas = 32;

struct CpuFeatures {
  Arch arch{};
  FeatureSet present = {};  ///< what the CPU reports
  FeatureSet usable = {};   ///< the part of it that the OS allows
  FeatureSet unknown = {};  ///< of the rest, what its description neither has nor rules out

  /// With those of the unknown features that nearly every CPU has.
  FeatureSet likely() const;
};

/// A CPU of which only that is known.
CpuFeatures cpu_with(const Isa& isa);

/// Counts those of `features` as unknown that `cpu` lacks, unless it lacks what they build on.
void leave_open(CpuFeatures& cpu, FeatureSet features);

const std::vector<Feature>& features_of(Arch arch);

/// Any spelling, in any case and punctuation. Null if there is no such feature.
const Feature* find_feature(Arch arch, std::string_view spelling);

/// The features in `names`, which are separated by spaces; "?" is unknown_feature.
FeatureSet features_named(Arch arch, std::string_view names);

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

/// As parse_isa, but a CPU's name may stand in place of the level.
Isa parse_isa_or_cpu(std::string_view name);

/// What `auto` stands for.
std::vector<Isa> automatic_isas(Arch arch);

/// The default ISA list of an architecture.
std::vector<Isa> default_isas(Arch arch);

/// The position in `isas` of the ISA that a program runs, or nothing below the baseline.
std::optional<std::size_t> select_isa(const std::vector<Isa>& isas, FeatureSet cpu,
                                      FeatureSet cap = all_features);

/// The ways to ask GCC and Clang for it, the best first. Compilers before GCC 11 and Clang 12 have
/// no names for the levels.
std::vector<Words> compiler_flags(const Isa& isa);

/// The widest vector that it passes in a register.
int vector_bytes(const Isa& isa);

}  // namespace isakit
