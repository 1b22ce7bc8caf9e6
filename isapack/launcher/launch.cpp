// Selects a build, unpacks it and becomes it.
#include <elf.h>
#include <sys/mman.h>

#include "formats/isakit/zstd_decoder.hpp"
#include "isapack/launcher/become.hpp"
#include "isapack/launcher/guard.hpp"

namespace isakit::launcher {
namespace {

int select(const Process& process, isakit_cpu& cpu, const char* isas) {
  const char* const cap = process.variable(ISAKIT_CAP_VARIABLE);
  isakit_decision decision;
  isakit_decide(&cpu, isas, cap, &decision);

  isakit_text text;
  text.size = 0;
  if (decision.chosen < 0) {
    isakit_say_refusal(&text, process.name, isas, &decision);
    print_line(text);
    call(SYS_exit_group, ISAKIT_REFUSAL_STATUS);
  }
  if (decision.cap_understood == 0) {
    isakit_say_bad_cap(&text, cap);
    print_line(text);
  }
  if (isakit_is_verbose(process.variable(ISAKIT_VERBOSE_VARIABLE)) != 0) {
    isakit_say_choice(&text, process.name, isas, &decision);
    print_line(text);
  }
  return decision.chosen;
}

// Room for `size` bytes that are about to be written. A huge page costs less than a quarter of its
// small ones.
char* make_room(std::size_t size, Bytes& memory) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const bool huge = size > huge_page / 4;
  memory = allocate(huge ? round_up(size, huge_page) + huge_page : size);
  const auto start = round_up(reinterpret_cast<std::uintptr_t>(memory.data), huge ? huge_page : 1);
  if (huge) call(SYS_madvise, start, round_up(size, huge_page), MADV_HUGEPAGE);
  populate(start, size);
  return reinterpret_cast<char*>(start);
}

void decompress(ZSTD_DCtx* context, const packed::Build& build, char* target, Bytes baseline) {
  const std::size_t size =
      ZSTD_decompress_usingDict(context, target, build.size, isapack_file + build.offset,
                                build.stored_size, baseline.data, baseline.size);
  if (size != build.size) damaged();
}

Unpacked unpack(isakit_cpu& cpu, const packed::Build* builds, int chosen) {
  const std::size_t delta_size = chosen == 0 ? 0 : builds[chosen].size;
  Unpacked unpacked;
  ZSTD_DCtx* const context = packed::create_decoder(cpu);
  const Bytes baseline{make_room(builds[0].size + delta_size, unpacked.memory), builds[0].size};
  decompress(context, builds[0], baseline.data, {});
  unpacked.build = baseline;
  if (chosen != 0) {
    // zstd copies fastest from a dictionary that ends where its output begins.
    unpacked.build = {baseline.data + baseline.size, delta_size};
    decompress(context, builds[chosen], unpacked.build.data, baseline);
  }
  ZSTD_freeDCtx(context);
  return unpacked;
}

}  // namespace

void launch(std::uintptr_t* stack, const packed::Header& header) {
  const Process process(stack);
  const auto* const builds = reinterpret_cast<const packed::Build*>(isapack_file + header.index);
  const auto* const isas = reinterpret_cast<const char*>(builds + header.count);
  isakit_cpu cpu;
  isakit_meet_cpu(&cpu, nullptr, &process);
  Unpacked unpacked = unpack(cpu, builds, select(process, cpu, isas));
  unpacked.launcher = {const_cast<char*>(isapack_file), header.end + sizeof(std::uint64_t)};

  const bool in_place_first = (header.flags & packed::in_place) != 0;
  if (in_place_first) load_in_place(process, unpacked);
  execute(process, unpacked.build);
  if (!in_place_first) load_in_place(process, unpacked);
  fail("cannot start ", process.name,
       ": this system lets it run unpacked code neither from memory nor from a temporary folder. "
       "Set TMPDIR to a folder that allows execution, or use a build that is not packed.");
}

}  // namespace isakit::launcher

unsigned long ISAKIT_READ_AUXV(const void* source, unsigned long entry) {
  return static_cast<const isakit::launcher::Process*>(source)->auxiliary(entry);
}
