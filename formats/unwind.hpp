// DWARF's unwind records, for code that no compiler made.
#pragma once

#include <string_view>

#include "formats/object.hpp"

namespace isakit {

constexpr std::string_view unwind_section_name = ".eh_frame";

/// An unwind record for `size` bytes of code. `cie` is the CIE after its augmentation string "zR",
/// and `steps` are the FDE's call frame instructions.
Section unwind_record(std::string_view cie, std::string_view steps, std::size_t size,
                      std::uint32_t relative_relocation);

}  // namespace isakit
