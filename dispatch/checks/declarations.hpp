// Cuts a translation unit into its declarations, and finds what each declares. That takes brackets
// and a few keywords, but no lookup, so it works for any C or C++ that a compiler has accepted.
#pragma once

#include <string>
#include <unordered_set>

#include "dispatch/checks/tokens.hpp"

namespace isakit {

struct Declaration {
  enum Kind : std::uint8_t { variable, function, type, alias, other };

  Kind kind = other;
  std::string scope;  ///< "a::b::", without inline and unnamed namespaces
  /// What it declares in that scope, or the class whose `member` it defines.
  std::vector<std::string_view> names;
  std::string_view member;
  /// Positions among the tokens. The head lacks the body or the initialiser.
  std::size_t begin = 0, head_end = 0, end = 0;
  std::size_t parameters = 0;  ///< where a function's own list opens
  bool has_body = false;
  bool is_template = false;
  bool is_inline = false;   ///< or static or constexpr: each file that uses it has a copy
  bool was_inline = false;  ///< a header's function that is so by its prototype or its namespace
  bool is_virtual = false;
  bool is_specialisation = false;
  std::vector<Declaration> members;

  /// A function that one source defines for all the others.
  bool is_out_of_line() const {
    return kind == function && !is_inline && !was_inline && !is_template;
  }
};

struct Outline {
  std::vector<Declaration> declarations;
  std::unordered_set<std::string_view> namespaces;  ///< the last part of each one's name
  std::unordered_set<std::string_view> opened;      ///< by `using namespace`
};

Outline outline_of(const Tokens& tokens);

/// A keyword whose parentheses hold no parameters, such as `alignas`.
bool takes_an_operand(std::string_view token);

/// A keyword that is, or ends, a type's name.
bool is_builtin_type(std::string_view token);

}  // namespace isakit
