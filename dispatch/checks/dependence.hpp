// Which declarations mean something different at different ISAs. One does if its tokens differ
// between ISAs that both have it, if it holds a wide vector, or if it names one that does.
//
// An entity is all the declarations of one name in one namespace: its overloads and
// specialisations, and a class with its members. Names are looked up by their spelling and scope
// alone, which can find too much, but not too little.
#pragma once

#include "dispatch/checks/declarations.hpp"

namespace isakit {

/// The source as one ISA's preprocessor gives it.
struct Reading {
  Tokens tokens;
  Outline outline;
  std::vector<bool> holds_wide_vector;  ///< by declaration; may be empty
};

using EntityId = std::uint32_t;

struct Entity {
  std::string scope;
  std::string_view name;
  std::string_view member;  ///< for one that the source itself defines outside its class
  std::string file;         ///< where it is declared; empty for the source itself
  std::uint32_t first_line = 0,
                last_line = 0;  ///< of a declaration there, which differs if any does
  bool is_function = false;
  bool is_in_baseline = false;
  bool differs = false;
  bool holds_wide_vector = false;
  bool is_dependent = false;
  std::vector<EntityId> named, named_at_baseline;

  bool is_cause() const { return differs || holds_wide_vector; }
  std::string full_name() const { return scope + std::string(name); }
};

/// The first reading is the baseline's. The first entity stands for the source's own code.
/// `tests_isa` says whether a header spells an ISA's macro.
std::vector<Entity> find_dependence(const std::vector<Reading>& readings,
                                    const std::function<bool(const std::string&)>& tests_isa);

}  // namespace isakit
