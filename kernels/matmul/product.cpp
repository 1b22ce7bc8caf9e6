// Four ways to multiply. The estimates that choose among them count cycles of a core that does two
// multiply-adds and two loads in each. They rest on the shape alone, as the rounding must.
#include "kernels/matmul/product.hpp"

#include <cmath>

#include "kernels/common/arguments.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/matmul/block.hpp"
#include "kernels/matmul/by_panels.hpp"
#include "kernels/matmul/thin.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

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
  Product(const Factors<T>& factors, const Sizes& sizes, int threads)
      : batch_(factors, sizes),
        m_(batch_.m),
        k_(batch_.k),
        n_(batch_.n),
        lanes_(vector_lanes<T>()),
        threads_(threads) {}

  void run() const {
    switch (way()) {
      case Way::dots:
        return by_dots();
      case Way::in_place:
        return in_place();
      case Way::sweeps:
        return by_sweeps();
      case Way::panels:
        return multiply_by_panels(batch_, threads_);
    }
  }

  Index bytes_per_thread() const {
    switch (way()) {
      case Way::dots:
        return n_ > 1 ? round_up(k_, lanes_) * n_ * size_of<T> : 0;
      case Way::in_place:
        return k_ * round_up(n_, lanes_) * size_of<T>;
      case Way::sweeps:
        return m_ * swept_columns() * size_of<T>;
      case Way::panels:
        break;
    }
    return panel_scratch_bytes(batch_, threads_);
  }

 private:
  enum class Way { dots, in_place, sweeps, panels };

  Way way() const {
    constexpr Index small_bytes = 16384;
    if (n_ == 1 || cycles_by_dots<T>(m_, k_, n_) < cycles_by_panels<T>(m_, k_, n_))
      return Way::dots;
    const bool is_small = batch_.b_bytes() <= small_bytes;
    if (is_small && batch_.count > 1 && n_ <= panel_width<T>() &&
        k_ <= max_chain_bytes / size_of<T>)
      return Way::in_place;
    // Each element of b is used only a few times, so it is best read in the order of its rows.
    // Packed panels are in that order too, but far from the core one run is slower than several.
    const bool is_large = batch_.b_bytes() > (batch_.is_prepared() ? 3 : 1) * large_bytes;
    const Index if_large = vector_bytes() == cache_line ? 3 : 2,
                if_not = batch_.is_prepared() ? 0 : 1;
    const Index most_swept_rows = is_large ? if_large : if_not;
    return !is_small && m_ <= most_swept_rows && n_ >= 2 * panel_width<T>() ? Way::sweeps
                                                                            : Way::panels;
  }

  Index parts() const { return divide_up(threads_, batch_.count); }

  void by_dots() const {
    const Index rows = divide_up(m_, parts()), down = divide_up(m_, rows),
                pitch = round_up(k_, lanes_);
    parallel_for(batch_.count * down, threads_, [&](Index begin, Index end) {
      const Scratch columns(bytes_per_thread());
      const T* transposed = nullptr;
      for (Index task = begin; task < end; ++task) {
        const Index row = task % down * rows;
        const Factors<T> at = batch_.matrix(task / down, row);
        if (n_ > 1 && std::exchange(transposed, at.b) != at.b)
          transpose_block<T>({at.b, n_, columns.as<T>(), pitch, k_, n_});
        multiply_by_dots<T>({at.a, k_, n_ > 1 ? columns.as<T>() : at.b, pitch, at.c, n_, at.bias,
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
    const Index chain = max_chain_bytes / size_of<T>;
    const Index columns = swept_columns(), tasks = divide_up(n_, columns);
    parallel_for(batch_.count * tasks, threads_, [&](Index begin, Index end) {
      const Scratch sums(bytes_per_thread());
      for (Index task = begin; task < end; ++task) {
        const Index column = task % tasks * columns;
        const Factors<T> at = batch_.matrix(task / tasks, 0, column);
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
    const T* const b_end = batch_.b_end();
    parallel_for(batch_.count, threads_, [&](Index begin, Index end) {
      const Scratch packed(bytes_per_thread());
      const Index run =
          batch_.is_paired && batch_.factors.bias == nullptr
              ? std::max(end - begin - divide_up(spill, std::min(m_, k_) * n_), Index{0})
              : 0;
      const Factors<T> first = batch_.matrix(begin);
      multiply_batch<T>({first.a, k_, first.b, n_, first.c, n_, m_, k_, whole}, run);
      for (Index number = begin + run; number < end; ++number) {
        const Factors<T> at = batch_.matrix(number);
        Panel<T> panel{at.a, k_, at.b, n_, at.c, n_, m_, k_, n_, false, at.bias};
        if (number + last_products < end && b_end - at.b >= k_ * n_ + spill) {
          panel.columns = whole;
          multiply_batch(panel, 1);
        } else {
          multiply_block<T>(panel, {whole, 0, packed.as<T>(), b_end - at.b - k_ * n_});
        }
      }
    });
  }

  Batch<T> batch_;
  Index m_, k_, n_, lanes_;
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
void multiply(const Factors<T>& factors, Sizes sizes, int threads) {
  Product<T>(factors, stacked(std::move(sizes)), threads).run();
}

template <class T>
Index product_scratch_bytes(Sizes sizes, int threads) {
  return Product<T>({}, stacked(std::move(sizes)), threads).bytes_per_thread();
}

template <class T>
double product_cycles(Index rows, Index depth, Index columns) {
  return std::min(cycles_by_dots<T>(rows, depth, columns),
                  cycles_by_panels<T>(rows, depth, columns));
}

template void multiply(const Factors<float>&, Sizes, int);
template void multiply(const Factors<double>&, Sizes, int);
template Index product_scratch_bytes<float>(Sizes, int);
template Index product_scratch_bytes<double>(Sizes, int);
template double product_cycles<float>(Index, Index, Index);
template double product_cycles<double>(Index, Index, Index);

}  // namespace isakit::kernels
