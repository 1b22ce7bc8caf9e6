const char* sum_isa(void) { return ISAKIT_ISA; }

int sum_above(const int* values, int count, int floor) {
  int sum = 0;
  for (int at = 0; at < count; ++at) sum += values[at] > floor ? values[at] : 0;
  return sum;
}

int never_called(int value) { return __builtin_popcount((unsigned)value) + __builtin_clz(value); }
