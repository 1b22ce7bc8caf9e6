/* OpenBLAS's best call for each product of a batch. */
#include <cblas.h>
#include <stdint.h>

/* `sizes` are the batch, m, k and n. The functions are given, since PyTorch's BLAS has their names
 * too. */
void openblas_batch(__typeof__(cblas_sgemv)* gemv, __typeof__(cblas_sgemm)* gemm, const float* a,
                    const float* b, float* c, const int64_t* sizes) {
  const int m = (int)sizes[1], k = (int)sizes[2], n = (int)sizes[3];
  for (int64_t left = sizes[0]; left > 0; --left, a += m * k, b += k * n, c += m * n) {
    if (n == 1) {
      gemv(CblasRowMajor, CblasNoTrans, m, k, 1, a, k, b, 1, 0, c, 1);
    } else if (m == 1) {
      gemv(CblasRowMajor, CblasTrans, k, n, 1, b, n, a, 1, 0, c, 1);
    } else {
      gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
    }
  }
}
