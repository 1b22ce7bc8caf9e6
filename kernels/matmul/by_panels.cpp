#include "kernels/matmul/by_panels.hpp"

#include <cmath>

#include "kernels/common/copy.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/matmul/block.hpp"
#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

/// Each element of b is used only a few times, so it is read where it lies, along a few rows at
/// once.
template <class T>
bool is_streamed(const Batch<T>& batch) {
  return !batch.is_prepared() && batch.m <= most_unpacked_rows;
}

/// The fewer rows a has, the more of the time goes into reading b, which is fastest along few rows.
template <class T>
Index longest_chain(const Batch<T>& batch) {
  constexpr Index streamed = 64, longest = max_chain_bytes / size_of<T>;
  const bool is_far = !batch.is_prepared() && batch.b_bytes() > large_bytes / 2;
  const Index fastest = is_streamed(batch) ? streamed : is_far ? 2 * batch.m : longest;
  // The chains are added up in turn, so more of them than each is long would cost accuracy.
  return std::min(std::max(fastest, static_cast<Index>(std::sqrt(batch.k))), longest);
}

/// A few rows read b less often in taller tiles.
template <class T>
Index widest_panel(const Batch<T>& batch) {
  const bool is_tall = !batch.is_prepared() && batch.m <= 2 * tall_tile_rows &&
                       divide_up(batch.m, tall_tile_rows) < divide_up(batch.m, tile_rows) &&
                       tall_panel_width<T>() > vector_lanes<T>();
  return is_tall ? tall_panel_width<T>() : panel_width<T>();
}

template <class T>
class ByPanels {
 public:
  ByPanels(const Batch<T>& batch, int threads)
      : batch_(batch),
        threads_(threads),
        lanes_(vector_lanes<T>()),
        chain_(even_block(batch.k, longest_chain(batch))),
        tail_(tail_columns<T>(chain_, batch.n)),
        columns_(batch.n - tail_),
        width_(even_block(columns_, widest_panel(batch), lanes_)),
        blocks_(choose_blocks()) {}

  Index bytes_per_thread() const { return (sums_size() + packed_size()) * size_of<T>; }

  void run() const {
    const T* const ready = ready_panels();
    const Index across = blocks_.across, down = divide_up(batch_.m, blocks_.rows);
    parallel_for(batch_.count * down * across, threads_, [&](Index begin, Index end) {
      const Scratch scratch(bytes_per_thread());
      for (Index task = begin; task < end; ++task) {
        Index number = task;
        const Index part = next_digit(number, across);
        const Index row = next_digit(number, down) * blocks_.rows;
        run_task({batch_.matrix(number, row), std::min(blocks_.rows, batch_.m - row),
                  first_column(part), first_column(part + 1), ready},
                 scratch.as<T>());
      }
    });
  }

 private:
  /// A task has up to `rows` and `columns`, and takes `run` columns at a time. `across` of them lie
  /// side by side.
  struct Blocks {
    Index rows, columns, run, across;
  };
  struct Task {
    Factors<T> at;
    Index rows, first_column, end_column;
    const T* ready;
  };

  /// The panels that are left over go to tasks all along, and so to all threads.
  Index first_column(Index part) const {
    const Index panels = divide_up(columns_, width_), across = blocks_.across;
    return std::min((panels / across * part + panels % across * part / across) * width_, columns_);
  }

  Index packed_size() const { return batch_.is_prepared() ? 0 : chain_ * (blocks_.run + lanes_); }
  Index sums_pitch() const { return round_up(blocks_.columns + tail_, per_line<T>); }
  /// A task that adds to its part of c many times does so in lines of its own, since those at the
  /// ends of its rows are another thread's too.
  Index sums_size() const {
    const bool pays =
        batch_.k > 2 * chain_ && threads_ > 1 && blocks_.across > 1 &&
        rough_product(blocks_.rows, sums_pitch(), size_of<T>) <= rough_product(caches().l2, 0.3);
    return pays ? blocks_.rows * sums_pitch() : 0;
  }

  Index depth_at(Index k) const { return std::min(chain_, batch_.k - k); }
  /// Among the ready panels, which follow each other for each step of the depth.
  Index panel_start(Index k, Index j) const {
    return k * round_up(batch_.n, lanes_) + j * depth_at(k);
  }

  const T* ready_panels() const {
    if (!batch_.is_prepared()) return nullptr;
    return batch_.factors.panels->get(panel_start(batch_.k, 0), [&](T* to) {
      for (Index k = 0; k < batch_.k; k += chain_) {
        for (Index j = 0; j < columns_; j += width_) {
          const Index used = std::min(width_, columns_ - j);
          copy_rows<T>({batch_.factors.b + k * batch_.n + j, batch_.n, to + panel_start(k, j),
                        round_up(used, lanes_), depth_at(k), used});
        }
        if (tail_ == 0) continue;
        transpose_block<T>({batch_.factors.b + k * batch_.n + columns_, batch_.n,
                            to + panel_start(k, columns_), depth_at(k), depth_at(k), tail_});
      }
    });
  }

