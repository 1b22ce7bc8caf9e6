#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "isacheck/report/accepted.hpp"
#include "isacheck/report/report.hpp"
#include "isacheck/report/wording.hpp"

namespace isakit {
namespace {

using Json = nlohmann::ordered_json;

Json findings_json(const Judgement& judgement) {
  Json list = Json::array();
  for (const Finding& finding : judgement.findings) {
    list.push_back({{"file", finding.file},
                    {"function", finding.function},
                    {"address", fmt::format("{:#x}", finding.address)},
                    {"instruction", finding.instruction},
                    {"feature", finding.feature},
                    {"tests", finding.tests},
                    {"origin", finding.origin.empty() ? Json() : Json(finding.origin)},
                    {"calls", finding.path}});
  }
  return list;
}

Json sets_json(const FileReport& file) {
  Json list = Json::array();
  for (const SetReport& set : file.sets) {
    Json isas = Json::array(), bytes = Json::object();
    for (std::size_t at = 0; at < set.isas.size(); ++at) {
      isas.push_back(set.isas[at].name);
      bytes[set.isas[at].name] = set.bytes[at];
    }
    list.push_back({{"name", set.name},
                    {"isas", isas},
                    {"selected", set.selected ? isas[*set.selected] : Json()},
                    {"bytes", bytes}});
    if (set.is_on_call) list.back()["on_call"] = true;
  }
  return list;
}

Json needs_json(const FileReport& file) {
  Json list = Json::array();
  for (const Dependency& dependency : file.needs) {
    list.push_back({{"name", dependency.name},
                    {"path", dependency.path.empty() ? Json() : Json(dependency.path)},
                    {"verdict", verdict_name(dependency.verdict)},
                    {"findings", findings_json(dependency)}});
  }
  return list;
}

Json crossings_json(const FileReport& file) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json list = Json::array();
  for (const Crossing& crossing : file.crossings) {
    list.push_back({{"declaration", crossing.use.declaration},
                    {"header", crossing.use.header},
                    {"macro", or_null(crossing.use.macro)},
                    {"inside", or_null(crossing.inside)},
                    {"outside", or_null(crossing.outside)},
                    {"message", describe(crossing)}});
  }
  return list;
}

Json notes_json(const FileReport& file) {
  Json list = file.notes;
  if (!file.lost_answer.empty()) list.push_back(note_on_evaluation(file));
  if (!file.absent_exports.empty()) list.push_back(note_on_exports(file));
  return list;
}

Json file_json(const FileReport& file) {
  constexpr std::array<std::string_view, 5> kinds = {"other", "program", "library", "object",
                                                     "archive"};
  return {{"path", file.path},
          {"kind", kinds.at(file.kind)},
          {"verdict", verdict_name(file.verdict)},
          {"reason", reason_for(file)},
          {"lowest", file.lowest ? Json(file.lowest->name) : Json()},
          {"missing", file.arch ? Json(feature_names(*file.arch, file.missing)) : Json::array()},
          {"sets", sets_json(file)},
          {"functions", file.functions},
          {"findings", findings_json(file)},
          {"needs", needs_json(file)},
          {"notes", notes_json(file)},
          {"absent_exports", file.absent_exports},
          {"crossings", crossings_json(file)},
          {"evaluated", file.is_evaluated ? Json(file.lost_answer.empty()) : Json()},
          {"accepted", file.is_accepted},
          {"to_accept", lines_to_accept(file)}};
}

}  // namespace

std::string files_report_json(const Cpu& cpu, const std::vector<FileReport>& files,
                              const std::vector<Column>& columns) {
  Json list = Json::array();
  for (std::size_t at = 0; at < files.size(); ++at) {
    Json file = file_json(files[at]);
    for (const Column& column : columns) {
      file["matrix"][column.isa.name] = verdict_name(column.files[at].verdict);
    }
    list.push_back(std::move(file));
  }
  const Json report = {{"schema", 1},
                       {"cpu", cpu_json(cpu)},
                       {"verdict", verdict_name(worst_verdict(files))},
                       {"files", std::move(list)}};
  // Names in users' files need not be UTF-8.
  return report.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace isakit
