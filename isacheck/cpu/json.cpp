#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "isacheck/cpu/description.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using Json = nlohmann::ordered_json;
constexpr int schema = 1;

Json next_level_json(const Cpu& cpu) {
  const NextLevel next = next_level(cpu);
  if (next.isa == nullptr) return nullptr;
  return {{"level", next.isa->name},
          {"missing", feature_names(cpu.features.arch, next.missing)},
          {"disabled", feature_names(cpu.features.arch, next.disabled)}};
}

// Names that only a later release knows are passed over: no code that this one decodes needs them.
FeatureSet features_in(const Json& cpu, const char* key, Arch arch) {
  FeatureSet features;
  for (const auto& name : cpu.value(key, std::vector<std::string>())) {
    if (const Feature* feature = find_feature(arch, name)) features |= feature->bit;
  }
  return features;
}

// A report without the key `known` is from a release that had these.
constexpr std::pair<Arch, std::string_view> first_known[] = {
    {Arch::x86_64,
     "sse3 ssse3 sse4.1 sse4.2 popcnt cx16 lahf avx avx2 bmi1 bmi2 f16c fma lzcnt movbe xsave "
     "avx512f avx512bw avx512cd avx512dq avx512vl aes pclmul sha gfni vaes vpclmulqdq adx rdrand "
     "rdseed avx512vnni avx512vbmi avx512vbmi2 avx512bitalg avx512vpopcntdq avx512ifma avx512bf16 "
     "avx512fp16 avxvnni avxifma amx-tile amx-int8 amx-bf16 sse4a fma4 xop tbm avx512er clflushopt "
     "clwb rtm pku rdpid waitpkg"},
    {Arch::aarch64,
     "crc lse rdm aes pmull sha1 sha2 sha3 sha512 rcpc fphp fp16 dotprod i8mm bf16 sve sve2"}};

FeatureSet known_to_writer(const Json& cpu, Arch arch) {
  if (cpu.contains("known")) return features_in(cpu, "known", arch);
  for (const auto& [of, names] : first_known) {
    if (of == arch) return features_named(arch, names);
  }
  return {};
}

Cpu cpu_in(const Json& report) {
  if (report.value("schema", schema) > schema) {
    throw Error("it was written by a later isacheck. Upgrade this one.");
  }
  const Json& object = report.at("cpu");
  Cpu cpu = cpu_of(parse_isa(object.at("level").get<std::string>()));
  CpuFeatures& features = cpu.features;
  features.usable |= features_in(object, "features", features.arch);
  features.present = features.usable | features_in(object, "disabled", features.arch);
  features.unknown.reset();
  leave_open(features, ~known_to_writer(object, features.arch));
  cpu.name = object.value("name", cpu.name);
  cpu.is_virtual = object.value("virtual", false);
  cpu.notes = object.value("notes", cpu.notes);
  return cpu;
}

}  // namespace

std::optional<Cpu> read_json(std::string_view text) {
  const std::string lower = lower_case(text);
  const std::size_t key = std::min(lower.find("\"schema\""), lower.find("\"cpu\""));
  const std::size_t start = key == std::string::npos ? key : lower.rfind('{', key);
  if (start == std::string::npos || !contains(lower, "\"level\"")) return std::nullopt;
  const bool keys_intact = contains(text, "\"level\"");
  std::string body(std::string_view(keys_intact ? text : lower).substr(start));
  std::replace(body.begin(), body.end(), '\n', ' ');  // a wrapped line may end inside a string
  try {
    // Reading from a stream stops at the object's end, whatever text follows.
    std::istringstream stream(body);
    Json report;
    stream >> report;
    return cpu_in(report);
  } catch (const Json::exception& error) {
    throw Error("it looks like the output of `isacheck --json`, but is damaged: " +
                printable(error.what()) + ".");
  }
}

nlohmann::ordered_json cpu_json(const Cpu& cpu) {
  const CpuFeatures& features = cpu.features;
  return {{"name", printable(cpu.name)},
          {"level", cpu.level().name},
          {"features", feature_names(features.arch, features.usable)},
          {"disabled", feature_names(features.arch, features.present & ~features.usable)},
          {"known", feature_names(features.arch, ~features.unknown)},
          {"virtual", cpu.is_virtual},
          {"next", next_level_json(cpu)},
          {"notes", cpu.notes}};
}

std::string cpu_report_json(const Cpu& cpu) {
  return Json{{"schema", schema}, {"cpu", cpu_json(cpu)}}.dump(2) + "\n";
}

}  // namespace isakit
