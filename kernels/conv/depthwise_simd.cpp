#include "kernels/common/simd.hpp"
#include "kernels/conv/depthwise.hpp"

namespace isakit::kernels {
namespace {

enum class Edge { none, left, right };

/// `v` moved one lane, with a zero from the padding: its neighbour in memory need not exist.
template <Edge edge, class T>
HWY_INLINE Vec<T> shift_in_zero(Vec<T> v) {
  const Tag<T> d;
  const hn::RebindToSigned<Tag<T>> di;
  using Lane = hn::TFromD<decltype(di)>;
  const auto wanted = hn::Iota(di, edge == Edge::left ? -1 : 1);
  const auto wrapped = hn::And(wanted, hn::Set(di, static_cast<Lane>(lanes<T>() - 1)));
  return hn::IfThenElseZero(hn::RebindMask(d, hn::Eq(wanted, wrapped)),
                            hn::TableLookupLanes(v, hn::IndicesFromVec(d, wrapped)));
}

template <class T, Index height>
struct Strip {
  const T* rows[height + 2];  ///< each at the centre of the first output's taps
  T filter[9];
  T bias;
  T* out;
  Index width;
  Index ahead;
};

template <Edge edge, class T, Index height, Index... j, class... V>
HWY_INLINE void sum_vector(const Strip<T, height>& strip, Index x,
                           std::integer_sequence<Index, j...>, V... sum) {
  ((sum = splat(strip.bias)), ...);
  ISAKIT_UNROLL
  for (Index r = 0; r < height + 2; ++r) {
    const T* at = strip.rows[r] + x;
    if (r >= 2) prefetch(at, strip.ahead);
    const Vec<T> centre = load(at);
    const Vec<T> left = edge == Edge::left ? shift_in_zero<edge, T>(centre) : load(at - 1);
    const Vec<T> right = edge == Edge::right ? shift_in_zero<edge, T>(centre) : load(at + 1);
    const auto add = [&](Vec<T> total, Index ky) ISAKIT_INLINE_LAMBDA {
      if (ky < 0 || ky > 2) return total;
      total = hn::MulAdd(left, splat(strip.filter[3 * ky]), total);
      total = hn::MulAdd(centre, splat(strip.filter[3 * ky + 1]), total);
      return hn::MulAdd(right, splat(strip.filter[3 * ky + 2]), total);
    };
    ((sum = add(sum, r - j)), ...);
  }
  (prefetch(strip.out + j * strip.width + x, strip.ahead), ...);
  (store(sum, strip.out + j * strip.width + x), ...);
}

template <class T, Index... j>
HWY_INLINE Index take_strips(const Conv& conv, const DepthwiseRows<T>& job, Index done,
                             std::integer_sequence<Index, j...> rows) {
  constexpr Index height = sizeof...(j);
  constexpr Index prefetch_distance = 2048 / size_of<T>;
  const Axis y = conv.y;
  const Index in_width = conv.x.in;
  const bool padded = conv.x.padding != 0;
  Strip<T, height> strip{{}, {}, job.bias, nullptr, conv.x.out, 0};
  ISAKIT_UNROLL
  for (Index k = 0; k < 9; ++k) strip.filter[k] = job.filter[k];
  // Short rows prefetch a later strip, and long ones further along themselves.
  strip.ahead = strip.width > prefetch_distance ? prefetch_distance / 4
                                                : round_up(prefetch_distance, height * strip.width);
  const Index last = strip.width - lanes<T>();
  for (; done + height <= job.count; done += height) {
    ISAKIT_UNROLL
    for (Index r = 0; r < height + 2; ++r) {
      const Index i = job.first + done + r - y.padding;
      strip.rows[r] =
          (i >= 0 && i < y.in ? job.plane + i * in_width : job.zeros) + (padded ? 0 : 1);
    }
    strip.out = job.out + done * strip.width;
    if (padded) sum_vector<Edge::left>(strip, 0, rows, zero_for<T, j>()...);
    // Padding leaves the last vector to its own code; without it, the last overlaps the one before.
    const Index end = padded ? last : strip.width;
    for (Index x = padded ? lanes<T>() : 0; x < end; x += lanes<T>()) {
      sum_vector<Edge::none>(strip, std::min(x, last), rows, zero_for<T, j>()...);
    }
    if (padded) sum_vector<Edge::right>(strip, last, rows, zero_for<T, j>()...);
  }
  return done;
}

}  // namespace

template <class T>
void depthwise_rows(const Conv& conv, const DepthwiseRows<T>& job) {
  take_strips(conv, job, take_strips(conv, job, 0, Indices<depthwise_strip>()), Indices<1>());
}

template void depthwise_rows(const Conv&, const DepthwiseRows<float>&);
template void depthwise_rows(const Conv&, const DepthwiseRows<double>&);

}  // namespace isakit::kernels
