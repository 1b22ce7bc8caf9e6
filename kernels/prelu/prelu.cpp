#include "kernels/prelu/prelu.hpp"

#include "kernels/common/arguments.hpp"
#include "kernels/common/machine.hpp"
#include "kernels/common/threads.hpp"

namespace isakit::kernels {
namespace {

constexpr Index task_elements = Index{1} << 14;

void check_slope(const Shape& x, const Shape& slope) {
  const auto fits = [](Index from, Index to) { return from == 1 || from == to; };
  if (slope.size() <= x.size() && std::equal(slope.rbegin(), slope.rend(), x.rbegin(), fits))
    return;

  std::string advice = "Counting from the last, each axis of slope must be 1 or equal to x's.";
  if (slope.size() == 1 && x.size() > 1) {
    // The channel axis is the likeliest, so it is tried first.
    auto axis = std::find(x.begin() + 1, x.end(), slope[0]);
    if (axis == x.end() && x[0] == slope[0]) axis = x.begin();
    if (axis != x.end()) {
      Shape wanted(x.end() - axis, 1);
      wanted[0] = slope[0];
      advice = "For one slope per index of axis " + std::to_string(axis - x.begin()) +
               ", reshape slope to " + to_text(wanted) + ".";
    }
  }
  refuse("prelu", "slope has shape " + to_text(slope) + ", which does not broadcast to x's shape " +
                      to_text(x) + ". " + advice);
}

/// x's axes with the slope's stride along each, merged as far as they go. There are at least two.
struct Axes {
  Shape extents;
  Shape strides;
};

Axes merged_axes(const Shape& x, const Shape& slope) {
  const Shape strides = broadcast_strides(slope, x.size());
  Axes axes;
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    if (x[axis] == 1) continue;
    if (!axes.extents.empty() && axes.strides.back() == strides[axis] * x[axis]) {
      axes.extents.back() *= x[axis];
      axes.strides.back() = strides[axis];
    } else {
      axes.extents.push_back(x[axis]);
      axes.strides.push_back(strides[axis]);
    }
  }
  while (axes.extents.size() < 2) {
    axes.extents.insert(axes.extents.begin(), 1);
    axes.strides.insert(axes.strides.begin(), 0);
  }
  return axes;
}

template <class T>
void run_range(const T* x, const T* slope, T* out, const Axes& axes, Index begin, Index end,
               bool stream) {
  const std::size_t last = axes.extents.size() - 1;
  const Index width = axes.extents[last];
  const Index height = axes.extents[last - 1];
  while (begin < end) {
    const Index run = std::min(width - begin % width, end - begin);
    const Index rows =
        run < width ? 1 : std::min(height - begin / width % height, (end - begin) / width);
    prelu_rows<T>({x + begin, out + begin, rows, run,
                   slope + offset_at(begin, axes.extents, axes.strides), axes.strides[last - 1],
                   axes.strides[last] != 0, stream});
    begin += rows * run;
  }
}

template <class T>
void run(const T* x, const T* slope, T* out, Axes axes, Index count) {
  // A short slope along the last axis, as for the channels of an image, is repeated into long rows.
  std::vector<T> repeated;
  if (const Index width = axes.extents.back();
      axes.strides == Shape{0, 1} && width < task_elements / 16 && count >= task_elements) {
    while (repeated.size() < task_elements / 8)
      repeated.insert(repeated.end(), slope, slope + width);
    slope = repeated.data();
    axes.extents[1] = static_cast<Index>(repeated.size());
    axes.extents[0] = divide_up(count, axes.extents[1]);
  }
  const Index bytes = count * size_of<T>;
  const bool stream = should_stream(bytes);
  parallel_for(divide_up(count, task_elements), threads_for(2 * static_cast<double>(bytes)),
               [&](Index begin, Index end) {
                 run_range(x, slope, out, axes, begin * task_elements,
                           std::min(end * task_elements, count), stream);
               });
}

template <class T>
void checked_prelu(const Input<T>& x, const Input<T>& slope, const View<T>& out) {
  checked_count("prelu", "x", x.shape);
  check_slope(x.shape, slope.shape);
  Arguments<T> arguments("prelu", out, x.shape);
  const T* values = arguments.input("x", x);
  const T* slopes = arguments.input("slope", slope);
  arguments.write([&](T* result) {
    run(values, slopes, result, merged_axes(x.shape, slope.shape), arguments.output_count());
  });
}

}  // namespace

void prelu(const Input<float>& x, const Input<float>& slope, const View<float>& out) {
  checked_prelu(x, slope, out);
}

void prelu(const Input<double>& x, const Input<double>& slope, const View<double>& out) {
  checked_prelu(x, slope, out);
}

}  // namespace isakit::kernels
