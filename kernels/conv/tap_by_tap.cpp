// For filters that read much padding, as dilated ones on small images do. Each tap is a 1x1
// convolution of just those outputs for which it lies inside the image, so nothing is padded.
// Vectors run across the filters. The input is transposed on its way in, and the sums on their way
// out.
#include "kernels/conv/tap_by_tap.hpp"

#include <atomic>

#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/conv/filter_panels.hpp"
#include "kernels/conv/implementation.hpp"
#include "kernels/conv/window.hpp"
#include "kernels/matmul/panel.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

constexpr Index max_taps = 256, max_columns = 1024;
constexpr double max_input_bytes = 34e6;
constexpr Index max_channels = 128;           // in one chain of multiply-adds
constexpr Index max_panel_bytes = 256 << 10;  // for those channels

/// The outputs, of `count` from `first` on, for which a tap lies inside the image.
Inside reached(const Axis& axis, Index tap, Index first, Index count) {
  return inside(axis, separate_phases(axis, count), tap, first);
}

/// Along an axis: the taps that meet the image at all, and how often they do together.
struct Meetings {
  double taps = 0, count = 0;
};

Meetings meetings(const Axis& axis) {
  Meetings all;
  for (Index tap = 0; tap < axis.taps; ++tap) {
    const Index count = reached(axis, tap, 0, axis.out).count;
    all.taps += count != 0;
    all.count += rough_product(count);
  }
  return all;
}

template <class T>
Index channel_step(const Conv& conv, Index width) {
  return even_block(conv.inputs,
                    std::min(max_channels, max_panel_bytes / size_of<T> / width / conv.taps()));
}

template <class T>
class TapByTap {
 public:
  TapByTap(const Conv& conv, int threads)
      : conv_(conv),
        threads_(threads),
        panels_(conv),
        channels_(channel_step<T>(conv, panels_.width())),
        taps_per_output_(meetings(conv.y).count * meetings(conv.x).count /
                         rough_product(conv.out_plane())) {
    const Index positions = caches().l2 / 6 / size_of<T> / panels_.width();
    rows_ = even_block(conv.y.out, positions / conv.x.out);
    images_ = rows_ < conv.y.out ? 1 : even_block(conv.batch, positions / conv.out_plane());
    // Tasks that share a panel each read its weights, so they are cut only while they stay large.
    while (tasks() < 4 * threads && tasks() % threads != 0 &&
           this->positions() >= (tasks() < threads ? 4 : 16) * tile_rows) {
      Index& extent = images_ > 1 ? images_ : rows_;
      if (extent == 1) break;
      extent = divide_up(extent, 2);
    }
  }

  Index bytes_per_thread() const {
    return lists_bytes() +
           (weights_size() + (channels_ < conv_.inputs ? 2 : 1) * sums_size()) * size_of<T>;
  }
  Index shared_bytes() const {
    return conv_.parts() * conv_.inputs * conv_.in_plane() * size_of<T>;
  }

  /// An infinite weight times the padding is NaN, which only the other implementations give.
  bool operator()(const Operands<T>& data) const {
    const Scratch inputs(shared_bytes());
    const Shared shared{data, panels_.ready(data), inputs.as<T>()};
    if (shared.ready != nullptr && !has_finite_panels(*data.kept, shared.ready)) return false;
    transpose_inputs(data.x, inputs.as<T>());
    std::atomic<bool> finite{true};
    parallel_for(tasks(), threads_, [&](Index begin, Index end) {
      const Scratch scratch(bytes_per_thread());
      for (Index task = begin; task < end && finite; ++task) {
        if (!run_block(shared, block_of(task), scratch)) finite = false;
      }
    });
    return finite;
  }

 private:
  using Part = typename FilterPanels<T>::Part;
  struct Shared {
    const Operands<T>& data;
    const T* ready;
    const T* inputs;  ///< for each step of each part's channels, [position][channel]
  };
  /// One panel, and whole images or whole rows of one image.
  struct Block {
    Index group, filter, image, images, row, rows;
  };

  Index positions() const { return images_ * rows_ * conv_.x.out; }
  Index lists_bytes() const { return round_up(2 * positions() * size_of<Index>, cache_line); }
  Index sums_size() const { return positions() * panels_.width(); }
  Index weights_size() const { return channels_ * conv_.taps() * panels_.width(); }
  Index tasks() const {
    return conv_.groups * divide_up(conv_.outputs, panels_.width()) *
           divide_up(conv_.batch, images_) * divide_up(conv_.y.out, rows_);
  }

