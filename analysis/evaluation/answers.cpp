#include "analysis/evaluation/answers.hpp"

#include <isakit/detail/detect.h>

#include <algorithm>

#include "support/text.hpp"

namespace isakit::evaluation {

Value Answers::reported(FeatureSet cpu, std::uint64_t leaf, std::uint64_t subleaf, int part,
                        std::uint64_t always) const {
  Value answer{always, always, ~always};
  for (const Feature& feature : features_of(arch_)) {
    const isakit_row& row = feature.row;
    if (isakit_leaf_of(&row) != leaf || row.subleaf != subleaf || row.part != part) continue;
    const std::uint64_t field = low_bits(row.width) << row.position;
    const std::uint64_t least = includes(cpu, feature.bit) ? row.least : 0;
    answer.known |= field;
    answer.bits = (answer.bits & ~field) | std::max(answer.bits & field, least << row.position);
  }
  return answer;
}

bool Answers::has(FeatureSet cpu, std::string_view features) const {
  return includes(cpu, features_named(arch_, features));
}

std::optional<Value> Answers::of_call(FeatureSet cpu, std::string_view name,
                                      const Value& argument) const {
  const Value number = computed(Operation::move, argument, {}, 4);
  // An override such as OPENSSL_ia32cap is taken as unset.
  if (ends_with(name, "getenv") || starts_with(name, "GetEnvironmentVariable"))
    return Value::constant(0);
  if (name == "GetEnabledXStateFeatures") return os_state(cpu);
  if (ends_with(name, "getauxval"))
    return number.is_constant() ? auxiliary_entry(cpu, number.bits) : Value::unknown(true);
  if (starts_with(name, "__x86_get_cpu") && ends_with(name, "_feature_leaf") &&
      number.is_constant())
    return Value{0, number.bits * system_row_size, all_bits, system_table_symbol};
  if (name != "IsProcessorFeaturePresent") return std::nullopt;
  for (const WindowsFeature& row : windows_features_) {
    if (number.is_constant() && row.number == number.bits)
      return Value{all_bits, has(cpu, row.features) ? 1U : 0U, row.features.empty() ? 0U : 1U};
  }
  return Value{~std::uint64_t{1}, 0, 1};
}

const Answers& answers_of(Arch arch) {
#define ISAKIT_ANSWERS(arch, ARCH) &arch##_answers(),
  const Answers* const all[] = {ISAKIT_ARCHITECTURES(ISAKIT_ANSWERS)};
#undef ISAKIT_ANSWERS
  return *all[static_cast<std::size_t>(arch)];
}

}  // namespace isakit::evaluation
