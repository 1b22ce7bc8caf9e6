#include <nlohmann/json.hpp>

#include "isacheck/tune/report.hpp"

namespace isakit::tune {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* outcome_names[] = {"baseline", "gains",   "no-gain",   "unclear",
                                         "slower",   "no-code", "unmeasured"};

Json gain_json(const std::optional<Change>& change) {
  const auto ratio = change ? ratio_of(*change) : std::nullopt;
  return {{"seconds", change ? Json(change->after) : Json()},
          {"gain", ratio ? Json(ratio->first) : Json()},
          {"noise", ratio ? Json(ratio->second) : Json()}};
}

Json isas_json(const Report& report) {
  Json list = Json::array();
  for (std::size_t at = 0; at < report.profile.rungs.size(); ++at) {
    const Rung& rung = report.profile.rungs[at];
    const IsaResult& result = report.gains.isas[at];
    list.push_back({{"name", rung.isa.name},
                    {"outcome", outcome_names[static_cast<std::size_t>(result.outcome)]},
                    {"bytes", rung.bytes},
                    {"runs", rung.runs.size()}});
    list.back().update(gain_json(result.whole));
  }
  return list;
}

Json unit_json(const Report& report, const Unit& unit) {
  return {{"names", report.names_of(unit)},
          {"sources", report.sources_of(unit)},
          {"file", report.profile.functions[unit.functions.front()].file},
          {"share", unit.share}};
}

Json output_json(const Report& report) {
  if (!report.unlike_output) return {};
  const UnlikeOutput& unlike = *report.unlike_output;
  return {
      {"line", unlike.line != 0 ? Json(unlike.line) : Json()},
      {"text", Json::object({{report.profile.rungs[0].isa.name, unlike.lower_text},
                             {report.profile.rungs[unlike.rung].isa.name, unlike.upper_text}})}};
}

}  // namespace

std::string report_json(const Report& report) {
  Json gaining = Json::array(), not_gaining = Json::array(), elsewhere = Json::array();
  for (const Unit& unit : report.gains.gaining) {
    Json& gains = gaining.emplace_back(unit_json(report, unit))["isas"];
    for (const auto& [rung, change] : unit.gains)
      gains[report.profile.rungs[rung].isa.name] = gain_json(change);
  }
  for (std::size_t at = 0; at < report.causes.size(); ++at)
    not_gaining.emplace_back(unit_json(report, report.gains.not_gaining[at]))["cause"] =
        report.causes[at];
  for (const auto& [file, share] : report.elsewhere)
    elsewhere.push_back({{"file", file}, {"share", share}});
  const Json json = {{"schema", 1},
                     {"command", report.command},
                     {"isas", isas_json(report)},
                     {"drop", report.isas(true)},
                     {"gaining", gaining},
                     {"not_gaining", not_gaining},
                     {"not_dispatched", elsewhere},
                     {"output_differs", output_json(report)},
                     {"notes", report.notes},
                     {"plan", report.plan_file ? Json(*report.plan_file) : Json()}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace isakit::tune
