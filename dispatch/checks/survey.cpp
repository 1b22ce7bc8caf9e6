#include "dispatch/checks/survey.hpp"

#include <algorithm>

#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {

Survey::Survey(const Job& job, const Words& files, const std::vector<std::size_t>& compiled,
               bool needs_own_text, const Survey* earlier)
    : job_(job), text_(read_source_text(job, files)) {
  const bool may_differ = text_.headers_test || (needs_own_text && !text_.tested.empty());
  if ((!may_differ && !text_.may_use_wide_vectors) || is_fortran(job.source)) return;
  read_isas_ = distinct_isas(compiled);
  if (!may_differ) read_isas_.erase(read_isas_.begin(), read_isas_.end() - 1);
  for (const std::size_t isa : read_isas_) {
    const bool must_succeed = std::count(compiled.begin(), compiled.end(), isa) != 0;
    const bool is_known = earlier != nullptr && earlier->outputs_.count(isa) != 0;
    read(outputs_[isa] = is_known ? earlier->outputs_.at(isa) : preprocess(isa, must_succeed),
         must_succeed);
  }
  for (Reading& reading : readings_) {
    if (!text_.may_use_wide_vectors) break;
    WideVectors found = find_wide_vectors(reading.tokens, reading.outline, text_.wide_types,
                                          vector_bytes(job.set.isas.front()));
    reading.holds_wide_vector = std::move(found.holders);
    wide_.is_used |= found.is_used;
    wide_.carriers.merge(found.carriers);
    wide_.functions.merge(found.functions);
  }
  if (!may_differ && !wide_.is_used) return;
  std::map<std::string, bool> answers;
  entities_ = find_dependence(readings_, [&](const std::string& file) {
    const auto [known, is_new] = answers.try_emplace(file);
    if (is_new) known->second = tests_isa(file);
    return known->second;
  });
}

// A source that is compiled from some ISA up has no meaning between that and the baseline.
std::vector<std::size_t> Survey::distinct_isas(const std::vector<std::size_t>& compiled) const {
  std::vector<std::size_t> isas;
  std::set<Words> seen;
  const std::size_t lowest = compiled.empty() ? 0 : compiled.front();
  for (std::size_t isa = 0; isa < job_.set.isas.size(); ++isa) {
    if (isa != 0 && isa < lowest) continue;
    const Words values =
        tested_values(job_, text_, isa) + Words{isa < lowest ? "not compiled" : ""};
    if (seen.insert(values).second) isas.push_back(isa);
  }
  return isas;
}

// Where the source is not compiled it may stop at an #error. The compiler then removes its output,
// and that ISA has no say.
std::string Survey::preprocess(std::size_t isa, bool must_succeed) const {
  if (contains(language_of(job_.source), "cpp-output")) return job_.source_text();
  const TemporaryFolder folder("isacc-");
  const std::filesystem::path output = folder.path() / "output";
  const Outcome outcome =
      job_.run(job_.pass_for(isa) + Words{"-E", "-dD", "-o", output.u8string()});
  if (outcome.status != 0 && must_succeed) {
    throw Error(quoted(job_.options.compiler.front()) +
                " compiles it, but cannot preprocess it for " + job_.set.isas[isa].name +
                ". It said:\n" + std::string(trim(outcome.output)));
  }
  std::error_code ignored;
  return std::filesystem::exists(output, ignored) ? read_file(output) : "";
}

void Survey::read(std::string_view text, bool must_succeed) {
  Reading& reading = readings_.emplace_back();
  reading.tokens = tokenise(text, [&](const std::string& file) {
    return starts_with(file, "<built") || is_never_a_cause(job_.compiler.target(), file);
  });
  if (must_succeed && reading.tokens.files.size() < 2 &&
      !contains(language_of(job_.source), "cpp-output")) {
    throw Error(quoted(job_.options.compiler.front()) +
                " preprocesses it with no line markers, so isacc cannot tell which declarations "
                "follow the ISA. Remove the flag that turns them off, or hold this source to the "
                "baseline, with EXCLUDE or --hold.");
  }
  reading.outline = outline_of(reading.tokens);
}

std::optional<std::size_t> Survey::reading_for(std::size_t isa) const {
  for (std::size_t at = 0; at < read_isas_.size(); ++at) {
    if (tested_values(job_, text_, read_isas_[at]) == tested_values(job_, text_, isa)) return at;
  }
  return std::nullopt;
}

const std::vector<std::string_view>& Survey::lines_of(const std::string& file) const {
  const auto [entry, is_new] = lines_.try_emplace(file);
  std::error_code ignored;
  if (is_new && std::filesystem::is_regular_file(std::filesystem::u8path(file), ignored)) {
    entry->second = split(texts_.emplace_back(read_file(std::filesystem::u8path(file))), '\n');
  }
  return entry->second;
}

bool Survey::tests_isa(const std::string& file) const {
  bool tests = false;
  for (const std::string_view line : lines_of(file)) {
    for_each_word(line, [&](std::string_view word) { tests |= text_.tested.count(word) != 0; });
  }
  return tests;
}

}  // namespace isakit
