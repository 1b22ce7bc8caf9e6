#include <fmt/format.h>

#include <algorithm>

#include "isacheck/report/report.hpp"
#include "support/text.hpp"

namespace isakit {

// The paths come last, so that their lengths and scripts cannot disturb the columns.
std::string matrix_report(const std::vector<Column>& columns, const Style& style) {
  const auto cell = [](const Column& column, std::string_view text) {
    const std::size_t longest_verdict = verdict_name(Verdict::not_checked).size();
    return fmt::format("{:{}}  ", text, std::max(column.isa.name.size(), longest_verdict));
  };
  std::string heading;
  for (const Column& column : columns) heading += cell(column, column.isa.name);
  std::string text = style.bold(heading + "file") + "\n";

  std::vector<std::pair<std::size_t, std::size_t>> archives;  // the last row, and the path's length
  for (std::size_t row = 0; row < columns.front().files.size(); ++row) {
    for (const Column& column : columns) {
      const Verdict verdict = column.files[row].verdict;
      text += style.tinted(verdict, cell(column, verdict_name(verdict)));
    }
    while (!archives.empty() && archives.back().first < row) archives.pop_back();
    const FileReport& file = columns.front().files[row];
    text += std::string(2 * archives.size(), ' ') +
            printable(file.path.substr(archives.empty() ? 0 : archives.back().second + 1)) + "\n";
    if (file.members != 0) archives.emplace_back(row + file.members, file.path.size());
  }
  return text;
}

}  // namespace isakit
