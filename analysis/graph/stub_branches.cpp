#include "analysis/graph/stub_branches.hpp"

#include "analysis/code/instruction_set.hpp"

namespace isakit {
namespace {

constexpr int most_steps = 256;
constexpr std::size_t longest_name = 2048;

StubBranch leave_for(const Image& image, std::uint64_t address, std::uint64_t text) {
  const Region* region = image.region_at(address);
  if (region == nullptr || !region->role || region->role->kind != CodeRole::loader)
    return {StubBranch::code, address};
  const std::string_view name = image.bytes_at(text).substr(0, longest_name);
  if (text != 0) return {StubBranch::missing, address, name.substr(0, name.find('\0'))};
  // The resolver of a missing ifunc returns the address of the code that reports it.
  const Instruction first = decode_instruction(image.arch, image.bytes_at(address), address);
  const bool is_unresolved = first.access == Access::address && image.is_code(first.target);
  return {is_unresolved ? StubBranch::missing : StubBranch::code, address};
}

/// A choice of 0 is that of a CPU below the baseline, which selecting again does not change.
StubBranch follow_choice(const Image& image, std::uint64_t address, int choice) {
  const InstructionSet& instructions = instruction_set_of(image.arch);
  const std::uint64_t start = address;
  const CodeRole stubs = image.region_at(address)->role.value_or(CodeRole{});
  KnownRegisters registers{};
  std::optional<int> compared;
  std::uint64_t text = 0;
  bool has_selected = false;
  for (int count = 0; count < most_steps; ++count) {
    const Region* region = image.region_at(address);
    if (region == nullptr || !region->role || region->role->kind != CodeRole::stubs ||
        region->role->set != stubs.set) {
      return leave_for(image, address, text);
    }
    const std::string_view bytes = image.bytes_at(address);
    const Instruction step = instructions.decode(bytes, address, registers);
    address = step.end();
    if (step.flow == Flow::call && choice != 0) return {};  // it would select, which has been done
    has_selected |= step.flow == Flow::call;
    // After that call, a stub branches only to start again with a choice.
    if (has_selected && (step.flow == Flow::call || step.flow == Flow::branch)) continue;
    if (step.flow == Flow::jump) {
      // It goes back to the start only after a call that returns with a choice, or not at all.
      if (has_selected && step.target == start) return {};
      address = step.target;
    } else if (step.flow == Flow::branch && compared) {
      const std::optional<bool> is_taken = instructions.stub_branches(bytes, choice, *compared);
      if (!is_taken) break;
      if (*is_taken) address = step.target;
    } else if (step.flow != Flow::next) {
      break;
    } else if (step.comparison != Comparison::none) {
      compared = instructions.stub_compares_with(bytes);
    } else if (step.access == Access::address) {
      text = step.target;
    }
  }
  return {StubBranch::unknown};
}

}  // namespace

StubBranch follow_stub(const Image& image, std::uint64_t address, std::size_t isa) {
  return follow_choice(image, address, static_cast<int>(isa) + 1);
}

bool is_skipped_below_baseline(const Image& image, std::uint64_t address) {
  const StubBranch branch = follow_choice(image, address, 0);
  const Region* region =
      branch.kind == StubBranch::code ? image.region_at(branch.address) : nullptr;
  if (region == nullptr || !region->role || region->role->kind != CodeRole::loader) return false;
  const auto at = [&](std::uint64_t place) {
    return decode_instruction(image.arch, image.bytes_at(place), place);
  };
  // It may set a result first, as DllMain must.
  const Instruction first = at(branch.address);
  return (first.flow == Flow::next ? at(first.end()) : first).flow == Flow::leave;
}

}  // namespace isakit
