#include "isacheck/report/wording.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace isakit {

std::string wrapped(std::string_view text, std::size_t indent) {
  constexpr std::size_t width = 100;
  std::string lines(indent, ' ');
  std::size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (column > indent) {
      const bool breaks = column + 1 + word.size() > width;
      lines += breaks ? "\n" + std::string(indent, ' ') : " ";
      column = breaks ? indent : column + 1;
    }
    lines += word;
    column += word.size();
  }
  return lines + "\n";
}

std::string short_name(std::string_view name) {
  constexpr std::size_t longest_name = 90;
  return printable(name.substr(0, longest_name)) + (name.size() > longest_name ? "..." : "");
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::uint64_t most_in_one_unit = 9999, step = 1024;
  if (bytes <= most_in_one_unit) return fmt::format("{} B", bytes);
  const std::uint64_t kilobytes = (bytes + step / 2) / step;
  return kilobytes <= most_in_one_unit ? fmt::format("{} KB", kilobytes)
                                       : fmt::format("{} MB", (kilobytes + step / 2) / step);
}

std::string with_example(const Isa& isa) {
  for (const auto& [name, examples] : architecture(isa.arch).generations) {
    if (name == isa.name && !examples.empty()) return fmt::format("{} ({})", name, examples);
  }
  return isa.name;
}

std::string advice_for_user(const FileReport& file, const Cpu& cpu) {
  if (!fails(file.verdict)) return "";
  const std::string settings = advice_for(cpu, file.missing);
  const std::string other =
      fmt::format("get a build for {}, or build it from source on that machine.", cpu.level().name);
  return settings.empty() ? "G" + other.substr(1) : settings + " Otherwise " + other;
}

}  // namespace isakit
