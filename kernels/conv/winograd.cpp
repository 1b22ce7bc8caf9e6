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

constexpr Index min_channels = 8;
constexpr Index max_inputs = 1024;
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
        panel_(even_block(tiles(), panel_width<T>(), lanes_)),
        filters_(even_block(conv.outputs, 66, tile_rows)),
        filter_pitch_(term_pitch(conv.groups * conv.outputs * conv.inputs + lanes_)),
        filters_stream_(shared_bytes() > caches().l2 / 3) {}

  Index tiles() const { return conv_.batch * down_ * across_; }

  Index shared_bytes() const { return winograd_terms * filter_pitch_ * size_of<T>; }

  Index bytes_per_thread() const {
    return winograd_terms * (terms_for(conv_.inputs).term_pitch + terms_for(filters_).term_pitch) *
           size_of<T>;
  }

  bool operator()(const Operands<T>& data) const {
    const auto fill = [&](T* terms) {
      const Index count = conv_.groups * conv_.outputs * conv_.inputs;
      constexpr Index batch = 1024;
      parallel_for(divide_up(count, batch), threads_, [&](Index begin, Index end) {
        transform_filters(data.w + 9 * begin * batch, std::min(end * batch, count) - begin * batch,
                          terms + begin * batch, filter_pitch_);
      });
      return terms;
    };
    const Scratch own(data.kept != nullptr ? 0 : shared_bytes());
    const T* const filters =
        data.kept != nullptr ? data.kept->winograd_terms.get(winograd_terms * filter_pitch_, fill)
                             : fill(own.as<T>());

    // Infinities would cancel in the transforms, and turn into NaN.
    std::atomic<bool> finite{true};
    const Index panels = divide_up(tiles(), panel_);
    // Threads that share a panel each transform its inputs, so filters are shared out last.
    const Index tasks = conv_.groups * panels;
    const Index cuts = tasks >= 4 * threads_ || tasks % threads_ == 0 ? 1 : threads_;
    const Index share = round_up(divide_up(conv_.outputs, cuts), 2),
                shares = divide_up(conv_.outputs, share);
    parallel_for(tasks * shares, threads_, [&](Index begin, Index end) {
      const Scratch scratch(bytes_per_thread());
      for (Index task = begin; task < end && finite; ++task) {
        const Operands<T> transformed{data.x, filters, data.bias, data.out};
        Index group = task;
        const Index first = next_digit(group, panels) * panel_;
        const Index filter = next_digit(group, shares) * share;
        if (!run_panel(transformed, group, first, filter, std::min(filter + share, conv_.outputs),
                       scratch.as<T>()))
          finite = false;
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

  bool run_panel(const Operands<T>& data, Index group, Index first, Index first_filter,
                 Index end_filter, T* scratch) const {
    const Index count = std::min(panel_, tiles() - first);
    const Terms<T> inputs = terms_for(conv_.inputs, scratch);
    for_each_run(
        group, first, count, inputs, [&](Index part, const TileRun& run, const Terms<T>& to) {
          transform_inputs(conv_, data.x, data.x + part * conv_.inputs * conv_.in_plane(), run, to);
        });

    bool finite = true;
    Terms<T> products = terms_for(filters_, scratch + winograd_terms * inputs.term_pitch);
    for (Index m = first_filter; m < end_filter; m += filters_) {
      const Index filter = group * conv_.outputs + m;
      products.channels = std::min(filters_, end_filter - m);
      for (Index t = 0; t < winograd_terms; ++t) {
        const T* const terms = data.w + t * filter_pitch_ + filter * conv_.inputs;
        // The next term, or the first of the next filters.
        Lookahead<T> next(t + 1 < winograd_terms
                              ? terms + filter_pitch_
                              : beyond(terms, filters_ * conv_.inputs - t * filter_pitch_),
                          0, filters_stream_ ? 1 : 0, filters_ * conv_.inputs,
                          lookahead_steps(filters_, conv_.inputs, 1));
        multiply_panels<T>(
            {terms, conv_.inputs, inputs.data + t * inputs.term_pitch, inputs.channel_pitch,
             products.data + t * products.term_pitch, products.channel_pitch, products.channels,
             conv_.inputs, round_up(count, lanes_), false, nullptr, nullptr, &next},
            {round_up(count, lanes_), 0, filters_stream_ ? 8 * inputs.channel_pitch : 0});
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
  bool filters_stream_;  ///< from beyond the second-level cache
};

template <class T>
Estimate estimate(const Conv& conv, bool is_prepared) {
  if (const char* reason = unless_dense_3x3(conv)) return {reason};
  if (std::min(conv.inputs, conv.outputs) < min_channels) {
    return {"a group has too few channels to repay the transforms"};
  }
  const double pairs = rough_product(conv.groups, conv.outputs, conv.inputs);
  if (conv.inputs > max_inputs || pairs * winograd_terms * size_of<T> > max_filter_bytes) {
    return {"there are too many channels for the scratch"};
  }
  const Index lanes = vector_lanes<T>();
  const Index across = divide_up(conv.x.out, 2), rows = conv.batch * divide_up(conv.y.out, 2);
  const double vectors = std::max(rough_product(divide_up(rows * across, lanes)), 1.6);
  const double runs = rough_product(conv.groups, rows, divide_up(across, lanes)) + vectors / 4;
  return {nullptr, pairs * (vectors * 10.5 + (is_prepared ? 6 : 36)) +
                       runs * rough_product(84 * conv.inputs + 72 * conv.outputs)};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  const Winograd<T> winograd(conv, threads);
  return {nullptr, winograd, winograd.shared_bytes(), winograd.bytes_per_thread()};
}

}  // namespace

template <class T>
Implementation<T> winograd_implementation() {
  return {"winograd", estimate<T>, offer<T>};
}

template Implementation<float> winograd_implementation();
template Implementation<double> winograd_implementation();

}  // namespace isakit::kernels
