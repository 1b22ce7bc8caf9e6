// Which calls a run follows, and what the others do to its state.
#include <algorithm>

#include "analysis/evaluation/interpreter.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit::evaluation {
namespace {

constexpr int deepest = 10, most_tries = 8;
// In instructions. A function that is called under a CPU test may note the outcome in a flag, and
// the helpers that it calls for that are short. Compilers keep values in scratch registers across
// the call of a short leaf.
constexpr std::uint16_t longest_under_test = 2000, longest_helper = 100;
constexpr std::int64_t most_for_glances = 40'000;
constexpr std::uint64_t stack_argument_bytes = 48;

/// These neither keep nor copy what they are given.
bool only_reads(std::string_view name) {
  static const Words names = {"*printf*",     "str*cmp",      "*memcmp",   "bcmp",
                              "strstr",       "strlen",       "*puts",     "*putc*",
                              "write",        "fwrite*",      "log",       "logf",
                              "syslog",       "free",         "?alloc",    "realloc",
                              "*exit",        "_ZNSo*",       "*ostream*", "_Z[nd][wla][mP]*",
                              "[?][?][23]@*", "[?][?]_[UV]@*"};
  return matches_any(names, name);
}

template <class Take>
void for_each_register(std::uint32_t mask, const Take& take) {
  for (; mask != 0; mask &= mask - 1) take(static_cast<unsigned>(__builtin_ctz(mask)));
}

std::int64_t stack_offset(const State& state, const Convention& convention) {
  return static_cast<std::int64_t>(state.registers[convention.stack_pointer].bits);
}

bool has_stack_argument_of_cpu(const State& state, const Convention& convention) {
  const auto start = static_cast<std::uint64_t>(stack_offset(state, convention));
  return std::any_of(state.from(stack_symbol, start),
                     state.from(stack_symbol, start + stack_argument_bytes), [](const Cell& cell) {
                       return cell.value.is_of_cpu() && !is_quantity(cell.value.as_bits());
                     });
}

Ways only(Path path) {
  Ways ways;
  (path.is_ours ? ways.ours : ways.theirs) = std::move(path.state);
  return ways;
}

}  // namespace

std::uint32_t Interpreter::carrying_arguments(const Path& path,
                                              const Convention& convention) const {
  std::uint32_t carrying = 0;
  for_each_register(convention.arguments & ~path.state.left_over, [&](unsigned at) {
    if (machine_.carries(path, path.state.registers[at])) carrying |= 1U << at;
  });
  return carrying;
}

std::optional<std::uint32_t> Interpreter::callee_of(const Routine::Stretch& stretch,
                                                    const Path& path) {
  const bool is_indirect =
      stretch.flow == Flow::indirect_call || stretch.flow == Flow::indirect_jump;
  const Value& target = path.state.registers[transfer_register];
  if (const auto import = is_indirect ? machine_.import_in(target) : std::nullopt) return import;
  // The walk knows what a pointer holds at first, which is right unless detection changes it.
  if (!is_indirect || (stretch.callee != 0 && !target.is_of_cpu()))
    return program_.callee_at(stretch.callee);
  const auto callee = target.is_constant() ? program_.callee_at(target.bits) : std::nullopt;
  if (callee && path.is_sure()) machine_.use(target, false);
  if (callee) {
    machine_.decide(path, stretch.step,
                    target.is_of_cpu() ? Decision::by_cpu : Decision::by_constant, *callee);
  } else {
    if (target.is_of_cpu()) machine_.decide(path, stretch.step, Decision::undecided);
    seen_.chooses_pointers |= target.is_of_cpu() || !path.is_sure();
  }
  return callee;
}

Ways Interpreter::call(const Routine::Stretch& stretch, Path path, bool is_tail) {
  const std::optional<std::uint32_t> callee = callee_of(stretch, path);
  const Convention convention =
      callee ? program_.convention_of(*callee) : path.frame->routine->convention;
  const std::string_view name = callee ? program_.name_of(*callee) : "";
  const Function* function = callee ? &program_.module.functions[*callee] : nullptr;
  std::optional<Value> result =
      answers_of(program_.image.arch)
          .of_call(knowledge_.cpu, name, path.state.registers[convention.first_argument]);
  if (result) return pass_over(stretch, std::move(path), convention, result);
  // Go grows the stack, and then starts the function anew.
  if (starts_with(name, "runtime.morestack")) return {};
  if (function != nullptr && !function->is_import && !function->is_resolver)
    return call_within(stretch, *callee, std::move(path), is_tail);

  bool is_told = false;
  for_each_register(carrying_arguments(path, convention) & path.state.unread, [&](unsigned at) {
    // Other files are handed all kinds of variables, of which one may lie right before an answer.
    const Value& argument = path.state.registers[at];
    is_told |= !callee || argument.is_of_cpu() || !argument.is_constant() ||
               !knowledge_.variables.is_guessed_record(argument.bits);
  });
  if (is_told && !only_reads(name)) {
    machine_.lose(path, Loss::passed);
    // As a thread gets its argument.
    for_each_register(convention.arguments & path.state.unread, [&](unsigned at) {
      const Value& argument = path.state.registers[at];
      const auto handed = argument.is_constant() && !argument.is_of_cpu()
                              ? program_.module.function_at(argument.bits)
                              : std::nullopt;
      if (handed && path.is_ours) seen_.may_be_told.insert(*handed);
    });
  }
  if (is_named_for_detection(name)) {
    // It may fill a record of any shape.
    machine_.lose(path, Loss::imported);
    result = Value::unknown(true);
  } else if (is_told && (contains(name, "cmp") || contains(name, "strstr") || !only_reads(name))) {
    result = Value::unknown(true);
  }
  const bool returns = !callee || !program_.never_returns(*callee);
  Ways ways = pass_over(stretch, path, convention, result);
  if (returns) return ways;
  end(std::move(path));
  return {};
}

