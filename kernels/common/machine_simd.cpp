#include "kernels/common/columns.hpp"
#include "kernels/common/machine.hpp"

namespace isakit::kernels {

const char* isa() { return ISAKIT_ISA; }

const char* highway_target() { return hwy::TargetName(HWY_TARGET); }

bool has_avx2() { return HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2; }

Index vector_bytes() { return lanes<float>() * size_of<float>; }

Index column_bytes() { return lanes_of<ColumnTag<float>> * size_of<float>; }

}  // namespace isakit::kernels
