// Code that only a jump table or an exception leads to.
#include <cstdio>
#include <cstdlib>

namespace shapes {

[[gnu::noinline]] int choose(int number) {
  switch (number) {
    case 0:
      return std::puts("zero");
    case 1:
      return std::putchar('1') + 1;
    case 2:
      return std::rand() + 2;
    case 3:
      asm volatile("vpaddd %ymm0, %ymm0, %ymm0");
      return 3;
    case 4:
      return std::getchar() * 4;
    case 5:
      return std::printf("%d", number) - 5;
    default:
      throw number;
  }
}

}  // namespace shapes

int main(int, char** words) {
  try {
    return shapes::choose(std::atoi(words[1]));
  } catch (int) {
    asm volatile("vpaddd %ymm1, %ymm1, %ymm1");
  }
}
