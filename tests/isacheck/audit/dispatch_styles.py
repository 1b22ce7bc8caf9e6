"""Ways in which people write dispatch, to be combined with ways of asking the CPU.

Each defines work(). It may use HAS(), which tells whether wide() may run, plain(), and DETECT,
the code that a style is free to call first.
"""

# Evaluation follows these to their ends.
FOLLOWED = {
    "direct": "void work(int* x) { if (HAS()) wide(x); else plain(x); }",
    "negated": """static int slow = 1; START { if (HAS()) slow = 0; }
        void work(int* x) { if (!slow) wide(x); else plain(x); }""",
    "getter": """APART int can(void) { return HAS() != 0; } APART int may(void) { return can(); }
        void work(int* x) { if (may()) wide(x); else plain(x); }""",
    "lazy": """static int level = -1;
        APART int get(void) { if (level < 0) level = HAS() ? 2 : 1; return level; }
        void work(int* x) { if (get() >= 2) wide(x); else plain(x); }""",
    "once": """static char done, fast;
        void work(int* x) { if (!done) { fast = HAS() != 0; done = 1; }
          (fast ? wide : plain)(x); }""",
    "mask": """unsigned flags; START { flags = 1; if (HAS()) flags |= 64; }
        void work(int* x) { if (flags & 64) wide(x); else plain(x); }""",
    "record": """struct cpu { char vendor[16]; int cores, fast; }; static struct cpu cpu;
        APART void probe(struct cpu* it) { it->cores = 4; it->fast = HAS() != 0; }
        APART const struct cpu* features(void) { return &cpu; } START { probe(&cpu); }
        void work(int* x) { if (features()->fast) wide(x); else plain(x); }""",
    "out parameter": """APART void probe(int* fast) { *fast = HAS() != 0; }
        void work(int* x) { int fast; probe(&fast); if (fast) wide(x); else plain(x); }""",
    "argument": """APART void run(int* x, int fast) { if (fast) wide(x); else plain(x); }
        void work(int* x) { run(x, HAS() != 0); }""",
    "constant argument": """APART void run(int* x, int fast) { if (fast) wide(x); else plain(x); }
        void work(int* x) { if (HAS()) { run(x, 1); x[1] = x[2]; } else run(x, 0); }""",
    "setter": """static int mode; APART void go_fast(void) { mode = 3; }
      START { if (HAS()) go_fast(); }
        void work(int* x) { if (mode == 3) wide(x); else plain(x); }""",
    "pointer": """static void (*chosen)(int*); START { chosen = HAS() ? wide : plain; }
        void work(int* x) { chosen(x); }""",
    "pointer that starts wide": """void (*chosen)(int*) = wide;
      START { if (!HAS()) chosen = plain; }
        void work(int* x) { chosen(x); }""",
    "trampoline": """static void first(int*); static void (*chosen)(int*) = first;
        static void first(int* x) { chosen = HAS() ? wide : plain; chosen(x); }
        void work(int* x) { chosen(x); }""",
    "index": """void (*kernels[])(int*) = {plain, wide};
        void work(int* x) { kernels[HAS() != 0](x); }""",
    "operations": """struct ops { const char* name; void (*run)(int*); };
        static const struct ops fast = {"fast", wide}, slow = {"slow", plain};
        const struct ops* ops; START { ops = HAS() ? &fast : &slow; }
        void work(int* x) { ops->run(x); }""",
    "search": """static const struct row { int needs; void (*run)(int*); } rows[] = {
          {6, wide}, {8, plain}, {0, plain}};
        APART int features(void) { return HAS() ? 6 : 2; }
        void work(int* x) { const struct row* volatile at = rows; int has = features();
          while ((at->needs & has) != at->needs) ++at;
          at->run(x); }""",
    "switch": """APART int level(void) { return HAS() ? 4 : 1; }
        void work(int* x) { switch (level()) { case 0: x[1] = x[3]; break; case 1: plain(x); break;
          case 2: x[2] = x[7]; break; case 3: x[5] += x[4]; break; case 4: wide(x); x[3] = x[9];
            break;
          case 5: x[6] *= x[2]; } }""",
    "override": """char* getenv(const char*); static int fast;
        START { fast = HAS() != 0; if (getenv("FORCE_FAST")) fast = 1; }
        void set_fast(int on) { fast = on; }
        void work(int* x) { if (fast) wide(x); else plain(x); }""",
    "with size": """volatile int size = 16;
        void work(int* x) { if (size > 8 && HAS()) wide(x); else plain(x); }""",
    "pointer in a context": """void* malloc(__SIZE_TYPE__); struct context { void (*run)(int*); };
        APART void set_up(struct context* it) { it->run = wide; if (!HAS()) it->run = plain; }
        struct context* volatile context;
        void work(int* x) { set_up(context = malloc(8)); context->run(x); }""",
}

