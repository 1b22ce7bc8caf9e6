#include "gray.h"

void to_gray(const uint8_t* restrict rgb, uint8_t* restrict gray, size_t pixels) {
  for (size_t at = 0; at < pixels; ++at) {
    gray[at] = (77 * rgb[3 * at] + 150 * rgb[3 * at + 1] + 29 * rgb[3 * at + 2]) >> 8;
  }
}
