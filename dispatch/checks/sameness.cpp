#include "dispatch/checks/sameness.hpp"

#include <algorithm>
#include <array>

#include "dispatch/checks/symbol_names.hpp"
#include "dispatch/rewrite/reachability.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using Names = std::unordered_set<std::string_view>;

// The language and its library find these by the types of their arguments, with no word for it in
// the text that was read.
constexpr std::string_view unspelled_calls =
    " operator swap iter_swap iter_move begin end rbegin rend size data empty get make_error_code"
    " make_error_condition strong_order weak_order partial_order from_stream abs sqrt ";

constexpr std::string_view emitting_attributes =
    " used __used__ constructor __constructor__ destructor __destructor__ dllexport __dllexport__"
    " alias __alias__ ifunc __ifunc__ ";

// Their strings hold the names of symbols.
constexpr std::string_view naming_keywords =
    " asm __asm __asm__ alias __alias__ ifunc __ifunc__ weakref __weakref__ ";

void mix(std::size_t& digest, std::string_view text) {
  mix_digest(digest, std::hash<std::string_view>()(text));
}

void mix_pragma(std::string_view pragma, std::size_t& digest, Names& words) {
  const bool only_steers_messages =
      contains(pragma, " diagnostic ") || contains(pragma, " system_header") ||
      starts_with(pragma, "pragma warning") || starts_with(pragma, "pragma message");
  if (only_steers_messages) return;
  mix(digest, pragma);
  for_each_word(pragma, [&](std::string_view word) { words.insert(word); });
}

}  // namespace

class Sameness::TextReader {
 public:
  TextReader(const Reading& reading, const NameSet& wide_types, bool is_c)
      : reading_(reading), tokens_(reading.tokens), wide_types_(wide_types), is_c_(is_c) {}

  Text read() {
    for (const Declaration& each : reading_.outline.declarations) {
      for (const std::string_view name : each.names) {
        if (each.kind == Declaration::type || each.kind == Declaration::alias)
          types_[name].push_back(&each);
        if (each.kind == Declaration::variable && has_one_of(each.begin, each.head_end, " extern "))
          externs_.insert(name);
      }
    }
    tells_lines_ = has_one_of(0, tokens_.list.size(), " __builtin_LINE source_location ");
    for (const Declaration& each : reading_.outline.declarations) {
      read_gap_before(each.begin);
      add(each);
      at_ = each.end;
    }
    read_gap_before(tokens_.list.size());
    return std::move(text_);
  }

 private:
  bool has_one_of(std::size_t begin, std::size_t end, std::string_view words) const {
    while (begin < end && !is_one_of(tokens_[begin], words)) ++begin;
    return begin < end;
  }

  // Between declarations lie the heads of namespaces, inline ones too, and of linkage blocks.
  void read_gap_before(std::size_t end) {
    std::size_t digest = 0;
    Names words;
    for (auto each = tokens_.pragmas.lower_bound(at_);
         each != tokens_.pragmas.end() && each->first <= end; ++each) {
      if (!follow_setting(each->second)) mix_pragma(each->second, digest, words);
    }
    if (!words.empty()) record({Difference::everything}, digest, words, false);
    for (std::size_t head = blocks_.back(); at_ < end; ++at_) {
      if (tokens_[at_] != ";") mix(head, tokens_[at_]);
      if (tokens_[at_] == "{") blocks_.push_back(head);
      if (tokens_[at_] == "}" && blocks_.size() > 1) blocks_.pop_back();
      if (tokens_[at_] == "}") head = blocks_.back();
    }
  }

  // Returns whether the pragma is one that holds only for what follows it.
  bool follow_setting(std::string_view pragma) {
    if (pragma == "pragma GCC push_options") {
      settings_.push_back(settings_.back());
    } else if (pragma == "pragma GCC pop_options" && settings_.size() > 1) {
      settings_.pop_back();
    } else if (starts_with(pragma, "pragma GCC optimize") ||
               starts_with(pragma, "pragma GCC target")) {
      mix(settings_.back(), pragma);
    } else {
      return false;
    }
    return true;
  }

