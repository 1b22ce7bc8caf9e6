// The command line of cl and clang-cl. The rest of it is cl_dialect(), in dialect.hpp.
#pragma once

#include "dispatch/cli/dialect.hpp"

namespace isakit {

/// The word that carries one of cl's own options through isacc.
std::string cl_option(std::string_view option);

/// The option, with cl's own twin in place of one of GCC's that has any.
Words as_cl_has_it(const Words& option);

/// Whether it is that option of cl's, or a longer one that starts so.
bool is_cl_option(const Words& option, std::string_view start);

/// What clang-cl puts before each header's path under /showIncludes.
constexpr std::string_view clang_cl_includes_prefix = "Note: including file: ";

}  // namespace isakit
