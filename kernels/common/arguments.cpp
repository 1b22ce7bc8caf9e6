#include "kernels/common/arguments.hpp"

#include <cstdlib>
#include <stdexcept>

#include "kernels/transpose/transpose.hpp"

namespace isakit::kernels {
namespace {

// Leaves room to turn a count into bytes, and to add a few such sizes.
constexpr Index max_count = Index{1} << 58;

template <class T>
bool is_row_major(const View<T>& view) {
  Index step = 1;
  for (std::size_t axis = view.strides.size(); axis-- > 0; step *= view.shape[axis]) {
    if (view.shape[axis] != 1 && view.strides[axis] != step) return false;
  }
  return true;
}

template <class T>
Extent checked_extent(const char* kernel, const char* name, const View<T>& view, Index count) {
  const auto refuse_view = [&](const std::string& reason) { refuse(kernel, name + reason); };
  if (!view.strides.empty() && view.strides.size() != view.shape.size()) {
    refuse_view(" has shape " + to_text(view.shape) + " but strides " + to_text(view.strides) +
                ". Give one stride for each axis, or none.");
  }
  if (count == 0) return {};
  const auto address = reinterpret_cast<std::uintptr_t>(view.data);
  if (address == 0) refuse_view(" is a null pointer.");
  if (address % sizeof(T) != 0) refuse_view(" is not aligned to the size of its elements.");

  Index before = 0;
  Index after = view.strides.empty() ? count : 1;
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    Index reach = 0;
    if (__builtin_mul_overflow(view.shape[axis] - 1, view.strides[axis], &reach) ||
        reach > max_count - after || reach < before - max_count) {
      refuse_view(" has strides " + to_text(view.strides) + ", which overflow an address.");
    }
    (reach < 0 ? before : after) += std::abs(reach);
  }
  return {address - before * sizeof(T), address + after * sizeof(T)};
}

// True unless each axis steps over all those with smaller strides, as in any slice or permutation.
template <class T>
bool may_overlap_itself(const View<T>& view) {
  std::vector<std::pair<Index, Index>> axes;
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    if (view.shape[axis] > 1) axes.emplace_back(std::abs(view.strides[axis]), view.shape[axis]);
  }
  std::sort(axes.begin(), axes.end());
  Index reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

template <class T, class Visit>
void for_each_element(const View<T>& view, Index count, const Visit& visit) {
  const Index width = view.shape.back();
  const Index step = view.strides.back();
  for (Index start = 0; start < count; start += width) {
    T* row = view.data + offset_at(start, view.shape, view.strides);
    for (Index i = 0; i < width; ++i) visit(row[i * step], start + i);
  }
}

template <class T>
void gather(const Input<T>& view, Index count, T* copy) {
  if (view.shape.size() == 2 && view.strides[0] == 1 && view.strides[1] == view.shape[0]) {
    transpose_matrices(view.data, 1, view.shape[1], view.shape[0], copy);  // as in matmul(a, b.T)
  } else {
    for_each_element(view, count, [&](T element, Index position) { copy[position] = element; });
  }
}

}  // namespace

std::string to_text(const Shape& shape) {
  std::string text = "[";
  for (const Index extent : shape) text += (text.size() > 1 ? "," : "") + std::to_string(extent);
  return text + "]";
}

void refuse(const char* kernel, const std::string& reason) {
  throw std::invalid_argument(kernel + (": " + reason));
}

Index checked_count(const char* kernel, const char* name, const Shape& shape) {
  Index product = 1;
  bool empty = false;
  for (const Index extent : shape) {
    empty |= extent == 0;
    if (extent < 0 || __builtin_mul_overflow(product, std::max(extent, Index{1}), &product) ||
        product > max_count) {
      refuse(kernel, name + (" has shape " + to_text(shape)) +
                         (extent < 0 ? ", with a negative extent." : ", whose size overflows."));
    }
  }
  return empty ? 0 : product;
}

void require_at_least(const char* kernel, const char* name, Index value, Index least) {
  if (value >= least && value <= max_count) return;
  refuse(kernel, name + (" is " + std::to_string(value)) +
                     (value < least ? ", but must be at least " + std::to_string(least) + "."
                                    : ", which overflows an address."));
}

Shape broadcast_strides(const Shape& shape, std::size_t rank) {
  Shape strides(rank, 0);
  Index step = 1;
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const Index extent = shape[shape.size() - back];
    if (extent != 1) strides[rank - back] = step;
    step *= extent;
  }
  return strides;
}

Index offset_at(Index position, const Shape& shape, const Shape& strides) {
  Index offset = 0;
  for (std::size_t axis = shape.size(); position != 0 && axis-- > 0; position /= shape[axis]) {
    offset += position % shape[axis] * strides[axis];
  }
  return offset;
}

template <class T>
std::vector<T> copy_of(const char* kernel, const char* name, const Input<T>& view) {
  const Index count = checked_count(kernel, name, view.shape);
  checked_extent(kernel, name, view, count);
  if (count == 0 || is_row_major(view)) return {view.data, view.data + count};
  std::vector<T> copy(count);
  gather(view, count, copy.data());
  return copy;
}

template <class T>
Arguments<T>::Arguments(const char* kernel, const View<T>& out, const Shape& shape)
    : kernel_(kernel), out_(out), count_(checked_count(kernel, "out", out.shape)) {
  if (out.shape != shape) {
    refuse(kernel, "out has shape " + to_text(out.shape) + ", but the result has shape " +
                       to_text(shape) + ".");
  }
  out_extent_ = checked_extent(kernel, "out", out, count_);
  if (count_ != 0 && !is_row_major(out) && may_overlap_itself(out)) {
    refuse(kernel, "out has strides " + to_text(out.strides) +
                       ", so its elements may overlap each other. Give each its own memory.");
  }
}

template <class T>
const T* Arguments<T>::input(const char* name, const Input<T>& view) {
  const Index count = checked_count(kernel_, name, view.shape);
  const Extent extent = checked_extent(kernel_, name, view, count);
  if (extent.begin < out_extent_.end && out_extent_.begin < extent.end) {
    refuse(kernel_, "out overlaps " + std::string(name) + ". Give out memory of its own.");
  }
  if (count == 0 || count_ == 0 || is_row_major(view)) return view.data;
  T* copy = allocate(count);
  gather(view, count, copy);
  return copy;
}

template <class T>
T* Arguments<T>::allocate(Index count) {
  std::unique_ptr<T[]> memory(new T[count]);
  return copies_.emplace_back(std::move(memory)).get();
}

template <class T>
T* Arguments<T>::row_major_output() {
  return is_row_major(out_) ? out_.data : allocate(count_);
}

template <class T>
void Arguments<T>::scatter(const T* result) const {
  for_each_element(out_, count_, [&](T& element, Index position) { element = result[position]; });
}

template std::vector<float> copy_of(const char*, const char*, const Input<float>&);
template std::vector<double> copy_of(const char*, const char*, const Input<double>&);
template class Arguments<float>;
template class Arguments<double>;

}  // namespace isakit::kernels
