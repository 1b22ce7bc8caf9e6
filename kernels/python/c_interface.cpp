// Plain C functions, for callers that open the module through ctypes or dlopen().
#include <exception>
#include <isakit/kernels.hpp>

namespace kernels = isakit::kernels;

extern "C" {

[[gnu::visibility("default")]] const char* isakit_kernels_isa() { return kernels::isa(); }

/// Row-major: a is m by k, b is k by n and out is m by n. Returns 0, or -1 for a wrong call.
[[gnu::visibility("default")]] int isakit_kernels_matmul_f32(const float* a, const float* b,
                                                             float* out, std::int64_t m,
                                                             std::int64_t k, std::int64_t n) {
  try {
    kernels::matmul({a, {m, k}}, {b, {k, n}}, {out, {m, n}});
    return 0;
  } catch (const std::exception&) {
    return -1;
  }
}

}  // extern "C"
