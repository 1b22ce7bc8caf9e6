#include "isacheck/cpu/arch/x86_64/cpuid.hpp"

#include <isakit/detail/detect.h>

#include <cstring>

#include "formats/bytes.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr unsigned hypervisor_bit = 31;

struct Recording {
  const CpuidLeaves* leaves;
  std::uint32_t xcr0;
};

void recorded_answer(const void* source, isakit_answer* question) {
  const auto& recording = *static_cast<const Recording*>(source);
  const CpuidAnswer answer = question->leaf == ISAKIT_XCR0_LEAF
                                 ? CpuidAnswer{recording.xcr0}
                                 : answer_of(*recording.leaves, question->leaf, question->subleaf);
  std::memcpy(question->parts, answer.data(), sizeof answer);
}

std::string without_padding(const std::string& text) {
  return std::string(trim(std::string_view(text).substr(0, text.find('\0'))));
}

std::string vendor_of(const CpuidLeaves& leaves) {
  std::string vendor;
  for (const CpuidRegister part : {ebx, edx, ecx}) append(vendor, answer_of(leaves, 0)[part]);
  return without_padding(vendor);
}

std::string brand_of(const CpuidLeaves& leaves) {
  std::string brand;
  if (answer_of(leaves, first_extended_leaf)[eax] < last_brand_leaf) return brand;
  for (std::uint32_t leaf = first_brand_leaf; leaf <= last_brand_leaf; ++leaf) {
    append(brand, answer_of(leaves, leaf));
  }
  return without_padding(brand);
}

}  // namespace

ModelNumbers model_numbers(std::uint32_t signature) {
  const auto field = [&](int position, unsigned mask) { return signature >> position & mask; };
  return {field(8, 0xF) + field(20, 0xFF), field(16, 0xF) << 4 | field(4, 0xF), field(0, 0xF)};
}

CpuidAnswer answer_of(const CpuidLeaves& leaves, std::uint32_t leaf, std::uint32_t subleaf) {
  const auto found = leaves.find({leaf, subleaf});
  return found == leaves.end() ? CpuidAnswer{} : found->second;
}

Cpu cpu_from_cpuid(const CpuidLeaves& leaves, std::uint32_t xcr0) {
  const CpuidAnswer basic = answer_of(leaves, basic_features_leaf);
  const Recording recording{&leaves, xcr0};
  Cpu cpu{brand_of(leaves), detect_features(Arch::x86_64, recorded_answer, &recording)};
  cpu.is_virtual = (basic[ecx] >> hypervisor_bit & 1) != 0;
  cpu.signature = basic[eax];
  cpu.vendor = vendor_of(leaves);
  return cpu;
}

#if defined(__x86_64__)
CpuidAnswer host_cpuid(std::uint32_t leaf, std::uint32_t subleaf) {
  isakit_answer answer{leaf, subleaf, {}};
  isakit_ask_host(nullptr, &answer);
  return {answer.parts[eax], answer.parts[ebx], answer.parts[ecx], answer.parts[edx]};
}

CpuidLeaves host_leaves() {
  CpuidLeaves leaves = {{{0, 0}, host_cpuid(0, 0)},
                        {{basic_features_leaf, 0}, host_cpuid(basic_features_leaf, 0)}};
  for (std::uint32_t leaf = first_extended_leaf; leaf <= last_brand_leaf; ++leaf) {
    leaves[{leaf, 0}] = host_cpuid(leaf, 0);
  }
  return leaves;
}
#endif

}  // namespace isakit
