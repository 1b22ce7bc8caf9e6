/* Prints tables that lie among instructions and read as AVX2 code, as assembly may keep them. */
#include <stdio.h>

#define TABLE ".byte 0xC5, 0xFD, 0xFE, 0xC0, 0xC5, 0xFD, 0xFE, 0xC0, 0xC3\n"
#define FUNCTION(name, body)                                                     \
  const unsigned char* name(void);                                               \
  __asm__(".text\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" body \
          ".cfi_endproc\n.size " #name ", . - " #name "\n")

FUNCTION(between_functions, "lea outside(%rip), %rax\nret\n");
__asm__("outside:\n" TABLE);
FUNCTION(after_a_return, "lea 1f(%rip), %rax\nret\n1:\n" TABLE);
FUNCTION(jumped_over, "jmp 2f\n1:\n" TABLE "2: lea 1b(%rip), %rax\nret\n");
FUNCTION(called_over, "call 1f\n" TABLE "1: pop %rax\nret\n");
FUNCTION(by_its_middle, "call after_a_return\nlea 1f+4(%rip), %rax\nsub $4, %rax\nret\n1:\n" TABLE);
FUNCTION(never_returns, "hlt\n");
FUNCTION(holds_a_table, "call never_returns\nheld:\n" TABLE);
FUNCTION(after_a_last_call, "lea held(%rip), %rax\nret\n");
FUNCTION(holds_another, "call after_a_return\nret\npointed_to:\n" TABLE);
FUNCTION(through_a_pointer, "mov pointer(%rip), %rax\nret\n");
__asm__(".data\n.balign 8\npointer: .quad pointed_to\n.text\n");

int main(void) {
  const unsigned char* tables[] = {between_functions(), after_a_return(), jumped_over(),
                                   called_over(),       by_its_middle(),  after_a_last_call(),
                                   through_a_pointer()};
  for (size_t table = 0; table < sizeof tables / sizeof *tables; ++table) {
    for (int at = 0; at < 9; ++at) printf("%02x%c", tables[table][at], at == 8 ? '\n' : ' ');
  }
  return 0;
}
