/* Prints the state of SIGSEGV around CPUID, which the ptrace engine answers at that signal. */
#include <cpuid.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf recovery;
static void recover(int number) { siglongjmp(recovery, number); }

static int blocked_after_cpuid(void) {
  unsigned a, b, c, d;
  sigset_t mask;
  __asm__ volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(1), "c"(0) : "memory");
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, SIGSEGV);
}

static void show(const char* when) {
  const int blocked = blocked_after_cpuid();
  struct sigaction now;
  sigaction(SIGSEGV, NULL, &now);
  printf("%s: blocked %d, default %d, ignored %d, ours %d\n", when, blocked,
         now.sa_handler == SIG_DFL, now.sa_handler == SIG_IGN, now.sa_handler == recover);
  fflush(stdout);
}

static void show_blocked_and_not(const char* when) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGSEGV);
  sigprocmask(SIG_BLOCK, &only, NULL);
  show(when);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
  show(when);
}

static void* count_changes(void* blocks) {
  long changes = 0;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(blocks ? SIG_BLOCK : SIG_UNBLOCK, &all, NULL);
  for (int round = 0; round < 200; ++round) changes += blocked_after_cpuid() != (blocks != NULL);
  return (void*)changes;
}

int main(int count, char** words) {
  pthread_t threads[6];
  show_blocked_and_not("at first");
  signal(SIGSEGV, recover);
  show_blocked_and_not("with a handler");
  if (fork() == 0) return show_blocked_and_not("in a child"), 0;
  wait(NULL);
  for (long at = 0; at < 6; ++at)
    pthread_create(&threads[at], NULL, count_changes, (void*)(at % 2));
  for (int at = 0; at < 6; ++at) {
    void* changes;
    pthread_join(threads[at], &changes);
    printf("changes %ld\n", (long)changes);
  }
  if (sigsetjmp(recovery, 1) == 0) *(volatile char*)words[count] = 0;
  signal(SIGSEGV, SIG_IGN);
  show("ignored");
  signal(SIGSEGV, SIG_DFL);
  show_blocked_and_not("at last");
  if (strcmp(words[1], "raise") == 0) raise(SIGSEGV);
  if (strcmp(words[1], "fault") == 0) *(volatile char*)words[count] = 0;
  return 0;
}
