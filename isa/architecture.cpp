#include "isa/architecture.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit {

static_assert(ISAKIT_MOST_ROWS <= 255, "widen isakit_table's `implied`");

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> all = [] {
    std::vector<Architecture> list;
#define ISAKIT_COLUMNS(id, names, where, how, state, level, implied, ...) {__VA_ARGS__},
#define ISAKIT_DESCRIBE(arch, ARCH)                                \
  list.emplace_back().id = Arch::arch;                             \
  list.back().identifier = #arch;                                  \
  list.back().table = {{},                                         \
                       {ISAKIT_##ARCH##_FEATURES(ISAKIT_COLUMNS)}, \
                       ISAKIT_##ARCH##_ALWAYS,                     \
                       ISAKIT_##ARCH##_DEFAULTS,                   \
                       ISAKIT_##ARCH##_AUTO,                       \
                       ISAKIT_##ARCH##_BASES};                     \
  isakit_##arch##_table(&list.back().table.rows);                  \
  describe_##arch(list.back());
    // NOLINTNEXTLINE(bugprone-string-literal-with-embedded-nul): NUL ends each line of a list
    ISAKIT_ARCHITECTURES(ISAKIT_DESCRIBE)
#undef ISAKIT_DESCRIBE
#undef ISAKIT_COLUMNS
    return list;
  }();
  return all;
}

std::string architecture_titles(std::string_view conjunction) {
  Words titles;
  for (const Architecture& each : architectures()) titles.emplace_back(each.title);
  return listed(titles, conjunction);
}

CpuFeatures detect_features(Arch arch, isakit_ask_function* ask, const void* source) {
  isakit_cpu cpu{};
  isakit_meet_cpu(&cpu, ask, source);
  CpuFeatures found{arch, {}, {}};
  for (const Feature& feature : features_of(arch)) {
    const isakit_status status = architecture(arch).status(&cpu, &feature.row);
    if (status != ISAKIT_ABSENT) found.present |= feature.bit;
    if (status == ISAKIT_USABLE) found.usable |= feature.bit;
  }
  return found;
}

CpuFeatures host_cpu() {
  isakit_table table{};
  ISAKIT_HOST(table)(&table);
  return detect_features(parse_isa(split(table.levels, ' ').front()).arch, nullptr, nullptr);
}

}  // namespace isakit
