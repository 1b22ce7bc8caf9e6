// Arrays of more than 2^31 elements, in a few megabytes of real memory.
#include <atomic>
#include <cstdlib>

#include "kernels/conv/reference.hpp"
#include "kernels/matmul/reference.hpp"
#include "kernels/prelu/reference.hpp"
#include "kernels/spectrogram/reference.hpp"
#include "kernels/transpose/reference.hpp"
#include "tests/kernels/harness.hpp"

namespace {

std::atomic<std::size_t> scratch_allocated{0};

}  // namespace

// The form that the kernels' scratch uses.
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  scratch_allocated += bytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<std::size_t>(alignment), bytes) != 0)
    throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

namespace isakit::kernels::testing {
namespace {

constexpr Index past_int = Index{1} << 31;

/// Random values, repeated.
struct Huge {
  explicit Huge(const Shape& shape)
      : pages(count_of(shape) * sizeof(float)),
        view(reinterpret_cast<float*>(pages.begin()), shape) {
    Random random(count_of(shape));
    std::generate_n(view.data, pages.repeat() / sizeof(float),
                    [&] { return static_cast<float>(random.signed_fraction()); });
  }

  Pages pages;
  View<float> view;
};

/// Checks the start of the result, its end, and where 32-bit offsets would wrap.
void check_huge(const Shape& shape, const std::function<void(const View<float>&)>& kernel,
                const std::function<double(Index)>& expected, double tolerance) {
  constexpr Index length = 20000;
  Huge out(shape);
  const Index last = count_of(shape) - length;
  Shape starts{0, last};
  for (const Index edge : {past_int / 4, past_int / 2, past_int}) {
    starts.push_back(std::min(edge - length / 2, last));
  }
  for (const Index start : starts)
    out.pages.separate(start * sizeof(float), length * sizeof(float));
  kernel(out.view);
  for (const Index start : starts)
    require_close(out.view.data, start, start + length, expected, tolerance);
}

void check_huge_conv(const Shape& x_shape, const Shape& w_shape, const Conv2dOptions& options) {
  const Huge x(x_shape), w(w_shape);
  const Input<float> image = x.view, filters = w.view;
  const Shape shape = conv2d_shape(x_shape, w_shape, options);
  scratch_allocated = 0;
  check_huge(
      shape, [&](const View<float>& out) { conv2d(image, filters, std::nullopt, out, options); },
      [&](Index at) {
        const Index column = next_digit(at, shape[3]), row = next_digit(at, shape[2]);
        return reference::conv2d<float>(image, filters, nullptr, options, at / shape[1],
                                        at % shape[1], row, column);
      },
      rounding<float>(w_shape[1] * w_shape[2] * w_shape[3]));
  CHECK(scratch_allocated < 64'000'000);
  CHECK(explain<float>(x_shape, w_shape, options).scratch_bytes < 64'000'000);
}

TEST_CASE("depthwise 3x3 on 4160x6240 takes little scratch", "[huge]") {
  const Index channels = GENERATE(64, 84);
  check_huge_conv({1, channels, 4160, 6240}, {channels, 1, 3, 3}, {1, 1, 1, channels});
}

TEST_CASE("the compiled kernel takes offsets that generated code cannot", "[huge]") {
  const Shape x{1, 1, 27001, 27001}, w{3, 1, 2, 2};
  const Explanation how = explain<float>(x, w);
  CHECK(how.implementation == "direct");
  if (has_avx2()) CHECK(how.passed_over.back().reason == "an offset does not fit in 32 bits");
  check_huge_conv(x, w, {});
}

TEST_CASE("conv2d strides over a huge image", "[huge]") {
  check_huge_conv({1, 2, 33000, 33000}, {2, 2, 3, 3}, {100, 1});
}

TEST_CASE("prelu of a huge array", "[huge]") {
  const Huge x({3, past_int / 3 + 20001}), slope({3, 1});
  const Input<float> values = x.view, slopes = slope.view;
  check_huge(
      values.shape, [&](const View<float>& out) { prelu(values, slopes, out); },
      [&](Index at) { return reference::prelu(values, slopes, at); }, 0);
}

TEST_CASE("transpose of a huge matrix", "[huge]") {
  const Huge x({1025, 2100001});
  const Input<float> values = x.view;
  check_huge(
      {2100001, 1025}, [&](const View<float>& out) { transpose(values, out); },
      [&](Index at) { return reference::transpose(values, at); }, 0);
}

TEST_CASE("matmul with a huge factor and product", "[huge]") {
  constexpr Index side = 64, rows = past_int / side + 1001;
  const Huge a({rows, side}), b({side, side});
  check_huge(
      {rows, side}, [&](const View<float>& out) { matmul(a.view, b.view, out); },
      [&](Index at) {
        return reference::matmul(a.view.data, b.view.data, side, side, at / side, at % side);
      },
      rounding<float>(side));
}

TEST_CASE("spectrogram of a huge signal", "[huge]") {
  constexpr Index nfft = 32, hop = 1001, frames = past_int / hop + 1000;
  const Huge x({(frames - 1) * hop + nfft});
  const reference::Spectrum spectrum(nfft);
  check_huge(
      {nfft / 2 + 1, frames},
      [&](const View<float>& out) { spectrogram(x.view, nfft, hop, std::nullopt, out); },
      [&](Index at) {
        return spectrum.power<float>(x.view.data + at % frames * hop, nullptr, at / frames);
      },
      16 * rounding<float>(nfft));
}

}  // namespace
}  // namespace isakit::kernels::testing
