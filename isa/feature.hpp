// The rows of <isakit/detail/table.h> as C++ values.
#pragma once

#include <isakit/detail/features.h>

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace isakit {

#define ISAKIT_ENUMERATOR(arch, ARCH) arch,
enum class Arch : std::uint8_t { ISAKIT_ARCHITECTURES(ISAKIT_ENUMERATOR) };
#undef ISAKIT_ENUMERATOR

/// One bit per row of an architecture's table, and one that no row has. Bits may move between
/// releases: store names.
using FeatureSet = std::bitset<ISAKIT_MOST_ROWS + 1>;

inline const FeatureSet all_features = ~FeatureSet();

/// An extension that the table lacks. No CPU is known to have it, and none to lack it.
inline const FeatureSet unknown_feature = FeatureSet().set(ISAKIT_MOST_ROWS);

inline bool includes(const FeatureSet& whole, const FeatureSet& part) {
  return (part & ~whole).none();
}

struct Feature {
  FeatureSet bit;
  std::string_view name;
  std::vector<std::string_view> spellings;  ///< the name, then its aliases
  isakit_row row{};                         ///< where the CPU reports it, its state and its level
  FeatureSet implies;                       ///< what its flag also turns on, transitively
  std::string_view flag;
  std::string_view macro;
  std::string_view instruction_classes;
};

}  // namespace isakit