  bool is_in_source(const Declaration& each) const { return tokens_.list[each.begin].at.file == 0; }

  // Whether it adds nothing to the object unless something names it. Only a header has much of
  // that, so the source's own text is not trusted to.
  bool is_dormant(const Declaration& each) const {
    const bool is_type = each.kind == Declaration::type;
    const auto head_has = [&](std::string_view words) {
      return has_one_of(each.begin, each.head_end, words);
    };
    if (is_in_source(each) || head_has(emitting_attributes)) return false;
    if (tokens_[each.begin] == "template")
      return each.is_template || (is_type && is_bare_type(each));
    if (each.kind == Declaration::alias) return true;
    if (is_type) return has_one_of(each.begin, each.begin + 2, " typedef ") || is_bare_type(each);
    if (each.kind == Declaration::function && each.has_body)
      return each.is_inline && (!is_c_ || head_has(" static ") ||
                                (head_has(" extern ") && head_has(" gnu_inline __gnu_inline__ ")));
    // In C++, `Table table(8);` reads as a function too.
    if (each.kind == Declaration::function)
      return is_c_ || head_has(" extern ") || has_only_parameters(each);
    if (head_has(" extern ")) return each.head_end == each.end;
    return (head_has(is_c_ ? " static " : " constexpr ") &&
            externs_.count(each.names.front()) == 0) ||
           is_one_of(tokens_[each.end - 3], " struct class union enum ");
  }

  bool is_bare_type(const Declaration& type) const {
    return tokens_[type.end - 2] == "}" &&
           std::none_of(type.members.begin(), type.members.end(), [&](const Declaration& member) {
             return member.kind == Declaration::type
                        ? !member.members.empty() && !is_bare_type(member) &&
                              has_one_of(member.begin, member.end, " static ")
                        : !(member.kind == Declaration::function && member.has_body) &&
                              has_one_of(member.begin, member.head_end, " inline ") &&
                              has_one_of(member.begin, member.head_end, " static ") &&
                              !has_only_parameters(member);
           });
  }

  // Of what has a list after its name: whether that is surely no initialiser.
  bool has_only_parameters(const Declaration& each) const {
    if (each.kind != Declaration::function) return false;
    if (tokens_[each.parameters - 2] == "void") return true;
    const std::string_view first = tokens_[each.parameters + 1];
    std::size_t end = each.parameters + 2;
    while (tokens_[end] == "::") end += 2;
    if (is_word(first) && is_word(tokens_[end]) && !is_one_of(first, " new sizeof not compl "))
      return true;
    const bool is_type = is_builtin_type(first) || types_.count(first) != 0;
    return is_one_of(first, " ) const struct enum ") ||
           (is_type && !is_one_of(tokens_[each.parameters + 2], " ( { :: < "));
  }

  // The names by which other text gets at it.
  std::vector<std::string_view> keys_of(const Declaration& each) const {
    if (each.names.empty()) return {Difference::everything};
    std::vector<std::string_view> keys = each.names;
    const bool is_unspelled = (!is_c_ && each.kind == Declaration::function &&
                               is_one_of(each.names.front(), unspelled_calls)) ||
                              (each.is_specialisation && starts_with(each.scope, "std::"));
    if (is_unspelled) {
      const bool is_operator = keys.front() == "operator";
      if (is_operator) keys.clear();
      const std::vector<std::string_view> types =
          is_in_source(each) ? std::vector<std::string_view>() : types_behind(each);
      keys.insert(keys.end(), types.begin(), types.end());
      if (types.empty() &&
          (is_operator || is_in_source(each) || each.is_template || each.is_specialisation))
        keys.push_back(Difference::everything);
    }
    for (const Declaration& member : each.members) {
      const bool is_found_outside =
          member.has_body && has_one_of(member.begin, member.head_end, " friend ");
      if (is_found_outside && !member.names.empty() && member.names.front() != "operator")
        keys.push_back(member.names.front());
    }
    if (!is_dormant(each)) keys.push_back(Difference::emitted);
    return keys;
  }

