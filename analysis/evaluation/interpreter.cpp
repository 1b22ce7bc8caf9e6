#include "analysis/evaluation/interpreter.hpp"

#include <algorithm>

namespace isakit::evaluation {
namespace {

constexpr std::uint32_t none = Routine::none;
// A loop whose course is known is run turn by turn, as those over tables of features need.
constexpr int most_turns = 400, most_widenings = 12;
// What copying and comparing a state costs, in operations.
constexpr std::int64_t block_cost = 24, least_allowance = 100'000;

void open_test(State& state, std::uint32_t block, std::uint32_t join, unsigned side,
               bool is_undecided) {
  constexpr std::size_t most_tests = 64;
  state.has_run_kernel &= !state.tests.empty();
  const auto is_this = [&](const OpenTest& test) { return test.block == block; };
  state.tests.erase(std::remove_if(state.tests.begin(), state.tests.end(), is_this),
                    state.tests.end());
  if (state.tests.size() == most_tests) {
    is_undecided |= state.tests.back().is_undecided;
    state.tests.pop_back();
  }
  state.tests.push_back({block, join, static_cast<std::uint8_t>(1U << side), is_undecided});
}

void close_tests(State& state, std::uint32_t block) {
  const auto ends_here = [&](const OpenTest& test) { return test.join == block; };
  state.tests.erase(std::remove_if(state.tests.begin(), state.tests.end(), ends_here),
                    state.tests.end());
  if (state.guess == block) state.guess.reset();
}

/// Whether other CPUs get from a test to code that this CPU gets to only around that test. So it is
/// where a request for AVX2 is checked: what follows may trust the request without a test.
bool vouches_for_data(const Ways& ways, std::uint32_t block) {
  if (!ways.ours || !ways.theirs || ways.ours->is_in_doubt()) return false;
  return std::any_of(
      ways.theirs->tests.begin(), ways.theirs->tests.end(), [&](const OpenTest& test) {
        return test.join > block &&
               std::none_of(ways.ours->tests.begin(), ways.ours->tests.end(),
                            [&](const OpenTest& own) { return own.block == test.block; });
      });
}

}  // namespace

Interpreter::Interpreter(Program& program, Knowledge& knowledge, std::uint32_t function)
    : program_(program),
      knowledge_(knowledge),
      function_(function),
      machine_(program, knowledge.cpu, knowledge.variables, function, seen_) {}

Observations Interpreter::run(Presence presence) && {
  const Routine& routine = program_.routine(function_);
  allowance_ =
      least_allowance + 4 * block_cost * static_cast<std::int64_t>(routine.operations.size());
  const Frame frame{function_, &routine, nullptr, 0, 0, 0, false, presence == Presence::doubtful};
  State entry = entry_state(frame);
  Ways returned = run_frame({entry, presence != Presence::absent, &frame});
  seen_.result.stops = !returned.ours && returned.theirs && presence != Presence::absent;
  // What a function that this CPU never runs would have written depends on the CPU too.
  if (presence == Presence::absent) returned.ours = std::move(entry);
  const bool returns = returned.ours.has_value();
  if (ended_.ours) note_effects({std::move(*ended_.ours), true, &frame}, !returns);
  if (const auto path = one_path(std::move(returned), frame); returns) {
    note_effects(*path, true);
    note_result(*path);
  }
  seen_.is_cut_short = spent_ > allowance_;
  // Only its result tells which of the addresses in a resolver is used.
  if (program_.module.functions[function_].is_resolver) seen_.uses.clear();
  knowledge_.budget -= spent_;
  return std::move(seen_);
}

std::optional<Path> Interpreter::one_path(Ways ways, const Frame& frame) {
  if (ways.ours && ways.theirs) mark_differences(*ways.ours, *ways.theirs, machine_);
  if (!ways.ours && !ways.theirs) return std::nullopt;
  return Path{std::move(ways.ours ? *ways.ours : *ways.theirs), ways.ours.has_value(), &frame};
}

Ways Interpreter::run_frame(Path entry) {
  const Frame& frame = *entry.frame;
  Agenda agenda;
  bool vouches = false;
  go_to(0, std::move(entry), agenda);
  while (!agenda.pending.empty() && spent_ <= allowance_) {
    auto next = agenda.pending.extract(agenda.pending.begin());
    const std::uint32_t at = next.key();
    vouches |= vouches_for_data(next.mapped(), at);
    std::optional<Path> path = one_path(std::move(next.mapped()), frame);
    if (!path) continue;

    close_tests(path->state, at);
    if (!frame.routine->blocks[at].starts_loop || enter_loop(agenda.loops[at], *path))
      run_block(at, std::move(*path), agenda);
  }
  // In `if (size > 8 && has_avx2)` it is the CPUs that fail the test which join the others.
  if (vouches && !program_.module.functions[function_].is_resolver &&
      !(agenda.returned.ours && agenda.returned.ours->has_run_kernel))
    machine_.lose({{}, true, &frame}, Loss::refused);
  // A loop without end, such as a server's, has its effects all the same.
  for (auto& [block, loop] : agenda.loops) {
    if (loop.last.ours && !agenda.returned.ours) end({std::move(*loop.last.ours), true, &frame});
  }
  return std::move(agenda.returned);
}

/// Returns whether another turn can show anything new.
bool Interpreter::enter_loop(Agenda::Loop& loop, Path& path) {
  std::optional<State>& last = path.is_ours ? loop.last.ours : loop.last.theirs;
  if (last) {
    const bool is_followed = path.is_ours && !path.state.guess && ++turns_ < most_turns &&
                             !path.frame->is_glance && spent_ < least_allowance;
    if (is_followed ? is_same(path.state, *last)
                    : !widen(path.state, *last, path.is_ours, machine_) ||
                          ++loop.widenings > most_widenings)
      return false;
  }
  path.state.guess.reset();
  last = path.state;
  return true;
}

void Interpreter::go_to(std::uint32_t block, Path path, Agenda& agenda) {
  spent_ += block_cost + static_cast<std::int64_t>(path.state.cells.size());
  // The walk does not follow a jump far into another function, which then returns for this one.
  arrive(block == none ? agenda.returned : agenda.pending[block], std::move(path.state),
         path.is_ours, machine_);
}

void Interpreter::end(Path path) {
  path.state.tests.clear();
  if (path.is_ours) arrive(ended_, std::move(path.state), true, machine_);
}

void Interpreter::leave_through(const Routine::Stretch& stretch, Path path, Agenda& agenda) {
  const Frame& frame = *path.frame;
  Ways ways = call(stretch, std::move(path), true);
  if (ways.ours) go_to(none, {std::move(*ways.ours), true, &frame}, agenda);
  if (ways.theirs) go_to(none, {std::move(*ways.theirs), false, &frame}, agenda);
}

void Interpreter::run_block(std::uint32_t at, Path path, Agenda& agenda) {
  const Frame& frame = *path.frame;
  const Routine::Block& block = frame.routine->blocks[at];
  for (std::uint32_t each = block.first_stretch; each < block.end_stretch; ++each) {
    const Routine::Stretch& stretch = frame.routine->stretches[each];
    spent_ += stretch.end_operation - stretch.first_operation;
    machine_.execute(stretch, path);
    if (stretch.flow != Flow::call && stretch.flow != Flow::indirect_call) continue;
    const bool was_ours = path.is_ours;
    std::optional<Path> after = one_path(call(stretch, std::move(path), false), frame);
    if (!after) return;
    path = std::move(*after);
    if (was_ours && !path.is_ours)
      machine_.decide({{}, true, &frame}, stretch.step, Decision::stops);
  }
  const Routine::Stretch& last = frame.routine->stretches[block.end_stretch - 1];
  const bool is_call = last.flow == Flow::call || last.flow == Flow::indirect_call;
  if (last.flow == Flow::branch) return branch(at, std::move(path), agenda);
  if (last.flow == Flow::indirect_jump) return jump_indirectly(at, std::move(path), agenda);
  if (last.callee != 0 && !is_call) return leave_through(last, std::move(path), agenda);
  if (last.flow == Flow::jump) return go_to(block.taken, std::move(path), agenda);
  if (last.flow == Flow::leave || block.next != none)
    return go_to(block.next, std::move(path), agenda);
  end(std::move(path));
}

void Interpreter::branch(std::uint32_t at, Path path, Agenda& agenda) {
  const Routine& routine = *path.frame->routine;
  const Routine::Block& block = routine.blocks[at];
  const Routine::Stretch& last = routine.stretches[block.end_stretch - 1];
  const Value condition = path.state.registers[transfer_register];
  const bool is_known = (condition.known & 1) != 0, is_test = (condition.of_cpu & 1) != 0;
  const bool is_taken = (condition.bits & 1) != 0;
  const auto take = [&](bool side, Path on) {
    if (side && last.callee != 0) return leave_through(last, std::move(on), agenda);
    go_to(side ? block.taken : block.next, std::move(on), agenda);
  };
  const auto returns = [&](bool side) {
    const std::uint32_t next = side ? block.taken : block.next;
    return next == none || routine.blocks[next].returns;
  };
  const Decision::Kind kind = is_known  ? is_test ? Decision::by_cpu : Decision::by_constant
                              : is_test ? Decision::undecided
                                        : Decision::ordinary;
  machine_.decide(path, last.step, kind, is_known && is_taken ? 1 : 0);
  if (kind == Decision::by_constant) return take(is_taken, std::move(path));

  Path other = path;
  if (is_test && path.is_ours) {
    open_test(path.state, at, block.join, is_taken, !is_known);
    open_test(other.state, at, block.join, !is_taken, !is_known);
    other.is_ours = !is_known;
    const bool may_refuse =
        is_known ? !returns(is_taken) && returns(!is_taken) : returns(true) != returns(false);
    if (may_refuse && is_known) machine_.lose(path, Loss::refused);
    seen_.result.may_stop |= may_refuse && !is_known && path.frame->depth == 0 &&
                             !path.state.guess && routine.blocks[0].returns;
  }
  if (!is_known && !path.state.guess) path.state.guess = other.state.guess = block.join;
  take(is_taken, std::move(path));
  take(!is_taken, std::move(other));
}

void Interpreter::jump_indirectly(std::uint32_t at, Path path, Agenda& agenda) {
  const Routine& routine = *path.frame->routine;
  const Routine::Stretch& last = routine.stretches[routine.blocks[at].end_stretch - 1];
  const Value target = path.state.registers[transfer_register];
  const auto found = std::find_if(routine.blocks.begin() + 1, routine.blocks.end(),
                                  [&](const Routine::Block& block) {
                                    return target.is_constant() && block.address == target.bits;
                                  });
  const bool is_within = found != routine.blocks.end();
  // A switch computes its target, where a tail call only reads it.
  const bool is_read = target.symbol != no_symbol && program_.image.fixed_addresses == false;
  if (!is_within &&
      (last.callee != 0 || routine.landings.empty() || is_read || machine_.is_code_address(target)))
    return leave_through(last, std::move(path), agenda);

  const auto chosen = is_within ? static_cast<std::uint32_t>(found - routine.blocks.begin()) : none;
  if (target.is_of_cpu()) {
    machine_.decide(path, last.step, is_within ? Decision::by_cpu : Decision::undecided,
                    is_within ? Decision::first_case + found->first_step : 0);
  }
  if (!is_within) path.state.guess = none;
  unsigned side = 0;
  for (const std::uint32_t landing : routine.landings) {
    if (landing == chosen || (is_within && !target.is_of_cpu())) continue;
    Path other = path;
    if (target.is_of_cpu() && path.is_ours)
      open_test(other.state, at, none, ++side % 8, !is_within);
    other.is_ours &= !is_within;
    go_to(landing, std::move(other), agenda);
  }
  if (is_within && target.is_of_cpu() && path.is_ours) open_test(path.state, at, none, 0, false);
  if (is_within) go_to(chosen, std::move(path), agenda);
}

}  // namespace isakit::evaluation
