#include "dispatch/checks/wide_vectors.hpp"

#include <algorithm>
#include <unordered_map>

#include "dispatch/compilers/dump_text.hpp"

namespace isakit {
namespace {

constexpr int largest_element = 8, beyond_any_baseline = 1 << 20;

// The size of the type that the words in that range spell; the largest if they spell none.
int element_bytes(const Tokens& tokens, std::size_t begin, std::size_t end) {
  for (std::size_t at = begin; at < end; ++at) {
    const std::string_view word = tokens[at];
    if (is_one_of(word, " char int8_t uint8_t ")) return 1;
    if (is_one_of(word, " short int16_t uint16_t _Float16 ")) return 2;
    if (is_one_of(word, " long double ")) break;
    if (is_one_of(word, " int float int32_t uint32_t ")) return 4;
  }
  return largest_element;
}

// A product of numbers and sizeof; anything else counts as large.
int operand_of(const Tokens& tokens, std::size_t open) {
  long long product = 1;
  for (std::size_t at = open, end = tokens.after_group(open);
       at < end && product < beyond_any_baseline; ++at) {
    std::string_view token = tokens[at];
    if (token == "sizeof") {
      const std::size_t close = tokens.after_group(at + 1);
      product *= element_bytes(tokens, at, close);
      at = close - 1;
    } else if (!is_one_of(token, " ( ) * ")) {
      const int number = take_number(token);
      product *= number == 0 ? beyond_any_baseline : number;
    }
  }
  return static_cast<int>(std::min<long long>(product, beyond_any_baseline));
}

// Whether the token is an attribute that makes a vector of more than `bytes`.
bool makes_wide_vector(const Tokens& tokens, std::size_t at, int bytes) {
  std::string_view word = tokens[at];
  if (!is_vector_attribute(word)) return false;
  if (starts_with(word, "V"))
    return ends_with(tokens[at - 2], "mode") || ends_with(tokens[at - 2], "mode__");
  if (tokens[at + 1] != "(" || !is_one_of(tokens[at - 1], " ( , :: ")) return false;
  std::size_t begin = at;
  while (begin > 0 && !is_one_of(tokens[begin - 1], " ; { } ")) --begin;
  return operand_of(tokens, at + 1) *
             (contains(word, "size") ? 1 : element_bytes(tokens, begin, at)) >
         bytes;
}

class Finder {
 public:
  Finder(const Tokens& tokens, const NameSet& known, int bytes)
      : tokens_(tokens), types_(known.begin(), known.end()), vectors_(types_), bytes_(bytes) {}

  void add(const Declaration& each) {
    const bool holds = holds_one(each);
    found.holders.push_back(holds);
    const bool is_type = each.kind == Declaration::type || each.kind == Declaration::alias;
    if (holds && is_type) types_.insert(each.names.begin(), each.names.end());
    if (each.names.empty() || !each.member.empty()) return;
    if (each.kind == Declaration::alias && holds && names_a_vector(each))
      vectors_.insert(each.names.begin(), each.names.end());
    if (each.kind == Declaration::function) {
      found.functions.try_emplace(each.scope + std::string(each.names.front()), true)
          .first->second &= names_a_vector(each);
    }
    const bool is_first = declared_.insert(each.scope + std::string(each.names.front())).second;
    const std::string_view cause = indirect_call_in(each, file_of(each));
    if (cause.empty() || (!is_first && !is_type)) return;
    for (const std::string_view name : each.names) {
      if (is_type)
        carrying_types_[name] = {cause, each.kind == Declaration::type ? file_of(each) : any_file};
      found.carriers.emplace(each.scope + std::string(name), cause);
    }
  }

  // An intrinsic can give a wide vector to `auto` or to a template.
  bool is_named(std::size_t at) const {
    const std::string_view word = tokens_[at];
    return types_.count(word) != 0 || makes_wide_vector(tokens_, at, bytes_) ||
           (starts_with(word, "_") && (contains(word, "256") || contains(word, "512")));
  }

  WideVectors found;

 private:
  static constexpr std::uint32_t any_file = ~0U;

  std::uint32_t file_of(const Declaration& each) const { return tokens_.list[each.begin].at.file; }

  bool is_by_value(std::size_t at) const {
    const std::size_t next = at + (tokens_[at + 1] == "const" ? 2 : 1);
    return (types_.count(tokens_[at]) != 0 && !is_one_of(tokens_[next], " * & :: ")) ||
           makes_wide_vector(tokens_, at, bytes_);
  }

