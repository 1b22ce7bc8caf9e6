// Descriptions of x86-64 CPUs. The readers of single tools are in x86_64/.
#include <fmt/format.h>

#include <charconv>

#include "isacheck/cpu/arch/x86_64/cpuid.hpp"
#include "isacheck/cpu/arch/x86_64/readers.hpp"
#include "isacheck/cpu/dialect.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Linux shows none of these. Every CPU with one has AVX-VNNI, which it does show.
FeatureSet hidden_by_linux() {
  return features_named(Arch::x86_64,
                        "avxifma avxvnniint8 avxvnniint16 avxneconvert sha512 sm3 sm4 amx-fp16 "
                        "avx10.1 avx10.2 apx");
}

std::string linux_flags(FeatureSet features) {
  // Those that are not the table's name with '_' for its punctuation.
  static const std::map<std::string_view, std::string_view> spellings = {
      {"sse3", "pni"},
      {"lahf", "lahf_lm"},
      {"lzcnt", "abm"},
      {"pclmul", "pclmulqdq"},
      {"sha", "sha_ni"},
      {"xsave", "xsave xsaveopt"},
      {"pku", "pku ospke"},
      {"avxvnni", "avx_vnni"},
      {"avx512vnni", "avx512_vnni"},
      {"avx512vbmi2", "avx512_vbmi2"},
      {"avx512bitalg", "avx512_bitalg"},
      {"avx512vpopcntdq", "avx512_vpopcntdq"},
      {"avx512bf16", "avx512_bf16"},
      {"avx512fp16", "avx512_fp16"}};
  std::string flags =
      "fpu vme de pse tsc msr pae mce cx8 apic sep mtrr pge mca cmov pat pse36 clflush mmx fxsr "
      "sse sse2 ht syscall nx lm";
  for (const std::string& name : feature_names(Arch::x86_64, features & ~hidden_by_linux())) {
    const auto other = spellings.find(name);
    flags += " " + (other != spellings.end() ? std::string(other->second)
                                             : join(words_of(name, ""), "_"));
  }
  // The table lacks CLZERO, by which archspec knows a Zen.
  return flags + (includes(features, features_named(Arch::x86_64, "sse4a adx")) ? " clzero" : "");
}

// Linux names these after all the levels' features, and a CPU with AVX has one at least.
bool is_near_its_end(const TextField& list) {
  const auto late = {"xsaveopt", "dtherm", "ida",      "arat",
                     "pts",      "npt",    "md_clear", "arch_capabilities"};
  return !list.words.empty() && list.words.front() == "fpu" &&
         std::any_of(late.begin(), late.end(), [&](const char* flag) { return list.holds(flag); });
}

// macOS divides the flags among three keys.
std::optional<Cpu> read_intel_mac(std::string_view text) {
  if (!contains(lower_case(text), "cpu.")) return std::nullopt;
  Flags flags, keys;
  for (const TextField& field : fields_of(text)) {
    if (!contains(field.key, "cpu.") || !ends_with(field.key, "features")) continue;
    keys.insert(field.key.substr(field.key.rfind('.') + 1));
    flags.insert(field.words.begin(), field.words.end());
  }
  if (keys.count("features") == 0 || flags.count("sse2") == 0) return std::nullopt;
  Cpu cpu = cpu_from_flags(Arch::x86_64, flags, true);
  cpu.is_virtual = flags.count("vmm") > 0;
  leave_open(cpu.features, features_named(Arch::x86_64, "xsavec"));
  if (keys.count("extfeatures") == 0 ||
      (keys.count("leaf7_features") == 0 && flags.count("fma") > 0)) {
    cpu.notes.emplace_back(
        "The text lacks machdep.cpu.extfeatures or leaf7_features, so the CPU may have more than "
        "this. Ask for all the output of `sysctl machdep.cpu`.");
  }
  return cpu;
}

class X86 : public Dialect {
 public:
  std::optional<Cpu> read_first(std::string_view text) const override {
    for (const auto reader : {read_raw_dump, read_gcc_options, read_coreinfo, read_intel_mac}) {
      if (std::optional<Cpu> cpu = reader(text)) return cpu;
    }
    return std::nullopt;
  }

  bool is_landmark(std::string_view flag) const override {
    static const Flags landmarks = {"fpu", "tsc",   "sse",        "sse2",
                                    "lm",  "em64t", "hypervisor", "vmm"};
    return landmarks.count(flag) != 0;
  }

