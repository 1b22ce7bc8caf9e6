// What spectrogram computes, for the tests: the Fourier transform by its definition.
#pragma once

#include <complex>
#include <isakit/kernels.hpp>

namespace isakit::kernels::reference {

class Spectrum {
 public:
  explicit Spectrum(Index nfft) : nfft_(nfft) {
    const double turn = -2 * std::acos(-1.0) / static_cast<double>(nfft);
    for (Index k = 0; k < nfft; ++k)
      roots_.push_back(std::polar(1.0, turn * static_cast<double>(k)));
  }

  /// A null `window` is the periodic Hann.
  template <class T>
  double power(const T* frame, const T* window, Index frequency) const {
    std::complex<double> sum;
    for (Index i = 0; i < nfft_; ++i) {
      const double weight = window != nullptr ? window[i] : (1 - roots_[i].real()) / 2;
      sum += frame[i] * weight * roots_[i * frequency % nfft_];
    }
    return sum.real() * sum.real() + sum.imag() * sum.imag();
  }

 private:
  Index nfft_;
  std::vector<std::complex<double>> roots_;
};

}  // namespace isakit::kernels::reference
