// A convolution as a matrix product: the filters are the rows of one factor, and the rows of the
// other are a packed window, read at each tap's offset. Vectors run along the window as if it were
// one long row, so narrow images fill them too.
#include <cmath>

#include "kernels/common/copy.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"
#include "kernels/conv/window.hpp"
#include "kernels/matmul/block.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

constexpr Index max_depth = 576;  // taps times channels, in one chain of multiply-adds
constexpr Index max_taps = Index{1} << 16;
constexpr Index max_positions = 4096;
constexpr Index max_filters = 512;

/// One task's share of a part.
struct Block {
  Index channels;  ///< at a time. The only one that changes the rounding
  Index filters;
  Index rows;
  Index columns;
  Window window;
  Index panels = 1;  ///< that are packed at once

  Index positions(Index used_rows) const { return (used_rows - 1) * window.pitch() + columns; }
};

Window window_for(const Conv& conv, Index rows, Index columns) {
  // Positions between the end of one row and the start of the next are computed and dropped. With
  // many filters that costs more than packing a phase for each tap, which leaves no such gap.
  const Phases shared = shared_phases(conv.x, columns);
  const bool gapless = rough_product(shared.length - columns, conv.outputs, conv.y.taps) >
                       rough_product(8, columns, std::min(conv.y.stride, conv.y.taps));
  return {shared_phases(conv.y, rows), gapless ? separate_phases(conv.x, columns) : shared};
}

Index channel_step(const Conv& conv) { return even_block(conv.inputs, max_depth / conv.taps()); }

/// The positions that dot products take. They round differently, so only an image that is never cut
/// into blocks has them, and none that generated code might take.
template <class T>
Index tail_of(const Conv& conv) {
  const bool is_whole = conv.out_plane() <= 4 * panel_width<T>() && conv.taps() <= max_depth &&
                        !is_thin(conv) &&
                        window_for(conv, conv.y.out, conv.x.out).pitch() == conv.x.out;
  return is_whole ? tail_columns<T>(channel_step(conv) * conv.taps(), conv.out_plane()) : 0;
}

template <class T>
Block choose_block(const Conv& conv, int threads) {
  Block block{
      channel_step(conv), even_block(conv.outputs, max_filters, 2), conv.y.out, conv.x.out, {}};
  const Index lanes = vector_lanes<T>();
  const bool stays_whole = tail_of<T>(conv) != 0;
  // Filters that stay in the cache can be read again for each panel.
  const Index line = block.channels * conv.taps() * size_of<T>;
  const Index room = block.filters * line > caches().l2 / 4 ? caches().l2 / 3 : caches().l1 / 2;
  block.panels = std::max(std::min(room / line, max_positions) / panel_width<T>(), Index{1});
  const double budget = static_cast<double>(caches().l2) / 2 / size_of<T>;
  const auto fits = [&] {
    block.window = window_for(conv, block.rows, block.columns);
    const double positions = rough_product(block.rows, block.window.pitch());
    return stays_whole || (positions <= max_positions &&
                           rough_product(block.channels, block.window.rough_channel()) +
                                   rough_product(block.filters, positions) <=
                               budget);
  };
  const auto shrink = [](Index size, Index total, Index multiple) {
    return even_block(total, size - divide_up(size, 4), multiple);
  };
  while (!fits() && block.rows > 1) block.rows = shrink(block.rows, conv.y.out, 1);
  while (!fits() && block.columns > lanes) block.columns = shrink(block.columns, conv.x.out, lanes);

  const auto tasks = [&] {
    return conv.parts() * divide_up(conv.y.out, block.rows) * divide_up(conv.x.out, block.columns) *
           divide_up(conv.outputs, block.filters);
  };
  while (tasks() < 4 * threads && tasks() % threads != 0) {
    if (!stays_whole && block.rows > 1 && block.rows * block.columns > 4 * panel_width<T>()) {
      block.rows = shrink(block.rows, conv.y.out, 1);
    } else if (block.filters > 4 * tile_rows) {
      block.filters = shrink(block.filters, conv.outputs, 2);
    } else {
      break;
    }
  }
  block.window = window_for(conv, block.rows, block.columns);
  return block;
}

