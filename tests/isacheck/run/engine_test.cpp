#include "isacheck/cpu/names.hpp"
#include "isacheck/run/arch/x86_64/cpuid_emulation.hpp"
#include "isacheck/run/choice.hpp"
#include "isacheck/run/explain/finding.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "tests/common/catch.hpp"

namespace isakit::run {
namespace {

FeatureSet features(const char* cpu) { return find_cpu(cpu).features.usable; }

Means means(const char* host, bool faulting, std::optional<FeatureSet> qemu) {
  return {find_cpu(host).features, faulting, qemu};
}

std::string refusal(const char* cpu, const char* wanted, const Means& machine) {
  try {
    choose_engine(find_cpu(cpu), wanted, machine);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("the loader's detection finds every named CPU in its emulation, whatever the host") {
  const CpuidSource everything = [](std::uint32_t, std::uint32_t) {
    return CpuidAnswer{~0U, ~0U, ~0U, ~0U};
  };
  for (const NamedCpu& named : named_cpus()) {
    if (named.cpu.features.arch != Arch::x86_64) continue;
    const Cpu cpu = with_identity(named.cpu);
    CpuidLeaves leaves;
    for (std::uint32_t low = 0; low < 64; ++low) {
      for (const std::uint32_t leaf : {low, first_extended_leaf + low}) {
        for (const std::uint32_t subleaf : {0, 1}) {
          leaves[{leaf, subleaf}] = emulated_answer(cpu, everything, leaf, subleaf);
        }
      }
    }
    const Cpu seen = cpu_from_cpuid(leaves, ~0U);
    CAPTURE(cpu.name);
    CHECK(seen.features.usable == cpu.features.usable);
    CHECK(std::tie(seen.name, seen.vendor, seen.signature) ==
          std::tie(cpu.name, cpu.vendor, cpu.signature));
  }
}

TEST_CASE("an ISA borrows the identity of a CPU of its level") {
  const auto signature = [](const char* cpu) { return with_identity(find_cpu(cpu)).signature; };
  CHECK(signature("x86-64") == signature("nocona"));
  CHECK(signature("x86-64-v2") == signature("nehalem"));
  CHECK(signature("x86-64-v3") == signature("haswell"));
  CHECK(signature("x86-64-v4") == signature("skylake-avx512"));
}

TEST_CASE("ptrace is preferred, and qemu provides what the host lacks") {
  const Cpu cpu = find_cpu("haswell");
  const FeatureSet qemu = features("haswell");
  CHECK(choose_engine(cpu, "auto", means("znver4", true, qemu)).engine == EngineKind::ptrace);
  CHECK(choose_engine(cpu, "qemu", means("znver4", true, qemu)).engine == EngineKind::qemu);
  CHECK(choose_engine(cpu, "auto", means("znver4", false, qemu)).engine == EngineKind::qemu);
  CHECK(choose_engine(cpu, "auto", means("nehalem", true, qemu)).engine == EngineKind::qemu);
  CHECK(choose_engine(cpu, "auto", means("graviton3", false, qemu)).engine == EngineKind::qemu);
}

TEST_CASE("a refusal gives each engine's obstacle") {
  const std::string text = refusal("x86-64-v4", "auto", means("haswell", true, features("avx2")));
  CHECK(contains(text, "this machine lacks avx512f"));
  CHECK(contains(text, "does not emulate avx512f"));
  CHECK(contains(refusal("nehalem", "auto", means("haswell", false, {})), "install qemu-user"));
  CHECK(contains(refusal("haswell", "ptrace", means("nehalem", true, features("haswell"))),
                 "the qemu engine would run it"));
}

TEST_CASE("an incidental feature is left out with a word, unless it was asked for") {
  const Means intel = means("icelake", true, {});
  const Choice choice = choose_engine(find_cpu("znver1"), "auto", intel);
  CHECK(choice.features == features("znver1,-sse4a"));
  CHECK(choice.limits.back() == "It cannot provide sse4a.");
  CHECK(contains(refusal("haswell+sse4a", "auto", intel), "lacks sse4a"));
}

TEST_CASE("a fault is laid at the door of the CPU, the OS, the engine or the program") {
  constexpr std::string_view avx2 = "\xC5\xFD\xFE\xC0", tilezero = "\xC4\xE2\x7B\x49\xC0";
  const FeatureSet old = features("nehalem"), all = features("sapphirerapids");
  const auto fault = [](std::string_view code, FeatureSet present, FeatureSet usable,
                        FeatureSet provided) {
    return diagnose(Arch::x86_64, code, {Arch::x86_64, present, usable}, provided).value().fault;
  };
  CHECK(fault(avx2, old, old, old) == Fault::missing);
  CHECK(fault(avx2, all, old, old) == Fault::disabled);
  CHECK(fault(avx2, all, all, old) == Fault::not_provided);
  CHECK(fault(tilezero, all, all, all) == Fault::not_requested);
  CHECK(fault("\x0F\x0B", all, all, all) == Fault::trap);
  CHECK(fault("\x0F\xB9\xC0", all, all, all) == Fault::trap);
  CHECK(fault("\x06", all, all, all) == Fault::unknown);
  CHECK_FALSE(diagnose(Arch::x86_64, avx2, {Arch::x86_64, all, all}, all).has_value());
  CHECK(diagnose(Arch::aarch64, {"\0\0\0\0", 4}, {Arch::aarch64}, 0).value().fault == Fault::trap);
}

}  // namespace
}  // namespace isakit::run
