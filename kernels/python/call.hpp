// NumPy arrays as the kernels' views. The buffer protocol costs a fraction of what DLPack does,
// which matters to small calls.
#pragma once

#include <nanobind/nanobind.h>

#include <isakit/kernels.hpp>
#include <list>

namespace isakit::kernels::python {

namespace nb = nanobind;

Index to_integer(const char* kernel, const char* name, nb::handle value);

/// A NumPy array of float32 or float64, held so that its memory stays in place.
class Array {
 public:
  Array(const char* kernel, const char* name, nb::handle array);
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { PyBuffer_Release(&buffer_); }

  nb::handle object() const { return buffer_.obj; }
  bool is_single() const { return buffer_.itemsize == sizeof(float); }
  const char* type_name() const { return is_single() ? "float32" : "float64"; }
  bool is_read_only() const { return buffer_.readonly != 0; }
  /// Aligned, and in this machine's byte order.
  bool is_native() const;
  bool lies_across(const Array& other) const;
  Shape shape() const { return {buffer_.shape, buffer_.shape + buffer_.ndim}; }

  template <class T>
  View<T> view() const {
    Shape strides(buffer_.strides, buffer_.strides + buffer_.ndim);
    for (Index& stride : strides) stride /= Index{sizeof(T)};
    return {static_cast<T*>(buffer_.buf), shape(), std::move(strides)};
  }

 private:
  std::pair<const char*, const char*> extent() const;

  Py_buffer buffer_{};
};

/// The arrays of one call. The first input sets the type.
class Call {
 public:
  Call(const char* kernel, nb::handle out) : kernel_(kernel), out_(out) {}

  /// The array itself, or a copy if a kernel could not take it.
  const Array& input(const char* name, nb::handle array);

  /// Calls compute(View<T> out) without the GIL. shape() is needed only if there is no `out`.
  template <class MakeShape, class Compute>
  nb::object write(const MakeShape& shape, const Compute& compute) {
    const bool direct = given_ != nullptr && given_->is_native();
    const Array& result =
        direct ? *given_ : allocate(given_ != nullptr ? given_->shape() : shape());
    {
      const nb::gil_scoped_release unlocked;
      result.is_single() ? compute(result.view<float>()) : compute(result.view<double>());
    }
    if (given_ == nullptr) return nb::borrow(result.object());
    if (!direct) out_[nb::ellipsis()] = result.object();
    return nb::borrow(out_);
  }

 private:
  const Array& hold(const char* name, nb::handle array);
  const Array& allocate(const Shape& shape);

  const char* kernel_;
  nb::handle out_;
  const char* first_name_ = nullptr;
  const Array* given_ = nullptr;
  std::list<Array> arrays_;
};

}  // namespace isakit::kernels::python
