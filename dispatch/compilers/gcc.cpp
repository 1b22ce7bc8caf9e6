// GCC. What an object does not show is read from its dumps of the call graph and of the first RTL.
#include <algorithm>

#include "dispatch/compilers/compiler.hpp"
#include "dispatch/compilers/dump_text.hpp"
#include "dispatch/compilers/flags.hpp"
#include "isa/architecture.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace isakit {
namespace {

// The size of a machine mode such as V8SF or OI.
int mode_bytes(std::string_view mode) {
  const int lanes = starts_with(mode, "V") ? take_number(mode = mode.substr(1)) : 1;
  if (starts_with(mode, "BF")) return 2 * lanes;
  const std::size_t rank = std::string_view("QHSDTOX").find(mode.substr(0, 1));
  return rank == nowhere || mode == "XF" || mode == "XC" ? 0 : lanes << rank;
}

// Before register allocation, "(reg:V8SF 20 xmm0)" comes only from the calling convention.
bool has_wide_register(std::string_view text, int bytes) {
  for (std::size_t at = text.find(" xmm"); at != nowhere; at = text.find(" xmm", at + 1)) {
    const std::size_t start = text.rfind("(reg", at);
    if (start != nowhere && mode_bytes(between(text.substr(start), ":", " ")) > bytes) return true;
  }
  return false;
}

NameSet instantiations_in_call_graph(std::string_view dump) {
  NameSet names;
  std::string_view name;
  for (const std::string_view line : split(dump, '\n')) {
    if (!starts_with(line, " ")) name = line.substr(0, line.find('/'));
    if (starts_with(line, "  Visibility:") &&
        (contains(line, "forced_by_abi") || contains(line, "force_output"))) {
      names.insert(unmarked(name));
    }
  }
  return names;
}

NameSet wide_functions_in_rtl(std::string_view dump, int bytes) {
  NameSet names;
  std::string_view function;
  bool is_in_prologue = false;
  for (std::size_t at = 0; at < dump.size();) {
    // An instruction continues on indented lines.
    std::size_t end = at;
    do {
      end = std::min(dump.find('\n', end), dump.size()) + 1;
    } while (end < dump.size() && dump[end] == ' ');
    const std::string_view record = dump.substr(at, end - at);
    at = end;

    if (starts_with(record, ";; Function ")) {
      const std::size_t name = record.rfind('(', record.rfind(", funcdef_no="));
      function = between(record.substr(std::min(name, record.size())), "(", ",");
      is_in_prologue = true;
    } else if (contains(record, "NOTE_INSN_FUNCTION_BEG")) {
      is_in_prologue = false;
    } else if (!has_wide_register(record, bytes)) {
      continue;
    } else if (starts_with(record, "(call_insn")) {
      const std::string_view callee = between(record, "(\"", "\"");
      if (!callee.empty()) names.insert(unmarked(callee));
    } else if (is_in_prologue || contains(record, "(use (reg/i")) {
      names.insert(unmarked(function));
    }
  }
  return names;
}

class Gcc final : public Compiler {
 public:
  using Compiler::Compiler;

  std::vector<Words> for_rewriting(std::vector<Words> options) const override {
    // At -O0 too, each string is then a piece that can be compared between variants.
    std::vector<Words> first = {{"-fmerge-constants"}};
    // With a section for each function, a source can exceed COFF's usual limit on their number.
    if (target().container == Container::coff) first.push_back({"-Wa,-mbig-obj"});
    // GCC takes a precompiled header only for the very first file that is included.
    if (has_option(options, "-include")) first.push_back({"-include", null_device});
    options.insert(options.begin(), first.begin(), first.end());
    return options;
  }

  bool links_with_plugin() const override { return true; }

  Words partial_link_flags() const override { return {"-flinker-output=nolto-rel"}; }

  std::string size_flag() const override { return "-Os"; }

  Words counter_flags(const std::vector<Words>& options, const std::string& seed) const override {
    // The seed stands in for the time stamp that ties the counts to the notes.
    const Words seeding =
        has_option(options, "-frandom-seed") ? Words{} : Words{"-frandom-seed=0x" + seed};
    return seeding + Words{"-Wno-error=coverage-mismatch"};
  }

  // Where it cannot waive AES, Highway 1.0 assumes it under GCC unless it has no run-time test.
  Words highway_macros() const override {
    if (!architecture(target().arch).highway_waiver.empty()) return {};
    return {"TOOLCHAIN_MISS_SYS_AUXV_H"};
  }

  Inspection inspect(const InspectionRequest& request) const override {
    const std::filesystem::path graph = request.folder / "graph", rtl = request.folder / "rtl";
    Words flags = {"-o", (request.folder / "output").u8string()};
    if (request.instantiations) flags.push_back("-fdump-ipa-cgraph=" + graph.u8string());
    // The RTL shows a callee's name only for a direct call. With LTO, no code is generated at all.
    flags += request.widest_vector != 0 ? Words{"-fdump-rtl-expand=" + rtl.u8string(), "-fplt"}
                                        : Words{"-flto"};
    write_file(rtl, "");  // a source without functions gives no dump
    request.compile(flags);
    return {request.instantiations ? instantiations_in_call_graph(read_file(graph)) : NameSet(),
            wide_functions_in_rtl(read_file(rtl), request.widest_vector)};
  }

 private:
  // On Windows GCC cannot align the stack beyond 16 bytes, but spills wider vectors as if it had.
  Words workarounds(const Isa& isa) const override {
    constexpr int stack_alignment = 16;
    if (target().container != Container::coff || vector_bytes(isa) <= stack_alignment) return {};
    return {"-Wa,-muse-unaligned-vector-move"};
  }
};

}  // namespace

std::unique_ptr<Compiler> make_gcc(CompilerTarget target, const Cache& cache) {
  return std::make_unique<Gcc>(std::move(target), cache);
}

}  // namespace isakit
