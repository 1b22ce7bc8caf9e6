// A depthwise convolution with vectors across the channels, for images whose rows would leave most
// lanes idle. A band of each vector of channels is transposed in, summed, and transposed out.
#include "kernels/conv/across_channels.hpp"

#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

constexpr double max_positions = 16384;  // of the padded input that one row of outputs reads

template <class T>
Index channel_lanes() {
  return std::max(column_bytes() / size_of<T>, Index{1});
}

Index padded_width(const Conv& conv) {
  return std::max(conv.x.reach(conv.x.out), conv.x.padding + conv.x.in);
}

template <class T>
class AcrossChannels {
 public:
  AcrossChannels(const Conv& conv, int threads)
      : conv_(conv), threads_(threads), lanes_(channel_lanes<T>()), pitch_(padded_width(conv)) {
    // Bands overlap by the filter's height, so a tall filter gets the second-level cache.
    const Index step = pitch_ * std::min(conv.y.stride, caches().l2);  // a stride may be vast
    const Index fitting = caches().l1 * 2 / 3 / size_of<T> / lanes_ / (step + conv.x.out);
    const Index overlapping = std::min(4 * (conv.y.reach(1) - 1) / conv.y.stride,
                                       caches().l2 / 4 / column_bytes() / step);
    band_ = even_block(conv.y.out, std::max(fitting, overlapping));
  }

  Index bytes_per_thread() const {
    return (inputs_size() + (conv_.taps() + tiled_positions()) * lanes_) * size_of<T>;
  }
  Index shared_bytes() const {
    return (conv_.y.reach(band_) * conv_.x.in + tiled_positions()) * size_of<Index>;
  }

  bool operator()(const Operands<T>& data) const {
    const Offsets offsets{grid(conv_.y.reach(band_), conv_.x.in, 1, 1),
                          grid(conv_.y.taps, conv_.x.taps, conv_.y.dilation, conv_.x.dilation),
                          grid(band_, conv_.x.out, conv_.y.stride, conv_.x.stride)};
    const Index vectors = divide_up(conv_.groups, lanes_), bands = divide_up(conv_.y.out, band_);
    parallel_for(conv_.batch * vectors * bands, threads_, [&](Index begin, Index end) {
      const Scratch scratch(bytes_per_thread());
      std::fill_n(scratch.as<T>(), inputs_size(), T{0});
      for (Index task = begin; task < end; ++task) {
        Index image = task;
        const Index row = next_digit(image, bands) * band_;
        const Index channel = next_digit(image, vectors) * lanes_;
        run_band(data, offsets, image, channel, row, scratch.as<T>());
      }
    });
    return true;
  }

 private:
  struct Offsets {
    std::vector<Index> places, taps, positions;
  };

  Index inputs_size() const { return conv_.y.reach(band_) * pitch_ * lanes_; }
  Index tiled_positions() const { return round_up(band_ * conv_.x.out, channel_tile); }

  /// Row by row, and then zeros up to a whole tile.
  std::vector<Index> grid(Index rows, Index columns, Index row_step, Index column_step) const {
    std::vector<Index> offsets(round_up(rows * columns, channel_tile));
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; ++column)
        offsets[row * columns + column] = (row * row_step * pitch_ + column * column_step) * lanes_;
    }
    return offsets;
  }

  void run_band(const Operands<T>& data, const Offsets& offsets, Index image, Index channel,
                Index row, T* scratch) const {
    // The last vector overlaps the one before, whose results it leaves alone.
    const Index first = std::min(channel, conv_.groups - lanes_), repeated = channel - first;
    const Index top = row * conv_.y.stride - conv_.y.padding, height = conv_.y.reach(band_);
    const Index above = std::clamp(-top, Index{0}, height);
    const Index rows = std::clamp(conv_.y.in - top, above, height) - above;
    const Index line = pitch_ * lanes_;
    if (band_ != conv_.y.out) {
      std::fill_n(scratch, above * line, T{0});
      std::fill(scratch + (above + rows) * line, scratch + height * line, T{0});
    }
    T* const weights = scratch + inputs_size();
    T* const sums = weights + conv_.taps() * lanes_;
    const Index count = std::min(band_, conv_.y.out - row) * conv_.x.out;
    const T* const x = data.x + (image * conv_.groups + first) * conv_.in_plane();
    sum_channels<T>(
        {rows != 0 ? x + (top + above) * conv_.x.in : x, conv_.in_plane(), rows * conv_.x.in,
         offsets.places.data(), scratch + above * line + conv_.x.padding * lanes_, scratch,
         data.w + first * conv_.taps(), data.bias != nullptr ? data.bias + first : nullptr,
         offsets.taps.data(), conv_.taps(), weights, offsets.positions.data(), count, sums});
    T* const out =
        data.out + (image * conv_.groups + channel) * conv_.out_plane() + row * conv_.x.out;
    transpose_outwards<T>(
        {sums + repeated, lanes_, out, conv_.out_plane(), count, lanes_ - repeated});
  }

  Conv conv_;
  int threads_;
  Index lanes_;
  Index pitch_;  ///< of a padded row, in positions
  Index band_;
};

template <class T>
Estimate estimate(const Conv& conv, bool) {
  if (conv.inputs != 1 || conv.outputs != 1) return {"a group has more than one channel"};
  const Index lanes = channel_lanes<T>();
  if (conv.groups < lanes) return {"there are fewer channels than lanes"};
  if (rough_product(conv.y.reach(1), padded_width(conv)) > max_positions)
    return {"the rows are too long for the scratch"};
  const double transposing = lanes * size_of<T> == 64 ? 6.5 : 3.5;
  const double vector =
      rough_product(conv.in_plane() + conv.out_plane() + conv.taps(), transposing) +
      rough_product(conv.out_plane(), 0.72 * rough_product(conv.taps()) + 2);
  return {nullptr, rough_product(conv.batch, divide_up(conv.groups, lanes), vector + 100) + 1000};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  const AcrossChannels<T> across(conv, threads);
  return {nullptr, across, across.shared_bytes(), across.bytes_per_thread()};
}

}  // namespace

template <class T>
Implementation<T> across_channels_implementation() {
  return {"across-channels", estimate<T>, offer<T>};
}

template Implementation<float> across_channels_implementation();
template Implementation<double> across_channels_implementation();

}  // namespace isakit::kernels
