#include "dispatch/checks/layouts.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace isakit {
namespace {

struct LayoutRule {
  std::string_view library;
  std::string_view header;  // the end of a path that every use of it includes
  std::string_view macros;  // which must agree between the variants
  std::string_view cure;
};

constexpr std::array<LayoutRule, 1> layout_rules = {{
    {"Eigen", "Core/util/Macros.h",
     "EIGEN_MAX_ALIGN_BYTES EIGEN_MAX_STATIC_ALIGN_BYTES EIGEN_DEFAULT_ALIGN_BYTES",
     "-DEIGEN_MAX_ALIGN_BYTES=64 -DEIGEN_MAX_STATIC_ALIGN_BYTES=64"},
}};

std::string value_of(const Macros& macros, std::string_view name) {
  constexpr int longest_chain = 16;
  for (int step = 0; step < longest_chain && macros.count(name) != 0; ++step) {
    name = macros.find(name)->second;
  }
  return std::string(name);
}

bool has_cure(const Job& job, const LayoutRule& rule) {
  const Words cure = split_response(rule.cure);
  return std::all_of(cure.begin(), cure.end(), [&](const std::string& flag) {
    return std::any_of(job.inherited.begin(), job.inherited.end(),
                       [&](const Words& option) { return join(option, "") == flag; });
  });
}

void check_rule(const Job& job, const Variants& variants, const LayoutRule& rule) {
  const auto macros_for = [&](std::size_t isa) {
    return read_macros(job.run(job.pass_for(isa) + Words{"-dM", "-E"}).output);
  };
  const Macros baseline = macros_for(0);
  const std::vector<std::size_t> compiled = variants.compiled();
  for (auto isa = compiled.rbegin(); isa != compiled.rend() && *isa != 0; ++isa) {
    const Macros macros = macros_for(*isa);
    for (const std::string_view name : split(rule.macros, ' ')) {
      if (value_of(baseline, name) == value_of(macros, name)) continue;
      throw Error("it uses " + std::string(rule.library) +
                  ", whose types change their layout with the ISA: " + std::string(name) + " is " +
                  value_of(baseline, name) + " for " + job.set.isas.front().name + " and " +
                  value_of(macros, name) + " for " + job.set.isas[*isa].name + ". Add " +
                  std::string(rule.cure) +
                  " to it and to all code that shares those types with it. If every such source "
                  "is in this set, WHOLE_PROGRAM or --whole-program waives the check.");
    }
  }
}

}  // namespace

Words cured_folders(const Survey& survey) {
  Words folders;
  for (const std::string& file : survey.readings().front().tokens.files) {
    for (const LayoutRule& rule : layout_rules) {
      if (ends_with(file, rule.header))
        folders.push_back(file.substr(0, file.size() - rule.header.size()));
    }
  }
  return folders;
}

void check_layouts(const Job& job, const Variants& variants) {
  if (job.options.whole_program || job.set.isas.size() == 1) return;
  for (const LayoutRule& rule : layout_rules) {
    const bool is_used = std::any_of(variants.files.begin(), variants.files.end(),
                                     [&](auto& file) { return ends_with(file, rule.header); });
    if (is_used && !has_cure(job, rule)) check_rule(job, variants, rule);
  }
}

}  // namespace isakit
