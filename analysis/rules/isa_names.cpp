#include "analysis/rules/isa_names.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace isakit {
namespace {

// Found anywhere in a name, since mangled and camel-case names do not set words apart.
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

}  // namespace

bool is_wide_vector_function(std::string_view name) {
  // The vector function ABI's letters for AVX, AVX2, AVX-512 and SVE.
  return name.size() > 4 && starts_with(name, "_ZGV") && contains("cdes", name.substr(4, 1));
}

bool names_an_isa(std::string_view name) {
  if (is_wide_vector_function(name)) return true;
  const std::string lower = lower_case(name);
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
