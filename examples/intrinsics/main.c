#include <stdio.h>

#include "count.h"

int main(void) {
  char text[1003];
  for (size_t at = 0; at < sizeof text; ++at) text[at] = at % 10 == 0 ? '\n' : 'x';
  const size_t lines = count_byte(text, sizeof text, '\n');
  printf("%s found %zu lines\n", count_method(), lines);
  return lines == 101 ? 0 : 1;
}
