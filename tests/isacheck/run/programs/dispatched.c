#include <stdio.h>

int main(int count, char** words) {
  unsigned sum = words[0] != NULL;
  for (unsigned at = 0; at < 1000U * count; ++at) sum += at * at >> 3;
  printf("%s %u\n", ISAKIT_ISA, sum);
  return 0;
}
