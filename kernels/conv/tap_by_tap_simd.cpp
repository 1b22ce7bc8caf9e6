#include "kernels/common/simd.hpp"
#include "kernels/conv/filter_tiles.hpp"
#include "kernels/conv/tap_by_tap.hpp"

namespace isakit::kernels {
namespace {

template <Index vectors, class T, Index... i, class... V>
HWY_INLINE void sum_tile(const TapSums<T>& job, Index first, std::integer_sequence<Index, i...>,
                         V... sum) {
  constexpr Index rows = sizeof...(i) / vectors;
  const Index n = lanes<T>(), pitch = job.weights_pitch, channels = job.channels;
  const T* inputs[rows];
  ISAKIT_UNROLL
  for (Index r = 0; r < rows; ++r) {
    inputs[r] = opaque(job.inputs + job.sources[first + r]);
    ISAKIT_UNROLL
    for (Index j = 0; j < vectors * n; j += per_line<T>)
      prefetch(job.sums, job.places[first + r] + j);
  }
  const T* weights = job.weights;
  for (Index done = 0, end = 0; done < channels; done = end) {
    job.lookahead.advance();
    end = job.lookahead.is_done() ? channels : std::min(done + tap_lookahead_depth, channels);
#pragma GCC unroll 2
    for (Index c = done; c < end; ++c, weights = beyond(weights, pitch)) {
      ((sum = hn::MulAdd(splat(inputs[i / vectors][c]), load(weights + i % vectors * n), sum)),
       ...);
      if constexpr (vectors > 1) {  // a narrow tile has no loads to spare
        ISAKIT_UNROLL
        for (Index j = 0; j < vectors * n; j += per_line<T>) prefetch(weights, 8 * pitch + j);
      }
    }
  }
  T* const sums[] = {(job.sums + job.places[first + i / vectors] + i % vectors * n)...};
  (store(hn::Add(sum, load(sums[i])), sums[i]), ...);
}

struct Tile {
  template <Index vectors, class T, Index... i>
  static HWY_NOINLINE void run(const TapSums<T>& job, Index first,
                               std::integer_sequence<Index, i...> indices) {
    sum_tile<vectors>(job, first, indices, zero_for<T, i>()...);
  }
};

}  // namespace

template <class T>
void add_tap(const TapSums<T>& job) {
  run_tiles<Tile>(job, job.count, job.filters / lanes<T>());
}

template <class T>
void add_sums(const T* from, Index count, T* to) {
  for (Index i = 0; i < count; i += lanes<T>())
    store(hn::Add(load(from + i), load(to + i)), to + i);
}

template <class T>
bool are_finite(const T* values, Index count) {
  const Tag<T> d;
  Vec<T> zero_or_nan = hn::Zero(d);
#pragma GCC unroll 4
  for (Index i = 0, n = lanes<T>(); i < count; i += n)
    zero_or_nan = hn::Or(zero_or_nan, hn::Mul(load(values + i), hn::Zero(d)));
  return hn::AllTrue(d, hn::Eq(zero_or_nan, hn::Zero(d)));
}

template void add_tap(const TapSums<float>&);
template void add_tap(const TapSums<double>&);
template void add_sums(const float*, Index, float*);
template void add_sums(const double*, Index, double*);
template bool are_finite(const float*, Index);
template bool are_finite(const double*, Index);

}  // namespace isakit::kernels
