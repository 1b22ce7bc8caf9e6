"""Seeded programs that use one entity from several sources, in every way that a set's edge allows.

A case is a header and the code of its users. Many cases are compiled as one program, each in a
namespace of its own, since starting the compiler costs more than a case does.
"""

import random
from dataclasses import dataclass

# What each kind declares, with VALUE for what may follow the ISA; what one source defines for it;
# and expressions for its value, its address, and its value through the address `p`.
CALL = ("get()", "(const void*)&get", "((int (*)())p)()")
KINDS = {
    "function": ("int get();", "int get() { return VALUE; }", *CALL),
    "inline": ("NOINLINE inline int get() { return VALUE; }", "", *CALL),
    "nested inline": (
        "NOINLINE inline int inner() { return VALUE; } inline int get() { return inner(); }",
        "",
        *CALL,
    ),
    "template": (
        "template <class T> NOINLINE int get() { return VALUE; }",
        "",
        "get<char>()",
        "(const void*)(int (*)())&get<char>",
        CALL[2],
    ),
    "template of a type": (
        "struct Block { char bytes[VALUE]; };",
        "",
        "size_of<Block>()",
        "(const void*)(int (*)())&size_of<Block>",
        CALL[2],
    ),
    "virtual": (
        "struct Thing final : Base { int pad[VALUE] = {}; int size = VALUE;"
        " int get() const override { return size; } };",
        "",
        "ask(Thing())",
        "(const void*)(const Base*)new Thing",
        "dynamic_cast<const Thing*>((const Base*)p) ? ask(*(const Base*)p) : -1",
    ),
    "virtual with a key function": (
        "struct Thing final : Base { ~Thing() override; "
        "int get() const override { return VALUE; } };",
        "Thing::~Thing() {}",
        "ask(Thing())",
        "(const void*)(const Base*)new Thing",
        "dynamic_cast<const Thing*>((const Base*)p) ? ask(*(const Base*)p) : -1",
    ),
    "static": (
        "NOINLINE inline int& slot() { static int it = VALUE; return it; }",
        "",
        "slot()",
        "&slot()",
        "*(const int*)p",
    ),
    "constant static": (
        "NOINLINE inline const int* row() { static const int it[2] = {VALUE, 9}; return it; }",
        "",
        "row()[zero]",
        "row()",
        "*(const int*)p",
    ),
    "global": ("extern int it;", "int it = VALUE;", "it", "&it", "*(const int*)p"),
    "thread-local": ("inline thread_local int it = VALUE;", "", "it", "&it", "*(const int*)p"),
    "table": ("inline const int it[2] = {VALUE, 9};", "", "it[zero]", "it", "*(const int*)p"),
    "table of functions": (
        "inline int get() { return VALUE; } inline int (*const it[2])() = {get, get};",
        "",
        "it[zero]()",
        "it",
        "(*(int (*const*)())p)()",
    ),
    "source's table of functions": (
        "inline int get() { return VALUE; } extern int (*it[1])();",
        "int (*it[1])() = {get};",
        "it[zero]() * (it[zero] == get)",
        "(const void*)&get",
        CALL[2],
    ),
}
CONDITIONS = ["defined(__SSE4_2__)", "defined(__AVX2__)", "defined(__AVX512F__)"]
INSIDE, OUTSIDE = ("a", "b"), ("held", "library")

COMMON = """#pragma once
#define NOINLINE __attribute__((noinline))
extern volatile int zero;
struct Base { virtual ~Base() {} virtual int get() const { return 0; } };
int ask(const Base&);
template <class T> NOINLINE int size_of() { return sizeof(T); }
"""


