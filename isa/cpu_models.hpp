// CPUs by name: compilers' names for -march, and hypervisors' models. A name stands for the full
// parts of its generation, as compilers have it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "isa/feature.hpp"

namespace isakit {

enum class Maker : std::uint8_t { intel, amd, hypervisor, other };

struct CpuModelRow {
  std::string_view names;
  Maker maker;
  std::uint32_t signature;  ///< 0 if there is none
  std::string_view base;    ///< a level, or an earlier row
  std::string_view added;   ///< names of the table's features
};

/// Makes one of those from a row of <isakit/detail/cpus.def>.
#define ISAKIT_CPU_MODEL_ROW(names, maker, ...) {names, Maker::maker, __VA_ARGS__},

struct CpuModel {
  std::vector<std::string_view> names;  ///< the name, then its aliases
  Maker maker;
  std::uint32_t signature;
  Arch arch;
  FeatureSet features;
};

/// Of every architecture.
const std::vector<CpuModel>& cpu_models();

/// What every named CPU that has `features` has; only those where there is none.
FeatureSet found_with(Arch arch, FeatureSet features);

}  // namespace isakit
