/* Calls the library before any constructor, so that this call is the one that selects. */
#include <errno.h>
#include <stdio.h>
#include <windows.h>

double weigh(double a, int b, double c, int d, double e);

static double weight;
static int kept_errors;

static void call_early(void) {
  errno = ERANGE;
  SetLastError(1234);
  weight = weigh(1, 2, 3, 4, 5);
  kept_errors = GetLastError() == 1234 && errno == ERANGE;
}

__attribute__((used, section(".CRT$XCB"))) static void (*const entry)(void) = call_early;

int main(void) { printf("%.0f %d\n", weight, kept_errors); }
