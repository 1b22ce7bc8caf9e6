#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "isapack/launcher/become.hpp"

namespace isakit::launcher {
namespace {

// isapack has checked the builds' segments, and the interpreter is the system's own.
struct Image {
  const Elf64_Ehdr& header() const { return *reinterpret_cast<const Elf64_Ehdr*>(file); }
  const Elf64_Phdr* begin() const {
    return reinterpret_cast<const Elf64_Phdr*>(file + header().e_phoff);
  }
  const Elf64_Phdr* end() const { return begin() + header().e_phnum; }

  const char* file;
  std::uintptr_t page;
  long descriptor = -1;  ///< if it is on disk
};

struct Loaded {
  std::uintptr_t base = 0, entry = 0, segments = 0;
};

int access_of(const Elf64_Phdr& segment) {
  return PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
         ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
}

// Finds room for the image, and sets `base` to what must be added to its addresses.
bool reserve(const Image& image, std::uintptr_t& base) {
  std::uintptr_t low = ~std::uintptr_t{0}, high = 0, alignment = image.page;
  for (const Elf64_Phdr& segment : image) {
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_vaddr < low) low = round_down(segment.p_vaddr, image.page);
    if (segment.p_vaddr + segment.p_memsz > high) high = segment.p_vaddr + segment.p_memsz;
    if (segment.p_align > alignment) alignment = segment.p_align;
  }
  const bool fixed = image.header().e_type == ET_EXEC;
  const long address = call(SYS_mmap, fixed ? low : 0, high - low + (fixed ? 0 : alignment),
                            PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  base = fixed ? 0 : round_up(address - low, alignment);
  return address >= 0 && (!fixed || static_cast<std::uintptr_t>(address) == low);
}

bool load_segment(const Image& image, const Elf64_Phdr& segment, std::uintptr_t base) {
  const std::uintptr_t start = round_down(base + segment.p_vaddr, image.page);
  const std::uintptr_t lead = base + segment.p_vaddr - start;
  const std::uintptr_t size = lead + segment.p_memsz;
  // Mapping the interpreter's code shares it, and lets debuggers and profilers name it.
  if (image.descriptor >= 0 && segment.p_filesz == segment.p_memsz) {
    return call(SYS_mmap, start, size, access_of(segment), MAP_PRIVATE | MAP_FIXED,
                image.descriptor, segment.p_offset - lead) >= 0;
  }
  if (call(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) < 0) return false;
  populate(start, lead + segment.p_filesz);
  __builtin_memcpy(reinterpret_cast<void*>(start + lead), image.file + segment.p_offset,
                   segment.p_filesz);
  return call(SYS_mprotect, start, size, access_of(segment)) == 0;
}

bool load(const Image& image, Loaded& loaded) {
  if (!reserve(image, loaded.base)) return false;
  loaded.entry = loaded.base + image.header().e_entry;
  for (const Elf64_Phdr& segment : image) {
    if (segment.p_type != PT_LOAD || segment.p_memsz == 0) continue;
    if (!load_segment(image, segment, loaded.base)) return false;
    const std::uintptr_t table = image.header().e_phoff - segment.p_offset;
    if (table < segment.p_filesz) loaded.segments = loaded.base + segment.p_vaddr + table;
  }
  return true;
}

bool load_interpreter(const char* path, std::uintptr_t page, Loaded& loaded) {
  const long file = call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  const long size = call(SYS_lseek, file, 0, SEEK_END);
  const long address = call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (address < 0 || *reinterpret_cast<const char*>(address) != ELFMAG0) {
    fail("cannot load ", path,
         ", the dynamic linker that this program was built for. Install its C library.");
  }
  const bool done = load({reinterpret_cast<const char*>(address), page, file}, loaded);
  call(SYS_munmap, address, size);
  call(SYS_close, file);
  return done;
}

using Leave = decltype(&isapack_leave);

// The launcher's address is fixed, so its code must not stay in the program as a hole in address
// randomisation. Null where written memory may not become executable.
Leave copy_leave_code(std::uintptr_t page) {
  const char* const code = reinterpret_cast<const char*>(isapack_leave);
  const Bytes copy = allocate(page);
  __builtin_memcpy(copy.data, code, isapack_leave_end - code);
  if (call(SYS_mprotect, copy.data, copy.size, PROT_READ | PROT_EXEC) < 0) return nullptr;
  return reinterpret_cast<Leave>(copy.data);
}

bool allow_code_on_stack(const Process& process, std::uintptr_t page) {
  const auto top = round_down(reinterpret_cast<std::uintptr_t>(process.stack), page);
  return call(SYS_mprotect, top, page, PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN) == 0;
}

}  // namespace

void load_in_place(const Process& process, const Unpacked& unpacked) {
  const Image image{unpacked.build.data, process.auxiliary(AT_PAGESZ)};
  const Leave leave = copy_leave_code(image.page);
  Loaded program;
  if (leave == nullptr || !load(image, program) || program.segments == 0) return;
  Loaded interpreter{0, program.entry, 0};
  for (const Elf64_Phdr& segment : image) {
    if (segment.p_type == PT_INTERP) {
      if (!load_interpreter(image.file + segment.p_offset, image.page, interpreter)) return;
    } else if (segment.p_type == PT_GNU_STACK && (segment.p_flags & PF_X) != 0) {
      if (!allow_code_on_stack(process, image.page)) return;
    }
  }
  process.set_auxiliary(AT_PHDR, program.segments);
  process.set_auxiliary(AT_PHNUM, image.header().e_phnum);
  process.set_auxiliary(AT_ENTRY, program.entry);
  process.set_auxiliary(AT_BASE, interpreter.base);
  release(unpacked.memory);
  leave(unpacked.launcher.data, unpacked.launcher.size, process.stack, interpreter.entry);
}

}  // namespace isakit::launcher