  // One of these is named by whatever calls it: the types of its parameters, and those that they
  // stand for or are made from. None if it may take others too.
  std::vector<std::string_view> types_behind(const Declaration& each) const {
    const bool is_function = each.kind == Declaration::function && !each.is_specialisation;
    const std::size_t begin = is_function ? each.parameters : each.begin;
    if (is_function && starts_with(tokens_[begin - 2], "\"")) return {};  // a literal's suffix
    Names seen;
    for (std::size_t at = each.begin; at < begin; ++at) {
      if (is_one_of(tokens_[at], " class typename ")) seen.insert(tokens_[at + 1]);
    }
    std::vector<std::string_view> types;
    const auto add_types = [&](std::size_t from, std::size_t to) {
      for (; from < to; ++from) {
        if (types_.count(tokens_[from]) != 0 && seen.insert(tokens_[from]).second)
          types.push_back(tokens_[from]);
      }
    };
    std::size_t end = begin;
    while (end < each.head_end && tokens_[end] != "{") ++end;
    if (is_function) end = tokens_.after_group(begin);
    if (each.is_template && has_one_of(begin, end, " typename auto ")) return {};
    add_types(begin, end);
    for (std::size_t at = 0; at < types.size();) {  // it grows meanwhile
      for (const Declaration* type : types_.at(types[at++])) add_types(type->begin, type->end);
    }
    return types;
  }

  void add(const Declaration& each) {
    if (is_one_of(tokens_[each.begin], " static_assert _Static_assert ")) return;
    std::vector<std::string_view> keys = keys_of(each);
    std::size_t digest = blocks_.back();
    Names words;
    bool has_vector = false;
    const bool names_symbols = has_one_of(each.begin, each.end, naming_keywords);
    for (std::size_t at = each.begin; at < each.end; ++at) {
      const std::string_view token = tokens_[at];
      mix(digest, token);
      if (tells_lines_) mix_digest(digest, tokens_.list[at].at.line);
      if (is_word(token) && words.insert(token).second) {
        has_vector |= is_vector_attribute(token) || wide_types_.count(token) != 0;
        // An overload counts only if it comes first.
        const auto earlier = declared_so_far_.find(token);
        mix_digest(digest, earlier != declared_so_far_.end() ? earlier->second : 0);
      }
      if (!names_symbols || token.front() != '"') continue;
      for_each_word(token, [&](std::string_view symbol) {
        for (const std::string_view name : identifiers_in(symbol)) {
          words.insert(name);
          if (at < each.head_end) keys.push_back(name);
        }
      });
    }
    mix_digest(digest, settings_.back());
    for (auto pragma = tokens_.pragmas.upper_bound(each.begin);
         pragma != tokens_.pragmas.end() && pragma->first < each.end; ++pragma) {
      follow_setting(pragma->second);
      mix_pragma(pragma->second, digest, words);
    }
    for (auto packing = std::prev(tokens_.packings.upper_bound(each.begin));
         packing != tokens_.packings.end() && packing->first < each.end; ++packing)
      mix(digest, packing->second);
    for (const std::string_view name : each.names)
      declared_so_far_[name] += name != "operator" ? 1 : 0;
    record(std::move(keys), digest, words, has_vector);
  }

  void record(std::vector<std::string_view> keys, std::size_t digest, const Names& words,
              bool has_vector) {
    for (const std::string_view word : words) text_.users[word].push_back(text_.keys.size());
    if (has_vector) text_.with_vectors.push_back(text_.keys.size());
    for (const std::string_view key : keys) mix_digest(text_.digests[key], digest);
    text_.keys.push_back(std::move(keys));
  }

