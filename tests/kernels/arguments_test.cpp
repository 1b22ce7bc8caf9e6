// What only a C++ caller can get wrong. test_python.py covers shapes, types and options.
#include "tests/kernels/harness.hpp"

namespace isakit::kernels::testing {
namespace {

std::string refusal(const Input<float>& x, const View<float>& out) {
  try {
    transpose(x, out);
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("a wrong view is refused by name, before anything is written", "[arguments]") {
  using Catch::Matchers::StartsWith;
  std::vector<float> in(12, 1), result(12);
  const Input<float> x{in.data(), {2, 3}};
  const View<float> out{result.data(), {3, 2}};
  constexpr Index vast = Index{1} << 62;
  const auto* unaligned = reinterpret_cast<const float*>(reinterpret_cast<char*>(in.data()) + 1);

  CHECK_THAT(refusal({nullptr, {2, 3}}, out), StartsWith("transpose: x is a null pointer"));
  CHECK_THAT(refusal({unaligned, {2, 3}}, out), StartsWith("transpose: x is not aligned"));
  CHECK_THAT(refusal({in.data(), {2, -3}}, out),
             StartsWith("transpose: x has shape [2,-3], with a negative"));
  CHECK_THAT(refusal({in.data(), {vast, vast}}, out),
             Catch::Matchers::EndsWith("whose size overflows."));
  CHECK_THAT(refusal({in.data(), {2, 3}, {1}}, out),
             StartsWith("transpose: x has shape [2,3] but strides [1]"));
  CHECK_THAT(refusal({in.data(), {2, 3}, {1, -vast}}, out),
             Catch::Matchers::EndsWith("overflow an address."));
  CHECK_THAT(refusal(x, {result.data(), {2, 3}}),
             StartsWith("transpose: out has shape [2,3], but"));
  CHECK_THAT(refusal(x, {result.data(), {3, 2}, {1, 1}}),
             StartsWith("transpose: out has strides [1,1]"));
  CHECK_THAT(refusal({result.data() + 5, {2, 3}}, out), StartsWith("transpose: out overlaps x"));
  CHECK(result == std::vector<float>(12));
  CHECK(refusal({result.data() + 6, {2, 3}}, out).empty());
}

TEST_CASE("views may have any strides", "[arguments]") {
  const std::vector<double> x{1, 2, 3, 4, 5, 6};
  std::vector<double> out(8);
  transpose({x.data() + 5, {2, 2}, {-3, -2}}, {out.data(), {2, 2}, {2, 4}});
  CHECK(out == std::vector<double>{6, 0, 4, 0, 3, 0, 1, 0});
}

TEST_CASE("caches that the CPU does not report get a default", "[arguments]") {
  const Caches defaults;
  const Caches some = plausible({0, Index{1} << 20, -1});
  CHECK(some.l1 == defaults.l1);
  CHECK(some.l2 == Index{1} << 20);
  CHECK(some.l3 == defaults.l3);
  CHECK(plausible({Index{1} << 30, 0, 0}).l1 == defaults.l1);
}

}  // namespace
}  // namespace isakit::kernels::testing
