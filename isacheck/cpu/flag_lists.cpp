// A list of flags is known by what it holds, since its key may be translated or missing. The hard
// part is its end: it may be wrapped, even inside a word, and a remark such as "no avx2 here" may
// follow it directly.
#include <algorithm>
#include <array>

#include "isacheck/cpu/description.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using Words = std::vector<std::string>;

// Flags that are no features, but tell something about the list.
constexpr std::array<std::string_view, 10> landmarks = {
    "fpu", "tsc", "sse", "sse2", "lm", "em64t", "hypervisor", "vmm", "asimd", "vfp"};

constexpr std::array<std::string_view, 30> prose_words = {
    "a",    "and", "are", "but", "cat",     "does",  "echo",    "for",  "grep",  "has",
    "have", "i",   "in",  "is",  "it",      "lacks", "missing", "my",   "needs", "no",
    "not",  "of",  "on",  "or",  "support", "that",  "the",     "this", "with",  "without"};

template <class Range>
bool has(const Range& range, std::string_view word) {
  return std::find(range.begin(), range.end(), word) != range.end();
}

bool is_known(std::string_view word) {
  return has(landmarks, word) || feature_of_flag(Arch::x86_64, word) != nullptr ||
         feature_of_flag(Arch::aarch64, word) != nullptr;
}

bool mostly_flags(const Words& words) {
  const auto flags = std::count_if(words.begin(), words.end(), [](const std::string& word) {
    return word.find_first_of("_0123456789") != std::string::npos || is_known(word);
  });
  return 2 * static_cast<std::size_t>(flags) > words.size();
}

bool is_prose(std::string_view text, const Words& words) {
  if (words.empty()) return false;
  if (words.size() > 1 && (words[0] == "no" || words[0] == "not")) return true;
  // The first and the last word may be halves of flags.
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    if (has(prose_words, words[i])) return true;
  }
  const bool sentence = ends_with(words.back(), ".") && words.back().size() > 1 &&
                        !ends_with(words.back(), "..") && !mostly_flags({words.back()});
  return sentence || text.find_first_of("?!$@/%=") != std::string_view::npos;
}

/// What follows a colon, or starts a line, with the lines that continue it.
struct Field {
  std::string key;  ///< its last word
  Words words;
  bool is_prose = false;
  bool lost_line_ends = false;

  bool holds(std::string_view word) const { return has(words, word); }
  bool mends_with(const Words& line) const {
    return !words.empty() && !line.empty() && is_known(words.back() + line.front());
  }
};

class FieldReader {
 public:
  void read(std::string_view line) {
    const std::vector<std::string_view> pieces = split(line, ':');
    Words previous;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      Words words = words_of(pieces[i], "_.");
      const bool prose = is_prose(pieces[i], words);
      if (i > 0) {
        fields_.push_back({previous.empty() ? "" : previous.back(), words, prose, i > 1});
      } else if (continues(words, prose, pieces.size() > 1)) {
        extend(words);
      } else if (!words.empty()) {
        fields_.push_back({"", words, prose});
      }
      previous = std::move(words);
    }
    after_gap_ = pieces.size() == 1 && previous.empty();
  }

  std::vector<Field> take() { return std::move(fields_); }

 private:
  bool continues(const Words& words, bool prose, bool ends_in_key) const {
    if (fields_.empty() || fields_.back().is_prose || prose || words.empty()) return false;
    if (ends_in_key && !fields_.back().lost_line_ends) return false;
    if (words.front() == "fpu" && fields_.back().holds("fpu")) return false;  // the next list
    constexpr std::size_t full_line = 5;
    return !after_gap_ || words.size() >= full_line || mostly_flags(words) ||
           fields_.back().mends_with(words);
  }

  void extend(const Words& words) {
    Field& field = fields_.back();
    const bool mend = field.mends_with(words);
    if (mend) field.words.back() += words.front();
    field.words.insert(field.words.end(), words.begin() + (mend ? 1 : 0), words.end());
  }

  std::vector<Field> fields_;
  bool after_gap_ = false;
};

std::vector<Field> fields_of(std::string_view text) {
  FieldReader reader;
  for (const std::string_view line : split(text, '\n')) reader.read(line);
  return reader.take();
}

