#include "analysis/evaluation/state.hpp"

#include <algorithm>

namespace isakit::evaluation {
namespace {

/// Replaces the cells of `state` with those of both states. `meet` is given the two at each place,
/// of which one may be null.
template <class Meet>
void meet_cells(State& state, const State& other, const Meet& meet) {
  std::vector<Cell> cells;
  cells.reserve(std::max(state.cells.size(), other.cells.size()));
  auto a = state.cells.cbegin(), b = other.cells.cbegin();
  while (a != state.cells.cend() || b != other.cells.cend()) {
    const bool has_a =
        a != state.cells.cend() && (b == other.cells.cend() || a->place() <= b->place());
    const bool has_b = b != other.cells.cend() && (!has_a || a->place() == b->place());
    Cell cell = has_a ? *a : *b;
    if (has_a && has_b) {
      cell.written |= b->written;
      cell.is_stale |= b->is_stale;
    }
    if (!has_a || !has_b || a->written != b->written || a->value != b->value)
      cell.value = meet(cell, has_a ? &*a : nullptr, has_b ? &*b : nullptr);
    if (!cell.value.is_blank()) cells.push_back(cell);
    a += has_a ? 1 : 0;
    b += has_b ? 1 : 0;
  }
  state.cells = std::move(cells);
}

/// What one side holds in the bytes that either has written.
Value held(const Cell& place, const Cell* side, Surroundings& surroundings) {
  const Value rest = spliced(surroundings.unwritten(place.base, place.word), {}, place.written);
  return side != nullptr ? spliced(side->value, rest, side->written) : rest;
}

/// Rather than a result of work on data.
bool is_choice(const Value& value) { return value.symbol == no_symbol && (value.known & 1) != 0; }

/// Returns whether the states come from different sides of an undecided test.
bool meet_tests(State& state, const State& other) {
  bool differ = false;
  const auto find = [](auto& tests, const OpenTest& test) {
    return std::find_if(tests.begin(), tests.end(),
                        [&](const OpenTest& each) { return each.block == test.block; });
  };
  for (const OpenTest& test : state.tests)
    differ |= test.is_undecided && find(other.tests, test) == other.tests.end();
  for (const OpenTest& test : other.tests) {
    const auto own = find(state.tests, test);
    differ |= test.is_undecided && (own == state.tests.end() || own->sides != test.sides);
    if (own == state.tests.end()) {
      state.tests.push_back(test);
    } else {
      own->sides |= test.sides;
      own->is_undecided |= test.is_undecided;
    }
  }
  return differ;
}

void meet(State& state, const State& other, bool is_ours, Surroundings& surroundings) {
  const bool by_cpu = meet_tests(state, other) && is_ours;
  const auto meet_values = [&](const Value& a, const Value& b) {
    const bool is_work =
        (state.has_run_kernel || other.has_run_kernel) && !(is_choice(a) && is_choice(b));
    const Value result = by_cpu && !is_work ? either_by_cpu(a, b) : either(a, b);
    if (is_ours && !by_cpu && !state.is_in_doubt() && !result.is_constant()) {
      surroundings.let_go(a);
      surroundings.let_go(b);
    }
    return result;
  };
  for (std::size_t at = 0; at < register_count; ++at) {
    if (state.registers[at] != other.registers[at])
      state.registers[at] = meet_values(state.registers[at], other.registers[at]);
  }
  meet_cells(state, other, [&](const Cell& place, const Cell* a, const Cell* b) {
    const Value one = held(place, a, surroundings), two = held(place, b, surroundings);
    const Value& present = a != nullptr ? one : two;
    const bool is_one_sided = a == nullptr || b == nullptr;
    if (!is_ours && (is_one_sided || surroundings.leads_to_code(one))) return present;
    const bool holds_code = surroundings.leads_to_code(one) || surroundings.leads_to_code(two);
    if (by_cpu && holds_code && place.base != no_symbol) return Value();
    const Value result = meet_values(one, two);
    // The side that wrote nothing has skipped a detection that was done before.
    const bool was_detected = is_one_sided && !by_cpu && present.is_of_cpu();
    return was_detected ? spliced(result, present, result.of_cpu) : result;
  });
  state.has_run_kernel |= other.has_run_kernel;
  state.unread |= other.unread;
  state.left_over &= other.left_over;
  state.exposed = std::min(state.exposed, other.exposed);
  if (!state.guess || (other.guess && *other.guess > *state.guess)) state.guess = other.guess;
}

}  // namespace

std::vector<Cell>::const_iterator State::from(Symbol base, std::uint64_t word) const {
  const auto place = std::pair(base, static_cast<std::int64_t>(word));
  return std::partition_point(cells.begin(), cells.end(),
                              [&](const Cell& cell) { return cell.place() < place; });
}

Cell* State::find(Symbol base, std::uint64_t word) {
  const auto at = cells.begin() + (from(base, word) - cells.cbegin());
  return at != cells.end() && at->base == base && at->word == word ? &*at : nullptr;
}

Cell& State::add(Symbol base, std::uint64_t word) {
  return *cells.insert(from(base, word), {base, word, 0, {}});
}

bool State::is_in_doubt() const {
  return std::any_of(tests.begin(), tests.end(),
                     [](const OpenTest& test) { return test.is_undecided; });
}

void arrive(Ways& ways, State state, bool is_ours, Surroundings& surroundings) {
  std::optional<State>& way = is_ours ? ways.ours : ways.theirs;
  if (way) {
    meet(*way, state, is_ours, surroundings);
  } else {
    way = std::move(state);
  }
}

void mark_differences(State& ours, const State& theirs, Surroundings& surroundings) {
  const bool has_run_kernel = ours.has_run_kernel || theirs.has_run_kernel;
  const auto marked = [&](const Value& own, const Value& other) {
    if (!has_run_kernel || own == other) return beside(own, other);
    // Of the results of work, only constants can be flags.
    const Value plain = other.as_bits();
    const bool is_data = own.symbol != no_symbol ||
                         (own.is_constant() && !plain.is_constant() && !plain.is_of_cpu());
    return is_data ? own : beside(own, spliced(plain, own, plain.known | plain.of_cpu));
  };
  for (std::size_t at = 0; at < register_count; ++at)
    ours.registers[at] = marked(ours.registers[at], theirs.registers[at]);
  meet_cells(ours, theirs, [&](const Cell& place, const Cell* a, const Cell* b) {
    const Value own = held(place, a, surroundings), other = held(place, b, surroundings);
    Value result = marked(own, other);
    if (other.symbol != no_symbol || (place.base != no_symbol && surroundings.leads_to_code(other)))
      return result;
    // A flag that only other CPUs set, where it is not known what was there before.
    const std::uint64_t untouched = a != nullptr ? ~a->written : all_bits;
    const bool is_data =
        has_run_kernel && !other.is_of_cpu() && (other.known & place.written) != place.written;
    const std::uint64_t unknown = own.symbol == no_symbol && !is_data ? untouched & ~own.known : 0;
    result.of_cpu |= unknown & (other.known | other.bits | other.of_cpu);
    result.bits |= unknown & (other.known | other.bits);
    return result;
  });
  ours.has_run_kernel = has_run_kernel;
  ours.unread |= theirs.unread & ~ours.left_over;
}

bool widen(State& state, const State& earlier, bool is_ours, Surroundings& surroundings) {
  meet(state, earlier, is_ours, surroundings);
  const auto forget = [](Value& value, const Value& before) {
    const std::uint64_t lost = before.known & ~value.known;
    if (!value.is_of_cpu() && value != before) value = {};
    if (lost != 0 && value.is_of_cpu())
      value = spliced(Value::unknown((value.of_cpu & lost) != 0), value, lost | (0 - lost));
  };
  for (std::size_t at = 0; at < register_count; ++at)
    forget(state.registers[at], earlier.registers[at]);
  for (const Cell& before : earlier.cells) {
    Cell* cell = state.find(before.base, before.word);
    if (cell == nullptr || cell->value == before.value) continue;
    // Each half may be a variable of its own.
    Value low = spliced(cell->value, {}, low_bits(32)),
          high = spliced({}, cell->value, low_bits(32));
    forget(low, spliced(before.value, {}, low_bits(32)));
    forget(high, spliced({}, before.value, low_bits(32)));
    cell->value = spliced(low, high, low_bits(32));
  }
  const auto is_blank = [](const Cell& cell) { return cell.value.is_blank(); };
  state.cells.erase(std::remove_if(state.cells.begin(), state.cells.end(), is_blank),
                    state.cells.end());
  return !is_same(state, earlier);
}

bool is_same(const State& a, const State& b) {
  const auto is_same_cell = [](const Cell& one, const Cell& other) {
    return one.place() == other.place() && one.value == other.value &&
           one.is_stale == other.is_stale;
  };
  return std::equal(a.registers.begin(), a.registers.begin() + transfer_register,
                    b.registers.begin()) &&
         std::equal(a.cells.begin(), a.cells.end(), b.cells.begin(), b.cells.end(), is_same_cell);
}

}  // namespace isakit::evaluation
