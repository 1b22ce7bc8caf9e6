// CPUID and XGETBV. The family and model stay unknown. The vendor cannot: libgcc reads no feature
// unless it knows the vendor. So a CPU with SSE4a, which only AMD has built, is AMD's, and any
// other is Intel's.
#include <algorithm>

#include "analysis/evaluation/answers.hpp"

namespace isakit::evaluation {
namespace {

constexpr std::uint64_t extended = 0x80000000;

/// Caches, cores, frequencies and address sizes, which guard no instruction.
constexpr std::uint64_t leaves_without_features[] = {2,
                                                     4,
                                                     5,
                                                     0xB,
                                                     0x15,
                                                     0x16,
                                                     0x18,
                                                     0x1A,
                                                     0x1F,
                                                     extended + 5,
                                                     extended + 6,
                                                     extended + 8,
                                                     extended + 0x1D,
                                                     extended + 0x1E};

class X86Answers : public Answers {
 public:
  X86Answers() : Answers(Arch::x86_64) {
    // The numbers of winnt.h's PF_*_AVAILABLE.
    windows_features_ = {{2, ""},        {3, ""},       {6, ""},         {8, ""},
                         {10, ""},       {13, "sse3"},  {14, "cx16"},    {22, "fsgsbase"},
                         {32, "rdtscp"}, {17, "xsave"}, {23, ""},        {28, "rdrand"},
                         {33, "rdpid"},  {36, "ssse3"}, {37, "sse4.1"},  {38, "sse4.2"},
                         {39, "avx"},    {40, "avx2"},  {41, "avx512f"}, {60, "bmi2"}};
  }

  Value of_instruction(FeatureSet cpu, const Value& a, const Value& b, int part) const override {
    return computed(Operation::move, a.is_constant() ? cpuid(cpu, a.bits, b, part) : unknown(), {},
                    4);
  }

  Value os_state(FeatureSet cpu) const override {
    constexpr std::uint64_t legacy = 3, ymm = 4, zmm = 0xE0, tiles = 0x60000, egpr = 0x80000;
    const std::uint64_t saved = (has(cpu, "avx") ? ymm : 0) | (has(cpu, "avx512f") ? zmm : 0) |
                                (has(cpu, "amx-tile") ? tiles : 0) | (has(cpu, "apx") ? egpr : 0);
    return {~low_bits(32) | legacy | ymm | zmm | tiles | egpr, legacy | saved,
            low_bits(32) & ~legacy};
  }

  // A row of <sys/platform/x86.h> has the four registers as they are reported, and then as usable.
  Value in_system_table(FeatureSet cpu, std::uint64_t word) const override {
    constexpr std::pair<std::uint64_t, std::uint64_t> rows[] = {
        {1, 0}, {7, 0}, {extended + 1, 0}, {0xD, 1}, {extended + 7, 0}, {extended + 8, 0}, {7, 1}};
    if (word / system_row_size >= std::size(rows)) return unknown();
    const auto [leaf, subleaf] = rows[word / system_row_size];
    const bool is_second = word % 16 != 0;
    const Value low =
                    cpuid(cpu, leaf, Value::constant(subleaf), is_second ? ISAKIT_ECX : ISAKIT_EAX),
                high =
                    cpuid(cpu, leaf, Value::constant(subleaf), is_second ? ISAKIT_EDX : ISAKIT_EBX);
    return spliced(low, computed(Operation::shift_left, high, Value::constant(32)), low_bits(32));
  }

 private:
  static Value unknown() { return Value::unknown(true); }

  Value auxiliary_entry(FeatureSet, std::uint64_t entry) const override {
    return Value::unknown(entry == ISAKIT_HWCAP2);
  }

  Value identity(FeatureSet cpu, std::uint64_t range, int part) const {
    // The highest leaf, then "GenuineIntel" or "AuthenticAMD" in EBX, ECX and EDX.
    constexpr std::uint64_t intel[] = {0x24, 0x756E6547, 0x6C65746E, 0x49656E69};
    constexpr std::uint64_t amd[] = {0x24, 0x68747541, 0x444D4163, 0x69746E65};
    return Value::constant((part == ISAKIT_EAX ? range : 0) +
                           (has(cpu, "sse4a") ? amd : intel)[part]);
  }

  Value cpuid(FeatureSet cpu, std::uint64_t leaf, const Value& subleaf, int part) const {
    // FPU, DE, PSE, TSC, MSR, PAE, CX8, PGE, CMOV, PAT, CLFLUSH, MMX, FXSR, SSE and SSE2; SYSCALL
    // and long mode.
    constexpr std::uint64_t baseline = 0x0789A17D, extended_baseline = 0x20000800;
    constexpr std::uint64_t osxsave = 1 << 27, save_areas = 0xD, avx10_leaf = 0x24;
    if (leaf % extended == 0) return identity(cpu, leaf, part);
    if (std::count(std::begin(leaves_without_features), std::end(leaves_without_features), leaf) !=
            0 ||
        (leaf == 1 && part == ISAKIT_EBX))
      return {};
    if (leaf % extended == 1) {
      const std::uint64_t always = leaf == 1 ? baseline : extended_baseline;
      Value answer = reported(cpu, leaf, 0, part, part == ISAKIT_EDX ? always : 0);
      if (leaf == 1 && part == ISAKIT_ECX)
        answer = spliced({all_bits, has(cpu, "xsave") ? osxsave : 0, osxsave}, answer, osxsave);
      return answer;
    }
    const bool is_flags = subleaf.is_constant() && subleaf.bits == 1 && part == ISAKIT_EAX;
    if (leaf == save_areas && !is_flags) return {};
    if (!subleaf.is_constant()) return unknown();
    if (leaf == 7 && subleaf.bits == 0 && part == ISAKIT_EAX) return Value::constant(1);
    // The table finds AVX10.1 by a flag, and only later versions by their number.
    const bool is_version = leaf == avx10_leaf && subleaf.bits == 0 && part == ISAKIT_EBX;
    return reported(cpu, leaf, subleaf.bits, part, is_version && has(cpu, "avx10.1") ? 1 : 0);
  }
};

}  // namespace

const Answers& x86_64_answers() {
  static const X86Answers instance;
  return instance;
}

}  // namespace isakit::evaluation
