// The native half of isakit_kernels, whose __init__.py has the signatures and their documentation.
#include <nanobind/stl/string.h>

#include <variant>

#include "call.hpp"

namespace isakit::kernels::python {
namespace {

using nb::handle;

/// `array` as an input of the same type as `out`.
template <class T>
Input<T> like(const View<T>&, const Array& array) {
  return array.view<const T>();
}

template <class T>
std::optional<Input<T>> like(const View<T>& out, const Array* array) {
  if (array == nullptr) return std::nullopt;
  return like(out, *array);
}

const Array* optional_input(Call& call, const char* name, handle array) {
  return array.is_none() ? nullptr : &call.input(name, array);
}

Size2d to_size(const char* name, handle value) {
  if (!nb::isinstance<nb::tuple>(value) && !nb::isinstance<nb::list>(value)) {
    return to_integer("conv2d", name, value);
  }
  const std::size_t count = nb::len(value);
  if (count != 1 && count != 2) {
    throw nb::value_error(
        ("conv2d: " + std::string(name) + " must be one integer or two.").c_str());
  }
  return {to_integer("conv2d", name, value[0]), to_integer("conv2d", name, value[count - 1])};
}

Conv2dOptions to_options(handle stride, handle padding, handle dilation, handle groups) {
  const bool named = nb::isinstance<nb::str>(padding);
  const bool same = named && padding.equal(nb::str("same"));
  if (named && !same && !padding.equal(nb::str("valid"))) {
    throw nb::value_error(R"(conv2d: padding must be "same", "valid", one integer or two.)");
  }
  return {to_size("stride", stride), named ? 0 : to_size("padding", padding),
          to_size("dilation", dilation), to_integer("conv2d", "groups", groups), same};
}

nb::object run_conv2d(handle x, handle w, handle bias, handle stride, handle padding,
                      handle dilation, handle groups, handle out) {
  Call call("conv2d", out);
  const Array& image = call.input("x", x);
  const Array& filters = call.input("w", w);
  const Array* offsets = optional_input(call, "bias", bias);
  const Conv2dOptions options = to_options(stride, padding, dilation, groups);
  return call.write([&] { return conv2d_shape(image.shape(), filters.shape(), options); },
                    [&](const auto& to) {
                      conv2d(like(to, image), like(to, filters), like(to, offsets), to, options);
                    });
}

nb::object run_explain(handle x, handle w, handle stride, handle padding, handle dilation,
                       handle groups) {
  const Array image("conv2d", "x", x);
  const Array filters("conv2d", "w", w);
  const Explanation found =
      (image.is_single() ? explain<float>
                         : explain<double>)(image.shape(), filters.shape(),
                                            to_options(stride, padding, dilation, groups));
  nb::dict passed_over;
  for (const auto& [name, reason] : found.passed_over) passed_over[name.c_str()] = reason;
  return nb::make_tuple(found.implementation, passed_over, found.threads, found.scratch_bytes);
}

nb::object run_prelu(handle x, handle slope, handle out) {
  Call call("prelu", out);
  const Array& values = call.input("x", x);
  const Array& slopes = call.input("slope", slope);
  return call.write([&] { return values.shape(); },
                    [&](const auto& to) { prelu(like(to, values), like(to, slopes), to); });
}

nb::object run_matmul(handle a, handle b, handle out) {
  Call call("matmul", out);
  const Array& left = call.input("a", a);
  const Array& right = call.input("b", b);
  return call.write([&] { return matmul_shape(left.shape(), right.shape()); },
                    [&](const auto& to) { matmul(like(to, left), like(to, right), to); });
}

nb::object run_transpose(handle x, handle out) {
  Call call("transpose", out);
  const Array& matrices = call.input("x", x);
  return call.write([&] { return transpose_shape(matrices.shape()); },
                    [&](const auto& to) { transpose(like(to, matrices), to); });
}

nb::object run_spectrogram(handle x, handle nfft, handle hop, handle window, handle out) {
  Call call("spectrogram", out);
  const Array& samples = call.input("x", x);
  const Array* weights = optional_input(call, "window", window);
  const Index length = to_integer("spectrogram", "nfft", nfft);
  const Index step = to_integer("spectrogram", "hop", hop);
  return call.write(
      [&] { return spectrogram_shape(samples.shape(), length, step); },
      [&](const auto& to) { spectrogram(like(to, samples), length, step, like(to, weights), to); });
}

/// Weights of either type, as one Python object.
template <template <class> class Kernel>
class Prepared {
 public:
  template <class T>
  explicit Prepared(Kernel<T> kernel) : kernel_(std::move(kernel)) {}

