// Calls what Pythran made of pythran_kernels.py. A Python module would need NumPy, which does not
// start on the oldest CPU. Usage: product ROUNDS [SIZE]
#include <cstdio>
#include <cstdlib>

#include "kernels.hpp"

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const long size = argc > 2 ? std::atol(argv[2]) : 4096;
  std::printf("%.9g\n", __pythran_kernels::work()(size, std::atol(argv[1])));
}
