#include "isacheck/run/explain/scene.hpp"

#include <utility>

#include "analysis/decoding.hpp"
#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"
#include "isacheck/run/engines/breakpoints.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

/// The kernel's struct sigcontext for x86-64.
struct X86Context {
  std::array<std::uint64_t, 8> r8_to_r15;
  std::uint64_t rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, flags;
  std::uint16_t cs, gs, fs, ss;
  std::uint64_t error, trap, old_mask, fault_address, float_state;
};

/// The kernel's struct sigcontext for AArch64, up to the first of its records.
struct ArmContext {
  std::uint64_t fault_address;
  std::array<std::uint64_t, 32> general;
  std::uint64_t pc, pstate, padding;
  std::uint32_t magic, size;
};

std::optional<Registers> x86_context(std::string_view bytes, std::uint64_t address) {
  constexpr std::uint64_t user_code = 0x33, largest_frame = 4096;
  const auto saved = load<X86Context>(bytes, 0);
  if (saved.cs != user_code || saved.float_state - address > largest_frame) return std::nullopt;
  Registers registers{
      Arch::x86_64,
      saved.rip,
      {saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi, saved.rbp, saved.rsp}};
  registers.general.insert(registers.general.end(), saved.r8_to_r15.begin(), saved.r8_to_r15.end());
  return registers;
}

std::optional<Registers> arm_context(std::string_view bytes, std::uint64_t) {
  constexpr std::uint32_t vector_record = 0x46508001;
  const auto saved = load<ArmContext>(bytes, 0);
  if (saved.magic != vector_record) return std::nullopt;
  return Registers{Arch::aarch64, saved.pc, {saved.general.begin(), saved.general.end()}};
}

}  // namespace

Scene::File* Scene::file_of(const Mapping* mapping) {
  if (mapping == nullptr || !mapping->is_file()) return nullptr;
  const auto [known, is_new] = files_.try_emplace(mapping->path);
  try {
    if (is_new) {
      known->second.contents =
          std::make_unique<MappedFile>(path_to_open(tracee_.thread(), *mapping));
    }
  } catch (const Error&) {
    return nullptr;
  }
  return known->second.contents ? &known->second : nullptr;
}

std::string Scene::code_at(std::uint64_t address) {
  std::string code = tracee_.read(address, longest_instruction);
  if (!code.empty() && code.front() != breakpoint_byte) return code;
  const Mapping* mapping = mapping_at(mappings_, address);
  if (const File* file = file_of(mapping)) {
    const std::string_view bytes = file->contents->bytes();
    const std::uint64_t offset = address - mapping->start + mapping->offset;
    if (offset < bytes.size()) code = bytes.substr(offset, longest_instruction);
  }
  return code;
}

Frame Scene::frame_at(std::uint64_t address, bool is_return) {
  const Mapping* mapping = mapping_at(mappings_, address);
  if (mapping == nullptr || !mapping->is_file()) return {"", address, "", ""};
  const std::uint64_t offset = address - mapping->start + mapping->offset;
  Frame frame{mapping->path, offset, "", ""};
  File* file = file_of(mapping);
  if (file == nullptr) return frame;
  try {
    const ElfFile elf(file->contents->bytes());
    for (const elf::ProgramHeader& segment : elf.segments()) {
      if (segment.type == elf::pt_load && offset - segment.offset < segment.file_size) {
        frame.address = offset - segment.offset + segment.address;
      }
    }
    if (!std::exchange(file->is_read, true) && elf.arch()) file->image = load_elf(elf);
  } catch (const FormatError&) {
    return frame;
  }
  const std::uint64_t inside = frame.address - (is_return ? 1 : 0);
  if (const Extent* function = file->image ? file->image->function_at(inside) : nullptr) {
    frame.function = demangle(function->name);
  }
  return frame;
}

// By the shape of the kernel's signal frame, which also works where nothing can be unwound.
std::vector<Registers> Scene::interrupted_by_signals(const Registers& now) {
  constexpr std::size_t deepest_handler = 65536;
  const std::uint64_t start = align_up(now.stack_pointer(), 8);
  const Mapping* mapping = mapping_at(mappings_, start);
  if (mapping == nullptr) return {};
  const std::string stack = tracee_.read(start, std::min(deepest_handler, mapping->end - start));
  const auto context = now.arch == Arch::x86_64 ? x86_context : arm_context;
  std::vector<Registers> found;
  for (std::size_t at = 0; at + sizeof(ArmContext) <= stack.size(); at += 8) {
    if (auto registers = context(std::string_view(stack).substr(at), start + at)) {
      found.push_back(std::move(*registers));
    }
  }
  return found;
}

}  // namespace isakit::run
