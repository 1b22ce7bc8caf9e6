/* Stands in for the part of Microsoft's run time that is linked statically, which comes only with
 * Visual Studio. The rest is in ucrtbase.dll and vcruntime140.dll. */
#include <stdio.h>
#include <stdlib.h>

typedef void (*Function)(void);
#define AT(name) __attribute__((section(name), used)) static const Function
AT(".CRT$XIA") c_first = 0;
AT(".CRT$XIZ") c_last = 0;
AT(".CRT$XCA") first = 0;
AT(".CRT$XCZ") last = 0;
AT(".CRT$XDA") thread_first = 0;
AT(".CRT$XDZ") thread_last = 0;
AT(".CRT$XLA") callbacks_first = 0;
AT(".CRT$XLZ") callbacks_last = 0;
void _initterm(const Function*, const Function*);
int _initterm_e(const Function*, const Function*);

int _fltused;
unsigned long long __security_cookie = 1;
__attribute__((naked)) void __security_check_cookie(void) { __asm__("ret"); }
const void* const type_info_table[1] __asm__("??_7type_info@@6B@") = {0};

struct Stack {
  int count;
  Function functions[64];
};
static struct Stack at_exit;
static _Thread_local struct Stack at_thread_exit;

static void run_all(struct Stack* stack) {
  while (stack->count > 0) stack->functions[--stack->count]();
}
int atexit(Function function) { return at_exit.functions[at_exit.count++] = function, 0; }
int __tlregdtor(Function function) {
  return at_thread_exit.functions[at_thread_exit.count++] = function, 0;
}

int run_initialisers(void) {
  if (_initterm_e(&c_first, &c_last)) return 0;
  _initterm(&first, &last);
  return 1;
}
void run_finalisers(void) { run_all(&at_exit); }

/* Thread-local variables. */
_Thread_local char __tls_guard;
void __dyn_tls_on_demand_init(void) {
  if (__tls_guard) return;
  __tls_guard = 1;
  _initterm(&thread_first, &thread_last);
}
void __dyn_tls_init(void* image, unsigned reason, void* reserved) {
  const unsigned thread_attach = 2, thread_detach = 3;
  (void)image, (void)reserved;
  if (reason == thread_attach) __dyn_tls_on_demand_init();
  if (reason == thread_detach) run_all(&at_thread_exit);
}
AT(".CRT$XLC") callback = (Function)__dyn_tls_init;
__attribute__((section(".tls"))) char _tls_start = 0;
__attribute__((section(".tls$ZZZ"))) char _tls_end = 0;
unsigned _tls_index;
const void* const _tls_used[5] = {&_tls_start, &_tls_end, &_tls_index, &callbacks_first + 1, 0};

/* The guards of functions' static variables. No test races for one. */
_Thread_local int _Init_thread_epoch = -0x7fffffff - 1;
static int epoch = -0x7fffffff - 1;
void _Init_thread_header(int* guard) {
  if (*guard == 0) *guard = -1;
}
void _Init_thread_footer(int* guard) { _Init_thread_epoch = *guard = ++epoch; }
void _Init_thread_abort(int* guard) { *guard = 0; }

/* Wine does not enforce control-flow guard. This does, for the targets within the image. */
extern const char __ImageBase[], __guard_fids_table[], __guard_fids_count[], __guard_flags[];
extern const char __guard_iat_table[], __guard_iat_count[], __guard_longjmp_table[],
    __guard_longjmp_count[], __guard_eh_cont_table[], __guard_eh_cont_count[];
extern const void* const __guard_dispatch_icall_fptr;

static const struct __attribute__((packed)) Configuration {
  unsigned size;
  char unused[84];
  const void *cookie, *handlers[2], *check, *dispatch, *targets, *target_count, *flags;
  char integrity[8];
  const void *imports, *import_count, *jumps, *jump_count;
  char later[72];
  const void *continuations, *continuation_count;
  char latest[32];
} volatile configuration = {
    .size = sizeof(struct Configuration),
    .cookie = &__security_cookie,
    .dispatch = &__guard_dispatch_icall_fptr,
    .targets = __guard_fids_table,
    .target_count = __guard_fids_count,
    .flags = __guard_flags,
    .imports = __guard_iat_table,
    .import_count = __guard_iat_count,
    .jumps = __guard_longjmp_table,
    .jump_count = __guard_longjmp_count,
    .continuations = __guard_eh_cont_table,
    .continuation_count = __guard_eh_cont_count,
};
extern const volatile struct Configuration _load_config_used
    __attribute__((alias("configuration")));

void check_target(const char* target) {
  const unsigned image_size =
      *(const unsigned*)(__ImageBase + *(const int*)(__ImageBase + 60) + 80);
  const size_t offset = target - __ImageBase, count = (size_t)configuration.target_count;
  const size_t step = 4 + ((unsigned)(size_t)configuration.flags >> 28);
  for (size_t at = 0; at < count; ++at) {
    if (*(const unsigned*)((const char*)configuration.targets + at * step) == offset) return;
  }
  if (count == 0 || offset >= image_size) return;
  fprintf(stderr, "control-flow guard: %zx is no target\n", offset);
  _Exit(9);
}
__attribute__((naked)) static void dispatch(void) {
  __asm__(
      ".irp each, rax, rcx, rdx, r8, r9\npush %\\each\n.endr\n"
      "sub $128, %rsp\n"
      ".irp each, 0, 1, 2, 3, 4, 5\nmovups %xmm\\each, 32 + 16 * \\each(%rsp)\n.endr\n"
      "mov %rax, %rcx; call check_target\n"
      ".irp each, 0, 1, 2, 3, 4, 5\nmovups 32 + 16 * \\each(%rsp), %xmm\\each\n.endr\n"
      "add $128, %rsp\n"
      ".irp each, r9, r8, rdx, rcx, rax\npop %\\each\n.endr\n"
      "jmp *%rax");
}
const void* const __guard_dispatch_icall_fptr = dispatch;
