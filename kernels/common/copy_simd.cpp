#include "kernels/common/copy.hpp"
#include "kernels/common/simd.hpp"

namespace isakit::kernels {
namespace {

template <class T>
HWY_INLINE void copy_even_elements(const T* from, Index count, T* to) {
  Index i = 0;
#if HWY_TARGET != HWY_SCALAR
  const Tag<T> d;
  const Index n = lanes<T>();
  // The element after the last even one need not exist, so the last vector is left out.
  for (; i + n < count; i += n) {
    store(hn::ConcatEven(d, load(from + 2 * i + n), load(from + 2 * i)), to + i);
  }
  if (count > n) {
    const T* before = from + 2 * (count - n) - 1;
    return store(hn::ConcatOdd(d, load(before + n), load(before)), to + count - n);
  }
#if !HWY_MEM_OPS_MIGHT_FAULT
  const Index span = 2 * count - 1;
  const auto low = hn::MaskedLoad(hn::FirstN(d, span), d, from);
  const auto high = hn::MaskedLoad(hn::FirstN(d, std::max(span - n, Index{0})), d, from + n);
  hn::BlendedStore(hn::ConcatEven(d, high, low), hn::FirstN(d, count), d, to);
  i = count;
#endif
#endif
  for (; i < count; ++i) to[i] = from[2 * i];
}

template <class T, class CopyRow>
HWY_INLINE void for_each_row(Transfer<T> job, const CopyRow& copy_row) {
  for (Index row = 0; row < job.rows; ++row) {
    copy_row(job.from + row * job.from_pitch, job.columns, job.to + row * job.to_pitch);
  }
}

}  // namespace

template <class T>
void copy_rows(const Transfer<T>& job) {
  for_each_row(job, [](const T* from, Index count, T* to) { copy(from, count, to); });
}

template <class T>
void stream_rows(const Transfer<T>& job) {
  for_each_row(job, [](const T* from, Index count, T* to) { stream_copy(from, count, to); });
}

void finish_streaming() { hwy::FlushStream(); }

template <class T>
void gather_rows(const Transfer<T>& job, Index step) {
  if (step == 1) return copy_rows(job);
  for_each_row(job, [step](const T* from, Index count, T* to) {
    if (step == 2) return copy_even_elements(from, count, to);
    for (Index i = 0; i < count; ++i) to[i] = from[i * step];
  });
}

template void copy_rows(const Transfer<float>&);
template void copy_rows(const Transfer<double>&);
template void stream_rows(const Transfer<float>&);
template void stream_rows(const Transfer<double>&);
template void gather_rows(const Transfer<float>&, Index);
template void gather_rows(const Transfer<double>&, Index);

}  // namespace isakit::kernels
