#include "isa/isa.hpp"

#include "support/error.hpp"
#include "support/text.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

std::string refusal_of(std::string_view name) {
  try {
    parse_isa(name);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("an ISA has one canonical name") {
  CHECK(parse_isa("avx2").name == "x86-64-v3");
  CHECK(parse_isa("X86_64_V2").name == "x86-64-v2");
  CHECK(parse_isa("x86-64-v3+pclmulqdq+aes+avx2").name == "x86-64-v3+aes+pclmul");
  CHECK(parse_isa("avx512+avx512_vnni").name == "x86-64-v4+avx512vnni");
  CHECK(parse_isa("x86-64-v4+amx-tile+amx-int8").name == "x86-64-v4+amx-int8");
  CHECK(parse_isa("aarch64+sve2+sve+dotprod").name == "aarch64+dotprod+sve2");
  CHECK(parse_isa("aarch64+pmull").name == "aarch64+aes");
}

TEST_CASE("every feature's least ISA reads back from its name") {
  for (const Arch arch : {Arch::x86_64, Arch::aarch64}) {
    for (const Feature& feature : features_of(arch)) {
      const Isa isa = isa_with(arch, feature.bit);
      CHECK(includes(isa.features, feature.bit));
      CHECK(parse_isa(isa.name).features == isa.features);
    }
  }
}

TEST_CASE("an unknown name gets the nearest known one") {
  CHECK(contains(refusal_of("avx3"), "Did you mean 'avx2'"));
  CHECK(contains(refusal_of("x86-64-v4+avx512vni"), "Did you mean 'avx512vnni'"));
  CHECK(contains(refusal_of("fma"), "'x86-64+fma'"));
  CHECK(contains(refusal_of("x86-64+"), "unknown feature"));
  CHECK(contains(refusal_of(""), "unknown ISA"));
}

TEST_CASE("clearing any one feature of an ISA deselects it") {
  for (const Arch arch : {Arch::x86_64, Arch::aarch64}) {
    std::vector<Isa> candidates = default_isas(arch);
    for (const Feature& feature : features_of(arch))
      candidates.push_back(isa_with(arch, feature.bit));
    for (const Isa& isa : candidates) {
      const std::vector<Isa> list = {levels_of(arch).front(), isa};
      CHECK(select_isa(list, all_features) == 1U);
      for (const Feature& feature : features_of(arch)) {
        const std::size_t expected = includes(isa.features, feature.bit) ? 0 : 1;
        CHECK(select_isa(list, ~feature.bit) == expected);
      }
    }
  }
}

TEST_CASE("the cap only lowers the choice, and never below the baseline") {
  const std::vector<Isa> list = {parse_isa("avx2"), parse_isa("avx512")};
  CHECK(select_isa(list, all_features, parse_isa("x86-64").features) == 0U);
  CHECK(select_isa(list, list[0].features, all_features) == 0U);
  CHECK_FALSE(select_isa(list, parse_isa("sse4").features));
}

TEST_CASE("Arm features are sets, not a ladder") {
  const std::vector<Isa> list = default_isas(Arch::aarch64);
  CHECK(select_isa(list, parse_isa("aarch64+sve2").features) == 0U);
  CHECK(select_isa(list, ~find_feature(Arch::aarch64, "sve")->bit) == 1U);
}

}  // namespace isakit