  Block block_of(Index task) const {
    const Index row = next_digit(task, divide_up(conv_.y.out, rows_)) * rows_;
    const Index image = next_digit(task, divide_up(conv_.batch, images_)) * images_;
    const Index panel = next_digit(task, divide_up(conv_.outputs, panels_.width()));
    return {task, panel * panels_.width(),           image, std::min(images_, conv_.batch - image),
            row,  std::min(rows_, conv_.y.out - row)};
  }

  void transpose_inputs(const T* x, T* to) const {
    const Index plane = conv_.in_plane(), steps = divide_up(conv_.inputs, channels_);
    const int threads = std::min(threads_, threads_for(rough_product(4, shared_bytes())));
    const Index run = divide_up(plane, divide_up(threads, conv_.parts() * steps)),
                runs = divide_up(plane, run);
    parallel_for(conv_.parts() * steps * runs, threads, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        Index part = task;
        const Index first = next_digit(part, runs) * run, c = next_digit(part, steps) * channels_;
        const Index start = (part * conv_.inputs + c) * plane,
                    channels = std::min(channels_, conv_.inputs - c);
        transpose_block<T>({x + start + first, plane, to + start + first * channels, channels,
                            channels, std::min(run, plane - first)});
      }
    });
  }

  bool has_finite_panels(KeptWeights<T>& kept, const T* ready) const {
    const Index count = panels_.find(ready, {conv_.groups, 0, 0, 0}) - ready;
    return *kept.finite_panels.get(1, [&](T* answer) { *answer = are_finite(ready, count); }) != 0;
  }

  /// Where a tap reads this many channels, and to which sums it adds. Gives the count.
  Index list_positions(const Block& block, const Inside& rows, const Inside& columns,
                       Index channels, Index* sources, Index* places) const {
    const Index image_size = conv_.groups * conv_.inputs * conv_.in_plane();
    const Index pitch = panels_.pitch_at(block.filter),
                step = columns.count > 1 ? conv_.x.stride * channels : 0;
    Index count = 0;
    for (Index image = 0; image < block.images; ++image) {
      for (Index r = 0; r < rows.count; ++r) {
        const Index source =
            image * image_size +
            ((rows.first_input + r * conv_.y.stride) * conv_.x.in + columns.first_input) * channels;
        const Index place = (image * block.rows + rows.skipped + r) * conv_.x.out + columns.skipped;
        for (Index j = 0, end = columns.count; j < end; ++j, ++count) {
          sources[count] = source + j * step;
          places[count] = (place + j) * pitch;
        }
      }
    }
    return count;
  }

  void add_taps(const Shared& shared, const Block& block, const Part& part, const T* weights,
                Lookahead<T>& lookahead, T* sums, Index* lists) const {
    const Index pitch = panels_.pitch_at(block.filter);
    const Index channel = (block.image * conv_.groups + block.group) * conv_.inputs + part.channel;
    for (Index ky = 0; ky < conv_.y.taps; ++ky) {
      const Inside rows = reached(conv_.y, ky, block.row, block.rows);
      for (Index kx = 0; rows.count != 0 && kx < conv_.x.taps; ++kx) {
        const Inside columns = reached(conv_.x, kx, 0, conv_.x.out);
        if (columns.count == 0) continue;
        const Index count =
            list_positions(block, rows, columns, part.channels, lists, lists + positions());
        add_tap<T>({shared.inputs + channel * conv_.in_plane(), lists, sums, lists + positions(),
                    count, part.channels, weights + (ky * conv_.x.taps + kx) * pitch,
                    conv_.taps() * pitch, pitch, lookahead});
      }
    }
  }

  /// For the weights that follow those of `part`.
  Lookahead<T> look_beyond(const Shared& shared, const Block& block, Part part) const {
    const double met = rough_product(block.images, block.rows, conv_.x.out, taps_per_output_);
    const Index steps =
        static_cast<Index>(met) / tile_rows * divide_up(part.channels, tap_lookahead_depth);
    part.channel += part.channels;
    if (part.channel == conv_.inputs) part.channel = 0, part.filter += panels_.width();
    if (part.filter >= conv_.outputs) return {};
    part.channels = std::min(channels_, conv_.inputs - part.channel);
    return panels_.lookahead(shared.data.w, shared.ready, part, steps);
  }

  bool run_block(const Shared& shared, const Block& block, const Scratch& scratch) const {
    const Operands<T>& data = shared.data;
    const Index pitch = panels_.pitch_at(block.filter), per_image = block.rows * conv_.x.out;
    const Index filters = std::min(panels_.width(), conv_.outputs - block.filter);
    T* const own_weights = scratch.as<T>() + lists_bytes() / size_of<T>;
    T* const sums = own_weights + weights_size();
    const Index used = block.images * per_image * pitch;
    std::fill_n(sums, pitch, T{0});
    if (data.bias != nullptr)
      std::copy_n(data.bias + block.group * conv_.outputs + block.filter, filters, sums);
    copy_rows<T>({sums, 0, sums + pitch, pitch, block.images * per_image - 1, pitch});

    for (Index c = 0; c < conv_.inputs; c += channels_) {
      const Part part{block.group, block.filter, c, std::min(channels_, conv_.inputs - c)};
      const T* const weights = shared.ready != nullptr ? panels_.find(shared.ready, part)
                                                       : panels_.pack(data.w, part, own_weights);
      if (shared.ready == nullptr && !are_finite(weights, part.channels * conv_.taps() * pitch))
        return false;
      Lookahead<T> lookahead = look_beyond(shared, block, part);
      // Summing each step by itself keeps the rounding error of a deep filter small.
      T* const step_sums = c == 0 ? sums : sums + sums_size();
      if (c != 0) std::fill_n(step_sums, used, T{0});
      add_taps(shared, block, part, weights, lookahead, step_sums, scratch.as<Index>());
      if (c != 0) add_sums(step_sums, used, sums);
    }
    for (Index image = 0; image < block.images; ++image) {
      const Index part = (block.image + image) * conv_.groups + block.group;
      T* const out = data.out + (part * conv_.outputs + block.filter) * conv_.out_plane();
      transpose_outwards<T>({sums + image * per_image * pitch, pitch, out + block.row * conv_.x.out,
                             conv_.out_plane(), per_image, filters});
    }
    return true;
  }

  Conv conv_;
  int threads_;
  FilterPanels<T> panels_;
  Index channels_;          ///< at a time. The only one that changes the rounding
  double taps_per_output_;  ///< that lie inside the image
  Index images_, rows_;
};

