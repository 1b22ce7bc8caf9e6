#include <cmath>

#include "kernels/common/arguments.hpp"
#include "kernels/common/bounded_cache.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/spectrogram/frames.hpp"

namespace isakit::kernels {
namespace {

template <class T>
std::shared_ptr<const SpectrogramPlan<T>> plan_for(Index nfft) {
  constexpr Index largest_kept = Index{1} << 17;
  static auto& plans = *new BoundedCache<Index, SpectrogramPlan<T>>(8);
  const auto make = [&] { return std::make_shared<const SpectrogramPlan<T>>(make_plan<T>(nfft)); };
  return nfft <= largest_kept ? plans.get(nfft, make) : make();
}

template <class T>
void run(const SpectrogramPlan<T>& plan, const Frames<T>& all) {
  // Frames too long for a vector of them to stay in the caches go one at a time.
  const Index lanes = frames_per_vector<T>();
  const bool together = all.count > 2 && plan.work() * lanes * size_of<T> <= caches().l3;
  const Index step = together ? lanes : 1;
  const double cycles =
      rough_product(all.count, plan.work(), std::log2(plan.work()), 1.0 / rough_product(step));
  parallel_for(divide_up(all.count, step), threads_for(0, cycles), [&](Index begin, Index end) {
    const Scratch work(plan.work() * step * size_of<T>);
    for (Index first = begin * step; first < end * step; first += step) {
      const Frames<T> some{
          all.x + first * all.hop, all.hop,       all.window,
          all.out + first,         all.out_pitch, std::min(step, all.count - first)};
      (together ? power_of_frames<T> : power_of_frame<T>)(plan, some, work.as<T>());
    }
  });
}

template <class T>
void checked_spectrogram(const Input<T>& x, Index nfft, Index hop,
                         const std::optional<Input<T>>& window, const View<T>& out) {
  const Shape shape = spectrogram_shape(x.shape, nfft, hop);
  if (window && window->shape != Shape{nfft}) {
    refuse("spectrogram", "window has shape " + to_text(window->shape) + ", but nfft asks for " +
                              to_text({nfft}) + ".");
  }
  Arguments<T> arguments("spectrogram", out, shape);
  const T* samples = arguments.input("x", x);
  const T* weights = window ? arguments.input("window", *window) : nullptr;
  arguments.write([&](T* result) {
    const auto plan = plan_for<T>(nfft);
    run<T>(*plan, {samples, std::min(hop, x.shape[0]), window ? weights : plan->hann.data(), result,
                   shape[1], shape[1]});
  });
}

}  // namespace

Shape spectrogram_shape(const Shape& x, Index nfft, Index hop) {
  checked_count("spectrogram", "x", x);
  if (x.size() != 1)
    refuse("spectrogram", "x has shape " + to_text(x) + ", but must have one axis.");
  require_at_least("spectrogram", "nfft", nfft, 1);
  require_at_least("spectrogram", "hop", hop, 1);
  Shape shape{nfft / 2 + 1, x[0] < nfft ? 0 : (x[0] - nfft) / hop + 1};
  checked_count("spectrogram", "the result for this x, nfft and hop", shape);
  return shape;
}

void spectrogram(const Input<float>& x, Index nfft, Index hop,
                 const std::optional<Input<float>>& window, const View<float>& out) {
  checked_spectrogram(x, nfft, hop, window, out);
}

void spectrogram(const Input<double>& x, Index nfft, Index hop,
                 const std::optional<Input<double>>& window, const View<double>& out) {
  checked_spectrogram(x, nfft, hop, window, out);
}

}  // namespace isakit::kernels
