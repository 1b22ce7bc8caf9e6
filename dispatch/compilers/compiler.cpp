#include "dispatch/compilers/compiler.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "dispatch/compilers/dump_text.hpp"
#include "isa/architecture.hpp"
#include "support/error.hpp"
#include "support/glob.hpp"
#include "support/hash.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 16> target_options = {
    "--target",       "-target", "--sysroot",    "-isysroot",     "-B",    "--gcc-",
    "-gcc-toolchain", "-specs",  "--specs",      "--config",      "-arch", "-m32",
    "-mx32",          "-mabi=",  "-mbig-endian", "--driver-mode="};

struct Family {
  std::string_view macro;
  std::unique_ptr<Compiler> (*make)(CompilerTarget, const Cache&);
};

// The first whose macro is defined, since others define GCC's too.
constexpr std::array families = {Family{"_MSC_VER", make_clang_cl}, Family{"__clang__", make_clang},
                                 Family{"__GNUC__", make_gcc}};

Words listing_options() { return {"-dM", "-E", "-x", "c", null_device}; }

std::string stamp_of(const std::string& program) {
  std::error_code ignored;
  const fs::path file = fs::canonical(find_program(program).value_or(fs::path()), ignored);
  return file.u8string() + " " + std::to_string(fs::file_size(file, ignored)) + " " +
         std::to_string(fs::last_write_time(file, ignored).time_since_epoch().count());
}

// A wrapper can answer differently from one day to the next while its own file stays the same.
bool may_be_a_wrapper(const std::string& program) {
  std::error_code ignored;
  const fs::path file = fs::canonical(find_program(program).value_or(fs::path()), ignored);
  std::array<char, 2> start{};
  std::ifstream(file, std::ios::binary).read(start.data(), start.size());
  return start[0] == '#' || !path_in_variable("CCC_OVERRIDE_OPTIONS").empty() ||
         !matches_any({"*gcc*", "*g++*", "*clang*"}, file.filename().u8string());
}

// The predefined macros, and a line with a space first for each system folder.
std::string describe_compiler(const CompilerTarget& target) {
  const Words& command = target.bare_command;
  const Outcome outcome = target.run(command + Words{"-v"} + listing_options());
  const Macros macros = read_macros(outcome.output);
  if (outcome.status != 0 || macros.empty()) {
    throw Error(quoted(join(command, " ")) + " does not answer as GCC and Clang do: it said " +
                first_error(outcome.output) + ". Put one of those right after isacc's options.");
  }
  std::string description;
  for (const auto& [name, value] : macros) description += "#define " + name + " " + value + "\n";
  for (const std::string_view line : split(outcome.output, '\n')) {
    std::error_code ignored;
    if (starts_with(line, " ") && fs::is_directory(fs::u8path(trim(line)), ignored)) {
      description += " " + std::string(trim(line)) + "\n";
    }
  }
  return description;
}

void sort_options(const std::vector<Words>& options, CompilerTarget& target) {
  for (const Words& option : options) {
    const auto starts_it = [&](std::string_view start) {
      return starts_with(option.front(), start);
    };
    const Words& earlier = target.machine_options;
    const bool is_front_end_feature =
        starts_it("-Xclang") && (starts_with(option.back(), "-target-") ||
                                 (!earlier.empty() && starts_with(earlier.back(), "-target-")));
    if (std::any_of(target_options.begin(), target_options.end(), starts_it) || starts_it("-m64")) {
      target.bare_command += option;
    } else if ((starts_it("-m") && !starts_it("-mllvm")) || is_front_end_feature ||
               matches_any({"-f[pP][iI][cCeE]", "-fno-[pP][iI][cCeE]"}, option.front())) {
      target.machine_options += option;
    }
  }
}

// Returns whether isacc serves that platform.
bool read_platform(const Macros& macros, CompilerTarget& target) {
  const auto has = [&](std::string_view macro) { return macros.count(macro) != 0; };
  const auto order = macros.find("__BYTE_ORDER__");
  if (has("__ILP32__") || (order != macros.end() && contains(order->second, "BIG"))) return false;
  for (const Architecture& each : architectures()) {
    if (!has(each.macro)) continue;
    target.arch = each.id;
    if (has("__MINGW64__") && each.has_windows) target.container = Container::coff;
    if (has("_MSC_VER") && each.has_windows && !has("__arm64ec__"))
      target.container = Container::msvc;
    return target.container != Container::elf || (has("__ELF__") && has("__linux__"));
  }
  return false;
}

