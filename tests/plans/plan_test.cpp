#include "formats/isakit/plan.hpp"

#include "tests/common/catch.hpp"

namespace isakit {
namespace {

TEST_CASE("a name in a plan is the same for overloads, instances, clones and variants") {
  const auto [symbol, name] = GENERATE(table<const char*, const char*>({
      {"blur", "blur"},
      {"blur.constprop.0.main.x86_64_v3", "blur"},
      {"_ZN5image4blurEPfi.main.x86_64.for3", "image::blur"},
      {"_ZN5image4blurIfEEvPT_", "image::blur"},
      {"_ZN12_GLOBAL__N_14blurEv", "blur"},
      {"_ZN1a12_GLOBAL__N_14blurEv", "a::blur"},
      {"_ZNK3BoxISt4pairIiiEE3getB5cxx11Ev", "Box::get"},
      {"_ZN3BoxD2Ev", "Box::~Box"},
      {"_ZN3BoxclEi", "Box::operator"},
      {"_ZltRK3BoxS1_", "operator"},
      {"_ZN3BoxcviEv", "Box::operator"},
      {"_Z9operatorsv", "operators"},
      {"_ZZ4workiENKUlvE_clEv", "work"},
      {"_Z3sumIiEDTplfp_fp_ET_", "sum"},
      {"_ZThn8_N3Box3runEv", "Box::run"},
      {"?blur@image@@YAXPEAMH@Z", "image::blur"},
      {"__solver_MOD_step", "__solver_MOD_step"},
      {"größe", "größe"},
      {"\xef\xbb\xbf", "_\xef\xbb\xbf"},
      {"#a\n", "_a_x0a"},
  }));
  CAPTURE(symbol);
  const std::string found = name_in_plan(symbol);
  CHECK(found == name);
  DispatchPlan plan;
  plan.sources["a.c"][found] = {{parse_isa("avx2"), true}};
  CHECK(parse_plan(write_plan(plan)).sources.at("a.c").count(found) == 1);
}

TEST_CASE("a plan reads the same however it was saved") {
  const std::string clean =
      "isakit-plan 1\n[a [1].c]\nf: x86-64-v2 x86-64-v4?\n[b.c]\nn::g: x86-64-v3\n";
  std::string wide = "\xff\xfe";
  for (const char letter : clean) wide += {letter, '\0'};
  const Words ways = {
      wide,
      std::string("\xef\xbb\xbfisakit-plan 1\r\n[a [1].c]\r\nf: x86-64-v2 "
                  "x86-64-v4?\r\n[b.c]\r\nn::g: x86-64-v3"),
      std::string("# ours\n isakit-plan 1 \n\n[b.c] # why\n\tn::g :\tavx2  # why\n[a "
                  "[1].c]\nf: sse4, x86-64-v4?\n"),
      std::string("isakit-plan 1\n[b.c]\nn::g: x86-64-v3\nisakit-plan 1\n[a "
                  "[1].c]\nf: x86-64-v2\nf: x86-64-v4?")};
  for (const std::string& saved : ways) {
    CHECK(write_plan(parse_plan(saved)) == write_plan(parse_plan(clean)));
    CHECK(!parse_plan(saved).sources.at("a [1].c").at("f").back().is_measured);
  }
}

TEST_CASE("damage is refused with its line") {
  const auto [text, start] = GENERATE(table<const char*, const char*>({
      {"[a.c]\nf: avx2", "line 1: a plan starts with"},
      {"isakit-plan 1\nf: avx2", "line 2: 'f' has no source"},
      {"isakit-plan 1\n[a.c", "line 2: '[a.c' is not a source"},
      {"isakit-plan 1\n[]", "line 2: '[]' is not a source"},
      {"isakit-plan 1\n[a.c]\nf:", "line 3: 'f' has no ISA"},
      {"isakit-plan 1\n[a.c]\nn::f avx2", "line 3: 'n::f avx2' is not a function"},
      {"isakit-plan 1\n[a.c]\n<<<<<<< HEAD", "line 3: '<<<<<<< HEAD' is not a function"},
      {"isakit-plan 1\n[a.c]\n\nf: avx3", "line 4: "},
  }));
  CHECK_THROWS_WITH(parse_plan(text), Catch::StartsWith(start));
}

}  // namespace
}  // namespace isakit