Ways Interpreter::call_within(const Routine::Stretch& stretch, std::uint32_t callee, Path path,
                              bool is_tail) {
  const Function& function = program_.module.functions[callee];
  const Convention convention = program_.convention_of(callee);
  const Frame& frame = *path.frame;
  State& state = path.state;
  bool has_constants = false;
  state.has_run_kernel |= program_.is_kernel(callee);
  for_each_register(convention.arguments & state.unread, [&](unsigned at) {
    Value& argument = state.registers[at];
    has_constants |= argument.known != 0;
    // As in `if (has_avx2) run(true); else run(false);`
    const bool is_choice =
        ((!path.is_ours && frame.depth_under_test == 0) || !state.tests.empty()) &&
        knowledge_.may_choose[callee] && argument.is_constant() &&
        program_.image.region_at(argument.bits) == nullptr;
    if (is_choice) argument.of_cpu = all_bits;
  });
  const std::uint32_t carrying = carrying_arguments(path, convention);
  bool is_told = false;
  for_each_register(carrying,
                    [&](unsigned at) { is_told |= !is_quantity(state.registers[at].as_bits()); });
  is_told |= has_stack_argument_of_cpu(state, convention);
  // A pointer into a frame that has an answer somewhere seldom leads to it. A few tries will tell.
  bool is_given = false;
  for_each_register(carrying, [&](unsigned at) { is_given |= state.registers[at].is_of_cpu(); });
  const bool was_tried =
      is_told && !(is_given && path.is_ours) && ++tries_[{callee, path.is_ours}] > most_tries;
  is_told &= !was_tried;
  // The rarely run part of a function is entered by a jump, with its frame and all its registers.
  const bool shares_frame = is_tail && stack_offset(state, convention) != frame.top;

  const auto known = knowledge_.results.find(callee);
  const Result* informer = known != knowledge_.results.end() ? &known->second : nullptr;
  const bool is_summed_up = informer != nullptr && !informer->writes_arguments &&
                            !informer->has_second && !informer->stops &&
                            (!has_constants || !informer->value || informer->value->is_constant());
  const bool is_needed = is_told || (informer != nullptr && !is_summed_up && path.is_ours);
  const Range<Edge> edges = program_.module.edges_of(callee);
  const std::uint16_t longest =
      path.is_under_test() && frame.depth_under_test == 0    ? longest_under_test
      : path.is_under_test() || edges.begin() == edges.end() ? longest_helper
                                                             : 0;
  const bool is_useful = informer == nullptr && (function.length <= longest || shares_frame) &&
                         frame.depth_under_test < 3 && spent_on_glances_ < most_for_glances;
  bool is_possible = frame.depth < deepest && spent_ < allowance_ * 3 / 4 && !function.is_exempt &&
                     !program_.starts_c_library(function_);
  for (const Frame* outer = &frame; outer != nullptr; outer = outer->caller)
    is_possible &= outer->function != callee;

  if (informer != nullptr && informer->may_stop) {
    machine_.decide(path, stretch.step, Decision::may_stop);
    seen_.result.may_stop |= frame.depth == 0 && !state.guess && frame.routine->blocks[0].returns &&
                             program_.module.functions[frame.function].length <= longest_helper;
  }
  if (is_possible && (is_needed || is_useful) && (is_needed || !function.never_returns)) {
    if (path.is_ours) seen_.followed[callee] |= is_needed;
    const std::int64_t start = spent_;
    Ways ways = follow(callee, std::move(path), is_tail, !is_needed);
    if (!is_needed) spent_on_glances_ += spent_ - start;
    // What a kernel leaves in the register is no result.
    for (std::optional<State>* way : {&ways.ours, &ways.theirs}) {
      if (*way && !is_needed && ((*way)->unread >> convention.result & 1) == 0)
        (*way)->left_over |= 1U << convention.result;
    }
    return ways;
  }
  if (path.is_ours) seen_.passed_over.insert(callee);
  const bool is_lost = ((carrying & state.unread) != 0 && !was_tried) ||
                       (informer != nullptr && informer->writes_arguments);
  if (is_lost && !function.is_exempt) machine_.lose(path, Loss::too_long);
  if (function.never_returns) {
    end(std::move(path));
    return {};
  }
  std::optional<Value> result = informer != nullptr ? informer->value : std::nullopt;
  if (informer != nullptr && !is_summed_up) result = Value::unknown(true);
  return pass_over(stretch, std::move(path), convention, result);
}

