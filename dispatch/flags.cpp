#include "dispatch/flags.hpp"

#include <algorithm>
#include <array>

#include "dispatch/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Globs for what follows -m or -mno-, besides the table's features: instructions that no ISA can
// name, and switches that put them in.
constexpr std::string_view other_isa_switches =
    "arch=* cpu=* needed sse4 sse5 sse2avx 3dnow* abm amx-* apx* avx10* avx512* avxneconvert "
    "avxvnni* cldemote clzero cmpccxadd crc32 enqcmd evex512 fsgsbase hle hreset invpcid kl lwp "
    "movdir* movrs mwait* pconfig prefetchi prefetchwt1 prfchw ptwrite raoint rdpru serialize sgx "
    "sha512 sm3 sm4 tsxldtrk uintr usermsr wbnoinvd widekl xsave* sve-vector-bits=*";

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// The last of the options that say yes or no decides.
bool is_on(const std::vector<Words>& options, std::initializer_list<std::string_view> yes,
           std::initializer_list<std::string_view> no) {
  for (auto option = options.rbegin(); option != options.rend(); ++option) {
    const std::string name = option->front().substr(0, option->front().find('='));
    if (is_one_of(name, yes)) return true;
    if (is_one_of(name, no)) return false;
  }
  return false;
}

bool chose_contraction(const std::vector<Words>& options) {
  return has_option(options, "-ffp-contract=") || has_option(options, "-ffp-model=") ||
         is_on(options, {"-ffast-math", "-Ofast"}, {"-fno-fast-math"});
}

bool defines(const std::vector<Words>& options, const std::string& start) {
  return std::any_of(options.begin(), options.end(), [&](const Words& option) {
    return starts_with(join(option, ""), "-D" + start);
  });
}

// Highway's targets for v2 and above also need AES and PCLMUL, which are in no level. Without the
// first macro it would quietly use SSSE3 for them all.
Words highway_flags(const Toolchain& toolchain, const std::vector<Words>& options, const Isa& isa) {
  Words macros;
  if (isa.arch == Arch::x86_64) {
    if (!includes(isa.features, parse_isa("x86-64+aes+pclmul").features)) {
      macros.emplace_back("HWY_DISABLE_PCLMUL_AES");
    }
  } else if (!toolchain.is_clang()) {
    macros.emplace_back("TOOLCHAIN_MISS_SYS_AUXV_H");  // or Highway 1.0 assumes Arm's AES
  }
  if (!defines(options, "HWY_COMPILE_")) macros.emplace_back("HWY_COMPILE_ONLY_STATIC");
  Words flags;
  for (const std::string& macro : macros) {
    if (!defines(options, macro)) flags.push_back("-D" + macro);
  }
  return flags;
}

bool file_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::u8path(path), ignored);
}

// A precompiled header holds one ISA's macros. Clang's driver looks for one beside an -include, but
// its front end does not.
std::vector<Words> without_clang_pch(const std::vector<Words>& options) {
  std::vector<Words> kept;
  for (std::size_t at = 0; at < options.size(); ++at) {
    const Words& option = options[at];
    std::string header = option.back();
    if (option == Words{"-Xclang", "-include-pch"}) {
      ++at;
      continue;
    }
    if (option.front() == "-include-pch") header.erase(std::min(header.rfind('.'), header.size()));
    const bool is_precompiled = is_one_of(option.front(), {"-include", "-include-pch"}) &&
                                file_exists(header) &&
                                (file_exists(header + ".pch") || file_exists(header + ".gch"));
    kept.push_back(is_precompiled ? Words{"-Xclang", "-include", "-Xclang", header} : option);
  }
  return kept;
}

}  // namespace

bool is_isa_option(const Words& option) {
  const std::string word =
      option.front() == "-Xassembler" ? "-Wa," + option.back() : option.front();
  if (starts_with(word, "-Wa,")) return word == "-Wa,-msse2avx" || starts_with(word, "-Wa,-march=");
  if (!starts_with(word, "-m")) return false;
  const std::string name = word.substr(starts_with(word, "-mno-") ? 5 : 2);
  const std::vector<Feature>& features = features_of(Arch::x86_64);
  const std::vector<std::string_view> globs = split(other_isa_switches, ' ');
  return std::any_of(features.begin(), features.end(),
                     [&](const Feature& feature) { return feature.flag.substr(2) == name; }) ||
         std::any_of(globs.begin(), globs.end(),
                     [&](std::string_view glob) { return matches_glob(glob, name); });
}

Words remove_isa_options(std::vector<Words>& options) {
  Words removed;
  for (const Words& option : options) {
    const std::string text = join(option, " ");
    if (is_isa_option(option) && !is_one_of(text, {"-march=x86-64", "-march=armv8-a"}) &&
        std::find(removed.begin(), removed.end(), text) == removed.end()) {
      removed.push_back(text);
    }
  }
  options.erase(std::remove_if(options.begin(), options.end(), is_isa_option), options.end());
  return removed;
}

bool has_option(const std::vector<Words>& options, std::string_view start) {
  return std::any_of(options.begin(), options.end(),
                     [&](const Words& option) { return starts_with(option.front(), start); });
}

bool uses_lto(const std::vector<Words>& options) { return is_on(options, {"-flto"}, {"-fno-lto"}); }

bool is_for_shared_library(const std::vector<Words>& options) {
  return is_on(options, {"-fPIC", "-fpic"}, {"-fPIE", "-fpie", "-fno-PIC", "-fno-pic"});
}

Words meaning_flags(const Toolchain& toolchain, const std::vector<Words>& options, const Isa& isa,
                    bool is_held) {
  Words flags = toolchain.flags_for(isa);
  flags += {"-UISAKIT_ISA", "-DISAKIT_ISA=\"" + isa.name + "\""};
  // Only some levels can fuse a*b+c, and results must not depend on the CPU. Every Arm CPU can.
  if (isa.arch == Arch::x86_64 && !chose_contraction(options))
    flags.emplace_back("-ffp-contract=off");
  if (!is_held) flags += highway_flags(toolchain, options, isa);
  return flags;
}

Words rewritable_options(const Toolchain& toolchain, const std::vector<Words>& options) {
  Words words;
  if (!toolchain.is_clang()) {
    // At -O0 too, each string is then a piece that can be compared between variants.
    words.emplace_back("-fmerge-constants");
    // With a section for each function, a source can exceed COFF's usual limit on their number.
    if (toolchain.container() == Container::coff) words.emplace_back("-Wa,-mbig-obj");
    // GCC takes a precompiled header only for the very first file that is included.
    if (has_option(options, "-include")) words += {"-include", null_device};
  }
  for (const Words& option : toolchain.is_clang() ? without_clang_pch(options) : options) {
    if (!starts_with(option.front(), "-flto") &&
        !is_one_of(option.front(), {"-Winvalid-pch", "-fwhole-program-vtables"})) {
      words += option;
    }
  }
  return words + Words{"-fno-lto", "-ffunction-sections", "-fdata-sections"};
}

Words without_cmake_pch(const Words& arguments) {
  Words kept;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (at + 3 < arguments.size() && arguments[at] == "-Xclang" &&
        arguments[at + 1] == "-include-pch" && contains(arguments[at + 3], "cmake_pch.")) {
      at += 3;
    } else if (arguments[at] != "-Winvalid-pch") {
      kept.push_back(arguments[at]);
    }
  }
  return kept;
}

Words flatten(const std::vector<Words>& options) {
  Words words;
  for (const Words& option : options) words += option;
  return words;
}

}  // namespace isakit
