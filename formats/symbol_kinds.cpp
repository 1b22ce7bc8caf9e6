#include "formats/symbol_kinds.hpp"

#include "support/text.hpp"

namespace isakit {

bool is_mangled(std::string_view name) { return starts_with(name, "_Z") || starts_with(name, "?"); }

// ??_S is the local vftable of an imported class.
bool is_class_table(std::string_view name) {
  return starts_with(name, "_ZT") || starts_with(name, "??_7") || starts_with(name, "??_S") ||
         is_type_information(name);
}

bool is_type_information(std::string_view name) {
  return starts_with(name, "_ZTI") || starts_with(name, "_ZTS") || starts_with(name, "??_R");
}

}  // namespace isakit