@dataclass(frozen=True)
class Case:
    number: int
    kind: str
    condition: str
    differs: bool  # the value follows the condition
    presence: str  # "everywhere", "above" or "below" the condition, for the source a
    is_declared_so: bool  # the declaration too is only there, and not just the use
    second: str  # the other user, or ""
    second_condition: str  # for the source b
    passes: bool  # an address goes from one user to the other

    @property
    def header(self):
        return f"case{self.number}.h"

    def guard(self, user):
        own = {"everywhere": "1", "above": self.condition, "below": "!" + self.condition}
        if user == "a" or self.is_declared_so:
            return own[self.presence]
        return self.second_condition if user == "b" else "1"

    def header_text(self):
        value = f"VALUE_{self.number}"
        return (
            f'#include "common.h"\n#if {self.condition if self.differs else 1}\n'
            f"#define {value} 8\n#else\n#define {value} 4\n#endif\n"
            f"#if {self.guard('a') if self.is_declared_so else 1}\n"
            f"namespace c{self.number} {{\n{KINDS[self.kind][0].replace('VALUE', value)}\n"
            f"}}\n#endif\n"
        )

    def user_text(self, user):
        _, definition, value, address, through = KINDS[self.kind]
        own = f"VALUE_{self.number}"
        defined = self.guard("a") if self.is_declared_so else "1"
        functions = (
            f"int {user}_value() {{ return %s; }}\n"
            f"const void* {user}_address() {{ return %s; }}\n"
            f"int {user}_through(const void* p) {{ return %s; }}\n"
        )
        # Outside the set the value is the baseline's, so only its being consistent can be compared.
        shown = value if user in INSIDE else f"({value}) == {own}"
        return (
            f'#include "{self.header}"\nnamespace c{self.number} {{\n'
            f"#if {defined}\n{definition.replace('VALUE', own) if user == 'a' else ''}\n#endif\n"
            f"#if {self.guard(user)}\n{functions % (shown, address, f'p ? {through} : 0')}"
            f"#else\n{functions % ('0', 'nullptr', '(void)p, 0')}#endif\n}}\n"
        )

    def main_text(self):
        users = ["a", self.second] if self.second else ["a"]
        parts = [f"{user}_value()" for user in users] + ["a_through(a_address())"]
        if self.passes:
            parts += [f"a_through({self.second}_address())", f"{self.second}_through(a_address())"]
            parts += [f"int(a_address() == {self.second}_address())"] * ("virtual" not in self.kind)
        declared = "".join(
            f"int {user}_value(); const void* {user}_address(); int {user}_through(const void*);"
            for user in users
        )
        shown = "".join(f' printf(" %d", {part});' for part in parts)
        return (
            f"namespace c{self.number} {{ {declared} void show() {{"
            f' printf("{self.number}");{shown} printf("\\n"); }} }}\n'
        )

    @property
    def may_only_warn(self):
        """Whether the two sides of the edge really share what differs: a value, or one variable."""
        is_single = KINDS[self.kind][1] != "" or self.kind in ("static", "thread-local")
        return self.differs and self.second in OUTSIDE and (self.passes or is_single)

    @property
    def is_visible(self):
        """Whether isacc can know of the fault. It never sees the library's source, and a function
        of one source means what its own side says."""
        if self.kind == "function" and self.differs and self.second in OUTSIDE:
            return False
        if self.second != "library":
            return True
        has_code = "table of" in self.kind or self.kind.startswith(
            ("inline", "nested", "template", "virtual")
        )
        return not self.may_only_warn and not (
            self.passes and has_code and self.presence == "above"
        )


def make_case(number, draw):
    while True:
        presence = draw.choice(["everywhere", "everywhere", "above", "above", "below"])
        second = draw.choice(["", "b", "b", "b", "held", "held", "library"])
        case = Case(
            number,
            kind=draw.choice(list(KINDS)),
            condition=draw.choice(CONDITIONS),
            differs=draw.random() < 0.5,
            presence=presence,
            is_declared_so=second not in OUTSIDE and draw.random() < 0.3,
            second=second,
            second_condition=draw.choice(["1", "1", *CONDITIONS, "!" + CONDITIONS[1]]),
            passes=second != "" and draw.random() < 0.6,
        )
        if case.is_visible:
            return case


@dataclass(frozen=True)
class Program:
    seed: int
    cases: tuple
    compiler: str
    optimisation: str
    order: tuple
    linker: str
    lto: bool
    has_plan: bool = False

    def files(self):
        files = {"common.h": COMMON} | {case.header: case.header_text() for case in self.cases}
        for user in INSIDE + OUTSIDE:
            users = [case for case in self.cases if user in ("a", case.second)]
            files[f"{user}.cpp"] = "".join(case.user_text(user) for case in users)
        calls = "".join(f" c{case.number}::show();" for case in self.cases)
        files["main.cpp"] = (
            '#include "common.h"\nextern "C" int printf(const char*, ...);\nvolatile int zero;\n'
            "int ask(const Base& it) { return it.get(); }\n"
            + "".join(case.main_text() for case in self.cases)
            + f"int main() {{{calls} }}\n"
        )
        return files


def make_program(seed, size, lto=False):
    draw = random.Random(seed)
    return Program(
        seed,
        tuple(make_case(number, draw) for number in range(size)),
        compiler=["g++", "clang++-19"][seed % 2],
        optimisation=["-O0", "-O2", "-O3", "-O1", "-Os"][seed // 2 % 5],
        order=tuple(draw.sample(["a.o", "b.o", "held.o", "main.o"], 4)),
        linker=draw.choice(["bfd", "bfd", "gold"]),
        lto=lto,
    )