/// In the order of the weights.
std::vector<Index> tap_offsets(const Conv& conv, const Block& block) {
  const Index taps = conv.taps();
  const bool by_column = is_thin(conv);
  std::vector<Index> offsets(block.channels * taps);
  for (Index ky = 0; ky < conv.y.taps; ++ky) {
    const Index row = block.window.row_offset(ky);
    for (Index kx = 0; kx < conv.x.taps; ++kx) {
      offsets[by_column ? kx * conv.y.taps + ky : ky * conv.x.taps + kx] =
          row + block.window.column_offset(kx);
    }
  }
  for (std::size_t k = taps; k < offsets.size(); ++k) {
    offsets[k] = offsets[k - taps] + block.window.channel();
  }
  return offsets;
}

template <class T>
class Direct {
 public:
  Direct(const Conv& conv, int threads)
      : conv_(conv),
        threads_(threads),
        block_(choose_block<T>(conv, threads)),
        lanes_(vector_lanes<T>()),
        packed_size_(round_up(block_.channels * block_.window.channel(), lanes_) + lanes_),
        sums_pitch_(round_up(block_.positions(block_.rows), lanes_)) {}

  Index bytes_per_thread() const {
    const Index panels =
        block_.channels * conv_.taps() * (block_.panels * panel_width<T>() + lanes_);
    return (packed_size_ + block_.filters * sums_pitch_ +
            (block_.filters > 2 * tile_rows || tail_of<T>(conv_) != 0 ? panels : 0)) *
           size_of<T>;
  }

  Index shared_bytes() const {
    const Index weights = is_thin(conv_) ? conv_.groups * conv_.outputs * conv_.inputs : 0;
    return (block_.channels * size_of<Index> + weights * size_of<T>)*conv_.taps();
  }

  bool operator()(Operands<T> data) const {
    const std::vector<Index> offsets = tap_offsets(conv_, block_);
    Kept<T> reordered;
    if (is_thin(conv_)) data.w = weights_by_column(conv_, data, reordered);
    const Index across = divide_up(conv_.x.out, block_.columns);
    const Index down = divide_up(conv_.y.out, block_.rows);
    const Index deep = divide_up(conv_.outputs, block_.filters);
    parallel_for(conv_.parts() * deep * down * across, threads_, [&](Index begin, Index end) {
      const Scratch scratch(bytes_per_thread());
      for (Index task = begin; task < end; ++task) {
        Index part = task;
        const Index column = next_digit(part, across) * block_.columns;
        const Index row = next_digit(part, down) * block_.rows;
        const Index filter = next_digit(part, deep) * block_.filters;
        run_block(data, {part, filter, row, column}, offsets.data(), scratch.as<T>());
      }
    });
    return true;
  }

 private:
  struct Origin {
    Index part;
    Index filter;
    Index row;
    Index column;
  };

