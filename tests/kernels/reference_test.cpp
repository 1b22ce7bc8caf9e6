// Every kernel against its reference, on the variant that ISAKIT_MAX_ISA and the CPU select.
#include "kernels/conv/reference.hpp"

#include <map>

#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"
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
  const auto offsets = biased ? std::optional(bias.input()) : std::nullopt;
  std::vector<double> wanted(count_of(shape));
  for (std::size_t position = 0; position < wanted.size(); ++position) {
    auto at = static_cast<Index>(position);
    const Index column = next_digit(at, shape[3]), row = next_digit(at, shape[2]);
    wanted[position] = reference::conv2d(image, filters, biased ? bias.data() : nullptr, options,
                                         at / shape[1], at % shape[1], row, column);
  }
  const auto hold = [&](const std::function<void(const View<T>&)>& kernel) {
    check<T>(
        random, shape, kernel, [&](Index at) { return wanted[at]; },
        rounding<T>(w_shape[1] * w_shape[2] * w_shape[3]));
  };
  hold([&](const View<T>& out) { conv2d(image, filters, offsets, out, options); });
  const PreparedConv2d<T> prepared(filters, offsets, options);
  hold([&](const View<T>& out) { prepared(image, out); });

  // The estimates choose these only for some shapes, and they must be right for all that they take.
  const Conv conv = checked_conv(x_shape, w_shape, options);
  if (conv.out_count() == 0 || x.count() == 0) return implementation;
  for (const Implementation<T>& each :
       {pointwise_implementation<T>(), across_filters_implementation<T>(),
        tap_by_tap_implementation<T>(), across_channels_implementation<T>(),
        direct_implementation<T>()}) {
    if (each.estimate(conv, false).refusal != nullptr) continue;
    INFO("forced through " << each.name);
    KeptWeights<T> kept;
    const auto run = [&, is_prepared = random.one_in(2)](T* out) {
      return each.offer(conv, threads_for(1e3))
          .run({x.data(), w.data(), biased ? bias.data() : nullptr, out,
                is_prepared ? &kept : nullptr});
    };
    const bool is_finite =
        std::all_of(w.data(), w.data() + w.count(), [](T value) { return std::isfinite(value); });
    if (!is_finite && each.name == std::string("tap-by-tap")) {
      CHECK_FALSE(run(Guarded<T>(random, shape).data()));
    } else {
      hold([&](const View<T>& out) { REQUIRE(run(out.data)); });
    }
  }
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

TEMPLATE_TEST_CASE("conv2d, depthwise in many channels", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    if (!random.one_in(2)) return;
    const Index groups = random.between(14, 40);
    const Conv2dOptions options{{random.pick({1, 1, 2, 3}), random.pick({1, 1, 2, 3})},
                                {random.between(0, 4), random.between(0, 4)},
                                random.pick({1, 1, 2}),
                                groups};
    const Shape w{groups, 1, random.size(7), random.size(7)};
    check_conv<TestType>(random,
                         {random.size(2), groups,
                          input_size(random, random.size(16), w[2], options, &Size2d::height),
                          input_size(random, random.size(16), w[3], options, &Size2d::width)},
                         w, options);
  });
}

TEMPLATE_TEST_CASE("conv2d, with a vast stride over a vast padding", "[harness]", float, double) {
  Random random(1);
  for (const Index vast : {Index{1} << 31, Index{1} << 58}) {
    for (const Index groups : {1, 64}) {
      const Shape w{64, 64 / groups, 3, 3};
      check_conv<TestType>(random, {1, 64, 1, 62}, w, {{vast, 1}, {vast, 1}, 1, groups});
      check_conv<TestType>(random, {1, 64, 62, 1}, w, {{1, vast}, {1, vast}, 1, groups});
    }
  }
}

TEMPLATE_TEST_CASE("conv2d, deep and on small images", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    if (!random.one_in(4)) return;
    const Index groups = random.pick({1, 1, 2}), taps = random.pick({1, 1, 2, 3});
    const Index inputs = random.size(700 / taps / taps);
    check_conv<TestType>(
        random, {random.size(3), groups * inputs, taps + random.size(5), taps + random.size(6) - 1},
        {groups * random.size(300), inputs, taps, taps},
        {random.pick({1, 1, 2}), random.between(0, taps / 2), 1, groups});
  });
}

