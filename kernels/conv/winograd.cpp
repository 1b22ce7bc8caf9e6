// A task transforms one panel of a group's tiles, which may span rows and images, multiplies each
// term by the filters', and transforms the products back.
#include "kernels/conv/winograd.hpp"

#include <atomic>

#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"
#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {
namespace {

constexpr Index min_channels = 16;
constexpr Index max_inputs = 1024;
constexpr Index min_tiles = 96;
constexpr double max_filter_bytes = 34e6;

template <class T>
class Winograd {
 public:
  Winograd(const Conv& conv, int threads)
      : conv_(conv),
        threads_(threads),
        across_(divide_up(conv.x.out, 2)),
        down_(divide_up(conv.y.out, 2)),
        lanes_(vector_lanes<T>()),
        panel_(panel_width<T>()),
        filters_(even_block(conv.outputs, 66, tile_rows)),
        filter_pitch_(term_pitch(conv.groups * conv.outputs * conv.inputs + lanes_)) {}

  Index tiles() const { return conv_.batch * down_ * across_; }

  Index shared_bytes() const { return winograd_terms * filter_pitch_ * size_of<T>; }

  Index bytes_per_thread() const {
    return winograd_terms * (terms_for(conv_.inputs).term_pitch + terms_for(filters_).term_pitch) *
           size_of<T>;
  }

  bool operator()(const Operands<T>& data) const {
    const Scratch filters(shared_bytes());
    const Index count = conv_.groups * conv_.outputs * conv_.inputs;
    constexpr Index batch = 1024;
    parallel_for(divide_up(count, batch), threads_, [&](Index begin, Index end) {
      transform_filters(data.w + 9 * begin * batch, std::min(end * batch, count) - begin * batch,
                        filters.as<T>() + begin * batch, filter_pitch_);
    });

    // Infinities would cancel in the transforms, and turn into NaN.
    std::atomic<bool> finite{true};
    const Index panels = divide_up(tiles(), panel_);
    parallel_for(conv_.groups * panels, threads_, [&](Index begin, Index end) {
      const Scratch scratch(bytes_per_thread());
      for (Index task = begin; task < end && finite; ++task) {
        const Operands<T> transformed{data.x, filters.as<T>(), data.bias, data.out};
        if (!run_panel(transformed, task / panels, task % panels * panel_, scratch.as<T>())) {
          finite = false;
        }
      }
    });
    return finite;
  }

 private:
  /// An odd number of cache lines, so that the terms fall into different sets.
  static Index term_pitch(Index elements) {
    return (divide_up(elements, per_line<T>) | 1) * per_line<T>;
  }

  Terms<T> terms_for(Index channels, T* data = nullptr) const {
    return {data, term_pitch(channels * (panel_ + lanes_)), panel_ + lanes_, channels};
  }

  /// Calls visit(part, run, terms) for the rows of tiles that make up a panel.
  template <class Visit>
  void for_each_run(Index group, Index first, Index count, Terms<T> terms,
                    const Visit& visit) const {
    Index image = first;
    Index column = next_digit(image, across_);
    Index row = next_digit(image, down_);
    while (count > 0) {
      const Index length = std::min(count, across_ - column);
      visit(image * conv_.groups + group, TileRun{2 * row, 2 * column, length}, terms);
      terms.data += length;
      count -= length;
      column = 0;
      if (++row == down_) row = 0, ++image;
    }
  }

  bool run_panel(const Operands<T>& data, Index group, Index first, T* scratch) const {
    const Index count = std::min(panel_, tiles() - first);
    const Terms<T> inputs = terms_for(conv_.inputs, scratch);
    for_each_run(
        group, first, count, inputs, [&](Index part, const TileRun& run, const Terms<T>& to) {
          transform_inputs(conv_, data.x, data.x + part * conv_.inputs * conv_.in_plane(), run, to);
        });

    bool finite = true;
    Terms<T> products = terms_for(filters_, scratch + winograd_terms * inputs.term_pitch);
    for (Index m = 0; m < conv_.outputs; m += filters_) {
      const Index filter = group * conv_.outputs + m;
      products.channels = std::min(filters_, conv_.outputs - m);
      for (Index t = 0; t < winograd_terms; ++t) {
        multiply_panel<T>({data.w + t * filter_pitch_ + filter * conv_.inputs, conv_.inputs,
                           inputs.data + t * inputs.term_pitch, inputs.channel_pitch,
                           products.data + t * products.term_pitch, products.channel_pitch,
                           products.channels, conv_.inputs, round_up(count, lanes_)});
      }
      const T* bias = data.bias != nullptr ? data.bias + filter : nullptr;
      for_each_run(group, first, count, products,
                   [&](Index part, const TileRun& run, const Terms<T>& from) {
                     T* image = data.out + (part * conv_.outputs + m) * conv_.out_plane();
                     finite &= transform_outputs(conv_, from, bias, run, image);
                   });
    }
    return finite;
  }

  Conv conv_;
  int threads_;
  Index across_;
  Index down_;
  Index lanes_;
  Index panel_;
  Index filters_;
  Index filter_pitch_;
};

}  // namespace

template <class T>
Offer<T> offer_winograd(const Conv& conv, int threads) {
  if (const char* reason = unless_dense_3x3(conv)) return {reason};
  if (std::min(conv.inputs, conv.outputs) < min_channels) {
    return {"a group has too few channels to repay the transforms"};
  }
  if (conv.inputs > max_inputs || rough_product(winograd_terms * size_of<T>, conv.groups,
                                                conv.outputs, conv.inputs) > max_filter_bytes) {
    return {"there are too many channels for the scratch"};
  }
  const Winograd<T> winograd(conv, threads);
  if (winograd.tiles() < min_tiles || std::min(conv.y.out, conv.x.out) < 6) {
    return {"the images are too small to repay the transforms"};
  }
  return {nullptr, winograd, winograd.shared_bytes(), winograd.bytes_per_thread()};
}

template Offer<float> offer_winograd(const Conv&, int);
template Offer<double> offer_winograd(const Conv&, int);

}  // namespace isakit::kernels
