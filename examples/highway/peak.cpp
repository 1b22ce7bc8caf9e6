#include "peak.hpp"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace hn = hwy::HWY_NAMESPACE;

float peak(const float* samples, std::size_t count) {
  const hn::ScalableTag<float> tag;
  auto largest = hn::Zero(tag);
  std::size_t at = 0;
  for (; at + hn::Lanes(tag) <= count; at += hn::Lanes(tag)) {
    largest = hn::Max(largest, hn::Abs(hn::LoadU(tag, samples + at)));
  }
  for (; at < count; ++at) largest = hn::Max(largest, hn::Abs(hn::Set(tag, samples[at])));
  return hn::GetLane(hn::MaxOfLanes(tag, largest));
}

const char* peak_target() { return hwy::TargetName(HWY_STATIC_TARGET); }

HWY_AFTER_NAMESPACE();
