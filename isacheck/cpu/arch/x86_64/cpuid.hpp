// One core's answers to CPUID, recorded or live.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "isacheck/cpu/cpu.hpp"

namespace isakit {

/// EAX, EBX, ECX and EDX.
using CpuidAnswer = std::array<std::uint32_t, 4>;
enum CpuidRegister : std::uint8_t { eax, ebx, ecx, edx };

constexpr std::uint32_t basic_features_leaf = 1;
constexpr std::uint32_t structured_features_leaf = 7;
constexpr std::uint32_t saved_state_leaf = 0xD;
constexpr std::uint32_t first_extended_leaf = 0x80000000;
constexpr std::uint32_t extended_features_leaf = 0x80000001;
constexpr std::uint32_t first_brand_leaf = 0x80000002, last_brand_leaf = 0x80000004;

struct ModelNumbers {
  std::uint32_t family, model, stepping;
};

/// From EAX of leaf 1.
ModelNumbers model_numbers(std::uint32_t signature);

/// By leaf and subleaf.
using CpuidLeaves = std::map<std::pair<std::uint32_t, std::uint32_t>, CpuidAnswer>;

/// Zeros for a leaf that was not recorded.
CpuidAnswer answer_of(const CpuidLeaves& leaves, std::uint32_t leaf, std::uint32_t subleaf = 0);

/// Runs the loader's own detection on recorded answers.
Cpu cpu_from_cpuid(const CpuidLeaves& leaves, std::uint32_t xcr0);

#if defined(__x86_64__)
CpuidAnswer host_cpuid(std::uint32_t leaf, std::uint32_t subleaf);

/// The leaves that name this machine's CPU.
CpuidLeaves host_leaves();
#endif

}  // namespace isakit
