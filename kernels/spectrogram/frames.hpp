// Each lane of a vector holds one frame, so the FFT needs no shuffles, and a vector of results is a
// run of one output row.
#pragma once

#include "kernels/spectrogram/plan.hpp"

namespace isakit::kernels {

template <class T>
struct Frames {
  const T* x;
  Index hop;
  const T* window;
  T* out;
  Index out_pitch;
  Index count;
};

template <class T>
Index frames_per_vector();

/// For up to frames_per_vector() frames. `work` has that many times plan.work() elements.
template <class T>
void power_of_frames(const SpectrogramPlan<T>& plan, const Frames<T>& frames, T* work);

/// The same results for one frame, in plan.work() elements.
template <class T>
void power_of_frame(const SpectrogramPlan<T>& plan, const Frames<T>& frame, T* work);

void transform_in_place(const Fft<double>& fft, double* points);

}  // namespace isakit::kernels
