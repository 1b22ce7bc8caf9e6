#include "kernels/common/arguments.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/matmul/product.hpp"

namespace isakit::kernels {
namespace {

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

Shape result_shape(const Sizes& sizes, const Shape& a, const Shape& b) {
  Shape shape = sizes.batch;
  if (a.size() > 1) shape.push_back(sizes.rows);
  if (b.size() > 1) shape.push_back(sizes.columns);
  checked_count("matmul", "the product of a and b", shape);
  return shape;
}

template <class T>
int threads_of(const Sizes& sizes, Index outputs) {
  const Index all_rows = outputs / sizes.columns;
  const Index rows = checked_count("matmul", "b", sizes.b_batch) == 1 ? all_rows : sizes.rows;
  const double elements = rough_product(outputs) + rough_product(all_rows, sizes.depth) +
                          rough_product(all_rows / rows, sizes.depth, sizes.columns);
  return threads_for(
      elements * size_of<T>,
      rough_product(all_rows / rows, product_cycles<T>(rows, sizes.depth, sizes.columns)));
}

template <class T>
void checked_matmul(const Input<T>& a, const Input<T>& b, const View<T>& out,
                    Kept<T>* kept = nullptr) {
  const Sizes sizes = checked_sizes(a.shape, b.shape);
  Arguments<T> arguments("matmul", out, result_shape(sizes, a.shape, b.shape));
  const T* left = arguments.input("a", a);
  const T* right = arguments.input("b", b);
  arguments.write([&](T* result) {
    const Index count = arguments.output_count();
    if (sizes.depth == 0) return std::fill(result, result + count, T{0});
    multiply<T>({left, right, result, nullptr, kept}, sizes, threads_of<T>(sizes, count));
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

template <class T>
struct PreparedMatmul<T>::State {
  Shape shape;
  std::vector<T> b;
  Kept<T> panels;
};

template <class T>
PreparedMatmul<T>::PreparedMatmul(const Input<T>& b) : state_(std::make_shared<State>()) {
  if (b.shape.size() != 2)
    refuse("matmul", "b has shape " + to_text(b.shape) + ", but only a matrix can be prepared.");
  state_->shape = b.shape;
  state_->b = copy_of("matmul", "b", b);
}

template <class T>
void PreparedMatmul<T>::operator()(const Input<T>& a, const View<T>& out) const {
  checked_matmul<T>(a, {state_->b.data(), state_->shape}, out, &state_->panels);
}

template <class T>
Shape PreparedMatmul<T>::shape(const Shape& a) const {
  return matmul_shape(a, state_->shape);
}

template class PreparedMatmul<float>;
template class PreparedMatmul<double>;

}  // namespace isakit::kernels
