// Detection through its seam, on CPUs that no test machine is.
#include <cpu_features/cpuinfo_x86.h>
#include <cpuid.h>
#include <isakit/detail/explain.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>

#include "isa/architecture.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

constexpr unsigned all = ~0U;
constexpr unsigned extended_leaf = 0x80000001;
enum Register { eax, ebx, ecx, edx };

struct FakeCpu {
  std::map<std::pair<unsigned, unsigned>, std::array<unsigned, 4>> leaves = {
      {{0, 0}, {0xD, 0, 0, 0}},     {{1, 0}, {0, 0, all, all}},
      {{7, 0}, {1, all, all, all}}, {{7, 1}, {all, 0, 0, all}},
      {{0xD, 0}, {all, 0, 0, 0}},   {{0xD, 1}, {all, 0, 0, 0}},
      {{0x24, 0}, {0, 2, 0, 0}},    {{extended_leaf, 0}, {0, 0, all, all}}};
  unsigned xcr0 = all;
  mutable int cpuids = 0, xgetbvs = 0;

  unsigned& at(unsigned leaf, Register part) { return leaves[{leaf, 0}][part]; }

  static void ask(const void* source, isakit_answer* answer) {
    const auto& cpu = *static_cast<const FakeCpu*>(source);
    if (answer->leaf == ISAKIT_XCR0_LEAF) {
      ++cpu.xgetbvs;
      answer->parts[0] = cpu.xcr0;
      return;
    }
    ++cpu.cpuids;
    const auto& registers =
        cpu.leaves.at({answer->leaf, answer->subleaf});  // no other may be asked
    std::copy(registers.begin(), registers.end(), answer->parts);
  }

  CpuFeatures detect() const { return detect_features(Arch::x86_64, ask, this); }

  std::string selected() const {
    const std::vector<Isa> isas = default_isas(Arch::x86_64);
    return isas[select_isa(isas, detect().usable).value()].name;
  }
};

FeatureSet bit_of(std::string_view name) { return find_feature(Arch::x86_64, name)->bit; }

}  // namespace

TEST_CASE("XGETBV runs only when OSXSAVE is set") {
  FakeCpu cpu;
  cpu.at(1, ecx) &= ~unsigned{bit_OSXSAVE};
  CHECK(cpu.selected() == "x86-64-v2");
  CHECK(cpu.xgetbvs == 0);
  CHECK(includes(cpu.detect().present, parse_isa("x86-64-v4").features));
  CHECK(includes(cpu.detect().usable, bit_of("bmi2") | bit_of("aes")));
}

TEST_CASE("detection takes at most eight CPUIDs, whatever they answer") {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    FakeCpu cpu;
    for (auto& leaf : cpu.leaves) {
      for (unsigned& value : leaf.second) value = static_cast<unsigned>(random() >> random() % 32);
    }
    const CpuFeatures found = cpu.detect();
    CHECK(cpu.cpuids <= 8);
    const auto needs_state = [&](const Feature& feature) {
      return feature.row.state != ISAKIT_PLAIN && includes(found.present, feature.bit);
    };
    const auto& features = features_of(Arch::x86_64);
    const bool matters = std::any_of(features.begin(), features.end(), needs_state);
    CHECK(cpu.xgetbvs == (matters && (cpu.at(1, ecx) & bit_OSXSAVE) != 0 ? 1 : 0));
    CHECK(includes(found.present, found.usable));
  }
}

TEST_CASE("a level needs every part of its state in XCR0") {
  FakeCpu cpu;
  const std::map<unsigned, std::string> levels = {
      {0x03, "x86-64-v2"}, {0x05, "x86-64-v2"}, {0xE3, "x86-64-v2"}, {0x07, "x86-64-v3"},
      {0x67, "x86-64-v3"}, {0xA7, "x86-64-v3"}, {0xC7, "x86-64-v3"}, {0xE7, "x86-64-v4"}};
  for (const auto& [xcr0, level] : levels) {
    cpu.xcr0 = xcr0;
    CHECK(cpu.selected() == level);
  }
  for (const unsigned tile_state : {0x00000U, 0x20000U, 0x40000U, 0x60000U}) {
    cpu.xcr0 = 0xE7 | tile_state;
    CHECK(includes(cpu.detect().usable, bit_of("amx-int8")) == (tile_state == 0x60000));
  }
}

TEST_CASE("no feature is usable without the registers of the features it builds on") {
  for (const auto& [xcr0, root] :
       {std::pair{0x03U, "avx"}, {0x07U, "avx512f"}, {0xE7U, "amx-tile"}}) {
    FakeCpu cpu;
    cpu.xcr0 = xcr0;
    for (const Feature& feature : features_of(Arch::x86_64)) {
      INFO(feature.name);
      if (includes(feature.bit | feature.implies, bit_of(root))) {
        CHECK_FALSE(includes(cpu.detect().usable, feature.bit));
      }
    }
  }
}

