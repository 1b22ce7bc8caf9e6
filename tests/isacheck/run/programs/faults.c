/* Reaches an illegal instruction in the way that its first argument names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef INSTRUCTION
#define INSTRUCTION "vpaddd %ymm0, %ymm0, %ymm0"
#endif

__attribute__((noinline)) void kernel(void) { __asm__ volatile(INSTRUCTION); }

__attribute__((noinline)) void* caller(void* nothing) {
  kernel();
  puts("survived");
  return nothing;
}

static sigjmp_buf recovery;
static void recover(int signal) { siglongjmp(recovery, signal); }
static void give_up(int signal) { _exit(signal == SIGILL ? 9 : 8); }
static void call_abort(int number) { number ? abort() : (void)0; }

static void raise_again(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

/* The frame of a signal that was handled before stays whole in the unused array. */
__attribute__((noinline)) static void fail_from_deep_stack(void) {
  char unused[32768];
  __asm__ volatile("" : : "r"(unused));
  _exit(5);
}

static void* execute(void* self) {
  execl(self, self, "direct", (char*)NULL);
  return NULL;
}

static void in_thread(void* (*function)(void*), void* argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, argument);
  pthread_join(thread, NULL);
}

static void report_child(void) {
  int status = 0;
  wait(&status);
  printf("child ended by signal %d\n", WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

static void run_generated_code(void) {
  static const unsigned char xop_then_return[] = {0x8F, 0xE8, 0x78, 0xC2, 0xC0, 0x01, 0xC3};
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, xop_then_return, sizeof xop_then_return);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  ((void (*)(void))page)();
}

static void execute_from_memory(char* self) {
  char* arguments[] = {self, "direct", NULL};
  char block[4096], path[64];
  const int copy = memfd_create("copy", MFD_CLOEXEC);
  FILE* file = fopen(self, "rb");
  for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
    if (write(copy, block, size) < 0) return;
  }
  snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
  execv(path, arguments);
}

int main(int count, char** words) {
  const char* way = count > 1 ? words[1] : "direct";
#define WAY(name) if (strcmp(way, name) == 0)
  WAY("direct") caller(NULL);
  WAY("thread") in_thread(caller, NULL);
  WAY("exec") execute(words[0]);
  WAY("exec-in-thread") in_thread(execute, words[0]);
  WAY("memfd") execute_from_memory(words[0]);
  WAY("dlopen")((void (*)(void*))dlsym(dlopen(words[2], RTLD_NOW), "caller"))(NULL);
  WAY("generated") run_generated_code();
  WAY("trap") __builtin_trap();
  WAY("raise") raise(SIGILL);
  WAY("fork") fork() == 0 ? (void)caller(NULL) : report_child();
  WAY("spawn") {
    pid_t child;
    posix_spawn(&child, words[0], NULL, NULL, (char*[]){words[0], NULL}, environ);
    report_child();
  }
  WAY("blocked") {
    sigset_t all;
    sigfillset(&all);
    signal(SIGILL, recover);
    sigprocmask(SIG_BLOCK, &all, NULL);
    caller(NULL);
  }
  WAY("probe") {
    signal(SIGILL, recover);
    sigsetjmp(recovery, 1) == 0 ? (void)caller(NULL) : (void)puts("recovered");
    return 5;
  }
  WAY("probe-then-fail") {
    signal(SIGILL, recover);
    if (sigsetjmp(recovery, 1) == 0) caller(NULL);
    fail_from_deep_stack();
  }
  WAY("handler-unblocks") {
    sigaction(SIGILL, &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_NODEFER}, NULL);
    caller(NULL);
  }
  WAY("handler-exits") signal(SIGILL, give_up), caller(NULL);
  WAY("handler-aborts") signal(SIGILL, call_abort), caller(NULL);
  WAY("handler-raises") {
    sigaction(SIGILL, &(struct sigaction){.sa_handler = raise_again, .sa_flags = SA_NODEFER}, NULL);
    caller(NULL);
  }
  return 0;
}
