#include "analysis/code/walk.hpp"

#include <algorithm>
#include <unordered_set>

#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::uint64_t near_window = 1 << 20;
// A function's cold part jumps back into its hot part, which is decoded in its own right. Shared
// tails in assembly are worth following this far.
constexpr std::size_t most_borrowed = 200;

bool is_dead_end(std::string_view name) {
  // clang-format off
  static const std::unordered_set<std::string_view> names = {
      "abort", "exit", "_exit", "_Exit", "quick_exit", "err", "errx", "longjmp", "siglongjmp",
      "__longjmp_chk", "pthread_exit", "__assert_fail", "__stack_chk_fail", "__chk_fail",
      "__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast", "__cxa_throw_bad_array_new_length",
      "_Unwind_Resume", "_ZSt9terminatev", "_CxxThrowException", "ExitProcess",
      "_invalid_parameter_noinfo_noreturn"};
  // clang-format on
  return names.count(name) != 0 || (starts_with(name, "_ZSt") && contains(name, "__throw_"));
}

}  // namespace

Walker::Walker(const Image& image) : image_(image), instructions_(instruction_set_of(image.arch)) {
  for (const Import& import : image.imports) {
    if (is_dead_end(import.name)) dead_ends_.push_back(import.slot);
  }
  for (const Extent& function : image.functions) {
    if (is_dead_end(function.name)) dead_ends_.push_back(function.address);
  }
  std::sort(dead_ends_.begin(), dead_ends_.end());
  // Real files decode less than one instruction for each two bytes, shared code included.
  budget_ = 1 << 20;
  for (const Region& region : image.regions) budget_ += region.code ? 4 * region.bytes.size() : 0;
  whole_budget_ = budget_;
}

Instruction Walker::decode(std::uint64_t address) {
  if (budget_-- == 0) throw FormatError("it is damaged: its functions overlap without end");
  if (region_ == nullptr || address - region_->address >= region_->bytes.size()) {
    region_ = image_.is_code(address) ? image_.region_at(address) : nullptr;
  }
  if (region_ == nullptr) {
    Instruction outside;
    outside.address = address;
    outside.flow = Flow::trap;
    outside.traits = Instruction::implausible;
    return outside;
  }
  return instructions_.decode(region_->bytes.substr(address - region_->address), address,
                              registers_);
}

std::uint32_t& Walker::step_at(std::uint64_t address) {
  const std::uint64_t offset = address - body_.address;
  if (offset >= near_window) return far_steps_.try_emplace(address, Step::none).first->second;
  if (offset >= near_steps_.size()) near_steps_.resize(2 * offset + 64, Step::none);
  return near_steps_[offset];
}

bool Walker::is_other_function(std::uint64_t address) const {
  if (address - body_.address < reach_) return false;
  const Extent* function = image_.function_at(address);
  return function != nullptr && function->address == address;
}

bool Walker::is_inside_other_function(std::uint64_t address) const {
  if (address - body_.address < reach_) return false;
  const Extent* function = image_.function_at(address);
  return function != nullptr && function->size != 0;
}

std::uint64_t Walker::slot_target(std::uint64_t slot) const {
  if (image_.import_at(slot) != nullptr) return slot;
  const std::uint64_t target = image_.pointer_at(slot);
  return image_.is_code(target) || image_.import_at(target) != nullptr ? target : 0;
}

std::uint64_t Walker::destination(std::uint64_t address) {
  const auto [known, is_new] = destinations_.try_emplace(address, address);
  if (!is_new || !image_.is_code(address)) return known->second;
  constexpr int longest_thunk = 5;
  const KnownRegisters saved = registers_;
  std::uint64_t slot = 0;
  for (int count = 0; count < longest_thunk; ++count) {
    const Instruction instruction = decode(address);
    if (instruction.needs.any() || !instructions_.fits_thunk(instruction, image_.bytes_at(address)))
      break;
    if (instruction.access == Access::read) slot = instruction.target;
    if (instruction.flow != Flow::next) {
      // A pointer that the program may change is no linkage.
      const Region* region = image_.region_at(slot);
      const bool is_variable = region != nullptr && region->writable && !region->is_linkage &&
                               !region->is_fixed && image_.import_at(slot) == nullptr;
      if (const std::uint64_t target = is_variable ? 0 : slot_target(slot)) known->second = target;
      break;
    }
    address = instruction.end();
  }
  registers_ = saved;
  return known->second;
}

const Import* Walker::import_behind(std::uint64_t address) {
  return image_.import_at(destination(address));
}

bool Walker::never_returns(std::uint64_t callee) const {
  return std::binary_search(dead_ends_.begin(), dead_ends_.end(), callee);
}

