#include <array>

#include "kernels/common/arguments.hpp"
#include "kernels/common/threads.hpp"
#include "kernels/conv/implementation.hpp"

namespace isakit::kernels {
namespace {

constexpr std::size_t implementation_count = 9;

/// The last takes every call.
template <class T>
const std::array<Implementation<T>, implementation_count>& implementations() {
  static const std::array all = {
      depthwise3x3_implementation<T>(), winograd_implementation<T>(),
      jit_implementation<T>(),          direct_implementation<T>(),
      pointwise_implementation<T>(),    across_filters_implementation<T>(),
      tap_by_tap_implementation<T>(),   across_channels_implementation<T>(),
      plain_implementation<T>()};
  return all;
}

using Estimates = std::array<Estimate, implementation_count>;

template <class T>
Estimates estimates_for(const Conv& conv, bool is_prepared) {
  const bool empty = conv.out_count() == 0 || conv.inputs == 0 || conv.in_plane() == 0;
  Estimates estimates;
  for (std::size_t at = 0; at < implementation_count; ++at) {
    estimates[at] = empty && at + 1 != implementation_count
                        ? Estimate{"an array is empty"}
                        : implementations<T>()[at].estimate(conv, is_prepared);
  }
  return estimates;
}

template <class T>
int threads_of(const Conv& conv, const Estimate& estimate) {
  const double elements = rough_product(conv.out_count()) +
                          rough_product(conv.parts(), conv.inputs, conv.in_plane()) +
                          rough_product(conv.groups, conv.outputs, conv.inputs, conv.taps());
  // The last resort has no finite estimate, and takes some cycles for each multiply-add.
  const double most = rough_product(conv.out_count(), conv.inputs, conv.taps(), 8);
  return threads_for(elements * size_of<T>, std::min(estimate.cycles, most));
}

/// Asks for offers, the cheapest first, until accept(offer) is true. Gives that one's position.
template <class T, class Accept>
std::size_t choose(const Conv& conv, Estimates& estimates, const Accept& accept) {
  const auto is_cheaper = [](const Estimate& a, const Estimate& b) {
    return a.refusal == nullptr && (b.refusal != nullptr || a.cycles < b.cycles);
  };
  for (;;) {
    const auto best = std::min_element(estimates.begin(), estimates.end(), is_cheaper);
    const auto at = static_cast<std::size_t>(best - estimates.begin());
    const Offer<T> offer = implementations<T>()[at].offer(conv, threads_of<T>(conv, *best));
    if (offer.refusal == nullptr && accept(offer)) return at;
    best->refusal = offer.refusal != nullptr ? offer.refusal : "the values do not suit it";
  }
}

void check_bias(const Shape& bias, const Shape& w) {
  if (bias == Shape{w[0]}) return;
  refuse("conv2d",
         "bias has shape " + to_text(bias) + ", but w's filters need " + to_text({w[0]}) + ".");
}

template <class T>
void checked_conv2d(const Input<T>& x, const Input<T>& w, const std::optional<Input<T>>& bias,
                    const View<T>& out, const Conv2dOptions& options,
                    KeptWeights<T>* kept = nullptr) {
  const Conv conv = checked_conv(x.shape, w.shape, options);
  if (bias) check_bias(bias->shape, w.shape);
  Arguments<T> arguments("conv2d", out, conv.out_shape());
  Operands<T> data{arguments.input("x", x), arguments.input("w", w),
                   bias ? arguments.input("bias", *bias) : nullptr, nullptr, kept};
  arguments.write([&](T* result) {
    data.out = result;
    Estimates estimates = estimates_for<T>(conv, kept != nullptr);
    choose<T>(conv, estimates, [&](const Offer<T>& offer) { return offer.run(data); });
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
  Estimates estimates = estimates_for<T>(conv, false);
  Offer<T> taken;
  const std::size_t chosen = choose<T>(conv, estimates, [&](const Offer<T>& offer) {
    taken = offer;
    return true;
  });
  explanation.threads = threads_of<T>(conv, estimates[chosen]);
  explanation.scratch_bytes = taken.shared_bytes + explanation.threads * taken.bytes_per_thread;
  explanation.implementation = implementations<T>()[chosen].name;
  for (std::size_t at = 0; at < chosen; ++at) {
    const char* const refusal = estimates[at].refusal;
    explanation.passed_over.push_back(
        {implementations<T>()[at].name,
         refusal != nullptr ? refusal : "it is estimated to be slower"});
  }
  return explanation;
}

template <class T>
struct PreparedConv2d<T>::State {
  Shape shape;
  Conv2dOptions options;
  std::vector<T> w;
  std::optional<std::vector<T>> bias;
  KeptWeights<T> forms;
};

template <class T>
PreparedConv2d<T>::PreparedConv2d(const Input<T>& w, const std::optional<Input<T>>& bias,
                                  const Conv2dOptions& options)
    : state_(std::make_shared<State>()) {
  check_filters(w.shape, options);
  if (bias) check_bias(bias->shape, w.shape);
  state_->shape = w.shape;
  state_->options = options;
  state_->w = copy_of("conv2d", "w", w);
  if (bias) state_->bias = copy_of("conv2d", "bias", *bias);
}

template <class T>
void PreparedConv2d<T>::operator()(const Input<T>& x, const View<T>& out) const {
  State& own = *state_;
  std::optional<Input<T>> bias;
  if (own.bias) bias.emplace(own.bias->data(), Shape{own.shape[0]});
  checked_conv2d<T>(x, {own.w.data(), own.shape}, bias, out, own.options, &own.forms);
}

template <class T>
Shape PreparedConv2d<T>::shape(const Shape& x) const {
  return conv2d_shape(x, state_->shape, state_->options);
}

template class PreparedConv2d<float>;
template class PreparedConv2d<double>;
template Explanation explain<float>(const Shape&, const Shape&, const Conv2dOptions&);
template Explanation explain<double>(const Shape&, const Shape&, const Conv2dOptions&);

}  // namespace isakit::kernels
