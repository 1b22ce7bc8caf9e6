"""Seeded sources whose public functions share file-local things, which a plan must not split."""

import random
import re

# What each kind declares, and an expression that changes or shows it.
THINGS = [
    ("static int it;", "(it += x % 7 + 1)"),
    ("static int it = 5;", "(x % 3 ? it : (it = WIDTH))"),
    ("static __thread int it = 2;", "(it += 3)"),
    ("static APART int it(void) { static int n; return ++n; }", "it()"),
    ("static int it(void) { static int n = 9; return n += 2; }", "it()"),
    ("static const int it[4] = {1, 2, 3, 4};", "(it[x & 3] + same(ID, it))"),
    ("static const int it[4] = {1, 2, 3, WIDTH};", "it[x & 3]"),
    ("static const char it = 0;", "same(ID, &it)"),
    ("static APART int it(int x) { return sum(x, 50); }", "same(ID, (const void*)it)"),
    ("static APART int it(int x, int n) { return sum(x, n) + WIDTH; }", "it(x, 40)"),
    ("static APART int it(int x, int n) { return sum(x, n); }", "it(x, WIDTH * 9)"),
    ("static APART int it(int x, int n) { return sum(x, n); }", "it(x, 33)"),
    (
        "static int it; __attribute__((constructor)) static void set_it(void) { it = same(ID, 0); "
        "}",
        "it",
    ),
    ("int it = 1;", "(it += 2)"),
    (
        "static APART int f_it(int x) { return sum(x, 20); } int (*it)(int) = f_it;",
        "(it(x) + (it == f_it))",
    ),
    (
        'static APART const char* it(void) { static const char n[] = "n"; return n; }',
        "same(ID, it())",
    ),
]

HEAD = """
#define APART __attribute__((noinline))
#if __AVX2__
#define WIDTH 8
#elif __SSE4_2__
#define WIDTH 4
#else
#define WIDTH 2
#endif
extern int data[128];
int same(int id, const void* address);
static inline int sum(int x, int n) {
  int s = 0;
  for (int i = 0; i < n; i++) s += data[i] * (data[i + 1] ^ x) & 1023;
  return s;
}
"""

MAIN = """
int printf(const char*, ...), data[128];
int same(int id, const void* address) {
  static const void* first[999];
  if (!first[id]) first[id] = address;
  return 1 + (first[id] == address);
}
int main(void) {
  for (int i = 0; i < 128; i++) data[i] = i * 37 % 101;
  for (int x = 0; x < 6; x++) { CALLS }
}
"""


def make_sources(seed, count=40):
    """The dispatched source, and its caller."""
    draw = random.Random(seed)
    text, uses = HEAD, []
    for number in range(count):
        declaration, use = draw.choice(THINGS)
        text += rename(declaration, number) + "\n"
        uses.append(rename(use, number))
    for number in range(count):
        parts = draw.sample(uses, draw.choice([0, 1, 1, 1, 2]))
        parts += [f"f{draw.randrange(number)}(x)"] if number and draw.random() < 0.15 else []
        steps = "".join(f" s = s % 9973 * 3 + {part};" for part in parts)
        text += f"int f{number}(int x) {{ int s = sum(x, 60 + x);{steps} return s; }}\n"
    calls = "".join(f'int f{n}(int); printf("{n} %d\\n", f{n}(x));' for n in range(count))
    return text, MAIN.replace("CALLS", calls)


def rename(text, number):
    return re.sub(r"(?<![a-z])it\b", f"it{number}", text).replace("(ID,", f"({number},")
