/* A spectrogram from FFTW, with loops that the compiler vectorises. It writes (frame, frequency),
 * which spares it a transposition. */
#include <fftw3.h>

fftwf_plan fftw_spectrogram_plan(int nfft) {
  return fftwf_plan_dft_r2c_1d(nfft, fftwf_alloc_real(nfft), fftwf_alloc_complex(nfft / 2 + 1),
                               FFTW_MEASURE);
}

void fftw_spectrogram(fftwf_plan plan, const float* x, const float* window, float* out, int nfft,
                      int hop, int frames) {
  const long bins = nfft / 2 + 1;
#pragma omp parallel
  {
    _Alignas(64) float samples[nfft];
    _Alignas(64) fftwf_complex spectrum[bins];
#pragma omp for
    for (long frame = 0; frame < frames; ++frame) {
      for (long i = 0; i < nfft; ++i) samples[i] = x[frame * hop + i] * window[i];
      fftwf_execute_dft_r2c(plan, samples, spectrum);
      for (long k = 0; k < bins; ++k) {
        out[frame * bins + k] = spectrum[k][0] * spectrum[k][0] + spectrum[k][1] * spectrum[k][1];
      }
    }
  }
}
