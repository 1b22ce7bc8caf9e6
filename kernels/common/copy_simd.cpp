#include "kernels/common/copy.hpp"
#include "kernels/common/simd.hpp"

namespace isakit::kernels {
namespace {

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

template void copy_rows(const Transfer<float>&);
template void copy_rows(const Transfer<double>&);
template void stream_rows(const Transfer<float>&);
template void stream_rows(const Transfer<double>&);

}  // namespace isakit::kernels
