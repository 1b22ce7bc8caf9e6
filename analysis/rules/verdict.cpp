#include "analysis/rules/verdict.hpp"

#include <algorithm>
#include <array>

namespace isakit {

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array<std::string_view, 9> names = {"unreadable", "not-checked", "clean",
                                                     "verified",   "dispatched",  "review",
                                                     "refuses",    "unguarded",   "will-crash"};
  return names.at(static_cast<std::size_t>(verdict));
}

Verdict worst_verdict(const FileReport* files, std::size_t count) {
  std::optional<Verdict> worst;
  bool any_unreadable = false;
  for (const FileReport* file = files; file != files + count; ++file) {
    any_unreadable |= file->verdict == Verdict::unreadable;
    if (file->kind != FileReport::archive)
      worst = std::max(worst.value_or(file->verdict), file->verdict);
  }
  // A file that could not be read may hold anything, so the whole does not pass.
  if (any_unreadable && !(worst && fails(*worst))) return Verdict::unreadable;
  return worst.value_or(Verdict::clean);
}

}  // namespace isakit
