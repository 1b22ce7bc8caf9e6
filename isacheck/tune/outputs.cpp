#include "isacheck/tune/outputs.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit::tune {
namespace {

using Lines = std::vector<std::string_view>;

// A line that the output lacks differs from an empty one.
std::optional<std::string_view> line_at(const Lines& lines, std::size_t at) {
  return at < lines.size() ? std::optional(lines[at]) : std::nullopt;
}

// A result is often printed beside a time, so words are compared and not whole lines.
bool has_a_steady_difference(const std::vector<std::vector<Lines>>& words, std::size_t rung) {
  const std::size_t longest = std::max(words[0].front().size(), words[rung].front().size());
  for (std::size_t at = 0; at < longest; ++at) {
    const auto is_steady = [&](const std::vector<Lines>& runs) {
      return std::all_of(runs.begin(), runs.end(), [&](const Lines& run) {
        return line_at(run, at) == line_at(runs.front(), at);
      });
    };
    if (line_at(words[0].front(), at) != line_at(words[rung].front(), at) &&
        std::all_of(words.begin(), words.end(), is_steady))
      return true;
  }
  return false;
}

Lines words_of(std::optional<std::string_view> line) {
  if (!line) return {"\n"};
  Lines words;
  for (std::size_t at = 0, end = 0; at < line->size(); at = end + 1) {
    end = std::min(line->find_first_of(" \t,;=|()", at), line->size());
    if (end != at) words.push_back(line->substr(at, end - at));
  }
  return words;
}

}  // namespace

OutputComparison compare_outputs(const std::vector<std::vector<Run>>& runs) {
  OutputComparison comparison;
  std::vector<std::vector<Lines>> lines(runs.size());
  for (std::size_t rung = 0; rung < runs.size(); ++rung) {
    for (const Run& run : runs[rung]) {
      comparison.varies |= run.printed.digest != runs[rung].front().printed.digest;
      lines[rung].push_back(split(run.printed.start, '\n'));
    }
  }
  for (std::size_t rung = 1; rung < runs.size(); ++rung) {
    if (runs[rung].empty() || runs[rung].front().printed.digest == runs[0].front().printed.digest)
      continue;
    const Lines &lower = lines[0].front(), &upper = lines[rung].front();
    for (std::size_t at = 0; at < std::max(lower.size(), upper.size()); ++at) {
      if (line_at(lower, at) == line_at(upper, at)) continue;
      std::vector<std::vector<Lines>> words(runs.size());
      for (std::size_t each = 0; each < runs.size(); ++each) {
        for (const Lines& run : lines[each]) words[each].push_back(words_of(line_at(run, at)));
      }
      if (comparison.varies && !has_a_steady_difference(words, rung)) continue;
      comparison.difference = {rung, at + 1, std::string(line_at(lower, at).value_or("")),
                               std::string(line_at(upper, at).value_or(""))};
      return comparison;
    }
    if (comparison.varies) continue;
    comparison.difference = {rung, 0, {}, {}};
    return comparison;
  }
  return comparison;
}

}  // namespace isakit::tune
