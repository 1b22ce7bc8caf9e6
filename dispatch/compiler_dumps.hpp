// Reads from the compilers' intermediate forms what an object file does not show.
#pragma once

#include <string_view>

#include "dispatch/rewrite/rewrite.hpp"

namespace isakit {

/// The explicitly instantiated functions in the output of GCC's -fdump-ipa-cgraph.
NameSet instantiations_in_call_graph(std::string_view dump);

/// The same in LLVM IR.
NameSet instantiations_in_llvm_ir(std::string_view ir);

/// The functions, defined or called, that pass more than `bytes` in one vector register, in the
/// output of GCC's -fdump-rtl-expand.
NameSet wide_functions_in_rtl(std::string_view dump, int bytes);

/// The same in LLVM IR.
NameSet wide_functions_in_llvm_ir(std::string_view ir, int bytes);

}  // namespace isakit
