/* The vector and SVE conventions keep more registers than the usual one, also on the first call. */
#include <arm_neon.h>

#include "case.h"

__attribute__((aarch64_vector_pcs)) float32x4_t doubled(float32x4_t value);
int sum_of_lanes(void);

#ifdef INSIDE
__attribute__((aarch64_vector_pcs)) float32x4_t doubled(float32x4_t value) {
  return vaddq_f32(value, value);
}
#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>
OPAQUE svint32_t add_active(svbool_t active, svint32_t a, svint32_t b) {
  return svadd_s32_z(active, a, b);
}
int sum_of_lanes(void) {
  svint32_t (*volatile const through_stub)(svbool_t, svint32_t, svint32_t) = add_active;
  return (int)svaddv_s32(svptrue_b32(),
                         through_stub(svwhilelt_b32(0, 3), svindex_s32(1, 1), svdup_s32(10)));
}
#else
int sum_of_lanes(void) { return 36; }
#endif
#else
static float kept_lane, result_lane;

static void before_everything(void) {
  register float32x4_t kept __asm__("v20") = {1, 2, 3, 4};
  __asm__ volatile("" : "+w"(kept));
  const float32x4_t result = doubled((float32x4_t){5, 6, 7, 8});
  __asm__ volatile("" : "+w"(kept));
  kept_lane = kept[3], result_lane = result[3];
}
__attribute__((used,
               section(".preinit_array"))) static void (*const entry)(void) = before_everything;

int main(void) {
  EXPECT(kept_lane == 4 && result_lane == 16);
  EXPECT(sum_of_lanes() == 36);
  return 0;
}
#endif
