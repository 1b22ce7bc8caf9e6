#include "isacheck/code/x86_features.hpp"

#include "support/text.hpp"

namespace isakit {
namespace {

struct Row {
  std::string_view isa_set;  ///< Zydis's name, without the suffix for an AVX-512 width
  std::string_view features;
};

// Sets without a row need nothing: they are part of x86-64, or hints that older CPUs ignore (CET,
// MPX, PREFETCHW, CLDEMOTE), or only for kernels. Rows go by name, so any Zydis 4 will do.
// clang-format off
constexpr Row rows[] = {
    {"SSE3", "sse3"}, {"SSE3X87", "sse3"}, {"SSSE3", "ssse3"}, {"SSSE3MMX", "ssse3"},
    {"SSE4", "sse4.1"}, {"SSE42", "sse4.2"}, {"POPCNT", "popcnt"}, {"CMPXCHG16B", "cx16"},
    {"LAHF", "lahf"},

    {"AVX", "avx"}, {"AVX2", "avx2"}, {"AVX2GATHER", "avx2"}, {"BMI1", "bmi1"}, {"BMI2", "bmi2"},
    {"F16C", "f16c"}, {"FMA", "fma"}, {"LZCNT", "lzcnt"}, {"MOVBE", "movbe"}, {"XSAVE", "xsave"},
    {"XSAVEC", "xsave"}, {"XSAVEOPT", "xsave"},

    {"AVX512F", "avx512f"}, {"AVX512BW", "avx512bw"}, {"AVX512CD", "avx512cd"},
    {"AVX512DQ", "avx512dq"}, {"AVX512_BF16", "avx512bf16"}, {"AVX512_BITALG", "avx512bitalg"},
    {"AVX512_FP16", "avx512fp16"}, {"AVX512_GFNI", "avx512f gfni"}, {"AVX512_IFMA", "avx512ifma"},
    {"AVX512_VAES", "avx512f vaes"}, {"AVX512_VBMI", "avx512vbmi"}, {"AVX512_VBMI2", "avx512vbmi2"},
    {"AVX512_VNNI", "avx512vnni"}, {"AVX512_VPCLMULQDQ", "avx512f vpclmulqdq"},
    {"AVX512_VPOPCNTDQ", "avx512vpopcntdq"}, {"AVX512ER", "avx512er"}, {"AVX512PF", "avx512er"},
    {"AVX512_4FMAPS", "avx512er ?"}, {"AVX512_4VNNIW", "avx512er ?"},
    {"AVX512_VP2INTERSECT", "avx512f ?"},

    {"AES", "aes"}, {"AVXAES", "avx aes"}, {"VAES", "vaes"}, {"PCLMULQDQ", "pclmul"},
    {"VPCLMULQDQ", "vpclmulqdq"}, {"SHA", "sha"}, {"GFNI", "gfni"}, {"AVX_GFNI", "avx gfni"},
    {"AVX_VNNI", "avxvnni"}, {"AVX_IFMA", "avxifma"}, {"ADOX_ADCX", "adx"}, {"RDRAND", "rdrand"},
    {"RDSEED", "rdseed"}, {"AMX_TILE", "amx-tile"}, {"AMX_INT8", "amx-int8"},
    {"AMX_BF16", "amx-bf16"}, {"SSE4A", "sse4a"}, {"FMA4", "fma4"}, {"XOP", "xop"}, {"TBM", "tbm"},
    {"CLFLUSHOPT", "clflushopt"}, {"CLWB", "clwb"}, {"RTM", "rtm"}, {"PKU", "pku"},
    {"RDPID", "rdpid"}, {"WAITPKG", "waitpkg"},

    {"AMD3DNOW", "?"}, {"CLZERO", "?"}, {"ENQCMD", "?"}, {"KEYLOCKER", "?"},
    {"KEYLOCKER_WIDE", "?"}, {"LWP", "?"}, {"MCOMMIT", "?"}, {"MONITORX", "?"}, {"MOVDIR", "?"},
    {"PADLOCK_ACE", "?"}, {"PADLOCK_PHE", "?"}, {"PADLOCK_PMM", "?"}, {"PADLOCK_RNG", "?"},
    {"PT", "?"}, {"RDPRU", "?"}, {"SERIALIZE", "?"}, {"TSX_LDTRK", "?"}, {"UINTR", "?"},
};
// clang-format on

FeatureSet features_of_set(std::string_view name) {
  FeatureSet width = 0;
  if (starts_with(name, "AVX512")) {
    if (ends_with(name, "_128") || ends_with(name, "_256")) {
      width = features_named(Arch::x86_64, "avx512vl");
    }
    name = name.substr(0, name.rfind('_'));
  }
  for (const Row& row : rows) {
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