bool is_whole_x86_list(const Field& field) {
  return field.holds("fpu") && (field.holds("tsc") || field.holds("sse2"));
}

bool is_arm_list(const Field& field) { return field.holds("asimd") && field.holds("fp"); }

// Written by hand, or by a tool that shows only the vector features.
bool is_short_list(const Field& field) {
  const bool keyed = field.key == "flags" || field.key == "features";
  return (field.holds("sse2") && (keyed || field.holds("sse"))) || (keyed && field.holds("asimd"));
}

std::vector<const Field*> lists_among(const std::vector<Field>& fields) {
  std::vector<const Field*> whole, partial;
  for (const Field& field : fields) {
    if (is_whole_x86_list(field) || (is_arm_list(field) && !field.is_prose)) {
      whole.push_back(&field);
    } else if (!field.is_prose && is_short_list(field)) {
      partial.push_back(&field);
    }
  }
  return whole.empty() ? partial : whole;
}

// Forums cut long posts. In /proc/cpuinfo other lines follow each list, so such a cut shows.
void drop_cut_copy(std::vector<const Field*>& lists, const std::vector<Field>& fields) {
  const auto is_bogomips = [](const Field& field) { return field.key == "bogomips"; };
  if (lists.size() < 2 || lists.back() != &fields.back() ||
      std::none_of(fields.begin(), fields.end(), is_bogomips)) {
    return;
  }
  const Words& first = lists.front()->words;
  const Words& last = lists.back()->words;
  if (last.size() < first.size() && std::equal(last.begin(), last.end() - 1, first.begin())) {
    lists.pop_back();
  }
}

Cpu cpu_of_list(const Field& list) {
  if (std::any_of(list.words.begin(), list.words.end(),
                  [](const std::string& word) { return contains(word, "..."); })) {
    throw Error("its list of flags is cut short with '...'. Ask for the whole list.");
  }
  const Arch arch = list.holds("asimd") ? Arch::aarch64 : Arch::x86_64;
  Cpu cpu = cpu_from_flags(arch, {list.words.begin(), list.words.end()}, false);
  if (arch == Arch::x86_64 && list.holds("tsc") && !list.holds("lm") && !list.holds("em64t") &&
      cpu.level() == levels_of(arch).front()) {
    throw Error("its flags lack 'lm', so the list is cut short or the CPU is not a 64-bit one.");
  }
  return cpu;
}

// macOS divides the flags among three keys.
std::optional<Cpu> read_intel_mac(const std::vector<Field>& fields) {
  Flags flags, keys;
  for (const Field& field : fields) {
    if (!contains(field.key, "cpu.") || !ends_with(field.key, "features")) continue;
    keys.insert(field.key.substr(field.key.rfind('.') + 1));
    flags.insert(field.words.begin(), field.words.end());
  }
  if (keys.count("features") == 0 || flags.count("sse2") == 0) return std::nullopt;
  Cpu cpu = cpu_from_flags(Arch::x86_64, flags, true);
  cpu.is_virtual = flags.count("vmm") > 0;
  if (keys.count("extfeatures") == 0 ||
      (keys.count("leaf7_features") == 0 && flags.count("fma") > 0)) {
    cpu.notes.emplace_back(
        "The text lacks machdep.cpu.extfeatures or leaf7_features, so the CPU may have more than "
        "this. Ask for all the output of `sysctl machdep.cpu`.");
  }
  return cpu;
}

}  // namespace

std::optional<Cpu> read_flag_lists(std::string_view text) {
  const std::vector<Field> fields = fields_of(text);
  if (std::optional<Cpu> mac = read_intel_mac(fields)) return mac;
  std::vector<const Field*> lists = lists_among(fields);
  drop_cut_copy(lists, fields);
  std::vector<Cpu> cores;
  cores.reserve(lists.size());
  for (const Field* list : lists) cores.push_back(cpu_of_list(*list));
  if (!cores.empty()) return common_to(cores);
  for (const Field& field : fields) {
    if (field.key == "features" && field.holds("vfp")) {
      throw Error("it has the flags of a 32-bit Arm system. isakit knows x86-64 and AArch64.");
    }
  }
  return std::nullopt;
}

}  // namespace isakit
