#include <isakit/isakit.h>
#include <stdio.h>

int main(void) { return printf("%s %d\n", ISAKIT_ISA, isakit_cpu_has("avx2") != 0) < 0; }
