#include <random>
#include <thread>

#include "analysis/graph/summary.hpp"
#include "analysis/rules/isa_names.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t start = 0x1000;

/// What stands before the one instruction of `code` that needs a feature.
Gate gate_in(std::string_view code) {
  Image image;
  image.arch = Arch::x86_64;
  image.regions.push_back({start, code.size(), code, true, false, {}, ""});
  image.functions.push_back({start, code.size(), "f"});
  const Module module = analyse(std::move(image), nullptr);
  REQUIRE(module.sites.size() == 1);
  return module.sites[0].gate;
}

#define VZEROUPPER "\xC5\xF8\x77"
#define RET "\xC3"

TEST_CASE("a branch stands before its sides, and not before their join") {
  CHECK(gate_in(VZEROUPPER RET) == Gate::always);
  CHECK(gate_in("\x85\xFF\x74\x03" VZEROUPPER RET) == Gate::flag);        // test edi, edi; jz
  CHECK(gate_in("\x85\xFF\x74\x01\x90" VZEROUPPER RET) == Gate::always);  // the jump is over a nop
  CHECK(gate_in("\x48\x39\xF7\x72\x03" VZEROUPPER RET) == Gate::open);    // cmp rdi, rsi; jb
}

TEST_CASE("an assertion leaves the rest unconditional") {
  CHECK(gate_in("\x85\xFF\x75\x02\x0F\x0B" VZEROUPPER RET) == Gate::always);  // test; jnz; ud2
}

TEST_CASE("a remembered form decodes as a new one does") {
  std::mt19937 random(1);
  std::vector<std::string> samples(20000, std::string(longest_instruction, '\0'));
  for (std::string& sample : samples) {
    for (char& byte : sample) byte = static_cast<char>(random());
  }
  // Each thread has its own memory of forms, and the two orders fill theirs with other samples.
  const auto decode_all = [&](bool backwards) {
    std::vector<std::array<std::uint64_t, 6>> results(samples.size());
    std::thread([&] {
      for (std::size_t step = 0; step < samples.size(); ++step) {
        const std::size_t at = backwards ? samples.size() - 1 - step : step;
        const Instruction each = decode_instruction(Arch::x86_64, samples[at], start);
        results[at] = {each.length,
                       each.target,
                       std::hash<FeatureSet>()(each.needs),
                       static_cast<std::uint64_t>(each.immediate),
                       each.traits,
                       static_cast<std::uint64_t>(each.flow)};
      }
    }).join();
    return results;
  };
  CHECK((decode_all(false) == decode_all(true)));
}

TEST_CASE("an instruction that the bytes cut short does not decode") {
  const std::string_view call = "\xE8\x01\0\0\0"sv;
  CHECK(decode_instruction(Arch::x86_64, call, start).target == start + 6);
  CHECK(decode_instruction(Arch::x86_64, call.substr(0, 4), start).flow == Flow::invalid);
}

TEST_CASE("a function warns of a feature only by the last word of its own name") {
  const FeatureSet avx2 = features_named(Arch::x86_64, "avx2");
  for (const char* name :
       {"dot_avx2", "DotAVX2", "dotAvx2", "dot_avx512", "dot_x86_64_v3", "_ZGVdN4v_f",
        "dot_avx2.part.0", "dot_avx2.cpp.o", "_ZN2ns8dot_avx2IfEEvPT_", "?dot_avx2@ns@@YAXXZ",
        "_ZN2ns8dot_avx217h0123456789abcdefE"}) {
    INFO(name);
    CHECK(warns_of(Arch::x86_64, name, avx2));
  }
  for (const char* name : {"dot", "dot_sse4", "dot_neon", "avx2_dot", "dotavx2", "_ZN4avx23dotEv",
                           "_Z3dotP4avx2", "_Z3dotI4avx2Evv", "_ZGVZ4mainE1x", "", "_"}) {
    INFO(name);
    CHECK_FALSE(warns_of(Arch::x86_64, name, avx2));
  }
  CHECK(warns_of(Arch::x86_64, "dot_sse4_1", features_named(Arch::x86_64, "ssse3")));
}

TEST_CASE("the builds of a library differ by the words for ISAs in their names") {
  CHECK(names_an_isa("libblas_HASWELL.so"));
  CHECK_FALSE(names_an_isa("libfmax.so"));
  CHECK(without_isa_words("/p/libggml-cpu-haswell.so") ==
        without_isa_words("/p/libggml-cpu-x64.so"));
  CHECK(without_isa_words("/p/liba-avx2.so") != without_isa_words("/p/libb.so"));
}

}  // namespace
}  // namespace isakit
