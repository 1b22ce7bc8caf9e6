// Tuned kernels for float and double. Link isakit::kernels.
//
//   namespace ik = isakit::kernels;
//   std::vector<float> a(2 * 3), b(3 * 4), c(2 * 4);
//   ik::matmul({a.data(), {2, 3}}, {b.data(), {3, 4}}, {c.data(), {2, 4}});
//
// Every function may be called from several threads at once. A wrong call throws
// std::invalid_argument, which names the argument, before anything is written.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace isakit::kernels {

using Index = std::int64_t;
using Shape = std::vector<Index>;

/// An array that the caller owns. Strides count elements and may be negative; none means row-major.
template <class T>
struct View {
  View(T* first, Shape extents, Shape steps = {})
      : data(first), shape(std::move(extents)), strides(std::move(steps)) {}

  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  View(const View<U>& writable) : View(writable.data, writable.shape, writable.strides) {}

  T* data;
  Shape shape;
  Shape strides;
};

template <class T>
using Input = View<const T>;

/// One number for both axes of an image, or one for each.
struct Size2d {
  Size2d(Index both) : height(both), width(both) {}
  Size2d(Index rows, Index columns) : height(rows), width(columns) {}

  Index height;
  Index width;
};

struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;  ///< zeros on each side
  Size2d dilation = 1;
  Index groups = 1;
  bool same_padding = false;  ///< in place of `padding`: what keeps the image's size, at stride 1
};

/// PyTorch's conv2d. x is [N, C, H, W], w is [M, C / groups, KH, KW] and bias is [M].
void conv2d(const Input<float>& x, const Input<float>& w, const std::optional<Input<float>>& bias,
            const View<float>& out, const Conv2dOptions& options = {});
void conv2d(const Input<double>& x, const Input<double>& w,
            const std::optional<Input<double>>& bias, const View<double>& out,
            const Conv2dOptions& options = {});
Shape conv2d_shape(const Shape& x, const Shape& w, const Conv2dOptions& options = {});

/// A convolution that keeps a copy of its weights, in the forms that its calls have wanted. Copies
/// share that, and several threads may call one at once. T is float or double.
template <class T>
class PreparedConv2d {
 public:
  explicit PreparedConv2d(const Input<T>& w, const std::optional<Input<T>>& bias = std::nullopt,
                          const Conv2dOptions& options = {});

  void operator()(const Input<T>& x, const View<T>& out) const;
  Shape shape(const Shape& x) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct Explanation {
  struct PassedOver {
    std::string implementation;
    std::string reason;
  };

  std::string implementation;           ///< one of those that docs/kernels.md lists
  std::vector<PassedOver> passed_over;  ///< those that come before it in that list
  int threads = 1;
  Index scratch_bytes = 0;  ///< over all threads, for row-major arguments
};

/// How conv2d would run these shapes now. T is float or double.
template <class T>
Explanation explain(const Shape& x, const Shape& w, const Conv2dOptions& options = {});

/// x where it is not negative, else x * slope. As in ONNX, slope must broadcast to x's shape.
void prelu(const Input<float>& x, const Input<float>& slope, const View<float>& out);
void prelu(const Input<double>& x, const Input<double>& slope, const View<double>& out);

/// NumPy's matmul: leading axes broadcast, and a vector counts as a row of a or a column of b.
void matmul(const Input<float>& a, const Input<float>& b, const View<float>& out);
void matmul(const Input<double>& a, const Input<double>& b, const View<double>& out);
Shape matmul_shape(const Shape& a, const Shape& b);

/// matmul by a matrix b, of which it keeps a copy in the form that is quickest to read. Copies
/// share that, and several threads may call one at once. T is float or double.
template <class T>
class PreparedMatmul {
 public:
  explicit PreparedMatmul(const Input<T>& b);

  void operator()(const Input<T>& a, const View<T>& out) const;
  Shape shape(const Shape& a) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Swaps the last two axes.
void transpose(const Input<float>& x, const View<float>& out);
void transpose(const Input<double>& x, const View<double>& out);
Shape transpose_shape(const Shape& x);

/// |rfft(frame * window)|^2 as [nfft / 2 + 1, frames]. Frames start at 0, hop apart, unpadded.
/// Without a window it uses the periodic Hann.
void spectrogram(const Input<float>& x, Index nfft, Index hop,
                 const std::optional<Input<float>>& window, const View<float>& out);
void spectrogram(const Input<double>& x, Index nfft, Index hop,
                 const std::optional<Input<double>>& window, const View<double>& out);
Shape spectrogram_shape(const Shape& x, Index nfft, Index hop);

/// The ISA whose variant runs, such as "x86-64-v3".
const char* isa();

/// The most threads that a call uses. Until it is set, and after std::nullopt, that is the number
/// of CPUs in the caller's affinity mask, or OMP_NUM_THREADS if that is less.
int num_threads();
void set_num_threads(std::optional<Index> n);

/// Whether conv2d may generate code. It is on at first, and results are the same either way.
void set_jit(bool enabled);

}  // namespace isakit::kernels