# These take the answer where evaluation does not follow it. They must not raise an alarm.
LOST = {
    "flag in a context": """void* malloc(__SIZE_TYPE__); struct context { int size, fast; };
        struct context* volatile context;
        APART void set_up(void) { struct context* it = malloc(8); it->fast = HAS(); context = it; }
        APART void run(int* x) { if (context->fast) wide(x); else plain(x); }
        void work(int* x) { set_up(); run(x); }""",
    "setter of a context": """void* calloc(__SIZE_TYPE__, __SIZE_TYPE__); int* volatile context;
        APART void go_fast(int* it) { it[3] = 1; }
        APART void set_up(void) { context = calloc(4, 4); if (HAS()) go_fast(context); }
        APART void run(int* x) { if (context[3]) wide(x); else plain(x); }
        void work(int* x) { set_up(); run(x); }""",
    "thread-local": """__thread int fast; APART void set_up(void) { fast = HAS(); }
        APART void run(int* x) { if (fast) wide(x); else plain(x); }
        void work(int* x) { set_up(); run(x); }""",
    "registry": """struct row { int needs; void (*run)(int*); } rows[4]; volatile int count;
        APART void add(int needs, void (*run)(int*)) { rows[count].needs = needs;
          rows[count++].run = run; }
        void work(int* x) { add(2, wide); add(0, plain); int has = HAS() ? 3 : 1;
          for (int at = 0; at < count; ++at) if (rows[at].needs <= has) return rows[at].run(x);
            }""",
    "request": """volatile int wanted = 2; int mode;
        APART int ask_for(int it) { if (it == 2 && !HAS()) return -1; mode = it; return 0; }
        APART void run(int* x) { if (mode == 2) wide(x); else plain(x); }
        void work(int* x) { ask_for(wanted); run(x); }""",
    "callbacks": """APART void either(void (*a)(int*), void (*b)(int*), int* x) {
          (HAS() ? a : b)(x); }
        void (*volatile choose)(void (*)(int*), void (*)(int*), int*) = either;
        void work(int* x) { choose(wide, plain, x); }""",
    "check first": """void exit(int); APART void check(void) { if (!HAS()) exit(0); }
        void work(int* x) { check(); wide(x); }""",
}

COMMON = """
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define START __attribute__((constructor)) static void start(void)
static APART void plain(int* x) { x[0] += x[8]; }
"""

X86_KERNEL = """static APART void wide(int* x) { \
  __asm__ volatile("vpaddd %%ymm0, %%ymm0, %%ymm0" ::: "memory"); }"""
ARM_KERNEL = (
    'static APART void wide(int* x) { __asm__ volatile(".inst 0x4e829420" ::: "memory"); }'  # sdot
)

# For each way of asking: the right test, and one that is too weak for the kernel.
BUILTIN = [
    f'#define HAS() (__builtin_cpu_init(), __builtin_cpu_supports("{name}"))'
    for name in ("avx2", "avx")
]
CPUID = [
    """static APART void ask(int leaf, unsigned* out) {
      __asm__ volatile("cpuid" : "=a"(out[0]), "=b"(out[1]), "=c"(out[2]), "=d"(out[3])
        : "a"(leaf), "c"(0)); }
    static inline int HAS(void) { unsigned top[4], one[4], seven[4] = {0}, saved, high;
      ask(0, top); ask(1, one); if (top[0] >= 7) ask(7, seven);
      if (!(one[2] >> 27 & 1)) return 0;
      __asm__ volatile("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
      return (saved & 6) == 6 && """
    + bit
    + "; }"
    for bit in ("(seven[1] & 32)", "(one[2] & 1 << 28)")
]
WINDOWS = [
    f"__declspec(dllimport) int IsProcessorFeaturePresent(int);\n"
    f"#define HAS() IsProcessorFeaturePresent({number})"
    for number in (40, 39)
]
HWCAP = [
    f"unsigned long getauxval(unsigned long);\n#define HAS() ((getauxval(16) & 1 << {bit}) != 0)"
    for bit in (20, 7)
]

MAIN = "int data[16]; int main(void) { work(data); }"
# Code that no test guards, behind a branch on a flag.
MAIN_WITH_STRAY = """int data[16]; volatile char wanted = 1;
    static APART void stray(void) { KERNEL; } APART void step(void) { if (wanted) stray(); }
    int main(void) { work(data); if (wanted) step(); }"""
