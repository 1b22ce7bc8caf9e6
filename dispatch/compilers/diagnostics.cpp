#include "dispatch/compilers/diagnostics.hpp"

#include <algorithm>
#include <map>

#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

struct Diagnostic {
  std::string key;  // its main line: the context around it can differ between variants
  std::string text;
  std::vector<std::string> isas;
};

constexpr std::string_view tally_key = "tally";

bool is_main_line(std::string_view line) {
  return !starts_with(line, " ") &&
         (contains(line, "warning: ") || contains(line, "error: ") || contains(line, "remark: ") ||
          contains(line, ": optimized: ") || contains(line, ": missed: ") ||
          contains(line, "Error: ") || contains(line, "#pragma message"));
}

// The lines that say where the next diagnostic is.
bool is_context(std::string_view line) {
  return starts_with(line, "In ") || contains(line, ": In ") || contains(line, ": At ") ||
         starts_with(trim(line), "from ") || starts_with(trim(line), "inlined from ") ||
         contains(line, ":   required ");
}

bool is_tally(std::string_view line) { return ends_with(trim(line), " generated."); }

std::vector<Diagnostic> split_diagnostics(std::string_view text) {
  std::vector<Diagnostic> diagnostics;
  std::string context;
  if (ends_with(text, "\n")) text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) {
    const std::string plain = without_colour(line);
    const bool starts_one = is_main_line(plain) || is_tally(plain);
    context += std::string(line) + "\n";
    if (!starts_one && is_context(plain)) continue;
    if (starts_one || diagnostics.empty()) {
      diagnostics.push_back({is_tally(plain) ? std::string(tally_key) : plain, {}, {}});
    }
    // Text of an unknown form, such as another language's, is the same only if all of it is.
    if (!is_main_line(diagnostics.back().key) && !starts_one) diagnostics.back().key += plain;
    diagnostics.back().text += context;
    context.clear();
  }
  if (!context.empty()) diagnostics.push_back({context, context, {}});
  return diagnostics;
}

}  // namespace

std::string merge_diagnostics(const std::vector<CompilerOutput>& outputs) {
  std::vector<Diagnostic> merged;
  // A template can give the same line several times in one compile.
  std::map<std::pair<std::string, int>, std::size_t> positions;
  for (const CompilerOutput& output : outputs) {
    if (output.text.empty()) continue;
    std::map<std::string, int> repeats;
    for (Diagnostic& each : split_diagnostics(output.text)) {
      const auto [entry, is_new] =
          positions.try_emplace({each.key, repeats[each.key]++}, merged.size());
      if (is_new) merged.push_back(std::move(each));
      merged[entry->second].isas.push_back(output.isa);
    }
  }
  std::string text;
  std::vector<Diagnostic> partial;
  for (const Diagnostic& each : merged) {
    if (each.isas.size() < outputs.size()) partial.push_back(each);
  }
  for (const Diagnostic& each : merged) {
    // A tally counts only one variant's diagnostics.
    const bool misleads = each.key == tally_key && !partial.empty();
    if (each.isas.size() == outputs.size() && !misleads) text += each.text;
  }
  std::vector<std::string> heading;
  for (const Diagnostic& each : partial) {
    if (each.key == tally_key) continue;
    if (each.isas != heading) {
      heading = each.isas;
      text += "isacc: only for " + join(heading, ", ") + ":\n";
    }
    text += each.text;
  }
  return text;
}

}  // namespace isakit