  const Reading& reading_;
  const Tokens& tokens_;
  const NameSet& wide_types_;
  bool is_c_;
  bool tells_lines_ = false;
  std::unordered_map<std::string_view, std::vector<const Declaration*>> types_;
  Names externs_;
  std::unordered_map<std::string_view, std::size_t> declared_so_far_;
  std::vector<std::size_t> blocks_ = {0};    // the digests of those that are open
  std::vector<std::size_t> settings_ = {0};  // likewise, of the options that pragmas have pushed
  std::size_t at_ = 0;
  Text text_;
};

bool Difference::reaches(const Object& object, const Symbol& function) const {
  if (is_in_everything()) return true;
  if (names_.empty()) return false;
  const std::string_view symbol = function.name;
  // A global that only this source defines must have a declaration to go by.
  bool is_explained = !is_only_definition(object, function);
  for (const std::string_view name : identifiers_in(symbol.substr(0, symbol.find('.', 1)))) {
    if (names_.count(name) != 0) return true;
    is_explained |= declared_->count(name) != 0;
  }
  // A lambda or an unnamed class outside any function may be known only by a number. Microsoft's
  // ABI replaces a very long name by its digest.
  const bool is_numbered = function.is_local() && !starts_with(symbol, "_ZZ") &&
                           matches_any({"_Z*U[lt]*", "*$_[0-9]*", "*_anon_*", "*<*"}, symbol);
  return !is_explained || is_numbered || starts_with(symbol, "??@");
}

Sameness::Sameness(const Job& job, const Survey& survey) : job_(job), survey_(survey) {
  const bool is_c = language_of(job.source) == "c";
  for (const Reading& reading : survey.readings())
    texts_.push_back(TextReader(reading, survey.text().wide_types, is_c).read());
}

Difference Sameness::between(std::size_t isa, std::size_t other) const {
  const Isa &a = job_.set.isas[isa], &b = job_.set.isas[other];
  const std::optional<std::size_t> ours = survey_.reading_for(isa),
                                   theirs = survey_.reading_for(other);
  Difference difference;
  // Fortran is not read, and nor are the files that it includes. A reading names no source where
  // the preprocessor has failed.
  const bool is_unknown =
      is_fortran(job_.source)
          ? !survey_.text().tested.empty() || contains(job_.source_text(), "#include")
          : ours && theirs &&
                (survey_.readings()[*ours].tokens.files.front().empty() !=
                 survey_.readings()[*theirs].tokens.files.front().empty());
  if (is_unknown || survey_.text().asks_the_compiler ||
      flags_for(job_.options, a) != flags_for(job_.options, b))
    difference.names_.insert(Difference::everything);
  if (!ours || !theirs || difference.is_in_everything()) return difference;

  const std::array<const Text*, 2> texts = {&texts_[*ours], &texts_[*theirs]};
  difference.declared_ = &texts[0]->digests;
  std::vector<std::string_view> pending;
  std::array<std::vector<bool>, 2> is_reached;
  const auto reach = [&](std::size_t side, std::size_t declaration) {
    if (is_reached[side][declaration]) return;
    is_reached[side][declaration] = true;
    const std::vector<std::string_view>& keys = texts[side]->keys[declaration];
    pending.insert(pending.end(), keys.begin(), keys.end());
  };
  for (const std::size_t side : {0, 1}) {
    is_reached[side].resize(texts[side]->keys.size());
    for (const auto& [name, digest] : texts[side]->digests) {
      const auto twin = texts[1 - side]->digests.find(name);
      if (twin == texts[1 - side]->digests.end() || twin->second != digest) pending.push_back(name);
    }
    if (vector_bytes(a) == vector_bytes(b)) continue;
    for (const std::size_t declaration : texts[side]->with_vectors) reach(side, declaration);
  }
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (!difference.names_.insert(name).second) continue;
    for (const std::size_t side : {0, 1}) {
      const auto users = texts[side]->users.find(name);
      if (users == texts[side]->users.end()) continue;
      for (const std::size_t declaration : users->second) reach(side, declaration);
    }
  }
  return difference;
}

}  // namespace isakit
