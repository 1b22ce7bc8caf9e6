// Four ways to multiply. The estimates that choose among them count cycles of a core that does two
// multiply-adds and two loads in each. They rest on the shape alone, as the rounding must.
#include "kernels/matmul/product.hpp"

#include <cmath>

#include "kernels/common/arguments.hpp"
#include "kernels/common/copy.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/matmul/block.hpp"
#include "kernels/matmul/thin.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

constexpr Index max_depth_bytes = 4096;  // of one chain of multiply-adds
constexpr Index most_streamed_rows = 64, streamed_depth = 64;
constexpr double large_bytes = 2e6;  // beyond any second-level cache
constexpr Index most_dot_elements = Index{1} << 20;

template <class T>
double cycles_by_panels(Index rows, Index depth, Index columns) {
  const Index lanes = vector_lanes<T>();
  const Index packing = 2 * divide_up(columns, lanes) + (columns % lanes != 0 ? 4 : 0);
  return rough_product(rows, row_cycles<T>(depth, columns, tail_columns<T>(depth, columns))) +
         rough_product(depth, packing);
}

template <class T>
double cycles_by_dots(Index rows, Index depth, Index columns) {
  if (columns > 1 &&
      (depth < vector_lanes<T>() || rough_product(depth, columns) > most_dot_elements))
    return HUGE_VAL;
  return rough_product(round_up(rows, 4), columns, dot_cycles<T>(depth)) +
         rough_product(depth, columns > 1 ? columns : 0);
}

template <class T>
class Product {
 public:
  Product(const Factors<T>& factors, const Sizes& sizes)
      : factors_(factors),
        batch_(sizes.batch),
        a_strides_(broadcast_strides(sizes.a_batch, batch_.size())),
        b_strides_(broadcast_strides(sizes.b_batch, batch_.size())),
        matrices_(checked_count("matmul", "out", batch_)),
        is_paired_(sizes.a_batch == batch_ && sizes.b_batch == batch_),
        m_(sizes.rows),
        k_(sizes.depth),
        n_(sizes.columns),
        lanes_(vector_lanes<T>()),
        is_streamed_(factors.panels == nullptr && m_ <= most_streamed_rows &&
                     n_ >= 3 * panel_width<T>() &&
                     rough_product(matrices_, k_, n_, size_of<T>) > large_bytes),
        chain_(even_block(k_, is_streamed_ ? streamed_depth : max_depth_bytes / size_of<T>)),
        threads_(threads_for(rough_product(matrices_, size_of<T>,
                                           rough_product(m_ + n_, k_) + rough_product(m_, n_)),
                             rough_product(matrices_, m_, n_, k_, size_of<T>) / 4)) {}

  void run() const {
    switch (way()) {
      case Way::dots:
        return by_dots();
      case Way::in_place:
        return in_place();
      case Way::sweeps:
        return by_sweeps();
      case Way::panels:
        return by_panels();
    }
  }

  Index bytes_per_thread() const {
    switch (way()) {
      case Way::dots:
        return n_ > 1 ? k_ * n_ * size_of<T> : 0;
      case Way::in_place:
        return k_ * round_up(n_, lanes_) * size_of<T>;
      case Way::sweeps:
        return m_ * swept_columns() * size_of<T>;
      case Way::panels:
        break;
    }
    const Index columns = n_ - tail_columns<T>(chain_, n_);
    return panel_bytes(choose_blocks(columns, even_block(columns, panel_width<T>(), lanes_)).run);
  }

 private:
  enum class Way { dots, in_place, sweeps, panels };

  Way way() const {
    constexpr Index small_bytes = 16384;
    if (n_ == 1 || cycles_by_dots<T>(m_, k_, n_) < cycles_by_panels<T>(m_, k_, n_))
      return Way::dots;
    const bool is_small = rough_product(k_, n_, size_of<T>) <= small_bytes;
    if (is_small && matrices_ > 1 && n_ <= panel_width<T>() && k_ == chain_) return Way::in_place;
    // Each element of b is used only a few times, so it is best read in the order of its rows.
    const bool is_large = rough_product(k_, n_, size_of<T>) > large_bytes;
    const Index most_swept_rows = !is_large ? 1 : lanes_ * size_of<T> == cache_line ? 3 : 2;
    return !is_small && m_ <= most_swept_rows && n_ >= 2 * panel_width<T>() ? Way::sweeps
                                                                            : Way::panels;
  }

  Factors<T> matrix(Index number, Index row = 0, Index column = 0) const {
    const Index left = (is_paired_ ? number : offset_at(number, batch_, a_strides_)) * m_ + row;
    const Index right = is_paired_ ? number : offset_at(number, batch_, b_strides_);
    return {factors_.a + left * k_, factors_.b + right * k_ * n_ + column,
            factors_.c + (number * m_ + row) * n_ + column,
            factors_.bias != nullptr ? factors_.bias + left : nullptr};
  }