TEST_CASE("leaves above the highest one are not believed") {
  FakeCpu cpu;
  cpu.at(7, eax) = 0;
  CHECK_FALSE(includes(cpu.detect().present, bit_of("avxvnni")));
  cpu.at(0, eax) = 6;
  CHECK_FALSE(includes(cpu.detect().present, bit_of("avx2")));
  CHECK(cpu.selected() == "x86-64-v2");
}

TEST_CASE("AVX10.2 goes by its version, and APX needs its own registers saved") {
  FakeCpu cpu;
  const auto has = [&](const char* name) { return includes(cpu.detect().usable, bit_of(name)); };
  CHECK((has("avx10.1") && has("apx") && !has("avx10.2")));
  cpu.at(0, eax) = 0x24;
  for (const unsigned version : {1U, 2U, 4U}) {
    cpu.at(0x24, ebx) = 0x70000 | version;
    CHECK(has("avx10.2") == (version >= 2));
  }
  cpu.xcr0 = ~(1U << 19);
  CHECK((has("avx10.2") && !has("apx")));
}

TEST_CASE("vendor, family and model do not matter") {
  std::mt19937 random(2);
  FakeCpu cpu;
  cpu.at(7, ebx) &= ~unsigned{bit_AVX512F};
  for (int round = 0; round < 100; ++round) {
    for (unsigned* field : {&cpu.at(0, ebx), &cpu.at(0, ecx), &cpu.at(0, edx), &cpu.at(1, eax)}) {
      *field = static_cast<unsigned>(random());
    }
    CHECK(cpu.selected() == "x86-64-v3");
  }
}

TEST_CASE("near misses select the level below") {
  FakeCpu knights_landing;
  knights_landing.at(7, ebx) &= ~(unsigned{bit_AVX512BW} | bit_AVX512DQ | bit_AVX512VL);
  CHECK(knights_landing.selected() == "x86-64-v3");
  FakeCpu virtual_box;
  virtual_box.at(1, ecx) &= ~unsigned{bit_FMA};
  CHECK(virtual_box.selected() == "x86-64-v2");
  FakeCpu without_lahf;
  without_lahf.at(extended_leaf, ecx) &= ~unsigned{bit_LAHF_LM};
  CHECK(without_lahf.selected() == "x86-64");
}

TEST_CASE("SVE2 without SVE selects no SVE variant") {
  constexpr unsigned hwcap_sve = 1U << 22;
  const std::vector<Isa> isas = default_isas(Arch::aarch64);
  const auto selected = [&](unsigned hwcap) {
    const auto ask = [](const void* source, isakit_answer* answer) {
      answer->parts[0] = answer->leaf == ISAKIT_HWCAP ? *static_cast<const unsigned*>(source) : all;
    };
    return isas[select_isa(isas, detect_features(Arch::aarch64, ask, &hwcap).usable).value()].name;
  };
  CHECK(selected(all) == "aarch64+dotprod+sve2");
  CHECK(selected(all & ~hwcap_sve) == "aarch64+dotprod");
}

TEST_CASE("a set asks only for the leaves that its ISAs need") {
  using namespace std::string_literals;
  // NOLINTBEGIN(bugprone-string-literal-with-embedded-nul): NUL ends each line of a list
  const std::map<std::string, std::pair<int, int>> questions = {
      {"x86-64\0"s, {0, 0}},
      {"x86-64\0x86-64+aes\0"s, {1, 0}},
      {"x86-64\0x86-64-v2\0"s, {2, 0}},
      {"x86-64\0x86-64-v3\0x86-64-v4\0"s, {4, 1}},
      {"x86-64\0x86-64-v3+avxvnni\0"s, {5, 1}}};
  // NOLINTEND(bugprone-string-literal-with-embedded-nul)
  for (const auto& [isas, counts] : questions) {
    const FakeCpu fake;
    isakit_cpu cpu{};
    isakit_meet_cpu(&cpu, FakeCpu::ask, &fake);
    isakit_decision decision{};
    isakit_decide(&cpu, isas.c_str(), nullptr, &decision);
    CHECK(decision.chosen + 1 == std::count(isas.begin(), isas.end(), '\0'));
    CHECK(std::pair(fake.cpuids, fake.xgetbvs) == counts);
  }
}

TEST_CASE("cpu_features finds the same features on this machine") {
  const cpu_features::X86Features theirs = cpu_features::GetX86Info().features;
  int compared = 0;
  for (int row = 0; row < cpu_features::X86_LAST_; ++row) {
    const auto id = static_cast<cpu_features::X86FeaturesEnum>(row);
    const Feature* feature = find_feature(Arch::x86_64, cpu_features::GetX86FeaturesEnumName(id));
    if (feature == nullptr) continue;
    INFO(feature->name);
    const bool found = cpu_features::GetX86FeaturesEnumValue(&theirs, id) != 0;
    // It gates some features on the OS, and others, such as F16C, not.
    CHECK(includes(found ? host_cpu().present : ~host_cpu().usable, feature->bit));
    ++compared;
  }
  CHECK(compared > 35);
}

}  // namespace isakit
