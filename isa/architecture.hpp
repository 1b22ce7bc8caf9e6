// What the tools know about an architecture, besides its instructions. Each has one file in arch/.
#pragma once

#include <isakit/detail/detect.h>

#include <string>
#include <vector>

#include "isa/cpu_models.hpp"
#include "isa/isa.hpp"
#include "support/words.hpp"

namespace isakit {

/// An architecture's part of <isakit/detail/table.h>.
struct ArchitectureTable {
  struct ToolColumns {
    std::string_view flag, macro, instruction_classes;
  };
  isakit_table rows{};
  std::vector<ToolColumns> tool_columns;
  const char* always = nullptr;
  const char* defaults = nullptr;
  const char* automatic = nullptr;
  const char* bases = nullptr;
};

struct Architecture {
  /// The width of the vector registers where that feature is present.
  struct VectorWidth {
    std::string_view feature;
    int bytes = 0;
  };

  /// An ISA at which real CPUs stopped.
  struct Generation {
    std::string_view isa, examples;
  };
  /// What glibc's loader puts for $PLATFORM on a CPU with that ISA and none of those features.
  struct Platform {
    std::string_view name, isa, without;
  };
  struct DynamicRelocations {
    std::uint32_t absolute, copy, global_data, jump_slot, relative, indirect;
  };

  Arch id{};
  std::string_view identifier;  ///< as in target triples and qemu's programs: "x86_64"
  ArchitectureTable table;
  std::string_view title;  ///< for people: "AArch64"
  isakit_status (*status)(isakit_cpu*, const isakit_row*) = nullptr;
  std::vector<CpuModelRow> cpu_models;

  /// An ISA that is given as a CPU's name does without these.
  std::string_view often_hidden;
  /// Most CPUs of a level have these, and no compiler uses them unasked, but no level names them.
  std::string_view outside_levels;
  /// Compilers use these only where the source asks, by an intrinsic or in assembly.
  std::string_view used_on_request;
  /// Globs for the words by which a source asks what the CPU has, in lower case.
  std::string_view cpu_tests;

  std::string_view macro;  ///< what compilers predefine for it
  /// Globs for what follows -m or -mno-, besides the table's flags: instructions that no ISA can
  /// name, and switches that put them in.
  std::string_view other_isa_switches;
  bool has_windows = false;  ///< the loader has a port for it
  Words loader_flags;  ///< keep calls and instructions that the compiler invents out of the loader
  std::vector<VectorWidth> vector_widths;  ///< rising; the first needs no feature
  bool every_cpu_fuses = false;            ///< a*b+c has one rounding at the baseline too
  /// Highway's targets above its lowest need these too, unless `highway_waiver` is defined.
  std::string_view highway_needs, highway_waiver;

  std::vector<Generation> generations;  ///< rising; a file's lowest CPU is rounded up to one
  Words matrix_isas;                    ///< the columns of `isacheck --matrix`
  // Lists of features, for features_named().
  std::string_view register_features;  ///< each brings registers that later features use
  std::string_view silent_features;    ///< a CPU without one gets a wrong result, and no trap
  /// Vendors and hypervisors differ in these, and compilers hardly ever use them unasked.
  std::string_view incidental_features;
  /// With this feature, compilers write all vector code in a new encoding; and the ISA whose
  /// features of that encoding are in common use.
  std::string_view reencoding_feature, reencoding_isa;
  /// This feature has a mode in which most instructions of those others run without them.
  std::string_view mode_feature, features_in_mode;

  std::uint8_t instruction_alignment = 1;
  std::size_t dwarf_stack_pointer = 0;
  std::uint16_t pe_machine = 0;
  std::uint32_t macho_cpu_type = 0;
  std::uint32_t macho_thread_pc = 0;  ///< its position among the registers of LC_UNIXTHREAD
  std::uint16_t elf_machine = 0;
  DynamicRelocations elf_relocations{};
  std::uint64_t largest_page = 0;
  std::vector<Platform> loader_platforms;  ///< besides the identifier
  /// The GNU property whose lowest bit says that indirect branches need a landing pad.
  std::uint32_t elf_protection_property = 0;
  /// GNU properties that list the ISAs or registers in use.
  std::vector<std::uint32_t> elf_isa_properties;
  /// The GNU property with a bit for each level that a file needs, or 0.
  std::uint32_t elf_level_property = 0;

  /// Where Debian's cross compilers keep their C library.
  std::string cross_root() const { return "/usr/" + std::string(identifier) + "-linux-gnu"; }
};

const std::vector<Architecture>& architectures();

inline const Architecture& architecture(Arch arch) {
  return architectures()[static_cast<std::size_t>(arch)];
}

/// "x86-64 or AArch64", with that word before the last.
std::string architecture_titles(std::string_view conjunction);

/// The loader's own detection, for every feature. `ask` is null for this machine.
CpuFeatures detect_features(Arch arch, isakit_ask_function* ask, const void* source);

CpuFeatures host_cpu();

/// Each file in arch/ defines one of these, which fills in all but the first three members.
#define ISAKIT_DESCRIBER(arch, ARCH) void describe_##arch(Architecture& it);
ISAKIT_ARCHITECTURES(ISAKIT_DESCRIBER)
#undef ISAKIT_DESCRIBER

}  // namespace isakit
