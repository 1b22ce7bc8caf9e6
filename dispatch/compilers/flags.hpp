// Which of the user's options a variant inherits, and which are added.
#pragma once

#include <vector>

#include "dispatch/compilers/compiler.hpp"
#include "support/words.hpp"

namespace isakit {

/// Whether the option chooses instructions, as -march=native and -mno-avx do.
bool is_isa_option(const Words& option);

/// Removes those options, and returns the ones that a user would miss.
Words remove_isa_options(std::vector<Words>& options);

/// The -m flags among them, in their order.
Words isa_flags_in(const std::vector<Words>& options);

/// Those that mean the same on every machine: all but -march=native and its kin.
Words without_native(Words flags);

bool has_option(const std::vector<Words>& options, std::string_view start);

bool uses_lto(const std::vector<Words>& options);

/// -flto and its kin, as they were given.
Words lto_flags(const std::vector<Words>& options);

/// Each word that the options give to the linker through -Wl or -Xlinker.
Words linker_items(const std::vector<Words>& options);

/// Whether the object's exported functions can be overridden at load time.
bool is_for_shared_library(const std::vector<Words>& options);

/// Whether each call in the source is left as a call to that name, as it is at -O0.
bool assumes_nothing_of_callees(const std::vector<Words>& options);

/// The names in the linker's --wrap and --defsym.
NameSet redirected_names(const std::vector<Words>& options);

/// Whether a call through a pointer reads the callee's type from the bytes before it.
bool checks_callee_types(const std::vector<Words>& options);

/// The flags that decide what a source means when it is compiled for `isa`. A source that is only
/// held to the baseline is left free to use Highway's own dispatch.
Words meaning_flags(const Compiler& compiler, const std::vector<Words>& options, const Isa& isa,
                    bool is_held);

/// The options as words, changed so that the object can be rewritten.
Words rewritable_options(const Compiler& compiler, const std::vector<Words>& options);

/// For a kept source. The target's precompiled header has the baseline's flags, so the compiler
/// must be free to read the header's text instead.
Words without_cmake_pch(const Words& arguments);

Words flatten(const std::vector<Words>& options);

}  // namespace isakit
