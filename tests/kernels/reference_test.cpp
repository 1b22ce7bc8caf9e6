// Every kernel against its reference, on the variant that ISAKIT_MAX_ISA and the CPU select.
#include "kernels/conv/reference.hpp"

#include <map>

#include "kernels/matmul/reference.hpp"
#include "kernels/prelu/reference.hpp"
#include "kernels/spectrogram/reference.hpp"
#include "kernels/transpose/reference.hpp"
#include "tests/kernels/harness.hpp"

namespace isakit::kernels::testing {
namespace {

/// Returns the implementation that took the call.
template <class T>
std::string check_conv(Random& random, const Shape& x_shape, const Shape& w_shape,
                       const Conv2dOptions& options) {
  std::string implementation = explain<T>(x_shape, w_shape, options).implementation;
  INFO(to_text(x_shape) << " by " << to_text(w_shape) << " through " << implementation);
  const Guarded<T> x(random, x_shape, random.one_in(4)), w(random, w_shape, random.one_in(8));
  const Guarded<T> bias(random, {w_shape[0]}, random.one_in(8));
  const bool biased = random.one_in(2);
  const Shape shape = conv2d_shape(x_shape, w_shape, options);
  const Input<T> image = x.input(), filters = w.input();
  check<T>(
      random, shape,
      [&](const View<T>& out) {
        conv2d(image, filters, biased ? std::optional(bias.input()) : std::nullopt, out, options);
      },
      [&](Index at) {
        const Index column = next_digit(at, shape[3]), row = next_digit(at, shape[2]);
        return reference::conv2d(image, filters, biased ? bias.data() : nullptr, options,
                                 at / shape[1], at % shape[1], row, column);
      },
      rounding<T>(w_shape[1] * w_shape[2] * w_shape[3]));
  return implementation;
}

/// An image that gives about this many outputs along an axis.
Index input_size(Random& random, Index outputs, Index taps, const Conv2dOptions& options,
                 Index Size2d::* side) {
  const Index stride = options.stride.*side;
  const Index padded = (outputs - 1) * stride + (taps - 1) * options.dilation.*side + 1;
  return std::max(padded + random.between(0, stride - 1) - 2 * options.padding.*side, Index{1});
}

/// Leading axes that broadcast to `shape`.
Shape narrowed(Random& random, const Shape& shape) {
  Shape kept(shape.end() - random.between(0, static_cast<Index>(shape.size())), shape.end());
  for (Index& extent : kept) extent = random.one_in(2) ? 1 : extent;
  return kept;
}

template <class T>
void check_spectrogram(Random& random, Index nfft, Index frames) {
  const Index hop = random.size(2 * nfft);
  INFO(frames << " frames of " << nfft << ", hop " << hop);
  const Index samples =
      frames == 0 ? nfft - 1 : nfft + (frames - 1) * hop + random.pick({0, hop - 1});
  const Guarded<T> x(random, {samples}, false), window(random, {nfft}, false);
  if (samples != 0 && random.one_in(4)) x.data()[random.between(0, samples - 1)] = std::nanf("");
  const bool hann = random.one_in(2);
  const reference::Spectrum spectrum(nfft);
  check<T>(
      random, {nfft / 2 + 1, frames},
      [&](const View<T>& out) {
        spectrogram(x.input(), nfft, hop, hann ? std::nullopt : std::optional(window.input()), out);
      },
      [&](Index at) {
        return spectrum.power(x.data() + at % frames * hop, hann ? nullptr : window.data(),
                              at / frames);
      },
      (8 + std::sqrt(nfft)) * rounding<T>(nfft));
}

TEST_CASE("the variant is the one asked for, and has its Highway target", "[harness]") {
  const std::map<std::string, std::vector<std::string>> targets = {
      {"x86-64", {"SSE2", "EMU128", "SCALAR", "Emu128", "Scalar"}},  // SSE2 came with Highway 1.0.4
      {"x86-64-v2", {"SSE4"}},
      {"x86-64-v3", {"AVX2"}},
      {"x86-64-v4", {"AVX3"}},
      {"aarch64", {"NEON", "NEON_WITHOUT_AES"}},
      {"aarch64+dotprod", {"NEON", "NEON_WITHOUT_AES"}},
      {"aarch64+dotprod+sve2", {"SVE2"}},
  };
  if (const char* cap = std::getenv("ISAKIT_MAX_ISA")) REQUIRE(isa() == std::string(cap));
  REQUIRE_THAT(targets.at(isa()), Catch::Matchers::VectorContains(std::string(highway_target())));
}

TEMPLATE_TEST_CASE("conv2d, of any geometry", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    const auto pair = [&](const Shape& values) {
      return Size2d{random.pick(values), random.pick(values)};
    };
    Conv2dOptions options{pair({1, 1, 1, 2, 2, 3, 9}), pair({0, 0, 1, 2, 11}),
                          pair({1, 1, 1, 2, 3, 6}), random.pick({1, 1, 2, 3})};
    if (random.one_in(4)) options = {1, 0, options.dilation, options.groups, random.one_in(2)};
    const Shape w{options.groups * random.size(14), random.size(9), random.size(7), random.size(7)};
    const Shape x{random.size(2), options.groups * w[1],
                  input_size(random, random.size(20), w[2], options, &Size2d::height),
                  input_size(random, random.size(70), w[3], options, &Size2d::width)};
    check_conv<TestType>(random, x, w, options);
  });
}

