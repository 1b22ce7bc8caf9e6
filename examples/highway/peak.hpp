#pragma once

#include <cstddef>

/// The largest absolute value among the samples.
float peak(const float* samples, std::size_t count);

/// Highway's name for the target that runs on this CPU.
const char* peak_target();
