#include "kernels/common/simd.hpp"
#include "kernels/prelu/prelu.hpp"

namespace isakit::kernels {
namespace {

// The hardware's own prefetching stops at the end of a page.
constexpr Index bytes_ahead = 4096;

template <class D, class V>
HWY_INLINE V rectify(D d, V x, V slope) {
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Mul(x, slope), x);
}

template <bool per_element, class T>
HWY_INLINE void store_run(const T* x, const T* slope, Index count, T* out) {
  if constexpr (per_element) {
    transform(count, out, [](auto d, auto v, auto s) { return rectify(d, v, s); }, x, slope);
  } else {
    transform(count, out, [s = *slope](auto d, auto v) { return rectify(d, v, hn::Set(d, s)); }, x);
  }
}

/// A load waits for an earlier store to the same place in any page, and a streamed one takes long.
/// Arrays that were allocated in turn often lie so. Going backwards through each page avoids it.
bool stores_hold_up_loads(const void* x, const void* out) {
  const auto distance = reinterpret_cast<std::uintptr_t>(out) - reinterpret_cast<std::uintptr_t>(x);
  return distance % 4096 != 0 && distance % 4096 < 256;
}

template <bool streamed, bool per_element, class T>
void long_run(const T* x, const T* slope, Index count, T* out) {
  const Index step = stream_step<T>(), n = lanes<T>();
  constexpr Index ahead = bytes_ahead / size_of<T>;
  const auto uniform = splat(*slope);
  const auto line_at = [&](Index start, auto backwards) ISAKIT_INLINE_LAMBDA {
    prefetch(x + start, ahead);
    if (!streamed) prefetch(out + start, ahead);
    ISAKIT_UNROLL
    for (Index lane = 0; lane < step; lane += n) {
      const Index i = start + (decltype(backwards)::value ? step - n - lane : lane);
      const auto v = rectify(Tag<T>(), load(x + i), per_element ? load(slope + i) : uniform);
      streamed ? stream(v, out + i) : store(v, out + i);
    }
  };
  Index done = to_line_start(out);
  store_run<per_element>(x, slope, done, out);
  if (streamed && stores_hold_up_loads(x, out)) {
    while (done + step <= count) {
      const Index end = done + std::min(ahead, (count - done) / step * step);
      for (Index start = end - step; start >= done; start -= step) line_at(start, std::true_type());
      done = end;
    }
  }
  for (; done + step <= count; done += step) line_at(done, std::false_type());
  store_run<per_element>(x + done, slope + (per_element ? done : 0), count - done, out + done);
}

template <bool per_element, class T>
void run_rows(PreluRows<T> job) {
  // The ends of a row are not whole cache lines, and in a short row they cost more than is saved.
  const bool is_long = job.width >= 32 * per_line<T>;
  for (Index row = 0; row < job.rows; ++row) {
    const T* x = job.x + row * job.width;
    const T* slope = job.slope + row * job.slope_row_step;
    T* out = job.out + row * job.width;
    if (!is_long) {
      store_run<per_element>(x, slope, job.width, out);
    } else if (job.stream) {
      long_run<true, per_element>(x, slope, job.width, out);
    } else {
      long_run<false, per_element>(x, slope, job.width, out);
    }
  }
  if (job.stream) hwy::FlushStream();
}

}  // namespace

template <class T>
void prelu_rows(const PreluRows<T>& job) {
  job.slope_per_element ? run_rows<true>(job) : run_rows<false>(job);
}

template void prelu_rows(const PreluRows<float>&);
template void prelu_rows(const PreluRows<double>&);

}  // namespace isakit::kernels
