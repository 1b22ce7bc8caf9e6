#include "formats/section_kinds.hpp"

#include <algorithm>
#include <initializer_list>

#include "support/text.hpp"

namespace isakit {
namespace {

// ".data", ".data.x" and COFF's ".data$x" are of one family, and ".database" is not.
bool is_of_family(const Section& section, std::initializer_list<std::string_view> families) {
  const std::string_view name = section.name;
  return std::any_of(families.begin(), families.end(), [&](std::string_view family) {
    return starts_with(name, family) && (name.size() == family.size() ||
                                         name[family.size()] == '.' || name[family.size()] == '$');
  });
}

}  // namespace

bool is_initialiser_list(const Section& section) {
  return section.is_loaded() && is_of_family(section, {".init_array", ".fini_array",
                                                       ".preinit_array", ".ctors", ".dtors"});
}

bool is_user_named(const Section& section) {
  return section.is_loaded() && !section.is_code() && section.owner == no_id &&
         !is_of_family(section, {".data", ".bss", ".rodata", ".tdata", ".tbss", ".ldata", ".lbss",
                                 ".lrodata", ".gcc_except_table", ".rdata", ".tls", ".xdata"}) &&
         !is_initialiser_list(section) &&
         // Instrumentation describes one variant's code.
         !starts_with(section.name, "__llvm_prf_") && !starts_with(section.name, "__sancov_");
}

bool is_writable(const Section& section) {
  return (section.flags & Section::writable) != 0 &&
         !is_of_family(section, {".data.rel.ro", ".ldata.rel.ro"});
}

bool is_constant_pool(const Section& section) {
  return section.is_loaded() && (section.flags & Section::pooled) != 0 && section.entry_size != 0 &&
         section.relocations.empty() && section.group.empty();
}

bool is_for_nameless_constants(const Section& section) {
  return (section.name == ".rodata" || section.name == ".rdata") && section.group.empty() &&
         !is_writable(section);
}

bool is_probe_list(const Section& section) { return section.name == ".note.stapsdt"; }

bool is_debug_information(const Section& section) {
  return !section.is_loaded() && starts_with(section.name, ".debug");
}

std::int64_t tombstone(const Section& section) {
  return section.name == ".debug_ranges" || section.name == ".debug_loc" ? 1 : 0;
}

bool is_code_fragment(const Section& section) {
  return section.is_code() && (section.name == ".init" || section.name == ".fini");
}

bool has_bounds_symbols(const Section& section) {
  return section.name.find_first_of(".$-") == std::string::npos;
}

}  // namespace isakit
