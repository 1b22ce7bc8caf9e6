// Builds an index and searches it, for both distances. Usage: workload POINTS
#include "hnswlib/hnswlib.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr std::size_t dimensions = 128;

void index_and_search(hnswlib::SpaceInterface<float>&& space, const std::vector<float>& data) {
  const std::size_t count = data.size() / dimensions;
  hnswlib::HierarchicalNSW<float> index(&space, count, 16, 100);
  for (std::size_t i = 0; i < count; ++i) index.addPoint(&data[i * dimensions], i);
  index.setEf(50);
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i)
    sum += index.searchKnn(&data[i * dimensions], 10).top().first;
  std::printf("%.0f\n", sum);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  // Small whole numbers, so that every order of summation gives the same bits.
  std::vector<float> data(std::strtoul(argv[1], nullptr, 10) * dimensions);
  unsigned state = 1;
  for (float& value : data) {
    state = state * 69069 + 1;
    value = static_cast<float>(state >> 27) - 16;
  }
  index_and_search(hnswlib::L2Space(dimensions), data);
  index_and_search(hnswlib::InnerProductSpace(dimensions), data);
}
