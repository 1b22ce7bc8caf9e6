// A plan: the functions that gain from higher ISAs, by source. docs/formats.md has the syntax.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/isa.hpp"

namespace isakit {

struct PlannedIsa {
  Isa isa;
  bool is_measured = true;
};

struct DispatchPlan {
  /// As a source, whichever defines the function. As a function, all of the source's.
  static constexpr std::string_view any = "*";

  /// A local symbol of each object that was built with a plan.
  static constexpr std::string_view mark = "isakit.planned";

  using Functions = std::map<std::string, std::vector<PlannedIsa>, std::less<>>;
  std::map<std::string, Functions, std::less<>> sources;
};

/// A function's name in a plan: with its scopes, but without what tells its overloads, instances,
/// clones and lambdas apart, since that changes with the compiler and the ISA.
std::string name_in_plan(std::string_view symbol);

/// Throws Error, which starts with the number of the damaged line.
DispatchPlan parse_plan(std::string_view bytes);

/// Throws Error, with the path.
DispatchPlan read_plan(const std::filesystem::path& path);

std::string write_plan(const DispatchPlan& plan);

}  // namespace isakit
