/* A little of everything that the audit reads, for ci/fuzz to compile in each format. */
static int has_more;
int other(int);

#ifdef __x86_64__
#define NEWER "vpaddd %ymm0, %ymm0, %ymm0"
static int ask(void) {
  int a = 7, b, c = 0, d;
  __asm__("cpuid" : "+a"(a), "=b"(b), "+c"(c), "=d"(d));
  return b & 32;
}
#else
#define NEWER ".inst 0x4e809400"
unsigned long getauxval(unsigned long);
static int ask(void) { return getauxval(16) >> 20 & 1; }
#endif

__attribute__((constructor)) static void set_up(void) { has_more = ask(); }

__attribute__((noinline)) static int kernel(int x) {
  __asm__(NEWER);
  return x;
}

int choose(int x) {
  switch (x) {
    case 0:
      return has_more ? kernel(x) : 1;
    case 1:
      return other(2) + 1;
    case 2:
      return other(5) * 3;
    case 3:
      return other(7) - x;
    case 4:
      return kernel(x) + 9;
    default:
      return 0;
  }
}

struct {
  const char* name;
  int (*function)(int);
  long long flags;
} methods[] = {{"choose", choose, 1}, {0, 0, 0}};

void* PyInit_seed(void) { return methods; }

int main(void) { return choose(has_more); }
