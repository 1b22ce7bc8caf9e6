#include "isacheck/cpu/cpu.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "isacheck/cpu/dialect.hpp"
#include "isacheck/cpu/names.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// A raw dump of 1,000 cores takes about 10 MB.
constexpr std::size_t largest_description = std::size_t{64} << 20;

std::string read_description(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
      [](std::FILE* opened) { return opened == stdin ? 0 : std::fclose(opened); });
  std::string text;
  std::array<char, 65536> block;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (text.size() > largest_description) {
      throw Error(fmt::format("it is larger than {} MB, which no description of a CPU is.",
                              largest_description >> 20));
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw Error(fmt::format("it cannot be read: {}.", std::strerror(errno)));
  }
  return text;
}

Cpu cpu_from_file(const std::string& path) {
  try {
    Cpu cpu = parse_description(read_description(path));
    if (cpu.name.empty())
      cpu.name = fmt::format("unnamed {} CPU", levels_of(cpu.features.arch)[0].name);
    return cpu;
  } catch (const Error& error) {
    throw Error(fmt::format("--cpu {}: {}", path == "-" ? "- (standard input)" : quoted(path),
                            error.what()));
  }
}

std::optional<Cpu> find_unchanged(const std::string& argument) {
  if (argument == "native" || argument == "host") return this_machine();
  if (std::optional<Cpu> named = find_named_cpu(argument)) return named;
  if (argument == "-" || access(argument.c_str(), F_OK) == 0) return cpu_from_file(argument);
  return std::nullopt;
}

}  // namespace

Cpu this_machine() {
  Cpu cpu = host_identity();
  cpu.features = host_cpu();
  cpu.is_this_machine = true;
  if (cpu.name.empty()) cpu.name = "this machine's CPU";
  return cpu;
}

Cpu cpu_of(const Isa& isa) { return {isa.name, cpu_with(isa)}; }

Cpu find_cpu(const std::string& argument) {
  if (std::optional<Cpu> cpu = find_unchanged(argument)) return *cpu;
  // A path may hold these marks too, so each is tried as the start of the changes.
  for (std::size_t at = 0; (at = argument.find_first_of("+,", at + 1)) != std::string::npos;) {
    if (const std::optional<Cpu> cpu = find_unchanged(argument.substr(0, at))) {
      return with_changes(*cpu, argument.substr(at));
    }
  }
  if (contains(argument, "/")) return cpu_from_file(argument);
  refuse_cpu_name(argument.substr(0, argument.find_first_of("+,")));
}

NextLevel next_level(const Cpu& cpu) {
  const CpuFeatures& has = cpu.features;
  for (const Isa& level : levels_of(has.arch)) {
    if (includes(has.usable, level.features)) continue;
    return {&level, level.features & ~has.present, level.features & has.present & ~has.usable};
  }
  return {};
}

}  // namespace isakit
