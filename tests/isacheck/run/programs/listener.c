/* Prints a line for each SIGTERM and SIGINT until it reads one. A shell's traps may come late. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void tell(int number) {
  if (write(STDOUT_FILENO, "got\n", 4) < 0) _exit(number);
}

int main(void) {
  signal(SIGTERM, tell);
  signal(SIGINT, tell);
  puts(isatty(STDIN_FILENO) && tcgetpgrp(STDOUT_FILENO) == getpgrp() ? "foreground" : "ready");
  fflush(stdout);
  return getchar() == '\n' ? 7 : 1;
}
