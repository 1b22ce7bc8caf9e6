// What a spectrogram of one size needs, computed once. Complex numbers are pairs of T.
#pragma once

#include "kernels/common/arithmetic.hpp"

namespace isakit::kernels {

/// Lengths with a larger prime factor go through Bluestein's algorithm.
constexpr Index max_radix = 61;

/// One pass of an FFT that decimates in frequency, in place.
template <class T>
struct Stage {
  Index radix;
  Index span;               ///< it splits transforms of radix * span points into ones of span
  std::vector<T> twiddles;  ///< radix - 1 for each point of the span
  std::vector<T> roots;     ///< of unity, for an odd radix
};

template <class T>
struct Fft {
  Index length;
  std::vector<Stage<T>> stages;
  std::vector<Index> position;  ///< where each frequency ends up
};

template <class T>
struct SpectrogramPlan {
  Index nfft;
  Index points;  ///< an even nfft takes a complex transform of half its length
  Fft<T> fft;    ///< of `points`, unless there is a chirp
  std::vector<T> chirp;
  std::vector<T> chirp_spectrum;
  std::vector<T> half_twiddles;  ///< for telling the even samples' spectrum from the odd ones'
  std::vector<T> hann;

  /// The working memory of one frame, in elements.
  Index work() const { return (chirp.empty() ? 2 : 4) * fft.length; }
};

template <class T>
SpectrogramPlan<T> make_plan(Index nfft);

}  // namespace isakit::kernels
