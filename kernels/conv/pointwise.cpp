// A 1x1 filter without stride or padding: the filters times each image, as matrices.
#include "kernels/conv/implementation.hpp"
#include "kernels/matmul/product.hpp"

namespace isakit::kernels {
namespace {

template <class T>
Estimate estimate(const Conv& conv, bool) {
  if (!conv.is_pointwise()) return {"the filter is not 1x1, or there is a stride or padding"};
  return {nullptr,
          rough_product(conv.parts(),
                        1.1 * product_cycles<T>(conv.outputs, conv.inputs, conv.in_plane()) + 100)};
}

template <class T>
Offer<T> offer(const Conv& conv, int threads) {
  const Shape parts{conv.batch, conv.groups};
  const Sizes sizes{{conv.groups}, parts, parts, conv.outputs, conv.inputs, conv.in_plane()};
  const auto run = [=](const Operands<T>& data) {
    multiply<T>({data.w, data.x, data.out, data.bias}, sizes, threads);
    return true;
  };
  return {nullptr, run, 0, product_scratch_bytes<T>(sizes, threads)};
}

}  // namespace

template <class T>
Implementation<T> pointwise_implementation() {
  return {"pointwise", estimate<T>, offer<T>};
}

template Implementation<float> pointwise_implementation();
template Implementation<double> pointwise_implementation();

}  // namespace isakit::kernels