/// Tells a transfer to another function from one within this.
void Walker::resolve(Step& step) {
  if (step.flow == Flow::indirect_call || step.flow == Flow::indirect_jump) {
    const bool is_table = step.flow == Flow::indirect_jump && image_.fixed_addresses &&
                          image_.pointer_at(step.target) - body_.address < reach_;
    if (step.access == Access::read && !is_table) step.callee = slot_target(step.target);
    return;
  }
  // Where nothing declares functions, each would take in all that its tail calls lead to.
  const bool is_tail_call =
      end_ == 0 && step.target != body_.address && image_.is_code(step.target - 1) &&
      instructions_.starts_after_fill(image_.bytes_at(step.target - 1), step.target);
  if (step.flow == Flow::call || is_tail_call || step.target - body_.address >= reach_) {
    const std::uint64_t target = destination(step.target);
    if (!image_.is_code(target) && image_.import_at(target) == nullptr) {
      // A weak function that was not linked has the address 0.
      if (target != 0) step.traits |= Instruction::implausible;
      return;
    }
    if (step.flow == Flow::call || is_tail_call || target != step.target ||
        is_other_function(target) || image_.region_at(target) != image_.region_at(step.address)) {
      step.callee = target;
      return;
    }
  }
  pending_.push_back(step.target);
  if (instructions_.builds_addresses) pending_registers_.push_back(registers_);
}

void Walker::follow_run(std::uint64_t address) {
  std::vector<Step>& steps = body_.steps;
  for (bool after_call = false; step_at(address) == Step::none;) {
    step_at(address) = static_cast<std::uint32_t>(steps.size());
    Step& step = steps.emplace_back(Step{decode(address)});
    if (step.flow != Flow::next && step.flow < Flow::leave) resolve(step);
    if (!step.continues() || (step.is_call() && never_returns(step.callee))) return;

    // Only a call that never returns can be the last thing in a function.
    after_call = step.is_call() || (after_call && step.is(Instruction::padding));
    address = step.end();
    if (after_call && address == end_) return;
    if (is_other_function(address)) {
      if (!after_call && step.callee == 0 && step.flow == Flow::next) step.callee = address;
      return;
    }
    const std::uint32_t known = step_at(address);
    step.next = known != Step::none ? known : static_cast<std::uint32_t>(steps.size());
  }
}

void Walker::follow(std::uint64_t address) {
  const std::size_t first = body_.steps.size();
  for (pending_.assign(1, address); !pending_.empty();) {
    const std::uint64_t next = pending_.back();
    pending_.pop_back();
    if (!pending_registers_.empty()) {
      registers_ = pending_registers_.back();
      pending_registers_.pop_back();
    }
    const bool borrows = is_inside_other_function(next);
    if (borrows && borrowed_ > most_borrowed) continue;
    const std::size_t before = body_.steps.size();
    follow_run(next);
    if (borrows) borrowed_ += body_.steps.size() - before;
  }
  for (std::size_t at = first; at < body_.steps.size(); ++at) {
    Step& step = body_.steps[at];
    if ((step.flow == Flow::jump || step.flow == Flow::branch) && step.callee == 0) {
      step.taken = step_at(step.target);
    }
  }
}

/// For functions of unknown size: jump tables, as far as the comparison before them allows.
void Walker::follow_tables() {
  constexpr std::int64_t most_cases = 4096;
  std::uint64_t table = 0;
  std::int64_t last_case = -1;
  for (std::size_t at = 0; at < body_.steps.size();) {  // it grows meanwhile
    const Step step = body_.steps[at++];
    if (step.comparison >= Comparison::bits && step.immediate > 0) last_case = step.immediate;
    if (step.access != Access::none) table = step.target;
    if (step.flow != Flow::indirect_jump || step.callee != 0 || last_case > most_cases) continue;
    const std::string_view bytes = image_.bytes_at(table);
    for (std::int64_t row = 0; row <= last_case && 4 * row + 4 <= std::int64_t(bytes.size());
         ++row) {
      std::uint64_t target = image_.pointer_at(table + 8 * row);
      if (target == 0) target = table + load<std::int32_t>(bytes, 4 * row);
      if (target - body_.address >= reach_ || !gap_is_code(target, body_.address + reach_)) break;
      if (step_at(target) != Step::none) continue;
      body_.landings.push_back(static_cast<std::uint32_t>(body_.steps.size()));
      follow(target);
    }
    last_case = -1;
  }
}

/// Whether the bytes at `address` are a sound run of instructions that ends by `end`.
bool Walker::gap_is_code(std::uint64_t address, std::uint64_t end) {
  while (address < end && step_at(address) == Step::none) {
    const Instruction instruction = decode(address);
    const bool is_direct = instruction.flow >= Flow::call && instruction.flow <= Flow::branch;
    if (instruction.is(Instruction::implausible) ||
        (is_direct && !image_.is_code(instruction.target) &&
         image_.import_at(instruction.target) == nullptr)) {
      return false;
    }
    address = instruction.end();
    if (!instruction.continues()) break;
  }
  return address <= end;
}

