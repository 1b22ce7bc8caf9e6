#include "dispatch/toolchain.hpp"

#include <algorithm>
#include <array>

#include "dispatch/process.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 15> target_options = {
    "--target", "-target",  "--sysroot", "-isysroot", "-B",    "--gcc-", "-gcc-toolchain", "-specs",
    "--specs",  "--config", "-arch",     "-m32",      "-mx32", "-mabi=", "-mbig-endian"};
constexpr std::array<std::string_view, 9> telling_macros = {
    "__clang__", "__GNUC__",  "__x86_64__",  "__aarch64__",  "__ILP32__",
    "__ELF__",   "__linux__", "__MINGW64__", "__AARCH64EB__"};

Words listing_options() { return {"-dM", "-E", "-x", "c", null_device}; }

std::string first_error(std::string_view output) {
  const std::vector<std::string_view> lines = split(trim(output), '\n');
  const auto found = std::find_if(lines.begin(), lines.end(),
                                  [](std::string_view line) { return contains(line, "error"); });
  return quoted(trim(found == lines.end() ? lines.back() : *found));
}

std::string stamp_of(const std::string& program) {
  std::error_code ignored;
  const fs::path file = fs::canonical(find_program(program).value_or(fs::path()), ignored);
  return file.u8string() + " " + std::to_string(fs::file_size(file, ignored)) + " " +
         std::to_string(fs::last_write_time(file, ignored).time_since_epoch().count());
}

// One line for each telling macro that is defined, and one with a space first for each system
// folder.
std::string describe_compiler(const Words& command) {
  const Outcome outcome = run_captured(command + Words{"-v"} + listing_options());
  const Macros macros = read_macros(outcome.output);
  if (outcome.status != 0 || macros.empty()) {
    throw Error(quoted(join(command, " ")) + " does not answer as GCC and Clang do: it said " +
                first_error(outcome.output) + ". Put one of those right after isacc's options.");
  }
  std::string description;
  for (const std::string_view macro : telling_macros) {
    if (macros.count(macro) != 0) description += std::string(macro) + "\n";
  }
  for (const std::string_view line : split(outcome.output, '\n')) {
    std::error_code ignored;
    if (starts_with(line, " ") && fs::is_directory(fs::u8path(trim(line)), ignored)) {
      description += " " + std::string(trim(line)) + "\n";
    }
  }
  return description;
}

// The spellings to try. Compilers before GCC 11 and Clang 12 have no names for the levels.
std::vector<Words> spellings_of(const Isa& isa) {
  const Isa& level = level_of(isa.arch, isa.features);
  Words all, extras;
  for (const Feature& feature : features_of(isa.arch)) {
    if (!includes(isa.features, feature.bit) || feature.flag.empty()) continue;
    all.emplace_back(feature.flag);
    if (!includes(level.features, feature.bit)) extras.emplace_back(feature.flag);
  }
  if (isa.arch == Arch::x86_64) {
    return {Words{"-march=" + level.name} + extras, Words{"-march=x86-64"} + all};
  }
  const bool is_v8_2 = includes(isa.features, find_feature(isa.arch, "rdm")->bit);
  return {{(is_v8_2 ? "-march=armv8.2-a" : "-march=armv8-a") + join(all, "")}};
}

void check_macros(const Isa& isa, const Macros& macros, const Words& command) {
  for (const Feature& feature : features_of(isa.arch)) {
    const bool is_on = macros.count(feature.macro) != 0;
    const bool is_wanted = includes(isa.features, feature.bit);
    if (is_on == is_wanted || feature.macro.empty() || (is_wanted && feature.flag.empty()))
      continue;
    throw Error(
        quoted(join(command, " ")) + " turns " + std::string(feature.name) +
        (is_on ? " on, but " + isa.name + " lacks it" : " off, but " + isa.name + " has it") +
        ". Remove the flag or the compiler wrapper that does so, or compile the source "
        "once, with KEEP_FLAGS or --keep.");
  }
}

}  // namespace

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

Toolchain::Toolchain(Words compiler, const std::vector<Words>& options, const Cache& cache)
    : cache_(cache), bare_command_(std::move(compiler)) {
  for (const Words& option : options) {
    const auto starts_it = [&](std::string_view start) {
      return starts_with(option.front(), start);
    };
    const bool is_clang_feature =
        starts_it("-Xclang") &&
        (starts_with(option.back(), "-target-") ||
         (!machine_options_.empty() && starts_with(machine_options_.back(), "-target-")));
    if (std::any_of(target_options.begin(), target_options.end(), starts_it) || starts_it("-m64")) {
      bare_command_ += option;
    } else if ((starts_it("-m") && !starts_it("-mllvm")) || is_clang_feature) {
      machine_options_ += option;
    }
  }
  identity_ = stamp_of(bare_command_.front()) + "\n" + join(bare_command_, "\n");
  const std::string description =
      cache.get("compiler\n" + identity_, [&] { return describe_compiler(bare_command_); });
  for (const std::string_view line : split(description, '\n')) {
    if (starts_with(line, " ")) system_folders_.emplace_back(line.substr(1));
  }
  const auto has = [&](const std::string& macro) { return contains(description, macro + "\n"); };
  is_clang_ = has("__clang__");
  arch_ = has("__aarch64__") ? Arch::aarch64 : Arch::x86_64;
  const bool is_64_bit = (has("__x86_64__") || has("__aarch64__")) && !has("__ILP32__");
  const bool is_linux = has("__ELF__") && has("__linux__") && !has("__AARCH64EB__");
  if (has("__MINGW64__") && arch_ == Arch::x86_64) container_ = Container::coff;
  if (!is_64_bit || (!is_linux && container_ != Container::coff)) {
    throw Error(quoted(join(bare_command_, " ")) +
                " builds for a platform that isacc cannot rewrite objects for. It supports 64-bit "
                "Linux on x86-64 and AArch64, and MinGW on x86-64. Build without isacc here.");
  }
}

std::string Toolchain::find_flags(const Isa& isa) const {
  std::string complaint;
  for (const Words& flags : spellings_of(isa)) {
    const Words command = bare_command_ + machine_options_ + flags;
    const Outcome outcome = run_captured(command + listing_options());
    if (outcome.status == 0) {
      check_macros(isa, read_macros(outcome.output), command);
      return join(flags, " ");
    }
    complaint = first_error(outcome.output);
  }
  const Outcome plain = run_captured(bare_command_ + machine_options_ + listing_options());
  if (plain.status != 0) {
    throw Error("the compiler rejects its flags: it said " + first_error(plain.output) + ".");
  }
  throw Error("the compiler " + quoted(bare_command_.front()) + " is too old for the ISA " +
              isa.name + ": it said " + complaint +
              ". Use a newer compiler, or leave that ISA out.");
}

Words Toolchain::flags_for(const Isa& isa) const {
  const std::string key =
      "flags\n" + identity_ + "\n" + join(machine_options_, "\n") + "\n" + isa.name;
  Words flags = split_response(cache_.get(key, [&] { return find_flags(isa); }));
  // On Windows GCC cannot align the stack beyond 16 bytes, but spills wider vectors as if it had.
  if (container_ == Container::coff && !is_clang_ &&
      includes(isa.features, find_feature(isa.arch, "avx")->bit)) {
    flags.emplace_back("-Wa,-muse-unaligned-vector-move");
  }
  return flags;
}

}  // namespace isakit
