#include "kernels/common/columns.hpp"
#include "kernels/conv/across_channels.hpp"

namespace isakit::kernels {
namespace {

/// Element j of each channel goes to to + place(j).
template <class T, class Place>
HWY_INLINE void interleave(const T* from, Index pitch, Index count, T* to, const Place& place) {
  using D = ColumnTag<T>;
  const D d;
  if (count >= column_group<D>) {
    return load_all_columns(d, from, pitch, count, [&](Index j, auto v) ISAKIT_INLINE_LAMBDA {
      hn::StoreU(v, d, to + place(j));
    });
  }
  for (Index j = 0; j < count; ++j) {
    for (Index c = 0; c < lanes_of<D>; ++c) to[place(j) + c] = from[c * pitch + j];
  }
}

template <class T, Index... i, class... V>
HWY_INLINE void sum_tile(const ChannelBand<T>& band, Index first,
                         std::integer_sequence<Index, i...>, V... sum) {
  const ColumnTag<T> d;
  constexpr Index n = lanes_of<ColumnTag<T>>;
  const T* const inputs[] = {(band.inputs + band.positions[first + i])...};
  const T* weights = band.weights;
  for (const Index *tap = band.taps, *const end = tap + band.tap_count; tap != end;
       ++tap, weights += n) {
    const auto weight = hn::LoadU(d, weights);
    const Index at = *tap;
    ((sum = hn::MulAdd(hn::LoadU(d, inputs[i] + at), weight, sum)), ...);
  }
  T* const sums = band.sums + first * n;
  (hn::StoreU(sum, d, sums + i * n), ...);
}

template <class T, Index... i>
HWY_INLINE void sum_tiles(const ChannelBand<T>& band, std::integer_sequence<Index, i...> indices) {
  const ColumnTag<T> d;
  constexpr Index n = lanes_of<ColumnTag<T>>;
  const auto start = band.bias != nullptr ? hn::LoadU(d, band.bias) : hn::Zero(d);
  // The channels that follow are read next.
  RowPrefetcher<T> ahead{band.x + n * band.in_plane, band.in_plane, band.in_count};
  const Index rate =
      divide_up(n * divide_up(band.in_count, per_line<T>), divide_up(band.out_count, channel_tile));
  for (Index first = 0; first < band.out_count; first += channel_tile) {
    for (Index line = 0; line < rate; ++line) ahead.next_line();
    sum_tile(band, first, indices, (static_cast<void>(i), start)...);
  }
}

}  // namespace

template <class T>
void sum_channels(const ChannelBand<T>& band) {
  constexpr Index n = lanes_of<ColumnTag<T>>;
  const Index* const places = band.places;
  interleave(band.w, band.tap_count, band.tap_count, band.weights, [](Index j) { return j * n; });
  interleave(band.x, band.in_plane, band.in_count, band.corner,
             [places](Index j) { return places[j]; });
  sum_tiles(band, Indices<channel_tile>());
}

template void sum_channels(const ChannelBand<float>&);
template void sum_channels(const ChannelBand<double>&);

}  // namespace isakit::kernels