  void run_block(const Operands<T>& data, const Origin& at, const Index* offsets, T* packed) const {
    const Index filters = std::min(block_.filters, conv_.outputs - at.filter);
    const Index rows = std::min(block_.rows, conv_.y.out - at.row);
    const Index filter = at.part % conv_.groups * conv_.outputs + at.filter;
    T* out = data.out + (at.part * conv_.outputs + at.filter) * conv_.out_plane() +
             at.row * conv_.x.out + at.column;
    const bool in_place = block_.window.pitch() == conv_.x.out && block_.columns == conv_.x.out;
    T* sums = in_place ? out : packed + packed_size_;
    const Index pitch = in_place ? conv_.out_plane() : sums_pitch_;
    const Index positions =
        in_place ? block_.positions(rows) : round_up(block_.positions(rows), lanes_);
    const Index tail = tail_of<T>(conv_);
    const Index width = even_block(positions - tail, panel_width<T>(), lanes_);
    const Index step = even_block(positions - tail, block_.panels * panel_width<T>(), width);
    T* const panels = packed + packed_size_ + block_.filters * sums_pitch_;

    for (Index c = 0; c < conv_.inputs; c += block_.channels) {
      const Index channels = std::min(block_.channels, conv_.inputs - c);
      pack_window(conv_, block_.window, data.x + (at.part * conv_.inputs + c) * conv_.in_plane(),
                  channels, at.row, at.column, packed);
      // The last vector reads past the window, where stale denormals would slow it down.
      std::fill_n(packed + channels * block_.window.channel(), lanes_, T{0});
      for (Index p = 0; p < positions - tail; p += step) {
        const bool is_last = p + step >= positions - tail;
        multiply_block<T>({data.w + (filter * conv_.inputs + c) * conv_.taps(),
                           conv_.inputs * conv_.taps(), packed + p, 0, sums + p, pitch, filters,
                           channels * conv_.taps(), is_last ? positions - p : step, c != 0,
                           c == 0 && data.bias != nullptr ? data.bias + filter : nullptr, offsets},
                          {width, is_last ? tail : 0, panels, lanes_});
      }
    }
    for (Index m = 0; !in_place && m < filters; ++m) {
      copy_rows<T>({sums + m * pitch, block_.window.pitch(), out + m * conv_.out_plane(),
                    conv_.x.out, rows, std::min(block_.columns, conv_.x.out - at.column)});
    }
  }

  Conv conv_;
  int threads_;
  Block block_;
  Index lanes_;
  Index packed_size_;
  Index sums_pitch_;
};

template <class T>
Estimate estimate(const Conv& conv, bool) {
  if (conv.taps() > max_taps) return {"the filter has too many taps for the scratch"};
  if (const Estimate stencils = estimate_stencils<T>(conv); stencils.refusal == nullptr)
    return stencils;
  if (conv.is_pointwise()) return {"the image needs no packing for a 1x1 filter"};
  const Window window = window_for(conv, conv.y.out, conv.x.out);
  const double lanes = rough_product(vector_lanes<T>());
  const double tail = rough_product(tail_of<T>(conv));
  const double vectors =
      std::ceil((rough_product(conv.y.out, window.pitch()) - tail) / lanes) + 2 * tail / lanes;
  // Few rows or vectors leave too few sums to hide the latency, and loads are seldom aligned.
  const double step =
      std::max(0.56 * std::max(vectors, 1.4) * rough_product(conv.outputs + 3), 1.5 * vectors);
  const double copying =
      window.pitch() == conv.x.out ? 0 : 2 * vectors + rough_product(4, conv.y.out);
  return {nullptr, rough_product(conv.parts(),
                                 step * rough_product(conv.inputs, conv.taps()) +
                                     rough_product(conv.inputs, packing_cycles<T>(conv, window)) +
                                     rough_product(conv.outputs, 2 * vectors + copying) + 200)};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  const Direct<T> direct(conv, threads);
  return {nullptr, direct, direct.shared_bytes(), direct.bytes_per_thread()};
}

}  // namespace

template <class T>
Implementation<T> direct_implementation() {
  return {"direct", estimate<T>, offer<T>};
}

bool is_thin(const Conv& conv) {
  constexpr double max_weights = 1 << 20;
  const bool one_chain = conv.inputs == 1 || conv.inputs * conv.taps() <= max_depth;
  return one_chain && std::min(conv.inputs, conv.outputs) <= 4 &&
         rough_product(conv.groups, conv.outputs, conv.inputs, conv.taps()) <= max_weights;
}

template <class T>
const T* weights_by_column(const Conv& conv, const Operands<T>& data, Kept<T>& for_one_call) {
  const Index filters = conv.groups * conv.outputs * conv.inputs;
  return (data.kept != nullptr ? data.kept->by_column : for_one_call)
      .get(filters * conv.taps(),
           [&](T* to) { transpose_matrices(data.w, filters, conv.y.taps, conv.x.taps, to); });
}

template const float* weights_by_column(const Conv&, const Operands<float>&, Kept<float>&);
template const double* weights_by_column(const Conv&, const Operands<double>&, Kept<double>&);
template Implementation<float> direct_implementation();
template Implementation<double> direct_implementation();

}  // namespace isakit::kernels
