/* Tells which build it is, and what its process was given. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "level.h"

extern char** environ;

static void print_state(char** argv) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (; *argv; ++argv) printf("argument %s\n", *argv);
  for (char** entry = environ; *entry; ++entry) printf("variable %s\n", *entry);
  for (int number = 1; number < 32; ++number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    printf("signal %d %p %d\n", number, (void*)action.sa_handler, sigismember(&blocked, number));
  }
  DIR* const folder = opendir("/proc/self/fd");
  for (struct dirent* entry; (entry = readdir(folder));) printf("descriptor %s\n", entry->d_name);
  printf("parent %d\n", getppid());
  for (int letter; (letter = getchar()) != EOF;) putchar(letter);
}

int main(int argc, char** argv) {
  char path[4096] = "";
  const char* const name = level();
  const char* const task = argc > 1 ? argv[1] : "";
  if (!strcmp(task, "state")) print_state(argv);
  if (!strcmp(task, "exit")) return atoi(argv[2]);
  if (!strcmp(task, "raise")) raise(atoi(argv[2]));
#ifdef FINDS_ITSELF
  if (!strcmp(task, "again")) execl("/proc/self/exe", argv[0], (char*)NULL);
  if (!strcmp(task, "self"))
    return readlink("/proc/self/exe", path, sizeof path - 1) < 0 || puts(path) < 0;
#endif
  if (!strcmp(task, "maps")) {
    FILE* const maps = fopen("/proc/self/maps", "r");
    while (fgets(path, sizeof path, maps)) fputs(path, stdout);
  }
  puts(name);
  return 0;
}
