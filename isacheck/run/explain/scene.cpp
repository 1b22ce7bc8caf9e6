#include "isacheck/run/explain/scene.hpp"

#include <utility>

#include "analysis/decoding.hpp"
#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"
#include "isacheck/run/target.hpp"
#include "support/text.hpp"

namespace isakit::run {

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
  if (!code.empty() && !target_of(host_arch).may_be_breakpoint(code.front())) return code;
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
  const Target& target = target_of(now.arch);
  std::vector<Registers> found;
  for (std::size_t at = 0; at < stack.size(); at += 8) {
    if (auto registers = target.signal_context(std::string_view(stack).substr(at), start + at)) {
      found.push_back(std::move(*registers));
    }
  }
  return found;
}

}  // namespace isakit::run
