#include "kernels/spectrogram/plan.hpp"

#include <cmath>

#include "kernels/spectrogram/frames.hpp"

namespace isakit::kernels {
namespace {

constexpr double pi = 3.14159265358979323846;

/// Appends scale * exp(-2 pi i k / n), which is exact at each quarter of a turn.
template <class T>
void append_root(std::vector<T>& to, Index k, Index n, double scale = 1) {
  const double angle = pi / 2 * static_cast<double>(4 * k % n) / static_cast<double>(n);
  double re = std::cos(angle), im = -std::sin(angle);
  for (Index quarter = 4 * k / n; quarter > 0; --quarter) im = -std::exchange(re, im);
  to.push_back(static_cast<T>(scale * re));
  to.push_back(static_cast<T>(scale * im));
}

/// Fours come last, since the last pass is cheapest. Nothing if a prime factor is too large.
std::optional<std::vector<Index>> radices_of(Index length) {
  std::vector<Index> radices;
  for (; length % 8 == 0 && length % 32 != 16; length /= 8) radices.push_back(8);
  for (; length % 4 == 0; length /= 4) radices.insert(radices.begin(), 4);
  for (Index radix = 2; radix <= max_radix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.insert(radices.begin(), radix);
  }
  if (length != 1) return std::nullopt;
  return radices;
}

template <class T>
Fft<T> make_fft(Index length) {
  Fft<T> fft{length, {}, std::vector<Index>(length)};
  const std::vector<Index> radices = *radices_of(length);
  Index size = length;
  for (const Index radix : radices) {
    Stage<T> stage{radix, size / radix, {}, {}};
    for (Index j = 0; j < stage.span; ++j) {
      for (Index r = 1; r < radix; ++r) append_root(stage.twiddles, j * r, size);
    }
    for (Index r = 0; r < radix; ++r) append_root(stage.roots, r, radix);
    const Index known = length / size;
    for (Index k = known; k < known * radix; ++k) {
      fft.position[k] = fft.position[k - known] + stage.span;
    }
    size = stage.span;
    fft.stages.push_back(std::move(stage));
  }
  return fft;
}

/// The shortest length from `least` up that is a power of two, or three or five times one.
Index quick_length(Index least) {
  Index power = 8;
  while (power < least) power *= 2;
  for (const Index eighths : {5, 6}) {
    if (power / 8 * eighths >= least) return power / 8 * eighths;
  }
  return power;
}

/// Bluestein: the transform is a convolution with a chirp, done with FFTs of a better length.
template <class T>
void add_chirp(SpectrogramPlan<T>& plan) {
  const Index n = plan.points;
  const Index length = quick_length(2 * n - 1);
  std::vector<double> chirp;
  for (Index k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), ++k) {
    append_root(chirp, square, 2 * n);
  }
  std::vector<double> filter(2 * length);
  for (Index k = 0; k < n; ++k) {
    for (const Index at : {k, (length - k) % length}) {
      filter[2 * at] = chirp[2 * k] / static_cast<double>(length);
      filter[2 * at + 1] = -chirp[2 * k + 1] / static_cast<double>(length);
    }
  }
  transform_in_place(make_fft<double>(length), filter.data());
  plan.fft = make_fft<T>(length);
  plan.chirp.assign(chirp.begin(), chirp.end());
  plan.chirp_spectrum.assign(filter.begin(), filter.end());
}

}  // namespace

template <class T>
SpectrogramPlan<T> make_plan(Index nfft) {
  SpectrogramPlan<T> plan{nfft, nfft % 2 == 0 ? nfft / 2 : nfft, {}, {}, {}, {}, {}};
  plan.hann.resize(nfft);
  for (Index k = 0; k < nfft; ++k) {
    const double sine = std::sin(pi * static_cast<double>(k) / static_cast<double>(nfft));
    plan.hann[k] = static_cast<T>(sine * sine);
  }
  if (radices_of(plan.points)) {
    plan.fft = make_fft<T>(plan.points);
  } else {
    add_chirp(plan);
  }
  for (Index k = 0; nfft % 2 == 0 && k <= plan.points / 2; ++k) {
    append_root(plan.half_twiddles, k, nfft, 0.5);
  }
  return plan;
}

template SpectrogramPlan<float> make_plan(Index);
template SpectrogramPlan<double> make_plan(Index);

}  // namespace isakit::kernels
