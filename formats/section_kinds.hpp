// What a section is for, told from the names that compilers give.
#pragma once

#include "formats/object.hpp"

namespace isakit {

/// A list of functions that run at start-up or at exit.
bool is_initialiser_list(const Section& section);

/// Loaded data whose name the user chose, so that the program may find it by that name.
bool is_user_named(const Section& section);

/// Whether the program can change it, once it is relocated.
bool is_writable(const Section& section);

/// Strings or constants of which the linker keeps one copy each.
bool is_constant_pool(const Section& section);

/// The one section for read-only data that -fdata-sections gives none of its own.
bool is_for_nameless_constants(const Section& section);

/// Addresses that a tracer patches, which every variant needs its own of.
bool is_probe_list(const Section& section);

bool is_debug_information(const Section& section);

/// The address that debuggers take for code that is gone. In two lists, 0 would end the list.
std::int64_t tombstone(const Section& section);

/// A piece of one function that the linker puts together from every object.
bool is_code_fragment(const Section& section);

/// Whether the linker defines __start_ and __stop_ symbols for it.
bool has_bounds_symbols(const Section& section);

}  // namespace isakit
