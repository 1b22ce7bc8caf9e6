#include "dispatch/checks/sharing.hpp"

#include <algorithm>
#include <unordered_map>

#include "dispatch/checks/layouts.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

// A library such as xsimd has hundreds, and one warning says as much.
constexpr std::size_t most_of_a_family = 8;

std::string file_name(const std::string& path) { return fs::u8path(path).filename().u8string(); }

// The project's macros whose definitions follow the ISA, and where each comes from.
class DerivedMacros {
 public:
  explicit DerivedMacros(const Survey& survey) : survey_(survey) {
    std::unordered_map<std::string_view, std::vector<std::string>> texts;
    for (std::size_t at = 0; at < survey.readings().size(); ++at) {
      const Tokens& tokens = survey.readings()[at].tokens;
      for (const MacroDefinition& macro : tokens.macros) {
        texts[macro.name].resize(survey.readings().size());
        texts[macro.name][at] += " " + std::string(macro.text);
        places_.try_emplace(macro.name, tokens.files[macro.at.file], macro.at.line);
      }
    }
    for (const auto& [name, each] : texts) {
      if (std::count(each.begin(), each.end(), "") != 0) partial_.insert(name);
      if (std::count(each.begin(), each.end(), each.front()) ==
          static_cast<std::ptrdiff_t>(each.size()))
        places_.erase(name);
    }
  }

  /// Those that the lines expand, as opposed to test.
  NameSet expanded_in(const Entity& entity) const {
    NameSet names;
    const std::vector<std::string_view>& lines = survey_.lines_of(entity.file);
    for (std::size_t at = entity.first_line - 1;
         at < std::min<std::size_t>(entity.last_line, lines.size()); ++at) {
      if (starts_with(trim(lines[at]), "#")) continue;
      for_each_word(lines[at], [&](std::string_view word) {
        if (places_.count(word) != 0) names.emplace(word);
      });
    }
    return names;
  }

  /// Whether a header defines it for every ISA, and not always alike.
  bool varies_in_header(std::string_view name) const {
    const auto place = places_.find(name);
    return place != places_.end() && partial_.count(name) == 0 &&
           place->second.first != survey_.readings().front().tokens.files.front() &&
           !starts_with(place->second.first, "<");
  }

  /// The ISA's own macro behind the nearest that is spelled up to that line.
  std::string origin(std::string file, std::size_t line) const {
    const NameSet& tested = survey_.text().tested;
    constexpr int longest_chain = 16;
    for (int step = 0; step < longest_chain; ++step) {
      const std::vector<std::string_view>& lines = survey_.lines_of(file);
      std::string_view found;
      for (line = std::min(line, lines.size()); line > 0 && found.empty(); --line) {
        const bool is_definition = contains(lines[line - 1], "define ");
        for_each_word(lines[line - 1], [&](std::string_view word) {
          if (tested.count(word) != 0 ||
              (found.empty() && !is_definition && places_.count(word) != 0))
            found = word;
        });
      }
      if (tested.count(found) != 0) return std::string(found);
      if (found.empty()) break;
      std::tie(file, line) = places_.at(found);
    }
    return tested.empty() ? "the ISA" : *tested.rbegin();
  }

 private:
  const Survey& survey_;
  std::unordered_map<std::string_view, std::pair<std::string, std::uint32_t>> places_;
  std::unordered_set<std::string_view> partial_;
};

class UseFinder {
 public:
  UseFinder(const Job& job, const Survey& survey)
      : job_(job), survey_(survey), entities_(survey.entities()), cured_(cured_folders(survey)) {}

  /// The causes that those entities lead to, each with the header's entity that led there.
  std::map<EntityId, EntityId> reach(const std::vector<EntityId>& roots, bool at_baseline) const {
    std::map<EntityId, EntityId> causes;
    std::vector<bool> is_reached(entities_.size());
    std::deque<std::pair<EntityId, EntityId>> pending;
    for (const EntityId id : roots) pending.emplace_back(id, id);
    for (; !pending.empty(); pending.pop_front()) {
      const auto [id, through] = pending.front();
      const Entity& entity = entities_[id];
      if (is_reached[id] || !entity.is_dependent) continue;
      is_reached[id] = true;
      if (!entity.file.empty() && is_waived(entity)) continue;
      if (entity.is_cause() && entity.is_in_baseline && !entity.file.empty())
        causes.emplace(id, through);
      for (const EntityId next : at_baseline ? entity.named_at_baseline : entity.named) {
        pending.emplace_back(next, entity.file.empty() ? next : through);
      }
    }
    return causes;
  }