template <class T>
Estimate estimate(const Conv& conv, bool is_prepared) {
  if (conv.taps() > max_taps || conv.x.out > max_columns)
    return {"the filter or the rows are too large for the scratch"};
  const double inputs = rough_product(conv.parts(), conv.inputs, conv.in_plane());
  if (inputs * size_of<T> > max_input_bytes) return {"the input is too large for the scratch"};
  const Meetings down = meetings(conv.y), across = meetings(conv.x);
  const FilterPanels<T> panels(conv);
  const double vectors = rough_product(divide_up(conv.outputs, vector_lanes<T>()));
  const double panel_count = rough_product(divide_up(conv.outputs, panels.width()));
  const double steps = rough_product(divide_up(conv.inputs, channel_step<T>(conv, panels.width())));
  const double positions = rough_product(conv.batch, conv.out_plane());
  const double taps = down.taps * across.taps;
  const double met = rough_product(conv.batch, down.count, across.count) + taps;
  const double step = vectors == 1 ? 0.9 : 0.57 * vectors;
  const double weights =
      is_prepared ? 0 : rough_product(8, conv.inputs, conv.taps(), vectors) * (1 + positions / 800);
  const double sums =
      met * (rough_product(conv.inputs, step) + steps * (3 * vectors + 6 * panel_count)) +
      taps * steps * panel_count * 60 + positions * 10 * vectors;
  // A copy that leaves the caches is slow, the more so since its pages are new in each call.
  const double transposing = inputs * (inputs * size_of<T> > 4e6 ? 3 : 0.5);
  return {nullptr, rough_product(conv.groups, sums + weights + 300) + transposing + 1000};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  const TapByTap<T> by_tap(conv, threads);
  return {nullptr, by_tap, by_tap.shared_bytes(), by_tap.bytes_per_thread()};
}

}  // namespace

template <class T>
Implementation<T> tap_by_tap_implementation() {
  return {"tap-by-tap", estimate<T>, offer<T>};
}

template Implementation<float> tap_by_tap_implementation();
template Implementation<double> tap_by_tap_implementation();

}  // namespace isakit::kernels