/// Jump tables end a function. MSVC's hold offsets from the image's base, and Apple's from
/// themselves.
bool Walker::is_case_table(std::uint64_t address) const {
  const std::string_view bytes = image_.bytes_at(address);
  if (bytes.size() < 4 || image_.container == Container::elf) return false;
  const std::uint64_t origin = image_.container == Container::coff ? image_.base : address;
  return origin + load<std::int32_t>(bytes, 0) - body_.address < reach_;
}

/// On Arm, MSVC shares constants and jump tables among the fragments of a function, which are
/// declared one by one. So the load may lie in an earlier one.
bool Walker::is_shared_constant(std::uint64_t address, std::uint64_t end) {
  if (image_.container != Container::coff || !instructions_.builds_addresses) return false;
  constexpr std::uint64_t word = 4, largest_constant = 16, largest_table = 64,
                          farthest_load = 32 << 10;
  const auto read = [&](std::uint64_t at) {
    KnownRegisters none{};
    return instructions_.decode(image_.bytes_at(at), at, none);
  };
  std::uint64_t suspect = address;
  while (suspect < end && step_at(suspect) == Step::none && read(suspect).needs.none() &&
         read(suspect).continues())
    suspect += word;
  if (suspect >= end || read(suspect).needs.none()) return false;
  budget_ -= std::min(budget_, farthest_load / word / 64);
  for (std::uint64_t back = word; back <= std::min(farthest_load, address); back += word) {
    const Instruction load = read(address - back);
    if (load.target > suspect) continue;
    if (load.access == Access::read && load.target + largest_constant > address) return true;
    // A switch takes the address of its table, and last that of a case, to which it adds.
    if (load.access == Access::address && load.target + largest_table > address &&
        read(load.end() + word).flow != Flow::indirect_jump)
      return true;
  }
  return false;
}

/// What descent left of a declared function is its switch cases and exception handlers, unless the
/// function reads it as data. In isakit's sections nothing else excuses a gap: a proof may not pass
/// over bytes because they look odd.
void Walker::fill_gaps() {
  const bool is_compiled = image_.region_at(body_.address)->role.has_value();
  std::vector<std::uint64_t> data;
  std::size_t scanned = 0;
  const std::uint64_t end = std::min(end_, body_.address + reach_);
  for (std::uint64_t address = body_.address; address < end;) {
    if (const std::uint32_t known = step_at(address); known != Step::none) {
      address = body_.steps[known].end();
      continue;
    }
    if (const Instruction first = decode(address); first.is(Instruction::padding)) {
      address = first.end();
      continue;
    }
    for (; scanned < body_.steps.size(); ++scanned) {
      const Step& step = body_.steps[scanned];
      const bool is_vector_table =
          !is_compiled && step.access == Access::address && step.target % 16 == 0;
      if ((step.access == Access::read || is_vector_table) &&
          step.target - body_.address < reach_) {
        data.push_back(step.target);
      }
    }
    budget_ -= std::min<std::uint64_t>(budget_, data.size() / 64);
    if (std::count(data.begin(), data.end(), address) == 0 && !is_case_table(address) &&
        (is_compiled || (gap_is_code(address, end) && !is_shared_constant(address, end)))) {
      body_.landings.push_back(static_cast<std::uint32_t>(body_.steps.size()));
      follow(address);
    } else {
      while (address < end && step_at(address) == Step::none) ++address;
    }
  }
}

const Body& Walker::body_at(std::uint64_t address) {
  if (address == body_.address && !body_.steps.empty()) return body_;

  for (const Step& step : body_.steps) {
    if (step.address - body_.address < near_window) step_at(step.address) = Step::none;
  }
  if (!far_steps_.empty()) far_steps_ = decltype(far_steps_)();
  body_.address = address;
  body_.steps.clear();
  body_.landings.clear();
  registers_ = {};
  borrowed_ = 0;

  const Extent* declared = image_.function_at(address);
  const bool is_sized = declared != nullptr && declared->address == address && declared->size != 0;
  end_ = declared != nullptr && declared->size != 0 ? declared->address + declared->size : 0;
  const auto next =
      std::partition_point(image_.functions.begin(), image_.functions.end(),
                           [&](const Extent& each) { return each.address <= address; });
  reach_ = image_.bytes_at(address).size();
  if (next != image_.functions.end()) reach_ = std::min(reach_, next->address - address);

  follow(address);
  if (is_sized) {
    fill_gaps();
  } else if (instructions_.has_plain_jump_tables) {
    follow_tables();
  }
  return body_;
}

bool Walker::looks_like_code(std::uint64_t address) {
  if (!image_.is_code(address) || image_.function_at(address) != nullptr) return false;
  const std::vector<Step>& steps = body_at(address).steps;
  return std::none_of(steps.begin(), steps.end(),
                      [](const Step& step) { return step.is(Instruction::implausible); });
}

}  // namespace isakit