  Index parts() const { return divide_up(threads_, matrices_); }

  void by_dots() const {
    const Index rows = divide_up(m_, parts()), down = divide_up(m_, rows);
    parallel_for(matrices_ * down, threads_, [&](Index begin, Index end) {
      const Scratch columns(bytes_per_thread());
      const T* transposed = nullptr;
      for (Index task = begin; task < end; ++task) {
        const Index row = task % down * rows;
        const Factors<T> at = matrix(task / down, row);
        if (n_ > 1 && std::exchange(transposed, at.b) != at.b)
          transpose_block<T>({at.b, n_, columns.as<T>(), k_, k_, n_});
        multiply_by_dots<T>({at.a, k_, n_ > 1 ? columns.as<T>() : at.b, at.c, n_, at.bias,
                             std::min(rows, m_ - row), k_, n_});
      }
    });
  }

  Index swept_columns() const {
    const Index fitting = caches().l1 * 2 / 3 / (m_ * size_of<T>);
    const Index across = round_up(divide_up(n_, std::max(fitting, 4 * lanes_)), parts());
    return round_up(divide_up(n_, across), lanes_);
  }

  void by_sweeps() const {
    const Index chain = max_depth_bytes / size_of<T>;
    const Index columns = swept_columns(), tasks = divide_up(n_, columns);
    parallel_for(matrices_ * tasks, threads_, [&](Index begin, Index end) {
      const Scratch sums(bytes_per_thread());
      for (Index task = begin; task < end; ++task) {
        const Index column = task % tasks * columns;
        const Factors<T> at = matrix(task / tasks, 0, column);
        for (Index k = 0; k < k_; k += chain) {
          multiply_by_sweeps<T>(
              {at.a + k, k_, at.b + k * n_, n_, at.c, n_, m_, std::min(chain, k_ - k),
               std::min(columns, n_ - column), k != 0, k == 0 ? at.bias : nullptr},
              sums.as<T>());
        }
      }
    });
  }

  // Whole vectors reach into the next row of b and of c, which is then written over. So only the
  // last products of a range need care.
  void in_place() const {
    const Index whole = round_up(n_, lanes_), spill = whole - n_;
    const Index last_products = divide_up(spill, m_ * n_);
    const T* const b_end = matrix(matrices_ - 1).b + k_ * n_;
    parallel_for(matrices_, threads_, [&](Index begin, Index end) {
      const Scratch packed(bytes_per_thread());
      const Index run =
          is_paired_ && factors_.bias == nullptr
              ? std::max(end - begin - divide_up(spill, std::min(m_, k_) * n_), Index{0})
              : 0;
      const Factors<T> first = matrix(begin);
      multiply_panels<T>({first.a, k_, first.b, n_, first.c, n_, m_, k_, whole}, run);
      for (Index number = begin + run; number < end; ++number) {
        const Factors<T> at = matrix(number);
        Panel<T> panel{at.a, k_, at.b, n_, at.c, n_, m_, k_, n_, false, at.bias};
        if (number + last_products < end && b_end - at.b >= k_ * n_ + spill) {
          panel.columns = whole;
          multiply_panel(panel);
        } else {
          multiply_block<T>(panel, {whole, 0, packed.as<T>()});
        }
      }
    });
  }

  // For each step of the depth, the panels of `columns` columns.
  const T* ready_panels(Index columns, Index width) const {
    if (factors_.panels == nullptr) return nullptr;
    const Index whole = round_up(columns, lanes_);
    return factors_.panels->get(k_ * whole, [&](T* to) {
      for (Index k = 0; k < k_; k += chain_) {
        for (Index j = 0, depth = std::min(chain_, k_ - k); j < columns; j += width) {
          const Index used = std::min(width, columns - j);
          copy_rows<T>({factors_.b + k * n_ + j, n_, to + k * whole + j * depth,
                        round_up(used, lanes_), depth, used});
        }
      }
    });
  }

  /// A task has `rows` and `columns`, and packs `run` columns at a time.
  struct Blocks {
    Index rows, columns, run;
  };

  Blocks choose_blocks(Index all_columns, Index width) const {
    const Index panels = divide_up(all_columns, width);
    // If a stays in the cache, a panel can go as soon as it is used. That writes c in short runs,
    // which only a deep product or a few rows hide.
    const bool a_stays =
        rough_product(m_, chain_, size_of<T>) <= rough_product(caches().l2, 0.25) &&
        (m_ <= 8 * tile_rows || k_ >= 8 * lanes_);
    const Index room = is_streamed_ ? caches().l2 / 4 / m_
                       : a_stays    ? caches().l1 / 2 / chain_
                                    : caches().l2 * 3 / 10 / chain_;
    const Index fitting = std::max(room / size_of<T> / width, Index{1});
    // Threads that share columns would each pack them, so rows are cut only when columns run out.
    const Index each = divide_up(panels, round_up(divide_up(panels, fitting), parts()));
    const Index across = divide_up(panels, each);
    const bool is_even = across >= 8 * parts() ||
                         (across % parts() == 0 && 8 * (across * each * width - all_columns) <= n_);
    const Index cuts = is_even || m_ < 8 * tile_rows ? divide_up(parts(), across) : parts();
    return {round_up(divide_up(m_, cuts), tile_rows), each * width,
            is_streamed_ ? width : each * width};
  }

