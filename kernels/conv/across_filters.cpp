// Vectors run across the filters, and each input is broadcast from a padded copy. So no lane is
// lost to a small image, and stride and dilation are only offsets. The sums are transposed on their
// way out.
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

constexpr Index max_depth = 160;  // taps times channels, in one chain of multiply-adds
constexpr Index max_taps = 4096, max_reach = 4096;
constexpr Index max_filters = 256;

/// The same convolution with its planes as single rows, where that makes no difference.
Conv flattened(Conv conv) {
  if (!conv.is_pointwise()) return conv;
  conv.x.in = conv.x.out = conv.in_plane();
  conv.y.in = conv.y.out = 1;
  return conv;
}

/// Rows are packed whole, whatever the stride.
Conv for_packing(Conv conv) {
  conv.x.stride = conv.x.taps = conv.x.dilation = 1;
  return conv;
}

Window window_for(const Conv& conv, Index rows, Index columns) {
  return {shared_phases(conv.y, rows), {1, 0, conv.x.reach(columns)}};
}

/// One task's share: whole images, whole rows of one image, or a part of one row.
struct Block {
  Index images, rows, columns, filters;

  Index positions() const { return images * rows * columns; }
};

template <class T>
class AcrossFilters {
 public:
  AcrossFilters(const Conv& conv, int threads)
      : conv_(flattened(conv)),
        threads_(threads),
        panels_(conv),
        width_(panels_.width()),
        channels_(even_block(conv.inputs, max_depth / conv.taps())),
        block_(choose_block()),
        window_(window_for(conv_, block_.rows, block_.columns)) {}

  Index bytes_per_thread() const {
    return (inputs_size() + weights_size() + sums_size() + width_) * size_of<T>;
  }
  Index shared_bytes() const {
    return (block_.positions() + channels_ * conv_.taps()) * size_of<Index>;
  }

  bool operator()(const Operands<T>& data) const {
    const Shared shared{data, positions(), taps(), panels_.ready(data)};
    parallel_for(tasks(block_), threads_, [&](Index begin, Index end) {
      const Scratch scratch(bytes_per_thread());
      for (Index task = begin; task < end; ++task) {
        Index rest = task;
        Origin at{};
        at.column = next_digit(rest, divide_up(conv_.x.out, block_.columns)) * block_.columns;
        at.row = next_digit(rest, divide_up(conv_.y.out, block_.rows)) * block_.rows;
        at.image = next_digit(rest, divide_up(conv_.batch, block_.images)) * block_.images;
        at.filter = next_digit(rest, divide_up(conv_.outputs, block_.filters)) * block_.filters;
        at.group = rest;
        run_block(shared, at, scratch.as<T>());
      }
    });
    return true;
  }

 private:
  using Part = typename FilterPanels<T>::Part;
  struct Origin {
    Index group, filter, image, row, column;
  };
  struct Shared {
    const Operands<T>& data;
    std::vector<Index> positions, taps;
    const T* ready;  ///< null unless the weights are prepared
  };

  /// With one step of channels, a panel's sums leave as soon as they are made.
  bool is_shallow() const { return channels_ == conv_.inputs; }
  Index inputs_size() const {
    return round_up(block_.images * channels_ * window_.channel(), per_line<T> * vector_lanes<T>());
  }
  Index weights_size() const { return channels_ * conv_.taps() * width_; }
  Index panel_sums() const { return block_.positions() * width_; }
  Index sums_size() const { return (is_shallow() ? 1 : block_.filters / width_) * panel_sums(); }

  Index tasks(const Block& block) const {
    return conv_.groups * divide_up(conv_.outputs, block.filters) *
           divide_up(conv_.batch, block.images) * divide_up(conv_.y.out, block.rows) *
           divide_up(conv_.x.out, block.columns);
  }

  /// False if it is one position already.
  bool shrink(Block& block) const {
    const auto less = [](Index& size, Index total) {
      size = even_block(total, size - divide_up(size, 8));
    };
    if (block.positions() == 1) return false;
    block.images > 1 ? less(block.images, conv_.batch)
    : block.rows > 1 ? less(block.rows, conv_.y.out)
                     : less(block.columns, conv_.x.out);
    return true;
  }

  Block choose_block() const {
    Block block{conv_.batch, conv_.y.out, conv_.x.out,
                even_block(conv_.outputs, is_shallow() ? 4 * max_filters : max_filters, width_)};
    const auto bytes = [&] {
      const double inputs = window_for(conv_, block.rows, block.columns).rough_channel();
      return size_of<T> *
             (rough_product(block.images, channels_, inputs) +
              rough_product(block.positions(), is_shallow() ? 4 * width_ : block.filters));
    };
    while (bytes() > rough_product(caches().l2, 0.55) && shrink(block)) {
    }
    while (tasks(block) < 8 * threads_ && tasks(block) % threads_ != 0) {
      const Index fewer = even_block(conv_.outputs, block.filters - width_, width_);
      const bool stays_even = conv_.outputs % fewer == 0 || block.positions() < 8 * tile_rows;
      if (fewer < block.filters && stays_even && block.positions() < 2 * conv_.outputs) {
        block.filters = fewer;
      } else if (block.positions() < 4 * tile_rows || !shrink(block)) {
        break;
      }
    }
    return block;
  }

