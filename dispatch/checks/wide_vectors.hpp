// Vectors that are wider than the baseline's. Their alignment, and the way in which they are passed
// by value, follow the ISA. The compiler's dumps show direct calls; the rest is read from types.
#pragma once

#include <map>

#include "dispatch/checks/declarations.hpp"

namespace isakit {

/// Whether the word can make a vector type.
bool is_vector_attribute(std::string_view word);

/// The types that a header, as it is written, defines as vectors of more than `bytes`.
NameSet wide_typedefs(std::string_view text, int bytes);

struct WideVectors {
  bool is_used = false;
  /// For each declaration: whether it is a type or a variable that holds one.
  std::vector<bool> holders;
  /// Functions, variables and classes, by their full names, through which a caller can get at an
  /// indirect call that passes one. Each has the name of the callback or the virtual function.
  std::map<std::string, std::string> carriers;
  /// For each function's name, whether all its overloads pass one. No dump shows that of a function
  /// whose address alone is taken.
  std::map<std::string, bool> functions;
};

/// `known` are wide types from files that `tokens` leaves out.
WideVectors find_wide_vectors(const Tokens& tokens, const Outline& outline, const NameSet& known,
                              int bytes);

}  // namespace isakit
