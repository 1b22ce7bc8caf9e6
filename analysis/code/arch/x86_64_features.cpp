#include "analysis/code/arch/x86_64_features.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit {
namespace {

struct Row {
  std::string_view isa_set;  ///< Zydis's name, without the suffix for an AVX-512 width
  std::string_view features;
};

// Sets that the table of features does not name. Those that are not here either need nothing: they
// are part of x86-64, or hints that older CPUs ignore (CET, MPX, PREFETCHW, CLDEMOTE), or only for
// kernels. Sets go by name, so any Zydis 4 will do.
// clang-format off
constexpr Row unnamed_sets[] = {
    {"AVX512_4FMAPS", "avx512er ?"}, {"AVX512_4VNNIW", "avx512er ?"},
    {"AVX512_VP2INTERSECT", "avx512f ?"},
    {"AMD3DNOW", "?"}, {"CLZERO", "?"}, {"ENQCMD", "?"}, {"KEYLOCKER", "?"},
    {"KEYLOCKER_WIDE", "?"}, {"LWP", "?"}, {"MCOMMIT", "?"}, {"MONITORX", "?"}, {"MOVDIR", "?"},
    {"PADLOCK_ACE", "?"}, {"PADLOCK_PHE", "?"}, {"PADLOCK_PMM", "?"}, {"PADLOCK_RNG", "?"},
    {"PT", "?"}, {"RDPRU", "?"}, {"SERIALIZE", "?"}, {"TSX_LDTRK", "?"}, {"UINTR", "?"},
};
// clang-format on

FeatureSet features_of_set(std::string_view name) {
  FeatureSet width;
  if (starts_with(name, "AVX512")) {
    if (ends_with(name, "_128") || ends_with(name, "_256")) {
      width = features_named(Arch::x86_64, "avx512vl");
    }
    name = name.substr(0, name.rfind('_'));
  }
  FeatureSet named;
  for (const Feature& feature : features_of(Arch::x86_64)) {
    const std::vector<std::string_view> sets = split(feature.instruction_classes, ' ');
    if (std::find(sets.begin(), sets.end(), name) != sets.end()) named |= feature.bit;
  }
  if (named.any()) return named | width;
  for (const Row& row : unnamed_sets) {
    if (row.isa_set == name) return features_named(Arch::x86_64, row.features) | width;
  }
  return 0;
}

}  // namespace

FeatureSet features_needed(const ZydisDecodedInstruction& instruction) {
  static const auto by_set = [] {
    std::array<FeatureSet, ZYDIS_ISA_SET_MAX_VALUE + 1> table{};
    for (std::size_t set = 0; set < table.size(); ++set) {
      table[set] = features_of_set(ZydisISASetGetString(static_cast<ZydisISASet>(set)));
    }
    return table;
  }();
  static const FeatureSet pclmul = features_named(Arch::x86_64, "pclmul");
  static const FeatureSet newer_avx = features_named(Arch::x86_64, "avx ?");

  const FeatureSet features = by_set[instruction.meta.isa_set];
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_TZCNT:  // compilers write it for any CPU, where BSF gives the same result
    case ZYDIS_MNEMONIC_PREFETCH:
    case ZYDIS_MNEMONIC_PREFETCHW:
      return 0;
    case ZYDIS_MNEMONIC_VPCLMULQDQ:  // Zydis files the 128-bit form under AVX alone
      return features | pclmul;
    default:
      const bool extended = instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
      return features == 0 && extended ? newer_avx : features;
  }
}

}  // namespace isakit
