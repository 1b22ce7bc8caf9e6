#include "dispatch/compilers/flags.hpp"

#include <algorithm>

#include "isa/architecture.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// The last of the options that say yes or no decides.
bool is_on(const std::vector<Words>& options, std::initializer_list<std::string_view> yes,
           std::initializer_list<std::string_view> no) {
  for (auto option = options.rbegin(); option != options.rend(); ++option) {
    const std::string name = option->front().substr(0, option->front().find('='));
    if (is_among(name, yes)) return true;
    if (is_among(name, no)) return false;
  }
  return false;
}

// What follows the last -O: "0" if there is none.
std::string optimisation_level(const std::vector<Words>& options) {
  std::string level = "0";
  for (const Words& option : options) {
    if (starts_with(option.front(), "-O")) level = option.front().substr(2);
    if (starts_with(option.front(), "--optimize"))
      level = option.front().substr(std::min<std::size_t>(11, option.front().size()));
  }
  return level;
}

bool chose_contraction(const std::vector<Words>& options) {
  return has_option(options, "-ffp-contract=") || has_option(options, "-ffp-model=") ||
         is_on(options, {"-ffast-math"}, {"-fno-fast-math"}) ||
         (optimisation_level(options) == "fast" && !has_option(options, "-fno-fast-math"));
}

bool defines(const std::vector<Words>& options, const std::string& start) {
  return std::any_of(options.begin(), options.end(), [&](const Words& option) {
    return starts_with(join(option, ""), "-D" + start);
  });
}

// Highway's targets can need features that are in no level. Without the waiver it would quietly use
// its lowest for them all.
Words highway_flags(const Compiler& compiler, const std::vector<Words>& options, const Isa& isa) {
  const Architecture& target = architecture(isa.arch);
  Words macros = compiler.highway_macros();
  if (!includes(isa.features, features_named(isa.arch, target.highway_needs))) {
    macros.emplace_back(target.highway_waiver);
  }
  if (!defines(options, "HWY_COMPILE_")) macros.emplace_back("HWY_COMPILE_ONLY_STATIC");
  Words flags;
  for (const std::string& macro : macros) {
    if (!defines(options, macro)) flags.push_back("-D" + macro);
  }
  return flags;
}

}  // namespace

bool is_isa_option(const Words& option) {
  std::string word = join(option, " ");
  const auto take = [&](std::string_view start) {
    const bool is_there = starts_with(word, start);
    if (is_there) word.erase(0, start.size());
    return is_there;
  };
  if (take("-Wa,") || take("-Xassembler ")) return word == "-msse2avx" || take("-march=");
  if (take("-mllvm ")) return take("-mattr=") || take("-mcpu=");
  // GCC's preprocessor is the compiler itself.
  if (!take("-Wp,")) take("-Xpreprocessor ");
  if (!starts_with(word, "-m")) return false;
  const std::string name = word.substr(starts_with(word, "-mno-") ? 5 : 2);
  for (const Architecture& each : architectures()) {
    for (const Feature& feature : features_of(each.id)) {
      if (feature.flag == "-m" + name) return true;
    }
    if (matches_any(split_response(each.other_isa_switches), name)) return true;
  }
  return false;
}

Words remove_isa_options(std::vector<Words>& options) {
  Words removed, baselines;
  for (const Architecture& each : architectures())
    baselines += compiler_flags(levels_of(each.id).front()).front();
  for (const Words& option : options) {
    const std::string text = join(option, " ");
    if (is_isa_option(option) && std::count(baselines.begin(), baselines.end(), text) == 0 &&
        std::find(removed.begin(), removed.end(), text) == removed.end()) {
      removed.push_back(text);
    }
  }
  options.erase(std::remove_if(options.begin(), options.end(), is_isa_option), options.end());
  return removed;
}

Words isa_flags_in(const std::vector<Words>& options) {
  Words flags;
  for (const Words& option : options) {
    if (option.size() == 1 && starts_with(option.front(), "-m") && is_isa_option(option))
      flags += option;
  }
  return flags;
}

Words without_native(Words flags) {
  const auto is_native = [](const std::string& flag) { return contains(flag, "=native"); };
  flags.erase(std::remove_if(flags.begin(), flags.end(), is_native), flags.end());
  return flags;
}

bool has_option(const std::vector<Words>& options, std::string_view start) {
  return std::any_of(options.begin(), options.end(),
                     [&](const Words& option) { return starts_with(option.front(), start); });
}

bool uses_lto(const std::vector<Words>& options) { return is_on(options, {"-flto"}, {"-fno-lto"}); }

Words lto_flags(const std::vector<Words>& options) {
  Words flags;
  for (const Words& option : options) {
    if (starts_with(option.front(), "-flto")) flags += option;
  }
  return flags;
}

Words linker_items(const std::vector<Words>& options) {
  Words items;
  for (const Words& option : options) {
    if (!starts_with(option.front(), "-Wl,") && option.front() != "-Xlinker") continue;
    for (const std::string_view item : split(option.back(), ',')) {
      for (const std::string_view part : split(item, '=')) items.emplace_back(part);
    }
  }
  return items;
}

bool is_for_shared_library(const std::vector<Words>& options) {
  return is_on(options, {"-fPIC", "-fpic"}, {"-fPIE", "-fpie", "-fno-PIC", "-fno-pic"});
}

bool assumes_nothing_of_callees(const std::vector<Words>& options) {
  return is_among(optimisation_level(options), {"0", "g"});
}

NameSet redirected_names(const std::vector<Words>& options) {
  const Words items = linker_items(options);
  NameSet names;
  for (std::size_t at = 0; at + 1 < items.size(); ++at) {
    if (ends_with(items[at], "-wrap") || ends_with(items[at], "-defsym"))
      names.emplace(items[at + 1]);
  }
  return names;
}

bool checks_callee_types(const std::vector<Words>& options) {
  return std::any_of(options.begin(), options.end(), [](const Words& option) {
    const std::string& name = option.front();
    return starts_with(name, "-fsanitize=") &&
           (contains(name, "kcfi") || contains(name, "function") || contains(name, "undefined"));
  });
}

Words meaning_flags(const Compiler& compiler, const std::vector<Words>& options, const Isa& isa,
                    bool is_held) {
  Words flags = compiler.flags_for(isa);
  flags += {"-UISAKIT_ISA", "-DISAKIT_ISA=\"" + isa.name + "\""};
  if (!isa.flags.empty()) return flags;  // the project's own build of it
  // Only some levels can fuse a*b+c, and results must not depend on the CPU.
  if (!architecture(isa.arch).every_cpu_fuses && !chose_contraction(options))
    flags.emplace_back("-ffp-contract=off");
  if (!is_held) flags += highway_flags(compiler, options, isa);
  return flags;
}

Words rewritable_options(const Compiler& compiler, const std::vector<Words>& options) {
  Words words;
  for (const Words& option : compiler.for_rewriting(options)) {
    if (!starts_with(option.front(), "-flto") &&
        !is_among(option.front(), {"-Winvalid-pch", "-fwhole-program-vtables"})) {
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
    } else if (arguments[at] != "-Winvalid-pch" &&
               !matches_glob("[-/]Yu*cmake_pch.*", arguments[at])) {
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
