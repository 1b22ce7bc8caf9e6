#include "kernels/spectrogram/fft.hpp"
#include "kernels/spectrogram/frames.hpp"

namespace isakit::kernels {
namespace {

template <class D>
class Spectra : VectorFft<D> {
  using Base = VectorFft<D>;
  using Base::im, Base::multiply, Base::point, Base::put, Base::put_times, Base::re;
  using T = typename Base::T;
  using V = typename Base::V;

  static constexpr Index n = lanes_of<D>;

 public:
  static void compute(const SpectrogramPlan<T>& plan, const Frames<T>& frames, T* z) {
    load_frames(plan.nfft, frames, z);
    ColumnPrefetcher<T> output{frames.out + frames.count - 1, frames.out_pitch, plan.nfft / 2 + 1};
    if (plan.chirp.empty()) {
      Base::run(plan.fft, z, output);
    } else {
      convolve_with_chirp(plan, z, output);
    }
    plan.nfft % 2 == 0 ? store_even(plan, frames, z) : store_odd(plan, frames, z);
  }

 private:
  /// With an even nfft the odd samples become imaginary parts; otherwise those are zero.
  static HWY_NOINLINE void load_frames(Index nfft, Frames<T> frames, T* z) {
    const Index step = nfft % 2 == 0 ? n : point;
    if (step != n || frames.count != n) std::fill_n(z, nfft * step, T{0});
    Index i = 0;
    for (; frames.count == n && i + column_group<D> <= nfft; i += column_group<D>) {
      // The samples that the next vector of frames adds.
      prefetch(frames.x, (n - 1) * frames.hop + nfft + i * 2);
      load_columns(D(), frames.x + i, frames.hop, [&](Index j, V samples) ISAKIT_INLINE_LAMBDA {
        hn::StoreU(hn::Mul(samples, hn::Set(D(), frames.window[i + j])), D(), z + (i + j) * step);
      });
    }
    for (; i < nfft; ++i) {
      for (Index frame = 0; frame < frames.count; ++frame) {
        z[i * step + frame] = frames.x[frame * frames.hop + i] * frames.window[i];
      }
    }
  }

  /// The inverse transform is the forward one between conjugations. Leaves frequencies in order.
  static void convolve_with_chirp(const SpectrogramPlan<T>& plan, T* z,
                                  ColumnPrefetcher<T>& output) {
    const Fft<T>& fft = plan.fft;
    T* const second = z + fft.length * point;
    for (Index k = 0; k < plan.points; ++k) {
      put_times(re(z + k * point), im(z + k * point), &plan.chirp[2 * k], z + k * point);
    }
    std::fill(z + plan.points * point, second, T{0});
    Base::run(fft, z, output);
    for (Index k = 0; k < fft.length; ++k) {
      const Index at = fft.position[k];
      V x = re(z + at * point), y = im(z + at * point);
      multiply(x, y, &plan.chirp_spectrum[2 * at]);
      put(x, hn::Neg(y), second + k * point);
    }
    Base::run(fft, second, output);
    for (Index k = 0; k < plan.points; ++k) {
      const T* from = second + fft.position[k] * point;
      put_times(re(from), hn::Neg(im(from)), &plan.chirp[2 * k], z + k * point);
    }
  }

  static HWY_INLINE const T* frequency(const Index* position, const T* z, Index k) {
    return z + (position != nullptr ? position[k] : k) * point;
  }

  static const Index* positions(const SpectrogramPlan<T>& plan) {
    return plan.chirp.empty() ? plan.fft.position.data() : nullptr;
  }

  static HWY_INLINE void store_power(V x, V y, const Frames<T>& frames, Index k) {
    const V power = hn::MulAdd(x, x, hn::Mul(y, y));
    T* to = frames.out + k * frames.out_pitch;
    if (HWY_LIKELY(frames.count == n)) {
      hn::StoreU(power, D(), to);
    } else {
      HWY_ALIGN T all[n];
      hn::StoreU(power, D(), all);
      std::copy_n(all, frames.count, to);
    }
  }

  static void store_odd(const SpectrogramPlan<T>& plan, Frames<T> frames, const T* z) {
    for (Index k = 0; k <= plan.nfft / 2; ++k) {
      const T* at = frequency(positions(plan), z, k);
      store_power(re(at), im(at), frames, k);
    }
  }

  static HWY_NOINLINE void store_even(const SpectrogramPlan<T>& plan, Frames<T> frames,
                                      const T* z) {
    const Index points = plan.points;
    const Index* position = positions(plan);
    const T* twiddles = plan.half_twiddles.data();
    const V half = hn::Set(D(), T{0.5});
    for (Index k = 0; k <= points / 2; ++k) {
      const T* a = frequency(position, z, k);
      const T* b = frequency(position, z, k == 0 ? 0 : points - k);
      const V even_x = hn::Add(re(a), re(b)), even_y = hn::Sub(im(a), im(b));
      V odd_x = hn::Add(im(a), im(b)), odd_y = hn::Sub(re(b), re(a));
      multiply(odd_x, odd_y, twiddles + 2 * k);
      store_power(hn::MulAdd(even_x, half, odd_x), hn::MulAdd(even_y, half, odd_y), frames, k);
      store_power(hn::NegMulAdd(even_x, half, odd_x), hn::NegMulAdd(even_y, half, odd_y), frames,
                  points - k);
    }
  }
};

}  // namespace

template <class T>
Index frames_per_vector() {
  return lanes_of<ColumnTag<T>>;
}

template <class T>
void power_of_frames(const SpectrogramPlan<T>& plan, const Frames<T>& frames, T* work) {
  Spectra<ColumnTag<T>>::compute(plan, frames, work);
}

template <class T>
void power_of_frame(const SpectrogramPlan<T>& plan, const Frames<T>& frame, T* work) {
  Spectra<hn::CappedTag<T, 1>>::compute(plan, frame, work);
}

void transform_in_place(const Fft<double>& fft, double* points) {
  ColumnPrefetcher<double> nothing{nullptr, 0, 0};
  VectorFft<hn::CappedTag<double, 1>>::run(fft, points, nothing);
}

template Index frames_per_vector<float>();
template Index frames_per_vector<double>();
template void power_of_frames(const SpectrogramPlan<float>&, const Frames<float>&, float*);
template void power_of_frames(const SpectrogramPlan<double>&, const Frames<double>&, double*);
template void power_of_frame(const SpectrogramPlan<float>&, const Frames<float>&, float*);
template void power_of_frame(const SpectrogramPlan<double>&, const Frames<double>&, double*);

}  // namespace isakit::kernels
