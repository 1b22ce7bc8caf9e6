#include "analysis/rules/paths.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.hpp"

namespace isakit {
namespace {

/// Rust's names pass for C++, with a hash at the end and escapes for punctuation.
std::string tidied_if_rust(std::string name) {
  constexpr std::size_t hash_length = 16;
  constexpr std::pair<std::string_view, std::string_view> escapes[] = {
      {"_$LT$", "<"}, {"$LT$", "<"},   {"$GT$", ">"},  {"$RF$", "&"},  {"$BP$", "*"},
      {"$LP$", "("},  {"$RP$", ")"},   {"$C$", ","},   {"$u20$", " "}, {"$u5b$", "["},
      {"$u5d$", "]"}, {"_$u7b$", "{"}, {"$u7b$", "{"}, {"$u7d$", "}"}, {"..", "::"}};
  const std::size_t hash = name.rfind("::h");
  if (hash == std::string::npos || name.size() != hash + 3 + hash_length) return name;
  name.resize(hash);
  for (const auto& [escape, text] : escapes) {
    for (auto at = name.find(escape); at != std::string::npos; at = name.find(escape, at)) {
      name.replace(at, escape.size(), text);
    }
  }
  return name;
}

}  // namespace

std::string_view origin_of(const Module& module, std::uint32_t root, Rank rank) {
  constexpr std::array<std::string_view, 6> origins = {"the program's start", "an initialiser",
                                                       "an ifunc resolver",   "a finaliser",
                                                       "a Python method",     "a public function"};
  std::size_t origin = origins.size();
  for (const Root& each : module.roots) {
    if (each.function == root) origin = std::min(origin, static_cast<std::size_t>(each.entrance));
  }
  if (origin == static_cast<std::size_t>(Entrance::method) && !module.is_python_module)
    return "a native method";
  return origin < origins.size() ? origins[origin] : rank == Rank::unreached ? "" : "a pointer";
}

std::string function_name(const Module& module, std::uint32_t function) {
  std::string_view name = module.name_of(function);
  if (starts_with(name, "._Z")) name.remove_prefix(1);  // isacc's hidden names on Windows
  if (!name.empty()) return tidied_if_rust(demangle(name));
  return fmt::format("sub_{:x}", module.functions[function].address);
}

std::vector<std::string> path_to(const Module& module, const Reach& reach, std::uint32_t function) {
  constexpr std::size_t longest = 100;
  std::vector<std::string> path;
  for (; function != no_function && path.size() < longest; function = reach.callers[function]) {
    path.push_back(function_name(module, function));
  }
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace isakit
