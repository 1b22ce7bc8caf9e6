#include "isacheck/run/engines/qemu_model.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "analysis/decoding.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "isacheck/run/engines/cpuid_emulation.hpp"
#include "isacheck/run/trace/command.hpp"
#include "isacheck/run/trace/launch.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

std::string identity_options(const Cpu& cpu) {
  const auto field = [&](int position, unsigned mask) { return cpu.signature >> position & mask; };
  const auto words = [](const std::string& text) { return join(words_of(text, "+.-"), " "); };
  const bool is_plain = std::all_of(cpu.vendor.begin(), cpu.vendor.end(), isalpha);
  return fmt::format("vendor={},family={},model={},stepping={},model-id={}",
                     is_plain && cpu.vendor.size() == 12 ? cpu.vendor : "GenuineIntel",
                     field(8, 0xF) + field(20, 0xFF), field(16, 0xF) << 4 | field(4, 0xF),
                     field(0, 0xF), words(cpu.name));
}

// Versions of qemu differ in what they know and in what they emulate, so the installed one is
// asked.
QemuModel x86_model(const std::string& emulator, const Cpu& cpu) {
  std::vector<std::pair<std::string, FeatureSet>> flags;
  for (const std::string& word : words_of(output_of({emulator, "-cpu", "help"}), ".-")) {
    const Feature* feature = find_feature(Arch::x86_64, word);
    if (feature != nullptr && includes(cpu.features.usable, feature->bit)) {
      flags.emplace_back(word, feature->bit);
    }
  }
  const auto model_with_flags = [&] {
    QemuModel model{emulator, "qemu64," + identity_options(with_identity(cpu)) +
                                  ",pni=off,cx16=off,lahf-lm=off,svm=off,rdtscp=on"};
    for (const auto& [name, bit] : flags) {
      model.option += "," + name + "=on";
      model.features |= bit;
    }
    return model;
  };
  // It warns of each feature as in "CPUID.07H:EBX.avx512f [bit 16]", before it reads the program.
  const std::string warnings =
      output_of({emulator, "-cpu", model_with_flags().option, "/dev/null"});
  const auto is_refused = [&](const auto& flag) {
    return contains(warnings, "." + flag.first + " [");
  };
  flags.erase(std::remove_if(flags.begin(), flags.end(), is_refused), flags.end());
  return model_with_flags();
}

// qemu cannot turn most Arm features off one by one, so this is the least model that has them all.
QemuModel arm_model(const std::string& emulator, const Cpu& cpu) {
  constexpr std::array<std::pair<const char*, const char*>, 5> models = {{
      {"cortex-a53", ""},
      {"a64fx", "lse rdm fp16 fphp sve"},
      {"neoverse-n1", "lse rdm fp16 fphp dotprod rcpc"},
      {"max,sve=off", "lse rdm fp16 fphp dotprod rcpc sha3 sha512 i8mm bf16"},
      {"max", "lse rdm fp16 fphp dotprod rcpc sha3 sha512 i8mm bf16 sve sve2"},
  }};
  const std::string known = output_of({emulator, "-cpu", "help"});
  for (const auto& [option, names] : models) {
    const FeatureSet features =
        features_named(Arch::aarch64, trim(std::string("crc aes pmull sha1 sha2 ") + names));
    if (includes(features, cpu.features.usable) && contains(known, split(option, ',').front())) {
      return {emulator, option, features};
    }
  }
  return {emulator, "", 0};
}

}  // namespace

std::string emulator_name(Arch arch) {
  return arch == Arch::x86_64 ? "qemu-x86_64" : "qemu-aarch64";
}

std::optional<QemuModel> find_qemu_model(const Cpu& cpu) {
  const Arch arch = cpu.features.arch;
  for (const char* const suffix : {"", "-static"}) {
    try {
      const std::string emulator =
          std::filesystem::absolute(find_program(emulator_name(arch) + suffix));
      return arch == Arch::x86_64 ? x86_model(emulator, cpu) : arm_model(emulator, cpu);
    } catch (const LaunchError&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace isakit::run