  std::vector<Index> positions() const {
    std::vector<Index> offsets;
    offsets.reserve(block_.positions());
    for (Index image = 0; image < block_.images; ++image) {
      for (Index row = 0; row < block_.rows; ++row) {
        const Index start = image * channels_ * window_.channel() + row * window_.pitch();
        for (Index column = 0; column < block_.columns; ++column)
          offsets.push_back(start + column * conv_.x.stride);
      }
    }
    return offsets;
  }

  std::vector<Index> taps() const {
    std::vector<Index> offsets(channels_ * conv_.taps());
    for (Index ky = 0; ky < conv_.y.taps; ++ky) {
      for (Index kx = 0; kx < conv_.x.taps; ++kx)
        offsets[ky * conv_.x.taps + kx] = window_.row_offset(ky) + kx * conv_.x.dilation;
    }
    for (std::size_t k = conv_.taps(); k < offsets.size(); ++k)
      offsets[k] = offsets[k - conv_.taps()] + window_.channel();
    return offsets;
  }

  void run_block(const Shared& shared, const Origin& at, T* inputs) const {
    const Operands<T>& data = shared.data;
    const Index images = std::min(block_.images, conv_.batch - at.image);
    const Index per_image = std::min(block_.rows, conv_.y.out - at.row) *
                            std::min(block_.columns, conv_.x.out - at.column);
    const Index end = std::min(at.filter + block_.filters, conv_.outputs);
    T* const own_weights = inputs + inputs_size();
    T* const start = own_weights + weights_size();
    const auto part = [&](Index image) { return (at.image + image) * conv_.groups + at.group; };
    for (Index c = 0; c < conv_.inputs; c += channels_) {
      const Index channels = std::min(channels_, conv_.inputs - c);
      const bool is_last = c + channels == conv_.inputs;
      for (Index image = 0; image < images; ++image) {
        pack_window(for_packing(conv_), window_,
                    data.x + (part(image) * conv_.inputs + c) * conv_.in_plane(), channels, at.row,
                    at.column * conv_.x.stride, inputs + image * channels_ * window_.channel());
      }
      for (Index filter = at.filter; filter < end; filter += width_) {
        const Index filters = std::min(width_, end - filter), pitch = panels_.pitch_at(filter);
        const Part now{at.group, filter, c, channels};
        const T* const weights = shared.ready != nullptr ? panels_.find(shared.ready, now)
                                                         : panels_.pack(data.w, now, own_weights);
        std::fill_n(start, pitch, T{0});
        if (c == 0 && data.bias != nullptr)
          std::copy_n(data.bias + at.group * conv_.outputs + filter, filters, start);
        Part next{at.group, filter + width_, c, channels};
        if (next.filter >= end)
          next = {at.group, at.filter, c + channels,
                  std::min(channels_, conv_.inputs - c - channels)};
        const Index depth = channels * conv_.taps();
        Lookahead<T> lookahead = panels_.lookahead(
            data.w, shared.ready, next, filter_lookahead_steps(images * per_image, depth));
        T* const sums =
            start + width_ + (is_shallow() ? 0 : (filter - at.filter) / width_ * panel_sums());
        multiply_filters<T>({inputs, shared.positions.data(), images * per_image,
                             shared.taps.data(), depth, weights, pitch, start, c != 0, sums,
                             lookahead});
        for (Index image = 0; is_last && image < images; ++image) {
          T* const out = data.out + (part(image) * conv_.outputs + filter) * conv_.out_plane();
          transpose_outwards<T>({sums + image * per_image * pitch, pitch,
                                 out + at.row * conv_.x.out + at.column, conv_.out_plane(),
                                 per_image, filters});
        }
      }
    }
  }

  Conv conv_;
  int threads_;
  FilterPanels<T> panels_;
  Index width_;     ///< of a panel
  Index channels_;  ///< at a time. The only one that changes the rounding
  Block block_;
  Window window_;
};

template <class T>
Estimate estimate(const Conv& given, bool is_prepared) {
  const Conv conv = flattened(given);
  if (conv.taps() > max_taps || (conv.x.taps - 1) * conv.x.dilation > max_reach ||
      conv.x.stride > max_reach ||
      rough_product(conv.y.taps, conv.x.taps, conv.x.dilation) > max_taps * 16)
    return {"the filter reaches too far for the scratch"};
  const Index vectors = divide_up(conv.outputs, vector_lanes<T>());
  const double positions = rough_product(conv.batch, conv.out_plane());
  const double depth = rough_product(conv.inputs, conv.taps());
  const double step =
      vectors == 1 ? 0.9 : (conv.taps() == 1 ? 0.72 : 0.58) * rough_product(vectors);
  const double packing =
      packing_cycles<T>(for_packing(conv), window_for(conv, conv.y.out, conv.x.out));
  const double weights =
      is_prepared ? 0 : 7 * depth * rough_product(vectors) * (1 + positions / 400);
  return {nullptr,
          rough_product(conv.groups,
                        std::max(positions, 4.0) * (depth * step + rough_product(9, vectors)) +
                            rough_product(conv.batch, conv.inputs, packing) + weights + 300) +
              1000};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  const AcrossFilters<T> across(conv, threads);
  return {nullptr, across, across.shared_bytes(), across.bytes_per_thread()};
}

}  // namespace

template <class T>
Implementation<T> across_filters_implementation() {
  return {"across-filters", estimate<T>, offer<T>};
}

template Implementation<float> across_filters_implementation();
template Implementation<double> across_filters_implementation();

}  // namespace isakit::kernels
