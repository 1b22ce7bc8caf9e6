// Only the selected variant's initialisers and finalisers run, once and in their usual order.
#include <cerrno>

#include "case.h"

void note(char step);
const char* initialised_by();
double mix(double a, int b, float c, long d, double e);

#ifdef INSIDE
namespace {
struct Noisy {
  Noisy(char made, char gone) : gone(gone), isa(THIS_ISA) { note(made); }
  ~Noisy() { note(gone); }
  char gone;
  const char* isa;
};
Noisy first('c', 'y');
#if IS_HIGH
Noisy only_high('H', 'h');
#endif
Noisy last('d', 'x');
__attribute__((constructor(200))) void early() { note('a'); }
__attribute__((constructor(400))) void later() { note('b'); }
}  // namespace

const char* initialised_by() { return first.isa; }
double mix(double a, int b, float c, long d, double e) {
  USE_THE_ISA();
  return a + b * 10 + c * 100 + static_cast<double>(d) * 1000 + e * 10000;
}
#else
namespace {
char steps[16];
}
void note(char step) {
  steps[strlen(steps)] = step;
  if (step != 'y') return;
  EXPECT(strcmp(steps, RUNS_HIGH ? "abcHdmxhy" : "abcdmxy") == 0);
  _Exit(0);
}

int main() {
  note('m');
  EXPECT_SELECTED(initialised_by());
  errno = EDOM;
  EXPECT(mix(1, 2, 3, 4, 5) == 54321 && errno == EDOM);
  return 3;  // the last destructor decides
}
#endif
