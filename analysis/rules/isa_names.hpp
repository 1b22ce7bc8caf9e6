// ISAs as people write them into the names of functions and files: dot_avx2, libggml-haswell.so.
#pragma once

#include <string>
#include <string_view>

#include "isa/isa.hpp"

namespace isakit {

/// A copy that libmvec or OpenMP's `declare simd` has for one ISA. Only code of that ISA calls it.
bool is_wide_vector_function(std::string_view name);

/// Whether a symbol or an object's name tells its users that it needs `features`: by such a copy's
/// name, or by a last word that names an ISA with one of them. Namespaces and types do not count.
bool warns_of(Arch arch, std::string_view name, FeatureSet features);

/// Whether a path has a word for an ISA or a CPU, as one build of a library among several has.
bool names_an_isa(std::string_view path);

/// `path` in lower case, without the words that name an ISA and without punctuation. Builds of one
/// library for several ISAs have this in common.
std::string without_isa_words(std::string_view path);

}  // namespace isakit
