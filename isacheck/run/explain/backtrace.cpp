// Unwinding, and the names that only debug information has, through elfutils' libdw.
#include "isacheck/run/explain/scene.hpp"

#if ISAKIT_HAS_LIBDW

#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include "formats/bytes.hpp"
#include "formats/elf/file.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

constexpr std::size_t most_frames = 64;

struct Unwinding {
  Scene& scene;
  const Registers& registers;
  Dwfl* session;
  std::vector<Frame> frames;
};

void report_files(Dwfl* session, const Scene& scene, Arch arch) {
  const Mapping* last = nullptr;
  for (const Mapping& mapping : scene.mappings()) {
    // Two segments may both start in a file's first page.
    const bool continues = last != nullptr && last->path == mapping.path;
    if (mapping.is_file()) last = &mapping;
    if (mapping.offset != 0 || !mapping.is_file() || continues) continue;
    const std::string head = scene.tracee().read(mapping.start, sizeof(elf::Header));
    const auto machine = architecture(arch).elf_machine;
    if (head.size() < sizeof(elf::Header) || !is_elf(head) ||
        load<elf::Header>(head, 0).machine != machine) {
      continue;
    }
    dwfl_report_elf(session, mapping.path.c_str(),
                    path_to_open(scene.tracee().thread(), mapping).c_str(), -1, mapping.start,
                    false);
  }
  dwfl_report_end(session, nullptr, nullptr);
}

void add_frame(Unwinding& unwinding, std::uint64_t pc, bool is_return) {
  Frame& frame = unwinding.frames.emplace_back(unwinding.scene.frame_at(pc, is_return));
  const std::uint64_t inside = pc - (is_return ? 1 : 0);
  Dwfl_Module* module = frame.file.empty() ? nullptr : dwfl_addrmodule(unwinding.session, inside);
  if (module == nullptr) return;
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* const name =
      frame.function.empty()
          ? dwfl_module_addrinfo(module, inside, &offset, &symbol, nullptr, nullptr, nullptr)
          : nullptr;
  if (name != nullptr && offset < symbol.st_size) frame.function = demangle(name);
  int number = 0;
  Dwfl_Line* line = dwfl_module_getsrc(module, inside);
  if (const char* source = dwfl_lineinfo(line, nullptr, &number, nullptr, nullptr, nullptr)) {
    frame.source = fmt::format("{}:{}", source, number);
  }
}

int visit_frame(Dwfl_Frame* state, void* context) {
  Unwinding& unwinding = *static_cast<Unwinding*>(context);
  Dwarf_Addr pc = 0;
  bool is_innermost = false;
  if (!dwfl_frame_pc(state, &pc, &is_innermost) ||
      mapping_at(unwinding.scene.mappings(), pc) == nullptr) {
    return DWARF_CB_ABORT;
  }
  add_frame(unwinding, pc, !is_innermost);
  return unwinding.frames.size() < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

Dwfl_Thread_Callbacks thread_callbacks() {
  Dwfl_Thread_Callbacks callbacks{};
  callbacks.next_thread = [](Dwfl*, void* context, void** thread) -> pid_t {
    if (*thread != nullptr) return 0;
    *thread = context;
    return static_cast<Unwinding*>(context)->scene.tracee().thread();
  };
  callbacks.memory_read = [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* context) {
    const std::string bytes =
        static_cast<Unwinding*>(context)->scene.tracee().read(address, sizeof *word);
    if (bytes.size() == sizeof *word) *word = load<Dwarf_Word>(bytes, 0);
    return bytes.size() == sizeof *word;
  };
  callbacks.set_initial_registers = [](Dwfl_Thread* thread, void* context) {
    const Registers& registers = static_cast<Unwinding*>(context)->registers;
    dwfl_thread_state_register_pc(thread, registers.pc);
    return dwfl_thread_state_registers(thread, 0, registers.general.size(),
                                       registers.general.data());
  };
  return callbacks;
}

}  // namespace

std::vector<Frame> backtrace(Scene& scene, const Registers& registers) {
  // Debug files are looked for on this machine only, never fetched.
  Dwfl_Callbacks finders{};
  finders.find_debuginfo = dwfl_build_id_find_debuginfo;
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&finders), dwfl_end);
  Unwinding unwinding{scene, registers, session.get(), {}};
  const Dwfl_Thread_Callbacks callbacks = thread_callbacks();
  const pid_t thread = scene.tracee().thread();
  if (session) {
    report_files(session.get(), scene, registers.arch);
    if (dwfl_attach_state(session.get(), nullptr, thread, &callbacks, &unwinding)) {
      dwfl_getthread_frames(session.get(), thread, visit_frame, &unwinding);
    }
  }
  if (unwinding.frames.empty()) return {scene.frame_at(registers.pc, false)};
  return std::move(unwinding.frames);
}

}  // namespace isakit::run

#else

namespace isakit::run {

std::vector<Frame> backtrace(Scene& scene, const Registers& registers) {
  return {scene.frame_at(registers.pc, false)};
}

}  // namespace isakit::run

#endif
