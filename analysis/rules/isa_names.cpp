#include "analysis/rules/isa_names.hpp"

#include <algorithm>

#include "isa/cpu_models.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Found anywhere in a name, since the names of files do not always set words apart.
constexpr std::string_view marks[] = {
    "avx",       "sse3",       "sse4",        "sse_4",     "bmi2",       "f16c",
    "fma3",      "fma4",       "aesni",       "clmul",     "vnni",       "shani",
    "sha_ni",    "dotprod",    "i8mm",        "sve2",      "armv8",      "armv9",
    "neoverse",  "nehalem",    "sandybridge", "haswell",   "skylake",    "cooperlake",
    "icelake",   "alderlake",  "sapphire",    "znver",     "x86-64-v",   "x86_64_v",
    "x86_v",     "cannonlake", "cascadelake", "bulldozer", "piledriver", "steamroller",
    "excavator", "barcelona",  "prescott",    "penryn",    "dunnington", "westmere",
    "ivybridge", "broadwell",  "thunderx",    "a64fx",     "popcnt",     "rdrand",
    "rdseed",    "gfni",       "neon"};

// Too short to be told from parts of other words.
constexpr std::string_view whole_words[] = {"fma",  "xop", "amx", "sve",   "lse", "bmi", "adx",
                                            "zen4", "spr", "zen", "core2", "skx", "icl", "vaes"};

// Beside those, what the names of the other builds of a library say.
constexpr std::string_view plain_words[] = {
    "sse",   "sse2",   "generic", "plain", "default", "baseline", "compat", "fallback", "x64",
    "glibc", "hwcaps", "x86",     "64",    "v2",      "v3",       "v4",     "def"};

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of("_-./+ ", start), text.size());
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

template <std::size_t count>
bool is_among(const std::string_view (&words)[count], std::string_view word) {
  return std::find(words, words + count, word) != words + count;
}

/// Without scopes, parameters, and what compilers append to clones or file names end in.
std::string own_name(std::string_view symbol) {
  std::string name;
  int depth = 0;
  for (const char letter : demangle(symbol)) {
    if (letter == '(' && depth == 0 && !name.empty() && name.back() != ':' && name.back() != ' ')
      break;
    depth += letter == '<' || letter == '(' || letter == '[' ? 1 : 0;
    if (depth == 0) name += letter;
    depth -= depth != 0 && (letter == '>' || letter == ')' || letter == ']') ? 1 : 0;
  }
  constexpr std::size_t rust_hash = 19;
  if (name.size() > rust_hash && name.compare(name.size() - rust_hash, 3, "::h") == 0)
    name.resize(name.size() - rust_hash);
  name.erase(0, name.find_last_of(": /") + 1);
  const std::size_t first = starts_with(name, "?") ? 1 : 0;  // Microsoft's mangling
  return name.substr(first, name.find_first_of(".@") - first);
}

bool starts_word(const std::string& name, std::size_t at) {
  const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  return name[at - 1] == '_' || (is_upper(name[at]) && !is_upper(name[at - 1]));
}

/// All that code with that suffix may use. `avx2` is also the name of a level, and has FMA and BMI.
FeatureSet features_in_suffix(Arch arch, const std::string& suffix) {
  FeatureSet features;
  if (const std::optional<Isa> isa = find_isa(suffix); isa && isa->arch == arch)
    features = isa->features;
  if (const Feature* feature = find_feature(arch, suffix))
    features |= feature->bit | feature->implies;
  for (const CpuModel& model : cpu_models()) {
    // As in OpenBLAS's _HASWELL and _SKYLAKEX.
    const std::string_view name = model.names.front();
    if (model.arch == arch && starts_with(suffix, name) && suffix.size() <= name.size() + 1)
      features |= model.features;
  }
  return features;
}

}  // namespace

bool is_wide_vector_function(std::string_view name) {
  // The vector function ABI's letters for AVX, AVX2, AVX-512 and SVE.
  return name.size() > 4 && starts_with(name, "_ZGV") && contains("cdes", name.substr(4, 1));
}

bool warns_of(Arch arch, std::string_view name, FeatureSet features) {
  constexpr int most_words = 4;
  if (is_wide_vector_function(name)) return true;
  const std::string own = own_name(name);
  // A feature may take several words, as in sum_sse4_1 and sum_x86_64_v3.
  std::size_t end = own.size();
  for (int words = 0; words < most_words && end != 0; ++words) {
    std::size_t start = end - 1;
    while (start != 0 && !starts_word(own, start)) --start;
    if ((features_in_suffix(arch, lower_case(own.substr(start))) & features).any()) return true;
    end = start - (start != 0 && own[start - 1] == '_' ? 1 : 0);
  }
  return false;
}

bool names_an_isa(std::string_view path) {
  const std::string lower = lower_case(path);
  const std::vector<std::string_view> words = words_of(lower);
  return std::any_of(std::begin(marks), std::end(marks),
                     [&](std::string_view mark) { return contains(lower, mark); }) ||
         std::any_of(words.begin(), words.end(),
                     [](std::string_view word) { return is_among(whole_words, word); });
}

std::string without_isa_words(std::string_view path) {
  const std::string lower = lower_case(path);
  std::string rest;
  for (const std::string_view word : words_of(lower)) {
    if (!names_an_isa(word) && !is_among(plain_words, word)) rest += word;
  }
  return rest;
}

}  // namespace isakit