TEMPLATE_TEST_CASE("conv2d, of mostly padding", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    if (!random.one_in(4)) return;
    const Index groups = random.pick({1, 1, 2}), taps = random.pick({3, 3, 5, 7});
    const Index inputs = random.size(taps == 3 ? 200 : 50), dilation = random.between(2, 8);
    check_conv<TestType>(random,
                         {random.size(3), groups * inputs, random.size(14), random.size(14)},
                         {groups * random.size(90), inputs, taps, taps},
                         {random.pick({1, 1, 2}), taps / 2 * dilation, dilation, groups});
  });
}

TEMPLATE_TEST_CASE("conv2d, with an infinite weight that meets only padding", "[harness]", float,
                   double) {
  const Shape x_shape{1, 40, 12, 12}, w_shape{32, 40, 5, 5};
  const Conv2dOptions options{1, 12, 6};
  REQUIRE(explain<TestType>(x_shape, w_shape, options).implementation == "tap-by-tap");
  Random random(1);
  const Guarded<TestType> x(random, x_shape, false), w(random, w_shape, false);
  w.data()[w.count() - 1] = std::numeric_limits<TestType>::infinity();
  const Guarded<TestType> out(random, {1, 32, 12, 12});
  if (GENERATE(false, true)) {
    PreparedConv2d<TestType>(w.input(), std::nullopt, options)(x.input(), out.view());
  } else {
    conv2d(x.input(), w.input(), std::nullopt, out.view(), options);
  }
  for (Index at = 0; at < out.count(); ++at)
    REQUIRE(std::isnan(out.data()[at]) == (at >= 31 * 144));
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
  CHECK(taken({1, 64, 32, 32}, {48, 64, 3, 3}, {1, 1}) == "winograd");
  CHECK((taken({1, 1, 20, 40}, {2, 1, 5, 5}) == "jit") == has_avx2());
  CHECK(taken({1, 8, 30, 130}, {9, 8, 1, 3}) == "direct");
  CHECK(taken({1, 24, 32, 32}, {6, 24, 1, 1}) == "pointwise");
  // Only wide vectors make it worth turning the weights around for one call.
  if (vector_lanes<TestType>() == 16)
    CHECK(taken({1, 3, 48, 48}, {64, 3, 8, 8}, {8}) == "across-filters");
  CHECK(taken({1, 40, 12, 12}, {32, 40, 5, 5}, {1, 12, 6}) == "tap-by-tap");
  CHECK(taken({1, 64, 3, 3}, {64, 1, 5, 5}, {1, 2, 1, 64}) == "across-channels");
  CHECK(taken({1, 1, 1, 70002}, {1, 1, 1, 70000}) == "plain");
  CHECK(taken({0, 2, 5, 5}, {3, 2, 3, 3}) == "plain");
  CHECK(taken({1, 2, 5, 5}, {0, 2, 3, 3}) == "plain");
  CHECK(taken({1, 0, 5, 5}, {3, 0, 3, 3}) == "plain");
  CHECK(taken({1, 2, 0, 5}, {3, 2, 3, 3}, {1, 2}) == "plain");
}

TEMPLATE_TEST_CASE("matmul", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    const Index m = random.size(50) - random.one_in(20),
                n = random.size(m < 13 ? 600 : 200) - random.one_in(20);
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

TEMPLATE_TEST_CASE("matmul, prepared", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    const Index m = random.size(40), n = random.size(300) - random.one_in(20);
    const Index depth = random.size(random.one_in(4) ? 1200 : 60) - random.one_in(10),
                count = random.size(2);
    INFO(m << "x" << depth << "x" << n);
    const Guarded<TestType> a(random, {count, m, depth}, random.one_in(4)),
        b(random, {depth, n}, random.one_in(4));
    const PreparedMatmul<TestType> prepared(b.input());
    check<TestType>(
        random, {count, m, n}, [&](const auto& out) { prepared(a.input(), out); },
        [&](Index at) { return reference::matmul(a.data(), b.data(), depth, n, at / n, at % n); },
        rounding<TestType>(depth));
  });
}

