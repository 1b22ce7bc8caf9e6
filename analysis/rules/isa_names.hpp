// ISAs as people write them into the names of functions and files: dot_avx2, libggml-haswell.so.
#pragma once

#include <string>
#include <string_view>

namespace isakit {

/// A copy that libmvec or OpenMP's `declare simd` has for one ISA. Only code of that ISA calls it.
bool is_wide_vector_function(std::string_view name);

bool names_an_isa(std::string_view name);

/// `path` in lower case, without the words that name an ISA and without punctuation. Builds of one
/// library for several ISAs have this in common.
std::string without_isa_words(std::string_view path);

}  // namespace isakit