  FlagList classify(const TextField& field) const override {
    if (field.holds("fpu") && (field.holds("tsc") || field.holds("sse2"))) return FlagList::whole;
    const bool is_list =
        !field.is_prose && field.holds("sse2") && (field.is_keyed_as_flags() || field.holds("sse"));
    return is_list ? FlagList::partial : FlagList::none;
  }

  void check(const TextField& list, const Cpu& cpu) const override {
    if (list.holds("tsc") && !list.holds("lm") && !list.holds("em64t") &&
        cpu.level() == levels_of(Arch::x86_64).front()) {
      throw Error("its flags lack 'lm', so the list is cut short or the CPU is not a 64-bit one.");
    }
    // Linux names these first, and no CPU has one of them without what it names later.
    const bool lacks_sse3 = !list.holds("pni") && !list.holds("sse3");
    if ((lacks_sse3 && (list.holds("pdpe1gb") || list.holds("arch_perfmon"))) ||
        (list.holds("tsc") && list.holds("lm") && list.holds("pni") && list.holds("ssse3") &&
         !list.holds("lahf_lm"))) {
      throw Error("its list of flags is cut short. Ask for the whole list.");
    }
  }

  bool is_out_of_order(const TextField& list, const Words& line) const override {
    const FeatureSet early = levels_of(Arch::x86_64).back().features;
    const auto is_early = [&](const std::string& word) {
      const Feature* feature = feature_of_flag(Arch::x86_64, word);
      return feature != nullptr && includes(early, feature->bit) && !list.holds(word);
    };
    return is_near_its_end(list) && std::any_of(line.begin(), line.end(), is_early);
  }

  void complete(const TextField& list, Cpu& cpu) const override {
    CpuFeatures& features = cpu.features;
    if (classify(list) == FlagList::partial) {
      // Whoever lists some flags lists the vector ones.
      features.present = features.usable = isa_with(Arch::x86_64, features.present).features;
      FeatureSet others;
      for (const Feature& feature : features_of(Arch::x86_64)) {
        if (!matches_any({"ss*", "avx*", "fma*", "amx*", "xop"}, feature.name))
          others |= feature.bit;
      }
      leave_open(features, others);
      cpu.notes.emplace_back(
          "It lists only some flags. Ask for all the output of `cat /proc/cpuinfo`.");
    } else if (list.words.front() == "fpu" && list.holds("avx") && !is_near_its_end(list)) {
      leave_open(features, all_features);
      cpu.notes.emplace_back("Its list of flags may be cut short. Ask for the whole list.");
    } else if (list.holds("avx_vnni")) {
      leave_open(features, hidden_by_linux());
    }
  }

  std::string cpuinfo_lines(const Cpu& cpu) const override {
    const ModelNumbers numbers = model_numbers(cpu.signature);
    return fmt::format(
        "vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nmodel name\t: {}\nstepping\t: {}\n"
        "flags\t\t: {}\n",
        printable(cpu.vendor), numbers.family, numbers.model, printable(cpu.name), numbers.stepping,
        linux_flags(cpu.features.usable));
  }

  // `isacheck run` shows these to programs, some of which choose their code by the model.
  void identify(std::string_view text, Cpu& cpu) const override {
    if (cpu.signature != 0) return;
    const auto number = [&](std::string_view key) {
      const std::string_view digits = value_of(text, key);
      std::uint32_t value = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), value);
      return value;
    };
    const std::uint32_t family = number("cpu family"), model = number("model");
    const std::uint32_t base_family = std::min(family, 0xFU);
    for (const char* const vendor : {"GenuineIntel", "AuthenticAMD"}) {
      if (family == 0 || !contains(lower_case(text), lower_case(vendor))) continue;
      cpu.vendor = vendor;
      cpu.signature = ((family - base_family) & 0xFF) << 20 | (model & 0xF0) << 12 |
                      base_family << 8 | (model & 0xF) << 4 | (number("stepping") & 0xF);
    }
  }
};

}  // namespace

const Dialect& x86_64_dialect() {
  static const X86 instance;
  return instance;
}

#if defined(__x86_64__)
Cpu host_identity() { return cpu_from_cpuid(host_leaves(), 0); }
#endif

}  // namespace isakit