  std::vector<SharedUse> describe(const std::map<EntityId, EntityId>& causes) const {
    if (causes.empty()) return {};
    const DerivedMacros macros(survey_);
    std::map<std::string, std::vector<std::pair<EntityId, EntityId>>> families;
    for (const auto& each : causes) {
      const Entity& cause = entities_[each.first];
      families[cause.scope.empty() ? file_name(cause.file)
                                   : cause.scope.substr(0, cause.scope.find(':'))]
          .emplace_back(each);
    }
    std::vector<SharedUse> uses;
    for (auto& [family, members] : families) {
      const bool is_whole = members.size() > most_of_a_family;
      if (is_whole) members.resize(1);
      for (const auto& [id, through] : members) {
        const Entity& cause = entities_[id];
        SharedUse use{family,
                      is_whole ? "" : cause.full_name(),
                      cause.full_name(),
                      file_name(cause.file),
                      cause.differs ? macros.origin(cause.file, cause.last_line) : "",
                      through == id ? "" : entities_[through].full_name()};
        const NameSet expanded =
            is_whole || !cause.is_function ? NameSet() : macros.expanded_in(cause);
        if (expanded.empty()) uses.push_back(use);
        // Two functions that expand one such macro are likely a pair, as in allocating and freeing.
        for (const std::string& macro : expanded) {
          use.key = "#" + macro;
          const auto is_same = [&](const SharedUse& known) {
            return known.family == use.family && known.key == use.key;
          };
          if (std::none_of(uses.begin(), uses.end(), is_same)) uses.push_back(use);
        }
      }
    }
    return uses;
  }

 private:
  bool is_waived(const Entity& entity) const {
    const Words& globs = job_.options.allow_shared;
    return std::any_of(
               cured_.begin(), cured_.end(),
               [&](const std::string& folder) { return starts_with(entity.file, folder); }) ||
           matches_any(globs, entity.name) || matches_any(globs, entity.full_name()) ||
           names_file(globs, entity.file);
  }

  const Job& job_;
  const Survey& survey_;
  const std::vector<Entity>& entities_;
  Words cured_;
};

bool is_exported(const Options& options, const std::string& file) {
  const auto full = [](const std::string& path) {
    std::error_code ignored;
    return (fs::weakly_canonical(fs::absolute(fs::u8path(path), ignored), ignored) / "")
        .generic_u8string();
  };
  return std::any_of(options.exports.begin(), options.exports.end(),
                     [&](const std::string& path) { return starts_with(full(file), full(path)); });
}

}  // namespace

std::vector<SharedUse> shared_uses(const Job& job, const Survey& survey, bool is_outside) {
  if (survey.entities().empty() || job.options.whole_program) return {};
  const UseFinder finder(job, survey);
  return finder.describe(finder.reach({0}, is_outside));
}

std::string expanded_header_macro(const Job& job, const Survey& survey) {
  if (survey.readings().size() < 2 || job.options.whole_program) return "";
  const DerivedMacros macros(survey);
  const std::string text = job.source_text();
  for (const Token& token : tokenise(text).list) {
    if (macros.varies_in_header(token.text) && !matches_any(job.options.allow_shared, token.text))
      return std::string(token.text);
  }
  return "";
}

std::vector<SharedUse> exported_uses(const Job& job, const Survey& survey) {
  if (survey.entities().empty() || job.options.whole_program || job.options.exports.empty())
    return {};
  std::map<std::string, bool> answers;
  std::vector<EntityId> offered;
  for (EntityId id = 0; id < survey.entities().size(); ++id) {
    const Entity& entity = survey.entities()[id];
    if (!entity.is_dependent || entity.file.empty()) continue;
    const auto [known, is_new] = answers.try_emplace(entity.file);
    if (is_new) known->second = is_exported(job.options, entity.file);
    if (known->second) offered.push_back(id);
  }
  const UseFinder finder(job, survey);
  const std::map<EntityId, EntityId> used = finder.reach({0}, false);
  std::map<EntityId, EntityId> both;
  for (const auto& each : finder.reach(offered, true)) {
    if (used.count(each.first) != 0) both.insert(each);
  }
  return finder.describe(both);
}

}  // namespace isakit