  Index panel_bytes(Index columns) const { return chain_ * (columns + lanes_) * size_of<T>; }

  void by_panels() const {
    const Index tail = tail_columns<T>(chain_, n_), columns = n_ - tail;
    const Index width = even_block(columns, panel_width<T>(), lanes_);
    const T* const ready = ready_panels(columns, width);
    const Blocks blocks = choose_blocks(columns, width);
    const Index across = divide_up(columns, blocks.columns), down = divide_up(m_, blocks.rows);
    const auto ready_at = [&](Index k, Index j) {
      return beyond(ready, k * round_up(columns, lanes_) + j * std::min(chain_, k_ - k));
    };
    // The run after the one at (k, j), in a task that goes from `first` to `end`.
    const auto lookahead = [&](const T* b, Index k, Index j, Index first, Index end) {
      const Index depth = std::min(chain_, k_ - k);
      j += is_streamed_ ? 2 * blocks.run : blocks.run;
      if (j >= end && k + chain_ < k_)
        k += chain_, j = first + std::max(j - round_up(end, blocks.run), Index{0});
      else if (j >= end)
        k = 0;
      const Index lines = divide_up(std::clamp(columns - j, Index{0}, blocks.run), per_line<T>);
      return ready != nullptr
                 ? Lookahead<T>{ready_at(k, j), per_line<T>, depth * per_line<T>, lines}
                 : Lookahead<T>{beyond(b, k * n_ + j + per_line<T> - 1), n_, per_line<T>, lines};
    };
    parallel_for(matrices_ * down * across, threads_, [&](Index begin, Index last) {
      const Scratch packed(panel_bytes(ready != nullptr ? 0 : blocks.run));
      for (Index task = begin; task < last; ++task) {
        Index number = task;
        const Index first = next_digit(number, across) * blocks.columns;
        const Index end = std::min(first + blocks.columns, columns);
        const Index i = next_digit(number, down) * blocks.rows;
        const Factors<T> at = matrix(number, i);
        for (Index k = 0; k < k_; k += chain_) {
          for (Index j = first; j < end; j += blocks.run) {
            const bool is_last = j + blocks.run >= columns;
            Lookahead<T> next = lookahead(at.b, k, j, first, end);
            multiply_block<T>({at.a + k, k_, at.b + k * n_ + j, n_, at.c + j, n_,
                               std::min(blocks.rows, m_ - i), std::min(chain_, k_ - k),
                               is_last ? n_ - j : blocks.run, k != 0, k == 0 ? at.bias : nullptr,
                               nullptr, nullptr, &next, is_streamed_ ? width + per_line<T> - 1 : 0},
                              {width, is_last ? tail : 0, packed.as<T>(),
                               ready != nullptr ? ready_at(k, j) : nullptr});
          }
        }
      }
    });
  }

  Factors<T> factors_;
  const Shape& batch_;
  Shape a_strides_, b_strides_;
  Index matrices_;
  bool is_paired_;
  Index m_, k_, n_, lanes_;
  /// b is large and each element is used only a few times, so it is read along a few rows at once.
  bool is_streamed_;
  Index chain_;  ///< changes the rounding, so it must depend on neither the threads nor the caches
  int threads_;
};

/// With a single b, the matrices of a are one tall one.
Sizes stacked(Sizes sizes) {
  if (checked_count("matmul", "b", sizes.b_batch) != 1) return sizes;
  const Index rows = sizes.rows * checked_count("matmul", "a", sizes.a_batch);
  return {{}, {}, {}, rows, sizes.depth, sizes.columns};
}

}  // namespace

template <class T>
void multiply(const Factors<T>& factors, Sizes sizes) {
  Product<T>(factors, stacked(std::move(sizes))).run();
}

template <class T>
Index product_scratch_bytes(Sizes sizes) {
  return Product<T>({}, stacked(std::move(sizes))).bytes_per_thread();
}

template <class T>
double product_cycles(Index rows, Index depth, Index columns) {
  return std::min(cycles_by_dots<T>(rows, depth, columns),
                  cycles_by_panels<T>(rows, depth, columns));
}

template void multiply(const Factors<float>&, Sizes);
template void multiply(const Factors<double>&, Sizes);
template Index product_scratch_bytes<float>(Sizes);
template Index product_scratch_bytes<double>(Sizes);
template double product_cycles<float>(Index, Index, Index);
template double product_cycles<double>(Index, Index, Index);

}  // namespace isakit::kernels
