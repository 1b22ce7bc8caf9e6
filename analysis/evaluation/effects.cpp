// What a run starts from, and what of the CPU it leaves to the rest of the program.
#include <algorithm>

#include "analysis/evaluation/interpreter.hpp"

namespace isakit::evaluation {

State Interpreter::entry_state(const Frame& frame) {
  const Convention& convention = frame.routine->convention;
  Path path{{}, true, &frame};
  State& state = path.state;
  for (Symbol at = 0; at < first_lane; ++at)
    state.registers[at] = Value::named(first_argument_symbol + at);
  state.registers[convention.stack_pointer] = Value::named(stack_symbol);
  state.left_over = ~convention.arguments;
  if (!program_.module.functions[function_].is_resolver) return state;

  const std::vector<Value> given =
      answers_of(program_.image.arch).resolver_arguments(knowledge_.cpu);
  if (given.empty()) return state;
  state.registers[convention.first_argument] = given.front();
  Value& record = state.registers[convention.second_argument];
  record = {0, 64, 0, stack_symbol};
  for (std::size_t at = 1; at < given.size(); ++at)
    machine_.store(path, {0, record.bits + 8 * (at - 1), 0, stack_symbol}, given[at], 8);
  return state;
}

/// `is_final` is false for the ways that end the program, if others return.
void Interpreter::note_effects(const Path& path, bool is_final) {
  const bool is_go = path.frame->routine->convention.preserved == 0;
  for (Cell cell : path.state.cells) {
    if (cell.base == stack_symbol) {
      // Go's assembly returns its results on the caller's stack.
      seen_.result.writes_arguments |=
          is_go && is_final && cell.place().second > 0 && cell.value.is_of_cpu();
      continue;
    }
    const bool is_code = cell.base == no_symbol ? machine_.is_code_address(cell.value)
                                                : machine_.leads_to_code(cell.value);
    if (is_final && !path.frame->is_in_doubt)
      machine_.use(cell.value, is_code && cell.value.is_of_cpu());
    if (cell.base == no_symbol && path.frame->is_in_doubt)
      cell.value = either_by_cpu(
          cell.value, spliced(machine_.unwritten(no_symbol, cell.word), {}, cell.written));
    if (!cell.value.is_of_cpu()) continue;
    if (cell.base == no_symbol) {
      const Region* region = program_.image.region_at(cell.word + 7);
      if (region == nullptr) region = program_.image.region_at(cell.word);
      if (is_final && region != nullptr && region->writable) seen_.writes.push_back(cell);
    } else if (is_argument(cell.base)) {
      seen_.result.writes_arguments |= is_final && !is_code;
      seen_.note_sent(cell.value);

    } else if (!is_code) {
      machine_.lose(path, Loss::stored, cell.value);
    }
  }
}

void Interpreter::note_result(const Path& path) {
  const Convention& convention = path.frame->routine->convention;
  const State& state = path.state;
  const auto is_unread = [&](unsigned at) { return (state.unread >> at & 1) != 0; };
  const Value& value = state.registers[convention.result];
  const bool is_result = (state.left_over >> convention.result & 1) == 0 &&
                         (is_unread(convention.result) || value.symbol == no_symbol);
  const bool is_resolver = program_.module.functions[function_].is_resolver;
  if (is_resolver || (is_result && value.symbol != stack_symbol && machine_.carries(path, value)))
    seen_.result.value = value.as_bits();
  if (is_result && is_unread(convention.result) && !is_resolver && !path.frame->is_in_doubt)
    machine_.let_go(value);

  if (seen_.result.value) seen_.note_sent(value);
  seen_.result.is_unread = is_unread(convention.result);
  seen_.result.has_second = is_unread(convention.second_result) &&
                            state.registers[convention.second_result].is_of_cpu() &&
                            (state.left_over >> convention.second_result & 1) == 0;
}

}  // namespace isakit::evaluation
