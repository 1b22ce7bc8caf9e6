// One small function behind each kind of dispatch.
#if defined(USE_HIGHWAY)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "callee.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace callee::HWY_NAMESPACE {
unsigned shifted(unsigned value, unsigned count) { return value << count; }
}  // namespace callee::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace callee {
HWY_EXPORT(shifted);
extern "C" unsigned through_highway(unsigned value, unsigned count) {
  return HWY_DYNAMIC_DISPATCH(shifted)(value, count);
}
}  // namespace callee
#endif

#elif defined(USE_IFUNC)

extern "C" __attribute__((target_clones("default", "arch=x86-64-v3"))) unsigned through_ifunc(
    unsigned value, unsigned count) {
  return value << count;
}

#elif defined(USE_ISAKIT)

// The constant keeps all four variants different, which gives the longest stub.
extern "C" unsigned through_isakit(unsigned value, unsigned count) {
  return (value << count) + static_cast<unsigned>(ISAKIT_ISA[sizeof ISAKIT_ISA - 2]);
}

#else

extern "C" unsigned directly(unsigned value, unsigned count) { return value << count; }

#endif
