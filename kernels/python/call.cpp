#include "call.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace isakit::kernels::python {
namespace {

nb::module_ numpy() { return nb::module_::import_("numpy"); }

bool is_ndarray(nb::handle object) {
  static nb::handle type;  // the GIL guards it; a guarded static could deadlock in the import
  if (!type.is_valid()) type = nb::object(numpy().attr("ndarray")).release();
  return nb::isinstance(object, type);
}

[[noreturn]] void refuse_type(const char* kernel, const char* name, const char* wanted,
                              nb::handle found) {
  nb::raise_type_error("%s: %s must be %s, not %s.", kernel, name, wanted, nb::str(found).c_str());
}

[[noreturn]] void refuse_value(const char* kernel, const std::string& reason) {
  throw nb::value_error((kernel + (": " + reason)).c_str());
}

}  // namespace

Index to_integer(const char* kernel, const char* name, nb::handle value) {
  const auto number = nb::steal(PyBool_Check(value.ptr()) ? nullptr : PyNumber_Index(value.ptr()));
  if (!number.is_valid()) {
    PyErr_Clear();
    refuse_type(kernel, name, "an integer", value.type().attr("__name__"));
  }
  int overflow = 0;
  const Index result = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow != 0) refuse_value(kernel, name + std::string(" overflows 64 bits."));
  return result;
}

Array::Array(const char* kernel, const char* name, nb::handle array) {
  if (!is_ndarray(array)) refuse_type(kernel, name, "a NumPy array", array.type().attr("__name__"));
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) == 0) {
    std::string_view format = buffer_.format;
    format.remove_prefix(format.find_first_not_of("@=<>!^"));
    if (format == "f" || format == "d") return;
    PyBuffer_Release(&buffer_);
  }
  PyErr_Clear();
  refuse_type(kernel, name, "float32 or float64", array.attr("dtype"));
}

bool Array::is_native() const {
  const auto is_aligned = [&](auto offset) { return (offset & (buffer_.itemsize - 1)) == 0; };
  return buffer_.format[0] != (PY_LITTLE_ENDIAN ? '>' : '<') &&
         is_aligned(reinterpret_cast<std::uintptr_t>(buffer_.buf)) &&
         std::all_of(buffer_.strides, buffer_.strides + buffer_.ndim, is_aligned);
}

std::pair<const char*, const char*> Array::extent() const {
  const char* begin = static_cast<const char*>(buffer_.buf);
  const char* end = begin + buffer_.itemsize;
  for (int axis = 0; axis < buffer_.ndim; ++axis) {
    (buffer_.strides[axis] < 0 ? begin : end) += (buffer_.shape[axis] - 1) * buffer_.strides[axis];
  }
  return {begin, end};
}

bool Array::lies_across(const Array& other) const {
  if (buffer_.len == 0 || other.buffer_.len == 0) return false;
  return extent().first < other.extent().second && other.extent().first < extent().second;
}

const Array& Call::hold(const char* name, nb::handle array) {
  const Array& held = arrays_.emplace_back(kernel_, name, array);
  if (held.is_single() != arrays_.front().is_single()) {
    nb::raise_type_error("%s: %s is %s, but %s is %s. Convert one of them with astype().", kernel_,
                         name, held.type_name(), first_name_, arrays_.front().type_name());
  }
  return held;
}

const Array& Call::input(const char* name, nb::handle array) {
  const Array& held = hold(name, array);
  if (first_name_ == nullptr) {
    first_name_ = name;
    if (!out_.is_none()) given_ = &hold("out", out_);
    if (given_ != nullptr && given_->is_read_only()) refuse_value(kernel_, "out is read-only.");
  }
  // The kernels compare ranges of addresses, and so would refuse the two halves of a matrix.
  if (given_ != nullptr && held.lies_across(*given_)) {
    if (nb::bool_(numpy().attr("shares_memory")(array, out_))) {
      refuse_value(kernel_, "out overlaps " + std::string(name) + ". Give out memory of its own.");
    }
  } else if (held.is_native()) {
    return held;
  }
  return hold(name, numpy().attr("array")(array, held.type_name(), nb::arg("order") = "C"));
}

const Array& Call::allocate(const Shape& shape) {
  return hold("out", numpy().attr("empty")(shape, arrays_.front().type_name()));
}

}  // namespace isakit::kernels::python
