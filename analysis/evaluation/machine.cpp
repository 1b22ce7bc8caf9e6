#include "analysis/evaluation/machine.hpp"

#include <algorithm>
#include <limits>

namespace isakit::evaluation {
namespace {

constexpr std::size_t many_cells = 24, most_cells = 1024;

Value shifted_bytes(Operation::Code code, const Value& value, std::uint64_t bytes) {
  return bytes == 0 ? value : computed(code, value, Value::constant(8 * bytes));
}

Value plus(const Value& base, std::int64_t offset) {
  if (offset == 0) return base;
  return computed(Operation::add, base, Value::constant(static_cast<std::uint64_t>(offset)));
}

bool is_place(const Value& address) { return address.is_constant() || address.symbol != no_symbol; }

}  // namespace

Machine::Machine(Program& program, FeatureSet cpu, const Variables& variables,
                 std::uint32_t function, Observations& seen)
    : program_(program),
      cpu_(cpu),
      variables_(variables),
      answers_(answers_of(program.image.arch)),
      function_(function),
      seen_(seen) {}

Value Machine::unwritten(Symbol base, std::uint64_t word) {
  if (base == system_table_symbol) return answers_.in_system_table(cpu_, word);
  if (base != no_symbol) return {};
  if (program_.is_imported_answer(word)) return Value::unknown(true);
  const Region* region = program_.image.region_at(word);
  if (region == nullptr) region = program_.image.region_at(word + 7);
  if (region == nullptr) return {};
  if (!region->writable || region->is_fixed) return variables_.initial(word);
  if (variables_.mask_of(word) != 0) seen_.reads.insert(word);
  return variables_.read(word, function_);
}

bool Machine::is_code_address(const Value& value) const {
  return value.is_constant() &&
         (program_.image.is_code(value.bits) || program_.image.import_at(value.bits) != nullptr);
}

// In both ABIs the methods follow a pointer to the type's information.
bool Machine::is_vtable(const Value& value) const {
  const Image& image = program_.image;
  const Region* region = value.is_constant() ? image.region_at(value.bits) : nullptr;
  if (region == nullptr || (region->writable && !region->is_fixed) || region->is_linkage)
    return false;
  const std::uint64_t type = image.pointer_at(value.bits - 8);
  return type != 0 && !image.is_code(type) && image.is_code(image.pointer_at(value.bits));
}

bool Machine::carries(const Path& path, const Value& value) const {
  if (value.is_of_cpu()) return true;
  if (value.is_constant()) return variables_.is_near(value.bits);
  if (value.symbol == no_symbol) return false;
  std::int64_t end = std::numeric_limits<std::int64_t>::max();
  for (const Frame* frame = path.frame; value.symbol == stack_symbol && frame != nullptr;
       frame = frame->caller) {
    if (frame->top > static_cast<std::int64_t>(value.bits)) end = std::min(end, frame->top);
  }
  auto cell = path.state.from(value.symbol, value.bits & ~std::uint64_t{7});
  for (; cell != path.state.cells.end() && cell->place() < std::pair(value.symbol, end); ++cell) {
    if (cell->value.is_of_cpu() && !leads_to_code(cell->value)) return true;
  }
  return false;
}

std::optional<std::uint32_t> Machine::import_in(const Value& value) const {
  const auto found = imports_.find(value.symbol);
  if (found == imports_.end() || value.bits != 0) return std::nullopt;
  return found->second;
}

void Machine::use(const Value& value, bool is_chosen) {
  if (!value.is_constant() || program_.image.region_at(value.bits) == nullptr) return;
  if (is_chosen && is_vtable(value)) {
    const Image& image = program_.image;
    seen_.uses.emplace(value.bits, false);
    for (std::uint64_t slot = value.bits; image.is_code(image.pointer_at(slot)); slot += 8) {
      const Range<DataUse> next = program_.uses_between(slot, slot + 1);
      if (slot != value.bits && next.begin() != next.end()) break;
      seen_.uses[image.pointer_at(slot)] = true;
    }
    return;
  }
  // Of a row that the CPU picks, it is not known where it ends.
  const Range<DataUse> mentions = program_.uses_between(value.bits, value.bits + 1);
  if (value.is_of_cpu() && !is_code_address(value) && mentions.begin() == mentions.end()) {
    seen_.chooses_pointers = true;
  } else {
    seen_.uses[value.bits] |= is_chosen;
  }
}

void Machine::lose(const Path& path, Loss::Kind kind, const Value& value) {
  if (path.is_ours) seen_.note_sent(value);
  if (path.is_ours && !seen_.loss) seen_.loss = Loss{kind, path.frame->function};
}

void Machine::decide(const Path& path, std::uint32_t step, Decision::Kind kind,
                     std::uint32_t target) {
  const bool is_called = path.frame->caller != nullptr;
  const bool is_test = kind == Decision::by_cpu || kind == Decision::undecided;
  if (!path.is_ours && !is_test) return;
  if (!path.is_ours) kind = Decision::for_others;
  // Another caller's sure path must not go on through what only this one's doubtful path decides.
  if (kind == Decision::by_cpu && is_called && path.frame->is_in_doubt) kind = Decision::undecided;
  seen_.decisions.insert({path.frame->function, step, kind, target, is_called});
}

Value Machine::load_word(State& state, const Value& address, std::uint64_t word) {
  const Cell* cell = state.find(address.symbol, word);
  const bool holds = cell != nullptr && (!cell->is_stale || cell->value.is_of_cpu());
  if (holds && cell->written == all_bits) return cell->value;
  Value rest = unwritten(address.symbol, word);
  // A table that the CPU picks a row of is seldom changed, though it may be writable.
  if (rest.is_blank() && address.is_constant() && address.is_of_cpu() &&
      program_.image.pointer_at(word) != 0)
    rest = variables_.initial(word);
  return holds ? spliced(cell->value, rest, cell->written) : rest;
}

Value Machine::load(Path& path, const Value& address, unsigned width) {
  if (!is_place(address))
    return computed(Operation::move, Value::unknown(address.is_of_cpu()), {}, width);
  const std::uint64_t skipped = address.bits % 8, word = address.bits - skipped;
  Value value =
      shifted_bytes(Operation::shift_right, load_word(path.state, address, word), skipped);
  if (skipped + width > 8) {
    const Value high = load_word(path.state, address, word + 8);
    value = spliced(value, shifted_bytes(Operation::shift_left, high, 8 - skipped),
                    low_bits(64 - 8 * skipped));
  }
  const bool is_import = address.is_constant() && program_.image.import_at(address.bits) != nullptr;
  if (width == 8 && (value.is_blank() || is_import)) {
    value.symbol = symbol_at(address.symbol, address.bits);
    if (const auto import = is_import ? program_.callee_at(address.bits) : std::nullopt)
      imports_.emplace(value.symbol, *import);
  }
  if (address.is_of_cpu()) value.of_cpu = all_bits;
  seen_.reads_import |= import_in({0, 0, 0, address.symbol}).has_value() && address.is_of_cpu();
  return computed(Operation::move, value, {}, width);
}

void Machine::store(Path& path, const Value& address, const Value& value, unsigned width) {
  State& state = path.state;
  if (value.symbol == stack_symbol && address.symbol != stack_symbol)
    state.exposed = std::min(state.exposed, static_cast<std::int64_t>(value.bits));
  Value stored = value;
  if (address.symbol != stack_symbol && !value.is_of_cpu() && carries(path, value))
    stored.of_cpu = all_bits;
  if (!is_place(address) || state.cells.size() >= most_cells) {
    if (path.is_sure()) let_go(value);
    if (spliced(stored, {}, low_bits(8 * width)).is_of_cpu() && !leads_to_code(value))
      lose(path, Loss::stored, stored);
    return;
  }
  const auto put = [&](std::uint64_t word, const Value& part, std::uint64_t mask) {
    Cell* cell = state.find(address.symbol, word);
    const bool says_nothing = spliced(part, {}, mask).is_blank() ||
                              (address.symbol != stack_symbol && part.as_bits().is_blank());
    // A large function spills much that has nothing to do with the CPU, and every cell costs time.
    const bool is_spared = state.cells.size() > many_cells && !part.is_of_cpu() &&
                           part.symbol > first_argument_symbol + first_lane;
    if (cell == nullptr && (says_nothing || is_spared)) return;
    if (cell == nullptr) cell = &state.add(address.symbol, word);

    if (cell->is_stale && !cell->value.is_of_cpu()) *cell = {cell->base, word, 0, {}};
    cell->value = spliced(part, cell->value, mask);
    cell->written |= mask;
  };
  const std::uint64_t skipped = address.bits % 8, word = address.bits - skipped;
  put(word, shifted_bytes(Operation::shift_left, stored, skipped),
      low_bits(8 * width) << 8 * skipped);
  if (skipped + width > 8) {
    put(word + 8, shifted_bytes(Operation::shift_right, stored, 8 - skipped),
        low_bits(8 * (skipped + width - 8)));
  }
}

Value Machine::selected(const Path& path, const Value& a, const Value& b) {
  const Value& condition = path.state.registers[transfer_register];
  const bool is_known = (condition.known & 1) != 0, is_true = (condition.bits & 1) != 0;
  if ((condition.of_cpu & 1) != 0) {
    decide(path, 0, Decision::selects);
    return !is_known ? either_by_cpu(a, b) : is_true ? beside(a, b) : beside(b, a);
  }
  if (is_known) return is_true ? a : b;
  const Value result = either(a, b);
  if (path.is_sure() && !result.is_constant()) {
    let_go(a);
    let_go(b);
  }
  return result;
}

Value Machine::result_of(const Operation& operation, const Value& a, const Value& b, Path& path) {
  switch (operation.code) {
    case Operation::select:
      return computed(Operation::move, selected(path, a, b), {}, operation.width);
    case Operation::load:
      if (a.is_of_cpu()) decide(path, 0, Decision::selects);
      return load(path, plus(a, operation.constant), operation.width);
    case Operation::lose:
      if (carries(path, a)) lose(path, Loss::stored, a);
      return {};
    case Operation::thread_base:
      return Value::named(thread_symbol);
    case Operation::cpu_answer:
      return answers_.of_instruction(cpu_, a, b, static_cast<int>(operation.constant));
    case Operation::os_state:
      return answers_.os_state(cpu_);
    default:
      break;
  }
  Value result = computed(operation.code, a, b, operation.width);
  if (result.is_constant()) return result;
  // As in `kernels[level]`, where the table is not known.
  const auto is_row = [](const Value& table, const Value& row) {
    return table.symbol > thread_symbol && row.is_of_cpu() && row.known != 0;
  };
  if (operation.code == Operation::add && (is_row(a, b) || is_row(b, a)))
    seen_.chooses_pointers = true;
  if (operation.code == Operation::condition && result.is_of_cpu() && compares_cpu_with_data(a))
    lose(path, Loss::compared);
  if (operation.code != Operation::add && operation.code != Operation::mix) return result;
  // An address with an index that is not known may lead to any row of its table.
  for (const Value* table : {&a, &b}) {
    if (is_place(result) || !is_place(*table)) continue;
    if (path.is_sure() && (table->is_of_cpu() || !result.is_of_cpu())) let_go(*table);
    if (table->symbol == stack_symbol)
      path.state.exposed = std::min(path.state.exposed, static_cast<std::int64_t>(table->bits));
    if (operation.code == Operation::add && table->is_constant() &&
        variables_.is_in_record(table->bits))
      result.of_cpu = all_bits;
  }
  return result;
}

void Machine::execute(const Routine::Stretch& stretch, Path& path) {
  State& state = path.state;
  state.has_run_kernel |= stretch.has_kernel;
  const std::uint8_t stack_pointer = path.frame->routine->convention.stack_pointer;
  for (std::uint32_t at = stretch.first_operation; at < stretch.end_operation; ++at) {
    const Operation& operation = path.frame->routine->operations[at];
    const Value constant = Value::constant(static_cast<std::uint64_t>(operation.constant));
    const auto operand = [&](std::uint8_t place) -> const Value& {
      if (place < first_lane) state.unread &= ~(1U << place);
      return place == constant_operand ? constant : state.registers[place];
    };
    const Value &a = operand(operation.a), &b = operand(operation.b);
    if (operation.code == Operation::store) {
      if (a.is_blank() && !b.as_bits().is_blank())
        state.registers[operation.a] = Value::named(symbol_from(stretch.address + at));
      const Value address = plus(a, operation.constant);
      store(path, address, b, operation.width);
      Cell* global = address.is_constant() ? state.find(no_symbol, address.bits & ~7ULL) : nullptr;
      if (global != nullptr) global->record = a.bits;
      continue;
    }
    Value result = result_of(operation, a, b, path);
    if (operation.to == stack_pointer && result.symbol != stack_symbol) {
      constexpr std::int64_t any_allocation = 1 << 20;
      result = plus(state.registers[stack_pointer], -any_allocation);
    }
    if (operation.to == stack_pointer) result.of_cpu = 0;
    state.registers[operation.to] = result;
    if (operation.to >= first_lane) continue;
    state.unread |= 1U << operation.to;
    state.left_over &= ~(1U << operation.to);
  }
}

}  // namespace isakit::evaluation