  /// Into how many parts the threads of one product cut its rows, before they share out the
  /// columns. Each reads the b of its columns and the a of its rows, and a line of c that two write
  /// is slow.
  Index row_cuts(Index threads, Index panels) const {
    const auto cycles = [&](Index cuts) {
      const Index rows = std::min(round_up(divide_up(batch_.m, cuts), tile_rows), batch_.m);
      const Index columns = divide_up(panels, threads / cuts) * width_;
      return rough_product(rows, batch_.k, columns / lanes_, 0.5) +
             rough_product(batch_.k, rows + columns, 8.0 / per_line<T>) +
             rough_product(cuts != threads, rows, 200);
    };
    Index best = 1;
    for (Index cuts = 2; cuts <= threads; ++cuts) {
      if (threads % cuts == 0 && cycles(cuts) < cycles(best)) best = cuts;
    }
    return best;
  }

  Blocks choose_blocks() const {
    const Index l2 = caches().l2, m = batch_.m, panels = divide_up(columns_, width_);
    const auto panels_in = [&](Index bytes, Index rows) {
      return std::max(bytes / rows / size_of<T> / width_, Index{1});
    };
    // A long run spares reading a again. A short one leaves room for the next to be fetched.
    const Index run_bytes = batch_.is_prepared() ? l2 : std::min(m, l2) * chain_ * size_of<T>;
    const Index fitting = is_streamed(batch_)
                              ? panels_in(l2 / 4, m)
                              : panels_in(std::clamp(run_bytes, l2 / 10, l2 * 3 / 10), chain_);
    const Index threads = divide_up(threads_, batch_.count), cuts = row_cuts(threads, panels);
    const Index across = std::min(round_up(divide_up(panels, fitting), threads / cuts), panels);
    const Index each = divide_up(panels, across);
    const Index run =
        is_streamed(batch_) ? std::min(each, panels_in(caches().l1 * 2 / 3, chain_)) : each;
    return {round_up(divide_up(m, cuts), tile_rows), each * width_, run * width_, across};
  }

  /// For the run after the one at (k, j). A few rows leave no time to fetch it in, and are better
  /// served by the CPU's own prefetching.
  Lookahead<T> lookahead(const Task& task, Index k, Index j) const {
    const bool is_far =
        rough_product(batch_.count, batch_.b_bytes()) > rough_product(threads_, caches().l2, 0.75);
    if (batch_.m <= most_unpacked_rows || !is_far) return {};
    const Index steps = lookahead_steps(task.rows - tile_rows, depth_at(k), blocks_.run / width_);
    j = std::min(j + blocks_.run, task.end_column);
    if (j == task.end_column) {
      k = k + chain_ < batch_.k ? k + chain_ : 0;
      if (k != 0) j = task.first_column;
    }
    const Index columns = std::clamp(columns_ - j, Index{0}, blocks_.run);
    if (task.ready != nullptr)
      return {beyond(task.ready, panel_start(k, j)), 0, 1, depth_at(k) * columns, steps};
    return {beyond(task.at.b, k * batch_.n + j), batch_.n, depth_at(k), columns, steps};
  }

  void run_task(const Task& task, T* scratch) const {
    const Factors<T>& at = task.at;
    T* const packed = scratch + sums_size();
    T* const c = at.c + task.first_column;
    T* const sums = packed != scratch ? scratch : c;
    const Index pitch = packed != scratch ? sums_pitch() : batch_.n;
    const Index n = batch_.n, b_left = batch_.b_end() - at.b;
    for (Index k = 0; k < batch_.k; k += chain_) {
      for (Index j = task.first_column; j < task.end_column; j += blocks_.run) {
        const Index stop = std::min(j + blocks_.run, task.end_column);
        const bool is_last = stop == columns_;
        const Index end = is_last ? n : stop, depth = depth_at(k);
        Lookahead<T> next = lookahead(task, k, j);
        multiply_block<T>(
            {at.a + k, batch_.k, at.b + k * n + j, n, sums + (j - task.first_column), pitch,
             task.rows, depth, end - j, k != 0, k == 0 ? at.bias : nullptr, nullptr, &next},
            {width_, is_last ? tail_ : 0, packed, b_left - (k + depth - 1) * n - end,
             task.ready != nullptr ? task.ready + panel_start(k, j) : nullptr,
             is_streamed(batch_)});
      }
    }
    if (sums == c) return;
    const Index end = task.end_column == columns_ ? n : task.end_column;
    copy_rows<T>({sums, pitch, c, n, task.rows, end - task.first_column});
  }

  const Batch<T>& batch_;
  int threads_;
  Index lanes_;
  Index chain_;  ///< changes the rounding, so it must depend on neither the threads nor the caches
  Index tail_;
  Index columns_;  ///< before the tail
  Index width_;
  Blocks blocks_;
};

}  // namespace

template <class T>
void multiply_by_panels(const Batch<T>& batch, int threads) {
  ByPanels<T>(batch, threads).run();
}

template <class T>
Index panel_scratch_bytes(const Batch<T>& batch, int threads) {
  return ByPanels<T>(batch, threads).bytes_per_thread();
}

template void multiply_by_panels(const Batch<float>&, int);
template void multiply_by_panels(const Batch<double>&, int);
template Index panel_scratch_bytes(const Batch<float>&, int);
template Index panel_scratch_bytes(const Batch<double>&, int);

}  // namespace isakit::kernels