  nb::object run(const char* kernel, const char* name, handle input, handle out) const {
    Call call(kernel, out);
    const Array& values = call.input(name, input);
    if (values.is_single() != (kernel_.index() == 0)) {
      nb::raise_type_error(
          "%s: %s is %s, but the prepared weights are not. Convert it with astype().", kernel, name,
          values.type_name());
    }
    const auto shape = [&](const auto& each) { return each.shape(values.shape()); };
    return call.write([&] { return std::visit(shape, kernel_); },
                      [&](const auto& to) { apply(like(to, values), to); });
  }

 private:
  template <class T>
  void apply(const Input<T>& input, const View<T>& out) const {
    std::get<Kernel<T>>(kernel_)(input, out);
  }

  std::variant<Kernel<float>, Kernel<double>> kernel_;
};

Prepared<PreparedConv2d> prepare_conv2d(handle w, handle bias, handle stride, handle padding,
                                        handle dilation, handle groups) {
  Call call("conv2d", nb::none());
  const Array& filters = call.input("w", w);
  const Array* offsets = optional_input(call, "bias", bias);
  const Conv2dOptions options = to_options(stride, padding, dilation, groups);
  const auto prepare = [&](const auto& view) {
    return Prepared<PreparedConv2d>(
        PreparedConv2d(like(view, filters), like(view, offsets), options));
  };
  return filters.is_single() ? prepare(filters.view<float>()) : prepare(filters.view<double>());
}

Prepared<PreparedMatmul> prepare_matmul(handle b) {
  Call call("matmul", nb::none());
  const Array& matrix = call.input("b", b);
  const auto prepare = [&](const auto& view) {
    return Prepared<PreparedMatmul>(PreparedMatmul(like(view, matrix)));
  };
  return matrix.is_single() ? prepare(matrix.view<float>()) : prepare(matrix.view<double>());
}

template <template <class> class Kernel>
void define_prepared(nb::module_& module, const char* type, const char* kernel, const char* input) {
  const auto run = [=](const Prepared<Kernel>& self, handle values, handle out) {
    return self.run(kernel, input, values, out);
  };
  nb::class_<Prepared<Kernel>>(module, type)
      .def("__call__", run, nb::arg().none(), nb::arg().none());
}

void run_set_num_threads(handle n) {
  set_num_threads(n.is_none() ? std::nullopt
                              : std::optional(to_integer("set_num_threads", "n", n)));
}

/// Lets None through to the function, which has a better message for it than nanobind.
template <class Result, class... Handles>
void define(nb::module_& module, const char* name, Result (*function)(Handles...)) {
  module.def(name, function, (static_cast<void>(sizeof(Handles)), nb::arg().none())...);
}

}  // namespace

NB_MODULE(_native, module) {     // NOLINT: the macro's own names and copies
  nb::set_leak_warnings(false);  // a daemon thread may be inside a call at exit
  module.attr("version") = ISAKIT_VERSION;
  define(module, "conv2d", run_conv2d);
  define_prepared<PreparedConv2d>(module, "Conv2d", "conv2d", "x");
  define_prepared<PreparedMatmul>(module, "Matmul", "matmul", "a");
  define(module, "prepare_conv2d", prepare_conv2d);
  define(module, "prepare_matmul", prepare_matmul);
  define(module, "explain", run_explain);
  define(module, "prelu", run_prelu);
  define(module, "matmul", run_matmul);
  define(module, "transpose", run_transpose);
  define(module, "spectrogram", run_spectrogram);
  define(module, "set_num_threads", run_set_num_threads);
  module.def("isa", isa);
  module.def("num_threads", num_threads);
  module.def("set_jit", set_jit);
}

}  // namespace isakit::kernels::python
