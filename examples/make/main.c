#include <stdio.h>

#include "gray.h"

int main(void) {
  enum { pixels = 1000 };
  uint8_t rgb[3 * pixels], gray[pixels];
  for (int at = 0; at < 3 * pixels; ++at) rgb[at] = (uint8_t)at;
  to_gray(rgb, gray, pixels);
  long sum = 0;
  for (int at = 0; at < pixels; ++at) sum += gray[at];
  printf("%s: the gray values add up to %ld\n", ISAKIT_ISA, sum);
}
