// AArch64 programs under `isacheck run`, and such a machine as its host.
#include <linux/audit.h>

#include "formats/bytes.hpp"
#include "isacheck/run/choice.hpp"
#include "isacheck/run/target.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

/// The kernel's struct sigcontext, up to the first of its records.
struct ArmContext {
  std::uint64_t fault_address;
  std::array<std::uint64_t, 32> general;
  std::uint64_t pc, pstate, padding;
  std::uint32_t magic, size;
};

/// The start of qemu's CPUARMState.
struct ArmState {
  std::array<std::uint32_t, 16> aarch32;
  std::array<std::uint64_t, 32> general;
  std::uint64_t pc;
  std::uint32_t pstate;
  std::uint8_t is_aarch64;
};

class Arm : public Target {
 public:
  std::optional<Registers> signal_context(std::string_view bytes, std::uint64_t) const override {
    constexpr std::uint32_t vector_record = 0x46508001;
    if (bytes.size() < sizeof(ArmContext)) return std::nullopt;
    const auto saved = load<ArmContext>(bytes, 0);
    if (saved.magic != vector_record) return std::nullopt;
    return Registers{Arch::aarch64, saved.pc, {saved.general.begin(), saved.general.end()}};
  }

  std::optional<Registers> qemu_state(std::string_view bytes) const override {
    if (bytes.size() < sizeof(ArmState)) return std::nullopt;
    const auto state = load<ArmState>(bytes, 0);
    if (state.aarch32 != decltype(state.aarch32){} || state.is_aarch64 != 1) return std::nullopt;
    return Registers{Arch::aarch64, state.pc, {state.general.begin(), state.general.end()}};
  }

  // qemu cannot turn most Arm features off one by one, so this is the least model that has them
  // all.
  QemuModel qemu_model(const std::string& emulator, const Cpu& cpu) const override {
    constexpr std::array<std::pair<const char*, const char*>, 5> models = {{
        {"cortex-a53", ""},
        {"a64fx", "lse rdm fp16 fphp sve fcma"},
        {"neoverse-n1", "lse rdm fp16 fphp dotprod rcpc"},
        {"max,sve=off", "lse rdm fp16 fphp dotprod rcpc sha3 sha512 i8mm bf16 fp16fml fcma"},
        {"max", "lse rdm fp16 fphp dotprod rcpc sha3 sha512 i8mm bf16 fp16fml fcma sve sve2 sme"},
    }};
    const std::string known = output_of({emulator, "-cpu", "help"});
    for (const auto& [option, names] : models) {
      const FeatureSet features =
          features_named(Arch::aarch64, std::string("crc aes pmull sha1 sha2 ") + names);
      if (includes(features, essential_features(cpu)) &&
          contains(known, split(option, ',').front())) {
        return {emulator, option, features};
      }
    }
    return {emulator, "", {}};
  }
};

}  // namespace

const Target& aarch64_target() {
  static const Arm instance;
  return instance;
}

#if defined(__aarch64__)

const Arch host_arch = Arch::aarch64;
const std::string_view system_call_instruction{"\x01\x00\x00\xD4", 4};
const std::uint32_t host_audit_arch = AUDIT_ARCH_AARCH64;

SystemCall call_in(const HostRegisters& r) {
  SystemCall call{static_cast<long>(r.regs[8])};
  std::copy_n(r.regs, call.arguments.size(), call.arguments.begin());
  return call;
}

HostRegisters with_argument(HostRegisters r, std::size_t position, std::uint64_t value) {
  r.regs[position] = value;
  return r;
}

Registers portable(const HostRegisters& r) {
  Registers registers{host_arch, r.pc, {std::begin(r.regs), std::end(r.regs)}};
  registers.general.push_back(r.sp);
  return registers;
}

HostRegisters about_to_call(HostRegisters r, std::uint64_t instruction, long number,
                            const SystemCallArguments& arguments) {
  r.pc = instruction;
  r.regs[8] = number;
  std::copy(arguments.begin(), arguments.end(), r.regs);
  return r;
}

std::int64_t result_of_call(const HostRegisters& r) { return static_cast<std::int64_t>(r.regs[0]); }

HostRegisters with_result(HostRegisters r, std::int64_t result) {
  return with_argument(r, 0, static_cast<std::uint64_t>(result));
}

// The result has replaced the first argument.
bool restart_interrupted_call(HostRegisters& /*r*/) { return false; }
std::optional<HostRegisters> rest_of_short_write(const HostRegisters& /*r*/) { return {}; }
std::optional<HostRegisters> after_whole_write(HostRegisters /*first*/,
                                               const HostRegisters& /*rest*/) {
  return {};
}

#endif

}  // namespace isakit::run