// Of Visual Studio's C++ library or of Windows' C library, also as xwin lays them out.
bool is_microsofts_header(const std::string& path) {
  const std::string lower = lower_case(path);
  std::error_code ignored;
  if (const std::size_t at = lower.rfind("/crt/include/"); at != nowhere)
    return fs::exists(fs::u8path(path.substr(0, at)) / "crt/include/vcruntime.h", ignored);
  return matches_any(
      {"*/vc/tools/msvc/*/include/*", "*/windows kits/*/include/*", "*/sdk/include/ucrt/*"}, lower);
}

void check_macros(const Isa& isa, const Macros& macros, const Words& command) {
  // As GCC 15 adds FCMA to SVE, which no CPU has without it.
  const FeatureSet harmless = features_named(isa.arch, architecture(isa.arch).often_hidden) &
                              found_with(isa.arch, isa.features);
  for (const Feature& feature : features_of(isa.arch)) {
    const bool is_on = macros.count(feature.macro) != 0;
    const bool is_wanted = includes(isa.features, feature.bit);
    if (is_on == is_wanted || feature.macro.empty() || (is_wanted && feature.flag.empty()) ||
        (is_on && includes(harmless, feature.bit)))
      continue;
    throw Error(
        quoted(join(command, " ")) + " turns " + std::string(feature.name) +
        (is_on ? " on, but " + isa.name + " lacks it" : " off, but " + isa.name + " has it") +
        ". Remove the flag or the compiler wrapper that does so" +
        (is_on ? ", or add the feature to the ISA." : "."));
  }
}

}  // namespace

std::string first_error(std::string_view output) {
  const std::vector<std::string_view> lines = split(trim(output), '\n');
  const auto found = std::find_if(lines.begin(), lines.end(),
                                  [](std::string_view line) { return contains(line, "error"); });
  return quoted(trim(found == lines.end() ? lines.back() : *found));
}

Words CompilerTarget::spelled(const Words& command) const {
  auto first = std::find(command.begin(), command.end(), bare_command.front());
  if (first != command.end()) ++first;
  return Words(command.begin(), first) + dialect->spell({first, command.end()});
}

bool is_toolchain_header(const CompilerTarget& target, std::string_view path) {
  const std::string normal = fs::u8path(path).lexically_normal().generic_u8string();
  if (matches_any(
          {"*/c++/[0-9]*/*", "*/c++/v1/*", "*/lib/gcc*/include*/*", "*/lib*/clang/*/include/*"},
          normal)) {
    return true;
  }
  if (target.container == Container::msvc && is_microsofts_header(normal)) return true;
  return std::any_of(target.system_folders.begin(), target.system_folders.end(), [&](auto& folder) {
    return starts_with(normal,
                       (fs::u8path(folder) / "bits/").lexically_normal().generic_u8string());
  });
}

bool is_installed_header(const CompilerTarget& target, std::string_view path) {
  return std::any_of(target.system_folders.begin(), target.system_folders.end(),
                     [&](const std::string& folder) { return starts_with(path, folder); });
}

Macros read_macros(std::string_view listing) {
  constexpr std::string_view directive = "#define ";
  Macros macros;
  for (std::string_view line : split(listing, '\n')) {
    if (!starts_with(line, directive)) continue;
    line = trim(line.substr(directive.size()));
    const std::size_t space = std::min(line.find(' '), line.size());
    macros.emplace(line.substr(0, space), trim(line.substr(space)));
  }
  return macros;
}

