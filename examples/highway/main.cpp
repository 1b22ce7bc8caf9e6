#include <cstdio>
#include <vector>

#include "peak.hpp"

int main() {
  std::vector<float> samples(1003, 0.25F);
  samples[517] = -0.75F;
  const float found = peak(samples.data(), samples.size());
  std::printf("%s found a peak of %.2f\n", peak_target(), found);
  return found == 0.75F ? 0 : 1;
}
