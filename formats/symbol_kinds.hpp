// What a C++ symbol is for, told from its name in the Itanium ABI or in Microsoft's.
#pragma once

#include <string_view>

namespace isakit {

bool is_mangled(std::string_view name);

/// The tables that describe a class: its vtables and its type information.
bool is_class_table(std::string_view name);

bool is_type_information(std::string_view name);

}  // namespace isakit