/// Holds a product to the reference, unprepared and prepared.
template <class T>
void check_product(Random& random, Index m, Index depth, Index n) {
  INFO(m << "x" << depth << "x" << n);
  const Guarded<T> a(random, {m, depth}, random.one_in(4)), b(random, {depth, n}, random.one_in(4));
  std::vector<double> wanted(m * n);
  for (Index at = 0; at < m * n; ++at)
    wanted[at] = reference::matmul(a.data(), b.data(), depth, n, at / n, at % n);
  const PreparedMatmul<T> prepared(b.input());
  const auto hold = [&](const std::function<void(const View<T>&)>& kernel) {
    check<T>(random, {m, n}, kernel, [&](Index at) { return wanted[at]; }, rounding<T>(depth));
  };
  hold([&](const View<T>& out) { matmul(a.input(), b.input(), out); });
  hold([&](const View<T>& out) { prepared(a.input(), out); });
}

TEMPLATE_TEST_CASE("matmul, of a few rows and more than fits a cache", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    if (!random.one_in(16)) return;  // the reference is slow
    const Index m = random.size(34), n = random.between(200, 2000);
    check_product<TestType>(random, m, 2100000 / size_of<TestType> / n + random.size(70), n);
  });
}

TEMPLATE_TEST_CASE("matmul, tall and shallow or thin", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    if (random.one_in(4))
      check_product<TestType>(random, random.size(300), random.size(12), random.size(900));
    if (random.one_in(4))
      check_product<TestType>(random, random.size(200), random.size(400), random.size(20));
    if (random.one_in(8))
      check_product<TestType>(random, random.size(20), 4000 + random.size(5000), random.size(9));
  });
}

TEMPLATE_TEST_CASE("matmul, of many tiny matrices", "[harness]", float, double) {
  for_each_seed([](Random& random) {
    const Index m = random.size(20), depth = random.size(20), n = random.size(40),
                count = 1 + random.size(40);
    const bool shares_a = random.one_in(4);
    INFO(count << " times " << m << "x" << depth << "x" << n);
    const Guarded<TestType> a(random, {shares_a ? 1 : count, m, depth}, random.one_in(4));
    const Guarded<TestType> b(random, {count, depth, n}, random.one_in(4));
    check<TestType>(
        random, {count, m, n}, [&](const auto& out) { matmul(a.input(), b.input(), out); },
        [&](Index at) {
          const Index j = next_digit(at, n), i = next_digit(at, m);
          return reference::matmul(a.data() + (shares_a ? 0 : at) * m * depth,
                                   b.data() + at * depth * n, depth, n, i, j);
        },
        rounding<TestType>(depth));
  });
}

// Equal terms round the same way each time, so the error grows with the length of each chain.
TEST_CASE("long sums are made in levels", "[harness]") {
  const auto require_sums_of = [](const std::vector<float>& out, Index terms) {
    const double wanted = rough_product(terms, 0.1F, 0.1F);
    require_close(
        out.data(), 0, static_cast<Index>(out.size()), [&](Index) { return wanted; },
        1.5e-5 * wanted);
  };
  const std::vector<float> tenths(std::size_t{16} * 2048 * 49, 0.1F);
  std::vector<float> out(16);
  const Conv conv = checked_conv({1, 2048, 7, 7}, {16, 2048, 7, 7}, {});
  REQUIRE(tap_by_tap_implementation<float>().offer(conv, 1).run(
      {tenths.data(), tenths.data(), nullptr, out.data()}));
  require_sums_of(out, conv.inputs * conv.taps());

  constexpr Index depth = 400000;
  matmul({tenths.data(), {4, depth}}, {tenths.data(), {depth, 4}}, {out.data(), {4, 4}});
  require_sums_of(out, depth);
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

TEMPLATE_TEST_CASE("prelu, streamed to just after x's place in a page", "[harness]", float,
                   double) {
  for_each_seed([](Random& random) {
    const Index count = random.between(600, 4000);
    const Index distance = round_up(count, 4096 / size_of<TestType>) + random.between(1, 31);
    const Guarded<TestType> both(random, {distance + count}, true);
    const Guarded<TestType> slope(random, {random.one_in(2) ? 1 : count}, false);
    const Input<TestType> x{both.data(), {count}};
    const Caches real = std::exchange(caches(), {64, 64, 64});
    prelu(x, slope.input(), {both.data() + distance, {count}});
    caches() = real;
    require_close(
        both.data() + distance, 0, count,
        [&](Index at) { return reference::prelu(x, slope.input(), at); }, 0);
    REQUIRE(both.surroundings_are_intact());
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
