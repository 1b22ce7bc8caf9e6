#include <stdio.h>

int main(void) {
  FILE* file = fopen("/proc/cpuinfo", "r");
  for (int letter; (letter = fgetc(file)) != EOF;) putchar(letter);
  return 0;
}
