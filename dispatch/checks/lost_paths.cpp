#include "dispatch/checks/lost_paths.hpp"

#include <algorithm>

#include "dispatch/checks/source_text.hpp"
#include "dispatch/checks/tokens.hpp"
#include "isa/cpu_models.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

// Whether the word at that position is in an #if or one of its kin, and in no comment there.
bool is_in_condition(std::string_view text, std::size_t at) {
  std::size_t start = text.rfind('\n', at) + 1;
  while (start > 1 && ends_with(trim(text.substr(start - std::min<std::size_t>(start, 3),
                                                 std::min<std::size_t>(start, 3))),
                                "\\")) {
    start = text.rfind('\n', start - 2) + 1;
  }
  const std::string_view line = trim(text.substr(start, at - start));
  if (!starts_with(line, "#") || contains(line, "//") ||
      line.rfind("/*") + 1 > line.rfind("*/") + 1)
    return false;
  return starts_with(trim(line.substr(1)), "if") || starts_with(trim(line.substr(1)), "elif");
}

FeatureSet features_of_list(const std::vector<Isa>& isas) {
  FeatureSet features;
  for (const Isa& isa : isas) features |= isa.features;
  return features;
}

std::string names_of(const std::vector<Isa>& isas) {
  Words names;
  for (const Isa& isa : isas) names.push_back(isa.name);
  return join(names, ",");
}

// The source's tokens, apart from the toolchain's; nothing if it cannot be preprocessed so.
std::optional<std::string> own_text(const Job& job, std::size_t isa, const Words& definitions) {
  const TemporaryFolder folder("isacc-");
  const fs::path output = folder.path() / "output";
  if (job.run(job.pass_for(isa) + definitions + Words{"-E", "-o", output.u8string()}).status != 0)
    return std::nullopt;
  const std::string preprocessed = read_file(output);
  const auto is_toolchain = [&](const std::string& file) {
    return is_never_a_cause(job.compiler.target(), file);
  };
  std::string text;
  for (const Token& token : tokenise(preprocessed, is_toolchain).list) (text += token.text) += ' ';
  return text;
}

// A condition that names a feature may lie in a block that this build skips, or guard nothing that
// this source uses.
bool would_change_text(const Job& job, const FeatureSet& features) {
  Words definitions;
  for (const Feature& feature : features_of(job.compiler.target().arch)) {
    if (!feature.macro.empty() && includes(features, feature.bit))
      definitions.push_back("-D" + std::string(feature.macro));
  }
  for (std::size_t isa = job.set.isas.size(); isa-- > 0;) {
    if (own_text(job, isa, definitions) != own_text(job, isa, {})) return true;
  }
  return false;
}

// The list, with one more ISA for the CPUs that have all those features.
std::string list_with(std::vector<Isa> isas, const FeatureSet& features) {
  const Arch arch = isas.front().arch;
  FeatureSet common = all_features;
  for (const CpuModel& model : cpu_models()) {
    if (model.arch == arch && includes(model.features, features)) common &= model.features;
  }
  const auto last_fit = std::find_if(isas.rbegin(), isas.rend() - 1,
                                     [&](const Isa& isa) { return includes(common, isa.features); })
                            .base() -
                        1;
  std::vector<Isa> longer(isas.begin(), last_fit);
  for (auto isa = last_fit; isa != isas.end(); ++isa) {
    longer.push_back(*isa);
    const Isa more = isa_with(arch, isa->features | features);
    const auto has_it = [&](const CpuModel& model) {
      return model.arch == arch && includes(model.features, more.features);
    };
    if (isa == last_fit || std::any_of(cpu_models().begin(), cpu_models().end(), has_it))
      longer.push_back(more);
  }
  return names_of(longer);
}

// Those that no ISA of the set has, and whose macros are in a condition of the project's files.
FeatureSet lost_features(const Job& job, const Words& files) {
  std::map<std::string_view, FeatureSet> wanted;
  for (const Feature& feature : features_of(job.compiler.target().arch)) {
    if (!feature.macro.empty() && !includes(features_of_list(job.set.isas), feature.bit))
      wanted[feature.macro] = feature.bit;
  }
  FeatureSet lost;
  const auto scan = [&](std::string_view text) {
    for (std::size_t at = text.find("__"); at != text.npos; at = text.find("__", at)) {
      const std::size_t start = at;
      while (at < text.size() && is_word_letter(text[at])) ++at;
      const auto found = wanted.find(text.substr(start, at - start));
      if (found != wanted.end() && is_in_condition(text, start)) lost |= found->second;
    }
  };
  scan(job.source_text());
  for (const std::string& file : files) {
    std::error_code ignored;
    if (file != job.source.text() && !is_never_a_cause(job.compiler.target(), file) &&
        !is_installed_header(job.compiler.target(), file) &&
        fs::is_regular_file(fs::u8path(file), ignored)) {
      scan(read_file(fs::u8path(file)));
    }
  }
  return lost;
}

}  // namespace

void note_lost_features(const Job& job, const Words& files) {
  const Arch arch = job.compiler.target().arch;
  const FeatureSet automatic = features_of_list(automatic_isas(arch));
  FeatureSet lost = lost_features(job, files);
  if (lost.none() || !would_change_text(job, lost)) return;
  // Code may need a feature of `auto` together with one that `auto` lacks.
  const bool suits_auto = (lost & automatic).any() && job.set.isas.front().features.none() &&
                          (includes(automatic, lost) || would_change_text(job, lost & automatic));
  if (suits_auto) lost &= automatic;
  const std::string names = listed(feature_names(arch, lost), "and");
  const std::string cure =
      job.options.is_automatic
          ? "give this source " + join(compiler_flags(isa_with(arch, lost)).front(), " ")
          : "use " + way_to_list(job.options, suits_auto ? "auto" : list_with(job.set.isas, lost));
  job.cache.note_once(printable(job.source.text()) + " has code for " + names +
                          ", which no ISA of the set has, so that code is left out. To reach it, " +
                          cure + ".",
                      "note", "lost " + names + " in " + job.set.id);
}

void note_gaps_in_list(const Options& options, Arch arch, Cache& cache) {
  if (options.is_automatic) return;
  std::vector<Isa> isas = isas_for(options, arch);
  for (const CpuModel& model : cpu_models()) {
    const std::optional<std::size_t> chosen =
        model.arch == arch ? select_isa(isas, model.features) : std::nullopt;
    if (!chosen) continue;
    FeatureSet lost;
    for (std::size_t earlier = 0; earlier < *chosen; ++earlier) {
      if (includes(model.features, isas[earlier].features))
        lost |= isas[earlier].features & ~isas[*chosen].features;
    }
    // A CPU's name brings features that the user did not ask for one by one.
    const auto is_a_cpu = [](const Isa& isa) { return !isa.tunings.empty(); };
    if (lost.none() || std::any_of(isas.begin(), isas.end(), is_a_cpu)) continue;
    const std::string name = isas[*chosen].name;
    for (std::size_t later = *chosen; later < isas.size(); ++later)
      isas[later] = isa_with(arch, isas[later].features | lost);
    isas.erase(std::unique(isas.begin(), isas.end()), isas.end());
    return cache.note_once("a CPU such as " + std::string(model.names.front()) + " selects " +
                           name + ", which lacks " + listed(feature_names(arch, lost), "and") +
                           " of an earlier ISA. To keep that, use " +
                           way_to_list(options, names_of(isas)) + ".");
  }
}

}  // namespace isakit
