// Linux's HWCAP words, and the ID registers whose reading it emulates.
#include "analysis/evaluation/answers.hpp"

namespace isakit::evaluation {
namespace {

/// A feature is present from the value `least` of a four-bit field on.
struct IdField {
  std::uint64_t id_register;
  unsigned position, least;
  std::string_view feature;
};

// As op0:op1:CRn:CRm:op2 stand in an mrs instruction.
constexpr std::uint64_t pfr0 = 0x4020, pfr1 = 0x4021, zfr0 = 0x4024, isar0 = 0x4030, isar1 = 0x4031,
                        isar2 = 0x4032;

constexpr IdField id_fields[] = {
    {isar0, 4, 1, "aes"},      {isar0, 4, 2, "pmull"},   {isar0, 8, 1, "sha1"},
    {isar0, 12, 1, "sha2"},    {isar0, 12, 2, "sha512"}, {isar0, 16, 1, "crc"},
    {isar0, 20, 2, "lse"},     {isar0, 28, 1, "rdm"},    {isar0, 32, 1, "sha3"},
    {isar0, 44, 1, "dotprod"}, {isar1, 20, 1, "rcpc"},   {isar1, 44, 1, "bf16"},
    {isar1, 52, 1, "i8mm"},    {pfr0, 16, 1, "fphp"},    {pfr0, 20, 1, "fp16"},
    {pfr0, 32, 1, "sve"},      {zfr0, 0, 1, "sve2"},     {zfr0, 0, 2, "sve2.1"},
    {isar0, 48, 1, "fp16fml"}, {isar1, 16, 1, "fcma"},   {isar2, 16, 1, "mops"},
    {isar2, 52, 1, "cssc"},    {pfr1, 24, 1, "sme"}};

class ArmAnswers : public Answers {
 public:
  ArmAnswers() : Answers(Arch::aarch64) {
    // The numbers of winnt.h's PF_ARM_*_AVAILABLE.
    windows_features_ = {{19, ""},    {23, ""},     {29, ""},        {30, "aes sha2"},
                         {31, "crc"}, {34, "lse"},  {43, "dotprod"}, {45, "rcpc"},
                         {46, "sve"}, {47, "sve2"}, {48, "sve2.1"}};
  }

  Value of_instruction(FeatureSet cpu, const Value& a, const Value&, int) const override {
    Value answer = Value::unknown(true);
    for (const IdField& field : id_fields) {
      const std::uint64_t mask = std::uint64_t{15} << field.position;
      if (field.id_register != a.bits) continue;
      answer.known |= mask;
      if (has(cpu, field.feature))
        answer.bits = (answer.bits & ~mask) | std::uint64_t{field.least} << field.position;
    }
    return answer;
  }

  bool come_from_system() const override { return true; }

  std::vector<Value> resolver_arguments(FeatureSet cpu) const override {
    constexpr std::uint64_t has_record = std::uint64_t{1} << 62;
    const Value first = auxiliary_entry(cpu, ISAKIT_HWCAP);
    return {spliced(Value::constant(has_record), first, has_record), Value::constant(24), first,
            auxiliary_entry(cpu, ISAKIT_HWCAP2)};
  }

 private:
  Value auxiliary_entry(FeatureSet cpu, std::uint64_t entry) const override {
    constexpr std::uint64_t fp_and_asimd = 3, platform = 15, hwcap3 = 29, hwcap4 = 30;
    if (entry == ISAKIT_HWCAP) return reported(cpu, entry, 0, 0, fp_and_asimd);
    if (entry == ISAKIT_HWCAP2) return reported(cpu, entry, 0, 0);
    return Value::unknown(entry == platform || entry == hwcap3 || entry == hwcap4);
  }
};

}  // namespace

const Answers& aarch64_answers() {
  static const ArmAnswers instance;
  return instance;
}

}  // namespace isakit::evaluation
