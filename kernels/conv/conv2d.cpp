#include "kernels/common/arguments.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"

namespace isakit::kernels {
namespace {

template <class T>
struct Implementation {
  const char* name;
  Offer<T> (*offer)(const Conv&, int threads);
};

/// Best first. The last takes every call.
template <class T>
constexpr Implementation<T> implementations[] = {
    {"depthwise3x3", offer_depthwise3x3<T>},
    {"winograd", offer_winograd<T>},
    {"jit", offer_jit<T>},
    {"direct", offer_direct<T>},
    {"plain", offer_plain<T>},
};

template <class T>
Offer<T> offer_of(const Implementation<T>& implementation, const Conv& conv, int threads) {
  const bool empty = conv.out_count() == 0 || conv.inputs == 0 || conv.in_plane() == 0;
  if (empty && implementation.offer != offer_plain<T>) return {"an array is empty"};
  return implementation.offer(conv, threads);
}

template <class T>
int threads_of(const Conv& conv) {
  const double written = rough_product(conv.out_count(), size_of<T>);
  return threads_for(
      written + rough_product(conv.parts(), conv.inputs, conv.in_plane(), size_of<T>),
      rough_product(written / 4, conv.inputs, conv.taps()));
}

template <class T>
void checked_conv2d(const Input<T>& x, const Input<T>& w, const std::optional<Input<T>>& bias,
                    const View<T>& out, const Conv2dOptions& options) {
  const Conv conv = checked_conv(x.shape, w.shape, options);
  if (bias && bias->shape != Shape{w.shape[0]}) {
    refuse("conv2d", "bias has shape " + to_text(bias->shape) + ", but w's filters need " +
                         to_text({w.shape[0]}) + ".");
  }
  Arguments<T> arguments("conv2d", out, conv.out_shape());
  Operands<T> data{arguments.input("x", x), arguments.input("w", w),
                   bias ? arguments.input("bias", *bias) : nullptr, nullptr};
  arguments.write([&](T* result) {
    data.out = result;
    const int threads = threads_of<T>(conv);
    for (const Implementation<T>& implementation : implementations<T>) {
      const Offer<T> offer = offer_of(implementation, conv, threads);
      if (offer.refusal == nullptr && offer.run(data)) return;
    }
  });
}

}  // namespace

void conv2d(const Input<float>& x, const Input<float>& w, const std::optional<Input<float>>& bias,
            const View<float>& out, const Conv2dOptions& options) {
  checked_conv2d(x, w, bias, out, options);
}

void conv2d(const Input<double>& x, const Input<double>& w,
            const std::optional<Input<double>>& bias, const View<double>& out,
            const Conv2dOptions& options) {
  checked_conv2d(x, w, bias, out, options);
}

Shape conv2d_shape(const Shape& x, const Shape& w, const Conv2dOptions& options) {
  return checked_conv(x, w, options).out_shape();
}

template <class T>
Explanation explain(const Shape& x, const Shape& w, const Conv2dOptions& options) {
  const Conv conv = checked_conv(x, w, options);
  Explanation explanation;
  explanation.threads = threads_of<T>(conv);
  for (const Implementation<T>& implementation : implementations<T>) {
    const Offer<T> offer = offer_of(implementation, conv, explanation.threads);
    if (offer.refusal == nullptr) {
      explanation.implementation = implementation.name;
      explanation.scratch_bytes = offer.shared_bytes + explanation.threads * offer.bytes_per_thread;
      break;
    }
    explanation.passed_over.push_back({implementation.name, offer.refusal});
  }
  return explanation;
}

template Explanation explain<float>(const Shape&, const Shape&, const Conv2dOptions&);
template Explanation explain<double>(const Shape&, const Shape&, const Conv2dOptions&);

}  // namespace isakit::kernels
