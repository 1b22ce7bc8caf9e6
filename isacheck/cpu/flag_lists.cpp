// A list of flags is known by what it holds, since its key may be translated or missing. The hard
// part is its end: it may be wrapped, even inside a word, and a remark such as "no avx2 here" may
// follow it directly.
#include <algorithm>

#include "isacheck/cpu/dialect.hpp"
#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// The first may also be halves of flags, at either end of a wrapped line.
constexpr std::string_view short_words[] = {"a",   "and", "are", "but", "cat", "for",
                                            "has", "i",   "in",  "is",  "it",  "my",
                                            "no",  "not", "of",  "on",  "or",  "the"};
constexpr std::string_view long_words[] = {
    "absent",      "available",   "disabled", "does",      "echo",   "grep",
    "have",        "lacking",     "lacks",    "missing",   "needed", "needs",
    "required",    "requires",    "support",  "supported", "that",   "this",
    "unavailable", "unsupported", "with",     "without"};

bool is_known(std::string_view word) {
  return std::any_of(architectures().begin(), architectures().end(), [&](const Architecture& each) {
    return dialect_of(each.id).is_landmark(word) || feature_of_flag(each.id, word) != nullptr;
  });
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
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool is_inside = i != 0 && i + 1 != words.size();
    if (std::count(std::begin(long_words), std::end(long_words), words[i]) != 0 ||
        (is_inside && std::count(std::begin(short_words), std::end(short_words), words[i]) != 0))
      return true;
  }
  const bool sentence = ends_with(words.back(), ".") && words.back().size() > 1 &&
                        !ends_with(words.back(), "..") && !mostly_flags({words.back()});
  return sentence || text.find_first_of("?!$@/%=") != std::string_view::npos;
}

/// Whether a flag was cut in two between the field and the line.
bool mends(const TextField& field, const Words& line) {
  return !field.words.empty() && !line.empty() && is_known(field.words.back() + line.front());
}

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

  std::vector<TextField> take() { return std::move(fields_); }

 private:
  bool continues(const Words& words, bool prose, bool ends_in_key) const {
    if (fields_.empty() || fields_.back().is_prose || prose || words.empty()) return false;
    if (ends_in_key && !fields_.back().lost_line_ends) return false;
    if (words.front() == "fpu" && fields_.back().holds("fpu")) return false;  // the next list
    for (const Architecture& each : architectures()) {
      if (dialect_of(each.id).is_out_of_order(fields_.back(), words) &&
          !mends(fields_.back(), words))
        return false;
    }
    constexpr std::size_t full_line = 5;
    return !after_gap_ || words.size() >= full_line || mostly_flags(words) ||
           mends(fields_.back(), words);
  }

  void extend(const Words& words) {
    TextField& field = fields_.back();
    const bool mend = mends(field, words);
    if (mend) field.words.back() += words.front();
    field.words.insert(field.words.end(), words.begin() + (mend ? 1 : 0), words.end());
  }

  std::vector<TextField> fields_;
  bool after_gap_ = false;
};

struct List {
  const TextField* field;
  Arch arch;
};

// Some tools sort the features into several lists, of which one may be those that are missing.
void refuse_if_divided(const List& list, const std::vector<TextField>& fields) {
  const auto is_new = [&](const std::string& word) {
    return feature_of_flag(list.arch, word) != nullptr && !list.field->holds(word);
  };
  for (const TextField& field : fields) {
    if (field.is_prose || dialect_of(list.arch).classify(field) != FlagList::none ||
        std::count_if(field.words.begin(), field.words.end(), is_new) < 3)
      continue;
    throw Error(
        "it divides the features among several lists. Ask for the output of `cat /proc/cpuinfo`.");
  }
}

std::vector<List> lists_among(const std::vector<TextField>& fields) {
  std::vector<List> whole, partial;
  for (const TextField& field : fields) {
    for (const Architecture& each : architectures()) {
      const FlagList kind = dialect_of(each.id).classify(field);
      if (kind != FlagList::none)
        (kind == FlagList::whole ? whole : partial).push_back({&field, each.id});
    }
  }
  if (!whole.empty()) return whole;
  for (const List& list : partial) refuse_if_divided(list, fields);
  return partial;
}

// Forums cut long posts. In /proc/cpuinfo other lines follow each list, so such a cut shows.
void drop_cut_copy(std::vector<List>& lists, const std::vector<TextField>& fields) {
  const auto is_bogomips = [](const TextField& field) { return field.key == "bogomips"; };
  if (lists.size() < 2 || lists.back().field != &fields.back() ||
      std::none_of(fields.begin(), fields.end(), is_bogomips)) {
    return;
  }
  const Words& first = lists.front().field->words;
  const Words& last = lists.back().field->words;
  if (last.size() < first.size() && std::equal(last.begin(), last.end() - 1, first.begin())) {
    lists.pop_back();
  }
}

Cpu cpu_of_list(const TextField& list, Arch arch) {
  if (std::any_of(list.words.begin(), list.words.end(),
                  [](const std::string& word) { return contains(word, "..."); })) {
    throw Error("its list of flags is cut short with '...'. Ask for the whole list.");
  }
  Cpu cpu = cpu_from_flags(arch, {list.words.begin(), list.words.end()}, false);
  dialect_of(arch).check(list, cpu);
  dialect_of(arch).complete(list, cpu);
  return cpu;
}

}  // namespace

std::vector<TextField> fields_of(std::string_view text) {
  FieldReader reader;
  for (const std::string_view line : split(text, '\n')) reader.read(line);
  return reader.take();
}

std::optional<Cpu> read_flag_lists(std::string_view text) {
  const std::vector<TextField> fields = fields_of(text);
  std::vector<List> lists = lists_among(fields);
  drop_cut_copy(lists, fields);
  std::vector<Cpu> cores;
  cores.reserve(lists.size());
  for (const List& list : lists) cores.push_back(cpu_of_list(*list.field, list.arch));
  return cores.empty() ? std::nullopt : std::optional(common_to(cores));
}

}  // namespace isakit
