#include "kernels/common/simd.hpp"
#include "kernels/conv/depthwise.hpp"

namespace isakit::kernels {
namespace {

template <class T, Index height>
struct Strip {
  const T* rows[height + 2];
  T filter[9];
  T bias;
  T* out;
  Index width;  ///< of the output
  Index padding;
};

/// Keeps the memory busy, in the order of its addresses, which is the order that it serves fastest.
template <class T, Index height>
struct Traffic {
  const T* input;
  const T* output;
  Backlog<T> backlog;

  /// Moves on by a vector for each row of the strip.
  HWY_INLINE void advance() {
    const Index n = lanes<T>(), count = height * n;
    fetch(input, count);
    if (backlog.count < count) return fetch(output, count);
    ISAKIT_UNROLL
    for (Index i = 0; i < count; i += n) stream(load(backlog.from + i), backlog.to + i);
    backlog = {backlog.from + count, backlog.to + count, backlog.count - count};
  }

  static HWY_INLINE void fetch(const T*& next, Index count) {
    ISAKIT_UNROLL
    for (Index i = 0; i < count; i += per_line<T>) prefetch(next, i);
    next += count;
  }
};

/// Lane i of the result is lane i + by of `v`, counted round.
template <class T>
HWY_INLINE Vec<T> rotate(Vec<T> v, Index by) {
  const hn::RebindToSigned<Tag<T>> di;
  using Lane = hn::TFromD<decltype(di)>;
  const auto wanted = hn::Add(hn::Iota(di, 0), hn::Set(di, static_cast<Lane>(by)));
  const auto wrapped = hn::And(wanted, hn::Set(di, static_cast<Lane>(lanes<T>() - 1)));
  return hn::TableLookupLanes(v, hn::IndicesFromVec(Tag<T>(), wrapped));
}

/// `first` in the first `count` lanes, and `rest` in the others.
template <class T>
HWY_INLINE Vec<T> join(Index count, Vec<T> first, Vec<T> rest) {
  return hn::IfThenElse(hn::FirstN(Tag<T>(), count), first, rest);
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

// Nearly every 64-byte load crosses a cache line, so each input is loaded only once. The sums move
// instead: up one lane after each column of the filter.
template <class T, Index height>
HWY_INLINE void sum_strip(const Strip<T, height>& strip, Traffic<T, height>& traffic) {
  constexpr Index n = max_lanes<T>;
  const Index lag = 2 - strip.padding, in_width = strip.width + 2 * (lag - 1);
  Vec<T> in[height + 2], carried[height][2], sum[height];

  const auto take = [&](const auto& read) ISAKIT_INLINE_LAMBDA {
    ISAKIT_UNROLL
    for (Index r = 0; r < height + 2; ++r) in[r] = read(strip.rows[r]);
  };
  const auto add_column = [&](Vec<T> total, Index j, Index kx) ISAKIT_INLINE_LAMBDA {
    ISAKIT_UNROLL
    for (Index ky = 0; ky < 3; ++ky)
      total = hn::MulAdd(in[j + ky], splat(strip.filter[3 * ky + kx]), total);
    return total;
  };
  const auto sum_row = [&](Index j) ISAKIT_INLINE_LAMBDA {
    Vec<T> total = splat(strip.bias);
    ISAKIT_UNROLL
    for (Index kx = 0; kx < 2; ++kx) {
      const Vec<T> moved = rotate<T>(add_column(total, j, kx), -1);
      total = join<T>(1, std::exchange(carried[j][kx], moved), moved);
    }
    return add_column(total, j, 2);
  };

  take([](const T*) { return splat(T{0}); });
  const Vec<T> from_padding = add_column(splat(strip.bias), 0, 0);
  traffic.advance();
  take([](const T* row) { return load(row); });
  ISAKIT_UNROLL
  for (Index j = 0; j < height; ++j) {
    carried[j][0] = carried[j][1] = from_padding;
    sum[j] = sum_row(j);
    store(rotate<T>(sum[j], lag), strip.out + j * strip.width);
  }
  Index x = n;
  for (; x + n <= in_width; x += n) {
    traffic.advance();
    take([x](const T* row) { return load(row + x); });
    ISAKIT_UNROLL
    for (Index j = 0; j < height; ++j)
      store(sum[j] = sum_row(j), strip.out + j * strip.width + x - lag);
  }
  const Index rest = in_width - x + strip.padding;
  if (rest == 0) return;
  traffic.advance();
  const auto present = hn::FirstN(Tag<T>(), in_width - x);
  take([&](const T* row) { return hn::MaskedLoad(present, Tag<T>(), row + x); });
  ISAKIT_UNROLL
  for (Index j = 0; j < height; ++j) {
    store(rotate<T>(join<T>(rest, sum_row(j), sum[j]), rest),
          strip.out + (j + 1) * strip.width - n);
  }
}

#else

enum class Edge { none, left, right };

/// At an edge the neighbours come from the padding, and need not exist in memory.
template <Edge edge, class T, Index height, Index... j, class... V>
HWY_INLINE void sum_vector(const Strip<T, height>& strip, Index x,
                           std::integer_sequence<Index, j...>, V... sum) {
  const Vec<T> zero = splat(T{0});
  ((sum = splat(strip.bias)), ...);
  ISAKIT_UNROLL
  for (Index r = 0; r < height + 2; ++r) {
    const T* at = strip.rows[r] + x + 1 - strip.padding;
    const Vec<T> centre = load(at);
    const Vec<T> left = edge == Edge::left ? join<T>(1, zero, rotate<T>(centre, -1)) : load(at - 1);
    const Vec<T> right =
        edge == Edge::right ? rotate<T>(join<T>(1, zero, centre), 1) : load(at + 1);
    const auto add = [&](Vec<T> total, Index ky) ISAKIT_INLINE_LAMBDA {
      if (ky < 0 || ky > 2) return total;
      total = hn::MulAdd(left, splat(strip.filter[3 * ky]), total);
      total = hn::MulAdd(centre, splat(strip.filter[3 * ky + 1]), total);
      return hn::MulAdd(right, splat(strip.filter[3 * ky + 2]), total);
    };
    ((sum = add(sum, r - j)), ...);
  }
  (store(sum, strip.out + j * strip.width + x), ...);
}

template <Edge edge, class T, Index height, Index... j>
HWY_INLINE void start_vector(const Strip<T, height>& strip, Traffic<T, height>& traffic, Index x,
                             std::integer_sequence<Index, j...> rows) {
  traffic.advance();
  sum_vector<edge>(strip, x, rows, zero_for<T, j>()...);
}

template <class T, Index height>
HWY_INLINE void sum_strip(const Strip<T, height>& strip, Traffic<T, height>& traffic) {
  constexpr Indices<height> rows;
  const bool padded = strip.padding != 0;
  const Index last = strip.width - lanes<T>();
  if (padded) start_vector<Edge::left>(strip, traffic, 0, rows);
  // Padding leaves the last vector to its own code; without it, the last overlaps the one before.
  for (Index x = padded ? lanes<T>() : 0; x < (padded ? last : strip.width); x += lanes<T>()) {
    start_vector<Edge::none>(strip, traffic, std::min(x, last), rows);
  }
  if (padded) start_vector<Edge::right>(strip, traffic, last, rows);
}

#endif

/// Goes on from row `done` of the job for as many whole strips as are left.
template <Index height, class T>
HWY_NOINLINE Index take_strips(const Conv& conv, const DepthwiseRows<T>& job, Index done,
                               Backlog<T>& backlog) {
  const Axis y = conv.y;
  const Index in_width = conv.x.in;
  Strip<T, height> strip{{}, {}, job.bias, nullptr, conv.x.out, conv.x.padding};
  ISAKIT_UNROLL
  for (Index k = 0; k < 9; ++k) strip.filter[k] = job.filter[k];
  const Index ahead = std::max(height * in_width, (backlog.count != 0 ? 4096 : 2048) / size_of<T>);
  Traffic<T, height> traffic{nullptr, nullptr, backlog};
  for (; done + height <= job.count; done += height) {
    const Index top = job.first + done - y.padding;
    ISAKIT_UNROLL
    for (Index r = 0; r < height + 2; ++r) {
      strip.rows[r] = top + r >= 0 && top + r < y.in ? job.plane + (top + r) * in_width : job.zeros;
    }
    strip.out = job.out + done * strip.width;
    traffic.input = strip.rows[2] + ahead;
    traffic.output = strip.out + ahead;
    sum_strip(strip, traffic);
  }
  backlog = traffic.backlog;
  return done;
}

}  // namespace

template <class T>
void depthwise_rows(const Conv& conv, const DepthwiseRows<T>& job) {
  Backlog<T> rest = job.backlog;
  const Index head = std::min(rest.count, to_line_start(rest.to));
  if (head != 0) copy(rest.from, head, rest.to);
  rest = {rest.from + head, rest.to + head, rest.count - head};
  const Index done = take_strips<depthwise_strip>(conv, job, 0, rest);
  if (done != job.count) take_strips<1>(conv, job, done, rest);
  if (rest.count != 0) stream_copy(rest.from, rest.count, rest.to);
}

template void depthwise_rows(const Conv&, const DepthwiseRows<float>&);
template void depthwise_rows(const Conv&, const DepthwiseRows<double>&);

}  // namespace isakit::kernels
