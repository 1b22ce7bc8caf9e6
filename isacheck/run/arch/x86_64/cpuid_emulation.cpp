#include "isacheck/run/arch/x86_64/cpuid_emulation.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "isacheck/cpu/names.hpp"

namespace isakit::run {
namespace {

constexpr std::uint32_t cache_descriptors_leaf = 2, intel_caches_leaf = 4, topology_leaf = 0xB;
constexpr std::uint32_t first_tile_leaf = 0x1D, last_tile_leaf = 0x1E, avx10_leaf = 0x24;
constexpr std::uint32_t first_hypervisor_leaf = 0x40000000;
constexpr std::uint32_t amd_level1_leaf = 0x80000005, level2_leaf = 0x80000006;
constexpr std::uint32_t power_leaf = 0x80000007, address_size_leaf = 0x80000008;
constexpr std::uint32_t amd_caches_leaf = 0x8000001D;

constexpr std::uint32_t bit(int position) { return std::uint32_t{1} << position; }

bool has(const Cpu& cpu, std::string_view names) {
  return includes(cpu.features.usable, features_named(Arch::x86_64, names));
}

bool is_amd(const Cpu& cpu) { return cpu.vendor == "AuthenticAMD"; }

// The features that the table places in that leaf, added to `answer`.
CpuidAnswer with_features(const Cpu& cpu, std::uint32_t leaf, std::uint32_t subleaf,
                          CpuidAnswer answer) {
  for (const Feature& feature : features_of(Arch::x86_64)) {
    const isakit_row& row = feature.row;
    if (isakit_leaf_of(&row) != leaf || !includes(cpu.features.usable, feature.bit)) continue;
    if (subleaf == 0 && leaf != saved_state_leaf) {
      answer[eax] = std::max<std::uint32_t>(answer[eax], row.subleaf);
    }
    const std::uint32_t field = answer[row.part] >> row.position & (bit(row.width) - 1);
    if (row.subleaf == subleaf && field < row.least) {
      answer[row.part] += (row.least - field) << row.position;
    }
  }
  return answer;
}

std::uint32_t highest_leaf(const Cpu& cpu) {
  std::uint32_t highest = has(cpu, "avx10.1")    ? avx10_leaf
                          : has(cpu, "amx-tile") ? last_tile_leaf
                                                 : saved_state_leaf;
  for (const Feature& feature : features_of(Arch::x86_64)) {
    if (feature.row.is_extended == 0 && includes(cpu.features.usable, feature.bit)) {
      highest = std::max<std::uint32_t>(highest, feature.row.leaf);
    }
  }
  return highest;
}

CpuidAnswer with_vendor(const Cpu& cpu, std::uint32_t first) {
  std::string vendor = cpu.vendor;
  vendor.resize(12, ' ');
  const auto [b, d, c] = load<std::array<std::uint32_t, 3>>(vendor, 0);
  return {first, b, c, d};
}

CpuidAnswer basic_features(const Cpu& cpu, const CpuidAnswer& host) {
  constexpr std::uint32_t x2apic = bit(21), osxsave = bit(27), hypervisor = bit(31);
  return {cpu.signature, host[ebx],
          (has(cpu, "xsave") ? osxsave : 0) | (host[ecx] & (x2apic | hypervisor)), host[edx]};
}

CpuidAnswer structured_features(const Cpu& cpu, const CpuidAnswer& host, std::uint32_t subleaf) {
  constexpr std::uint32_t fast_strings = bit(9), pku = bit(3);
  if (subleaf > 0) return {};
  const std::uint32_t since_ivy_bridge = has(cpu, "f16c rdrand") ? fast_strings : 0;
  return {0, host[ebx] & since_ivy_bridge, has(cpu, "pku") ? pku : 0, 0};
}

// XSAVE goes by the host's XCR0, so the sizes that programs reserve for it must be the host's.
CpuidAnswer saved_state(const Cpu& cpu, CpuidAnswer host, std::uint32_t subleaf) {
  constexpr std::uint32_t xsaveopt = bit(0);
  if (subleaf == 1 && !has(cpu, "xsavec")) host[eax] &= xsaveopt;
  return has(cpu, "xsave") ? host : CpuidAnswer{};
}

// Both vendors describe their caches in one format, under two numbers.
CpuidAnswer cache(const CpuidSource& host, std::uint32_t index) {
  if (host(intel_caches_leaf, 0)[eax] != 0) return host(intel_caches_leaf, index);
  const bool has_leaf = host(first_extended_leaf, 0)[eax] >= amd_caches_leaf;
  return has_leaf ? host(amd_caches_leaf, index) : CpuidAnswer{};
}

CpuidAnswer basic_answer(const Cpu& cpu, const CpuidSource& host, std::uint32_t leaf,
                         std::uint32_t subleaf) {
  constexpr std::uint32_t see_the_caches_leaf = 0xFF01, first_version_at_all_widths = 0x70001;
  const CpuidAnswer real = leaf <= host(0, 0)[eax] ? host(leaf, subleaf) : CpuidAnswer{};
  switch (leaf) {
    case 0:
      return with_vendor(cpu, highest_leaf(cpu));
    case basic_features_leaf:
      return basic_features(cpu, real);
    case cache_descriptors_leaf:
      return {is_amd(cpu) ? 0 : see_the_caches_leaf, 0, 0, 0};
    case intel_caches_leaf:
      return is_amd(cpu) ? CpuidAnswer{} : cache(host, subleaf);
    case structured_features_leaf:
      return structured_features(cpu, real, subleaf);
    case saved_state_leaf:
      return saved_state(cpu, real, subleaf);
    case avx10_leaf:
      return {0, has(cpu, "avx10.1") ? first_version_at_all_widths : 0, 0, 0};
    case topology_leaf:
    case first_tile_leaf:
    case last_tile_leaf:
      return leaf <= highest_leaf(cpu) ? real : CpuidAnswer{};
    default:
      return {};
  }
}

CpuidAnswer extended_answer(const Cpu& cpu, const CpuidSource& host, std::uint32_t leaf) {
  constexpr std::uint32_t prefetchw = bit(8), amd_3dnow = bit(30) | bit(31), amd_mmx = bit(22),
                          rdtscp = bit(27);
  constexpr std::uint32_t cache_of_32_kb = 0x20080140;
  CpuidAnswer real = host(leaf, 0);
  if (leaf >= first_brand_leaf && leaf <= last_brand_leaf) {
    std::string brand = cpu.name.substr(0, 47);
    brand.resize(48);
    return load<CpuidAnswer>(brand, sizeof(CpuidAnswer) * (leaf - first_brand_leaf));
  }
  switch (leaf) {
    case first_extended_leaf:
      return is_amd(cpu) ? with_vendor(cpu, address_size_leaf)
                         : CpuidAnswer{address_size_leaf, 0, 0, 0};
    case extended_features_leaf:
      return {is_amd(cpu) ? cpu.signature : 0, 0,
              is_amd(cpu) || has(cpu, "adx") ? real[ecx] & prefetchw : 0,
              real[edx] & ~(amd_3dnow | rdtscp | (is_amd(cpu) ? 0 : amd_mmx))};
    case amd_level1_leaf:
      if (real[ecx] == 0) real[ecx] = real[edx] = cache_of_32_kb;  // an Intel host leaves it empty
      return is_amd(cpu) ? real : CpuidAnswer{};
    case level2_leaf:
    case power_leaf:
      return real;
    case address_size_leaf:
      return {real[eax], 0, real[ecx], 0};
    default:
      return {};
  }
}

}  // namespace

Cpu with_identity(Cpu cpu) {
  if (cpu.signature != 0) return cpu;
  const FeatureSet usable = cpu.features.usable;
  const FeatureSet in_levels = levels_of(Arch::x86_64).back().features;
  // Above all, the model must not promise a level's feature that the CPU lacks.
  const auto distance = [&](const Cpu& model) {
    const auto count = [](FeatureSet features) { return features.count(); };
    const FeatureSet has_too = model.features.usable;
    return std::tuple(model.signature == 0, is_amd(model) != has(cpu, "sse4a"),
                      count(has_too & ~usable & in_levels), count(usable & ~has_too & in_levels),
                      count((has_too ^ usable) & ~cpu.features.unknown));
  };
  const auto nearer = [&](const NamedCpu& a, const NamedCpu& b) {
    return distance(a.cpu) < distance(b.cpu);
  };
  const Cpu& best = std::min_element(named_cpus().begin(), named_cpus().end(), nearer)->cpu;
  cpu.signature = best.signature;
  cpu.vendor = best.vendor;
  return cpu;
}

CpuidAnswer emulated_answer(const Cpu& cpu, const CpuidSource& host, std::uint32_t leaf,
                            std::uint32_t subleaf) {
  if (leaf >= first_extended_leaf)
    return with_features(cpu, leaf, 0, extended_answer(cpu, host, leaf));
  if (leaf < first_hypervisor_leaf) {
    // The lowest leaves ignore ECX, which programs then leave unset.
    const std::uint32_t index = leaf < intel_caches_leaf ? 0 : subleaf;
    return with_features(cpu, leaf, index, basic_answer(cpu, host, leaf, subleaf));
  }
  const bool is_guest = (host(basic_features_leaf, 0)[ecx] & bit(31)) != 0;
  return is_guest ? host(leaf, subleaf) : CpuidAnswer{};
}

}  // namespace isakit::run