  // Calls `visit` for each wide vector in the head, with whether it is part of a function's type
  // other than the declared function's own.
  template <class Visit>
  void for_each_value(const Declaration& each, Visit visit) const {
    std::size_t inner_end = 0;
    for (std::size_t at = each.begin; at < each.head_end; ++at) {
      if (tokens_[at] == "=" && each.kind == Declaration::function) return;  // a default argument
      if (tokens_[at] == ":" && tokens_[at - 1] == ")") return;
      if (tokens_[at] == "(" && at != each.parameters && !is_operand(at))
        inner_end = std::max(inner_end, tokens_.after_group(at));
      if (is_one_of(tokens_[at], " sizeof alignof _Alignof alignas _Alignas "))
        at = tokens_.after_group(at + 1) - 1;
      if (!is_by_value(at)) continue;
      const bool opens_a_list =
          tokens_[at + 1] == "(" || (each.kind == Declaration::alias && is_word(tokens_[at + 1]) &&
                                     !takes_an_operand(tokens_[at + 1]) && tokens_[at + 2] == "(");
      visit(types_.count(tokens_[at]) != 0 &&
            (at < inner_end ||
             (opens_a_list && at + 1 != each.parameters && !points_to_array(at + 1))));
    }
  }

  bool names_a_vector(const Declaration& each) const {
    for (std::size_t at = each.begin; at < each.head_end && tokens_[at] != "<" &&
                                      (tokens_[at] != "=" || each.kind == Declaration::alias);
         ++at) {
      if (is_by_value(at) &&
          (vectors_.count(tokens_[at]) != 0 || is_vector_attribute(tokens_[at])) &&
          !points_to_array(at + 1) && tokens_[at + 1] != "[" && tokens_[at + 2] != "[")
        return true;
    }
    return false;
  }

  bool is_operand(std::size_t open) const {
    return takes_an_operand(tokens_[open - 1]) || tokens_[open - 1] == "(" ||
           tokens_[open - 1] == "operator";
  }

  bool points_to_array(std::size_t open) const {
    return tokens_[open] == "(" && tokens_[tokens_.after_group(open)] == "[";
  }

  bool holds_one(const Declaration& each) const {
    if (each.kind == Declaration::type) {
      return std::any_of(each.members.begin(), each.members.end(),
                         [&](const Declaration& member) { return holds_one(member); }) ||
             has_wide_base(each);
    }
    bool holds = false;
    if (each.kind != Declaration::function)
      for_each_value(each, [&](bool is_called) { holds |= !is_called; });
    return holds;
  }

  bool has_wide_base(const Declaration& type) const {
    for (std::size_t at = type.begin; at < type.end && tokens_[at] != "{"; ++at) {
      if (is_by_value(at) && is_one_of(tokens_[at - 1], " : , public protected private "))
        return true;
    }
    return false;
  }

  // A class counts only in the file that defines it. Elsewhere some sources may see an opaque
  // handle, and all the sources of a set must agree on the answer.
  std::string_view indirect_call_in(const Declaration& each, std::uint32_t file) const {
    for (const Declaration& member : each.members) {
      if (const std::string_view cause = indirect_call_in(member, file); !cause.empty())
        return cause;
    }
    bool has_call = false;
    if (each.kind != Declaration::type)
      for_each_value(each, [&](bool is_called) { has_call |= is_called || each.is_virtual; });
    if (has_call && !each.names.empty()) return each.names.front();
    for (std::size_t at = each.begin; at < each.head_end && tokens_[at] != "{"; ++at) {
      const auto type = carrying_types_.find(tokens_[at]);
      if (type != carrying_types_.end() &&
          (type->second.second == any_file || type->second.second == file))
        return type->second.first;
    }
    return {};
  }

  const Tokens& tokens_;
  std::unordered_set<std::string_view> types_, vectors_;  // the second without classes
  std::unordered_set<std::string> declared_;
  std::unordered_map<std::string_view, std::pair<std::string_view, std::uint32_t>> carrying_types_;
  int bytes_;
};

}  // namespace

bool is_vector_attribute(std::string_view word) {
  const bool is_mode = word.size() > 3 && word.size() < 7 && word[0] == 'V' && word[1] > '0' &&
                       word[1] <= '9' && (word.back() == 'I' || word.back() == 'F');
  return is_mode ||
         (word.size() > 10 &&
          is_one_of(word, " vector_size __vector_size__ ext_vector_type __ext_vector_type__ "));
}

NameSet wide_typedefs(std::string_view text, int bytes) {
  NameSet names;
  for (std::size_t at = text.find("vector_size"); at != nowhere;
       at = text.find("vector_size", at + 1)) {
    const std::size_t begin = text.rfind("typedef", at);
    if (begin == nowhere || text.find(';', begin) < at) continue;
    const Tokens tokens = tokenise(text.substr(begin, text.find(';', at) - begin));
    const Outline outline = outline_of(tokens);
    if (outline.declarations.empty() || !find_wide_vectors(tokens, outline, {}, bytes).holders[0])
      continue;
    for (const std::string_view name : outline.declarations.front().names) names.emplace(name);
  }
  return names;
}

WideVectors find_wide_vectors(const Tokens& tokens, const Outline& outline, const NameSet& known,
                              int bytes) {
  Finder finder(tokens, known, bytes);
  for (std::size_t at = 0; at < tokens.list.size() && !finder.found.is_used; ++at)
    finder.found.is_used = finder.is_named(at);
  if (!finder.found.is_used) finder.found.holders.resize(outline.declarations.size());
  for (std::size_t at = 0; at < outline.declarations.size() && finder.found.is_used; ++at)
    finder.add(outline.declarations[at]);
  return std::move(finder.found);
}

}  // namespace isakit
