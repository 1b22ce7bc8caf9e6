/* Selection inside users' programs. One copy serves every set of an image. */
#include "system.h"

static struct isakit_cpu known_cpu;
static unsigned char cpu_is_in_use, bad_cap_was_reported;

static int is_first(unsigned char* done) { return !__atomic_exchange_n(done, 1, __ATOMIC_RELAXED); }

static void print_line(struct isakit_text* text) {
  text->bytes[text->size] = '\n';
  write_error(text->bytes, text->size + 1);
  text->size = 0;
}

/* A thread that finds the CPU's answers in use asks for itself, so none ever waits. */
static void decide(const struct isakit_set* set, const char* cap,
                   struct isakit_decision* decision) {
  struct isakit_cpu own;
  const int is_ours = !__atomic_exchange_n(&cpu_is_in_use, 1, __ATOMIC_ACQUIRE);
  isakit_meet_cpu(&own, 0, 0);
  isakit_decide(is_ours ? &known_cpu : &own, isakit_set_isa(set, 0), cap, decision);
  if (is_ours) __atomic_store_n(&cpu_is_in_use, 0, __ATOMIC_RELEASE);
}

void ISAKIT_REFUSAL(const struct isakit_set* set, struct isakit_text* text) {
  struct isakit_decision decision;
  decide(set, 0, &decision);
  isakit_say_refusal(text, isakit_set_name(set), isakit_set_isa(set, 0), &decision);
}

void ISAKIT_SELECT(const struct isakit_set* set, int required) {
  unsigned char* const choice = isakit_set_choice(set);
  /* A choice made without the environment is made again at start-up, so the cap is not lost. */
  unsigned char* const is_final = choice + 1;
  struct isakit_decision decision;
  struct isakit_text scratch, text;
  int readable = 1;
  if (__atomic_load_n(is_final, __ATOMIC_ACQUIRE)) return;

  const char* const cap = read_variable(ISAKIT_CAP_VARIABLE, &scratch, &readable);
  decide(set, cap, &decision);
  text.size = 0;
  if (decision.chosen < 0) {
    if (!required && ((set->flags & ISAKIT_SET_ON_CALL) || !in_main_program())) return;
    ISAKIT_REFUSAL(set, &text);
    print_line(&text);
    end_process(ISAKIT_REFUSAL_STATUS, (set->flags & ISAKIT_SET_ON_CALL) || !in_main_program());
  }
  __atomic_store_n(choice, decision.chosen + 1, __ATOMIC_SEQ_CST);
  if (!readable || !is_first(is_final) || (set->flags & ISAKIT_SET_HELD)) return;

  if (!decision.cap_understood && is_first(&bad_cap_was_reported)) {
    isakit_say_bad_cap(&text, cap);
    print_line(&text);
  }
  if (isakit_is_verbose(read_variable(ISAKIT_VERBOSE_VARIABLE, &scratch, &readable))) {
    isakit_say_choice(&text, isakit_set_name(set), isakit_set_isa(set, 0), &decision);
    print_line(&text);
  }
}

void ISAKIT_MISSING(const struct isakit_set* set, const char* function) {
  struct isakit_text text;
  text.size = 0;
  isakit_say_subject(&text, function);
  isakit_say(&text, " was called, but was not compiled for ");
  isakit_say(&text, isakit_set_isa(set, *isakit_set_choice(set) - 1));
  print_line(&text);
  end_abnormally();
}