Ways Interpreter::follow(std::uint32_t callee, Path path, bool is_tail, bool is_glance) {
  const Routine& routine = program_.routine(callee);
  const Convention& convention = routine.convention;
  const State before = path.state;
  const bool shares_frame = is_tail && stack_offset(before, convention) != path.frame->top;
  Value& stack_pointer = path.state.registers[convention.stack_pointer];
  if (!is_tail) stack_pointer.bits -= convention.return_address_size;
  const Frame frame{callee,
                    &routine,
                    path.frame,
                    shares_frame ? path.frame->top : static_cast<std::int64_t>(stack_pointer.bits),
                    path.frame->depth + 1,
                    path.frame->depth_under_test + (path.is_under_test() ? 1 : 0),
                    is_glance,
                    path.is_in_doubt()};
  path.frame = &frame;
  path.state.tests.clear();
  if (!shares_frame) path.state.left_over |= ~convention.arguments;

  Ways ways = run_frame(std::move(path));
  if (ways.ours && ways.theirs) {
    mark_differences(*ways.ours, *ways.theirs, machine_);
    ways.theirs.reset();
  }
  for (std::optional<State>* way : {&ways.ours, &ways.theirs}) {
    if (!*way) continue;
    State& state = **way;
    const std::uint32_t results =
        convention.preserved == 0 ? convention.arguments : 1U << convention.result;
    for_each_register(convention.preserved | 1U << convention.stack_pointer,
                      [&](unsigned at) { state.registers[at] = before.registers[at]; });
    state.left_over = (state.left_over | ~results) & ~convention.preserved;

    state.unread &= ~state.left_over;
    state.cells.erase(state.from(stack_symbol, std::uint64_t{1} << 63),
                      state.from(stack_symbol, static_cast<std::uint64_t>(frame.top)));
    state.exposed = std::max(state.exposed, std::min(before.exposed, frame.top));
    state.tests = before.tests;
    state.guess = before.guess;
  }
  return ways;
}

Ways Interpreter::pass_over(const Routine::Stretch& stretch, Path path,
                            const Convention& convention, const std::optional<Value>& result) {
  State& state = path.state;
  for_each_register(convention.arguments & ~state.left_over, [&](unsigned at) {
    const Value& argument = state.registers[at];
    const bool is_given = (state.unread >> at & 1) != 0;
    if (path.is_sure() && is_given) machine_.let_go(argument);
    if (path.is_ours && is_given) seen_.note_sent(argument);
    if (argument.symbol == stack_symbol)
      state.exposed = std::min(state.exposed, static_cast<std::int64_t>(argument.bits));
  });
  for (auto cell = state.cells.rbegin(); cell != state.cells.rend(); ++cell) {
    if (cell->value.symbol == stack_symbol &&
        cell->place() >= std::pair(stack_symbol, state.exposed))
      state.exposed = std::min(state.exposed, static_cast<std::int64_t>(cell->value.bits));
  }
  for (Cell& cell : state.cells) {
    if (cell.base == stack_symbol && static_cast<std::int64_t>(cell.word) < state.exposed) continue;
    if (cell.base == stack_symbol && path.is_sure() && !cell.is_stale) machine_.let_go(cell.value);
    // Addresses on the stack are mostly saved registers, which no callee changes.
    cell.is_stale |= cell.base != stack_symbol || cell.value.symbol == no_symbol;
  }
  const std::uint32_t kept = convention.preserved | 1U << convention.stack_pointer;
  for (unsigned at = 0; at < register_count; ++at) {
    // Where the compiler knows the callee, it may keep an answer in any register.
    const bool stays =
        at < first_lane && ((kept >> at & 1) != 0 || state.registers[at].is_of_cpu());
    if (!stays) state.registers[at] = {};
  }
  state.registers[convention.second_result] = {};
  // Whatever helps to read /proc/cpuinfo may return an answer.
  const bool reads_text = program_.module.functions[function_].reads_cpu_text;
  state.registers[convention.result] = result.value_or(
      reads_text ? Value::unknown(true) : Value::named(symbol_from(stretch.address)));
  state.unread = 1U << convention.result;
  state.left_over = ~kept & ~state.unread;
  return only(std::move(path));
}

}  // namespace isakit::evaluation
