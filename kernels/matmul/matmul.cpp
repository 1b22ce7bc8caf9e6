// A block of b is packed into panels that stay in the second-level cache, and a is read where it
// lies, a few rows at a time.
#include "kernels/common/arguments.hpp"
#include "kernels/common/copy.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/matmul/panel.hpp"

namespace isakit::kernels {
namespace {

constexpr Index max_depth_bytes = 4096;  // of one chain of multiply-adds

struct Sizes {
  Shape a_batch;
  Shape b_batch;
  Shape batch;
  Index rows;
  Index depth;
  Index columns;
};

Shape leading_axes(const Shape& shape) {
  return {shape.begin(), shape.size() < 2 ? shape.begin() : shape.end() - 2};
}

Sizes checked_sizes(const Shape& a, const Shape& b) {
  checked_count("matmul", "a", a);
  checked_count("matmul", "b", b);
  const auto refuse_shapes = [&](const std::string& reason) {
    refuse("matmul",
           "a has shape " + to_text(a) + " and b has shape " + to_text(b) + ", " + reason);
  };
  if (a.empty() || b.empty()) refuse_shapes("but each needs at least one axis.");
  const Index b_rows = b.size() == 1 ? b[0] : b.end()[-2];
  if (a.back() != b_rows) {
    refuse_shapes("so a's " + std::to_string(a.back()) + " columns do not match b's " +
                  std::to_string(b_rows) + " rows.");
  }
  Sizes sizes{leading_axes(a),
              leading_axes(b),
              {},
              a.size() == 1 ? 1 : a.end()[-2],
              b_rows,
              b.size() == 1 ? 1 : b.back()};
  const bool a_longer = sizes.a_batch.size() > sizes.b_batch.size();
  sizes.batch = a_longer ? sizes.a_batch : sizes.b_batch;
  const Shape& shorter = a_longer ? sizes.b_batch : sizes.a_batch;
  auto merged = sizes.batch.rbegin();
  for (auto extent = shorter.rbegin(); extent != shorter.rend(); ++extent, ++merged) {
    if (*merged == 1) *merged = *extent;
    if (*extent != 1 && *extent != *merged) refuse_shapes("whose leading axes do not broadcast.");
  }
  return sizes;
}

struct Blocks {
  Index rows;
  Index depth;  ///< the only one that changes the rounding, so it must not depend on the threads
  Index columns;
};

template <class T>
Blocks choose_blocks(const Sizes& sizes, Index matrices, int threads) {
  const Index width = panel_width<T>();
  // With one tile of rows, each element of b is used once: it is best read along a few of its rows.
  const bool sweeps = sizes.rows <= tile_rows && sizes.columns * size_of<T> >= 1024;
  const Index depth = even_block(sizes.depth, sweeps ? 16 : max_depth_bytes / size_of<T>);
  const Index parts = divide_up(threads, matrices);
  // Threads that share columns would each pack them, so rows are cut only when columns run out.
  const Index fitting = caches().l2 / 2 / (depth * size_of<T>);
  const Index across = round_up(divide_up(sizes.columns, fitting + 1), parts);
  const Index columns = round_up(divide_up(sizes.columns, across), width);
  const Index down = divide_up(parts, divide_up(sizes.columns, columns));
  return {round_up(divide_up(sizes.rows, down), tile_rows), depth, columns};
}

/// `block` has any number of columns. The first tile of each panel packs it on the way, if it can.
template <class T>
void multiply_block(const Panel<T>& block, T* packed) {
  const Index width = panel_width<T>();
  const Index lanes = vector_lanes<T>();
  constexpr Index step = 4 * tile_rows;
  for (Index i = 0, rows = 0; i < block.rows; i += rows) {
    rows = i == 0                              ? std::min(tile_rows, block.rows)
           : block.rows - i < step + tile_rows ? block.rows - i
                                               : step;
    for (Index j = 0; j < block.columns; j += width) {
      Panel<T> panel = block;
      panel.a += i * block.a_pitch;
      panel.c += i * block.c_pitch + j;
      panel.rows = rows;
      panel.columns = std::min(width, block.columns - j);
      T* copy = packed + j * block.depth;
      const Index pitch = round_up(panel.columns, lanes);
      if (i == 0 && pitch == panel.columns) {
        panel.b += j;
        if (rows < block.rows) panel.b_copy = copy;
      } else {
        if (i == 0) {
          std::fill_n(copy, block.depth * pitch, T{0});
          copy_rows<T>({block.b + j, block.b_pitch, copy, pitch, block.depth, panel.columns});
        }
        panel.b = copy;
        panel.b_pitch = pitch;
      }
      multiply_panel(panel);
    }
  }
}

template <class T>
void multiply(const T* a, const T* b, T* c, const Sizes& sizes, Index matrices) {
  const Index m = sizes.rows, depth = sizes.depth, n = sizes.columns;
  const int threads = threads_for(rough_product(matrices, m + n, depth, size_of<T>),
                                  rough_product(matrices, m, n, depth, size_of<T>) / 4);
  const Blocks blocks = choose_blocks<T>(sizes, matrices, threads);
  const Index down = divide_up(m, blocks.rows);
  const Index across = divide_up(n, blocks.columns);
  const Shape a_strides = broadcast_strides(sizes.a_batch, sizes.batch.size());
  const Shape b_strides = broadcast_strides(sizes.b_batch, sizes.batch.size());

  parallel_for(matrices * down * across, threads, [&](Index begin, Index end) {
    const Scratch packed(blocks.depth * blocks.columns * size_of<T>);
    for (Index task = begin; task < end; ++task) {
      Index matrix = task;
      const Index i = next_digit(matrix, down) * blocks.rows;
      const Index j = next_digit(matrix, across) * blocks.columns;
      const Index rows = std::min(blocks.rows, m - i);
      const T* a_rows = a + (offset_at(matrix, sizes.batch, a_strides) * m + i) * depth;
      const T* b_columns = b + offset_at(matrix, sizes.batch, b_strides) * depth * n + j;
      T* c_block = c + (matrix * m + i) * n + j;
      if (n == 1) {
        multiply_vector(a_rows, b_columns, rows, depth, c_block);
        continue;
      }
      for (Index k = 0; k < depth; k += blocks.depth) {
        multiply_block<T>(
            {a_rows + k, depth, b_columns + k * n, n, c_block, n, rows,
             std::min(blocks.depth, depth - k), std::min(blocks.columns, n - j), k != 0},
            packed.as<T>());
      }
    }
  });
}

Shape result_shape(const Sizes& sizes, const Shape& a, const Shape& b) {
  Shape shape = sizes.batch;
  if (a.size() > 1) shape.push_back(sizes.rows);
  if (b.size() > 1) shape.push_back(sizes.columns);
  checked_count("matmul", "the product of a and b", shape);
  return shape;
}

template <class T>
void checked_matmul(const Input<T>& a, const Input<T>& b, const View<T>& out) {
  const Sizes sizes = checked_sizes(a.shape, b.shape);
  Arguments<T> arguments("matmul", out, result_shape(sizes, a.shape, b.shape));
  const T* left = arguments.input("a", a);
  const T* right = arguments.input("b", b);
  arguments.write([&](T* result) {
    const Index count = arguments.output_count();
    if (sizes.depth == 0) return std::fill(result, result + count, T{0});
    multiply(left, right, result, sizes, count / (sizes.rows * sizes.columns));
  });
}

}  // namespace

Shape matmul_shape(const Shape& a, const Shape& b) {
  return result_shape(checked_sizes(a, b), a, b);
}

void matmul(const Input<float>& a, const Input<float>& b, const View<float>& out) {
  checked_matmul(a, b, out);
}

void matmul(const Input<double>& a, const Input<double>& b, const View<double>& out) {
  checked_matmul(a, b, out);
}

}  // namespace isakit::kernels