std::unique_ptr<Compiler> identify_compiler(Words command, const std::vector<Words>& options,
                                            const Cache& cache) {
  CompilerTarget target;
  target.bare_command = std::move(command);
  sort_options(options, target);
  target.dialect = &dialect_of(target.bare_command.front(), target.bare_command);
  target.identity = stamp_of(target.bare_command.front()) + "\n" + join(target.bare_command, "\n");
  const auto describe = [&] { return describe_compiler(target); };
  const std::string description = may_be_a_wrapper(target.bare_command.front())
                                      ? describe()
                                      : cache.get("macros\n" + target.identity, describe);
  target.identity += "\n" + hex_digest(description);
  for (const std::string_view line : split(description, '\n')) {
    if (starts_with(line, " ")) target.system_folders.emplace_back(line.substr(1));
  }
  const Macros macros = read_macros(description);
  if (const auto version = macros.find("__VERSION__"); version != macros.end())
    target.version = between(version->second, "\"", "\"");
  for (const Family& family : families) {
    if (macros.count(family.macro) != 0 && read_platform(macros, target))
      return family.make(std::move(target), cache);
  }
  throw Error(
      quoted(join(target.bare_command, " ")) +
      " builds for a platform that isacc cannot rewrite objects for. It supports 64-bit Linux on " +
      architecture_titles("and") + ", and Windows on x86-64. Build without isacc here.");
}

Outcome Compiler::list_macros(const Words& flags) const {
  return target_.run(target_.bare_command + target_.machine_options + flags + listing_options());
}

// A compiler that predates a CPU can still use its features.
Words Compiler::tuning_for(const Isa& isa) const {
  const Words& given = target_.machine_options;
  if (matches_any({"* -mtune=*"}, " " + join(given, " "))) return {};
  for (const std::string& name : isa.tunings) {
    if (list_macros({"-Werror", "-mtune=" + name}).status == 0) return {"-mtune=" + name};
  }
  return {};
}

std::string Compiler::try_flags(const Isa& isa) const {
  if (!isa.flags.empty()) {
    const Outcome outcome = list_macros(isa.flags);
    if (outcome.status != 0)
      throw RejectedFlags(outcome.output.substr(0, outcome.output.find("#define ")));
    return join(isa.flags, " ") + "\n" + outcome.output;
  }
  std::string complaint;
  for (const Words& flags : compiler_flags(isa)) {
    const Words command = target_.bare_command + target_.machine_options + flags;
    const Outcome outcome = target_.run(command + listing_options());
    if (outcome.status == 0) {
      check_macros(isa, read_macros(outcome.output), command);
      return join(flags + tuning_for(isa), " ") + "\n" + outcome.output;
    }
    complaint = first_error(outcome.output);
  }
  const Outcome plain = list_macros({});
  if (plain.status != 0) {
    throw Error("the compiler rejects its flags: it said " + first_error(plain.output) + ".");
  }
  Words lacking;
  const Isa& level = level_of(isa.arch, isa.features);
  for (const Feature& feature : features_of(isa.arch)) {
    if (!includes(isa.features & ~level.features, feature.bit) || feature.flag.empty()) continue;
    const Words alone = compiler_flags({isa.arch, feature.bit, ""}).back();
    if (list_macros(alone).status != 0) lacking.emplace_back(feature.name);
  }
  throw Error("the compiler " + quoted(target_.bare_command.front()) + " is too old for the ISA " +
              isa.name + (lacking.empty() ? "" : ", since it lacks " + listed(lacking, "and")) +
              ": it said " + complaint + ". Use a newer compiler, or leave that ISA out.");
}

const std::string& Compiler::answer_for(const Isa& isa) const {
  const std::string name =
      isa.flags.empty() ? isa.name + " " + join(isa.tunings, " ") : join(isa.flags, " ");
  std::string& answer = answers_[name];
  const std::string key =
      "isa\n" + target_.identity + "\n" + join(target_.machine_options, "\n") + "\n" + name;
  if (answer.empty()) answer = cache_.get(key, [&] { return try_flags(isa); });
  return answer;
}

Words Compiler::flags_for(const Isa& isa) const {
  const std::string_view answer = answer_for(isa);
  return split_response(answer.substr(0, answer.find('\n'))) + workarounds(isa);
}

Isa Compiler::isa_with_flags(const Isa& baseline, const Words& flags) const {
  Isa asked = baseline;
  asked.tunings.clear();
  asked.flags = split_response(between(answer_for(asked), "", "\n")) + flags;
  const Macros macros = macros_for(asked);
  FeatureSet features;
  for (const Feature& feature : features_of(baseline.arch)) {
    if (macros.count(feature.macro) != 0) features |= feature.bit;
  }
  Isa found = isa_with(baseline.arch, features);
  found.flags = asked.flags;
  return found;
}

Macros Compiler::macros_for(const Isa& isa) const { return read_macros(answer_for(isa)); }

}  // namespace isakit