TEMPLATE_TEST_CASE("conv2d, depthwise 3x3", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    const Index groups = random.size(4);
    check_conv<TestType>(random,
                         {random.size(2), groups, 2 + random.size(30), 2 + random.size(200)},
                         {groups * random.size(5), 1, 3, 3},
                         {1, {random.between(0, 3), random.between(0, 1)}, 1, groups});
  });
}

TEMPLATE_TEST_CASE("conv2d, with many channels", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    if (!random.one_in(4)) return;  // the reference is slow
    const Index groups = random.pick({1, 1, 2}), inputs = 15 + random.size(60);
    const Index taps = random.pick({1, 3, 3, 3});
    check_conv<TestType>(
        random, {random.size(2), groups * inputs, random.between(4, 14), 7 + random.size(70)},
        {groups * (15 + random.size(60)), inputs, taps, taps},
        {1, {random.between(0, 2), random.between(0, 2)}, 1, groups});
  });
}

TEMPLATE_TEST_CASE("conv2d, through each implementation", "[harness]", float, double) {
  Random random(1);
  const auto taken = [&](const Shape& x, const Shape& w, const Conv2dOptions& options = {}) {
    return check_conv<TestType>(random, x, w, options);
  };
  CHECK(taken({1, 2, 9, 70}, {2, 1, 3, 3}, {1, 1, 1, 2}) == "depthwise3x3");
  CHECK(taken({1, 16, 20, 20}, {16, 16, 3, 3}, {1, 1}) == "winograd");
  CHECK(taken({1, 1, 20, 40}, {2, 1, 5, 5}) == (has_avx2() ? "jit" : "direct"));
  CHECK(taken({1, 8, 9, 9}, {8, 8, 2, 2}) == "direct");
  CHECK(taken({1, 1, 1, 70002}, {1, 1, 1, 70000}) == "plain");
  CHECK(taken({0, 2, 5, 5}, {3, 2, 3, 3}) == "plain");
  CHECK(taken({1, 2, 5, 5}, {0, 2, 3, 3}) == "plain");
  CHECK(taken({1, 0, 5, 5}, {3, 0, 3, 3}) == "plain");
  CHECK(taken({1, 2, 0, 5}, {3, 2, 3, 3}, {1, 2}) == "plain");
}

TEMPLATE_TEST_CASE("matmul", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    const Index m = random.size(50) - random.one_in(20),
                n = random.size(m < 7 ? 600 : 200) - random.one_in(20);
    const Index depth = random.size(random.one_in(4) ? 1200 : 60) - random.one_in(10);
    const Index a_count = random.pick({1, 1, 1, 2}), b_count = random.pick({1, 1, 1, 3});
    INFO(m << "x" << depth << "x" << n);
    const Guarded<TestType> a(random, {a_count, 1, m, depth}, random.one_in(4));
    const Guarded<TestType> b(random, {b_count, depth, n}, random.one_in(4));
    check<TestType>(
        random, {a_count, b_count, m, n},
        [&](const auto& out) { matmul(a.input(), b.input(), out); },
        [&](Index at) {
          const Index j = next_digit(at, n), i = next_digit(at, m);
          return reference::matmul(a.data() + at / b_count * m * depth,
                                   b.data() + at % b_count * depth * n, depth, n, i, j);
        },
        rounding<TestType>(depth));
  });
}

TEMPLATE_TEST_CASE("prelu", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    Shape shape{random.size(3), random.size(5) - random.one_in(10), random.size(12),
                random.size(700)};
    if (random.one_in(3)) shape = {2, random.size(2000), random.size(20)};
    if (random.one_in(8)) shape = narrowed(random, shape);
    const Guarded<TestType> x(random, shape, true), slope(random, narrowed(random, shape), true);
    const Input<TestType> values = x.input(), slopes = slope.input();
    INFO(to_text(shape) << " by " << to_text(slopes.shape));
    check<TestType>(
        random, shape, [&](const auto& out) { prelu(values, slopes, out); },
        [&](Index at) { return reference::prelu(values, slopes, at); }, 0);
  });
}

TEMPLATE_TEST_CASE("transpose", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    const Index rows = random.size(600) - random.one_in(10), columns = random.size(200);
    const Shape shape{random.size(2), random.one_in(4) ? round_up(rows, 16) : rows, columns};
    INFO(to_text(shape));
    const Guarded<TestType> x(random, shape, true);
    const Input<TestType> values = x.input();
    check<TestType>(
        random, {shape[0], shape[2], shape[1]}, [&](const auto& out) { transpose(values, out); },
        [&](Index at) { return reference::transpose(values, at); }, 0);
  });
}

TEMPLATE_TEST_CASE("spectrogram", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    const Index nfft = random.one_in(3) ? Index{1} << random.between(0, 8) : random.size(300);
    check_spectrogram<TestType>(random, nfft, random.between(0, 36));
  });
  Random random(1);
  check_spectrogram<TestType>(random, 1024, 3);
}

}  // namespace
}  // namespace isakit::kernels::testing
