#include "dispatch/checks/declarations.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace isakit {
namespace {

constexpr int deepest_nesting = 512;

// Reads the head of one declaration, from left to right.
class HeadReader {
 public:
  HeadReader(const Tokens& tokens, const Outline& outline, Declaration& result)
      : tokens_(tokens), outline_(outline), it_(result), at_(result.begin) {}

  /// Returns where the class's body opens, or 0.
  std::size_t read() {
    while (at_ < tokens_.list.size() && tokens_[at_] != ";" && tokens_[at_] != "}" && !it_.has_body)
      step();
    if (!it_.has_body) {
      declare_last();
      if (tokens_[at_] == ";") ++at_;
    }
    it_.end = std::min(at_, tokens_.list.size());
    if (it_.head_end == 0) it_.head_end = it_.end;
    if (class_body_ != 0) {
      it_.kind = Declaration::type;
      it_.has_body = true;
    } else if (is_alias_) {
      it_.kind = Declaration::alias;
    } else if (it_.kind == Declaration::other && !it_.names.empty()) {
      it_.kind = Declaration::variable;
    }
    return class_body_;
  }

 private:
  void step() {
    const std::string_view token = tokens_[at_];
    if (is_word(token)) return read_word(token);
    if (token == "(") return read_parentheses();
    if (token == "{") return read_braces();
    if (token == "=") return read_initialiser();
    if (token == "," && it_.kind != Declaration::function) declare_last();
    if (token == ":" && class_key_.empty()) declare_last();
    if (token == ":" && !class_key_.empty()) return skip_bases();
    if (token == "*" || token == "&") last_.clear(), class_key_ = {};
    at_ = token == "[" ? tokens_.after_group(at_) : at_ + 1;
  }

  void read_word(std::string_view word) {
    ++at_;
    if (word == "template" && tokens_[at_] == "<") {
      it_.is_template |= tokens_[at_ + 1] != ">";
      at_ = after_angles(at_);
    } else if (word == "requires") {
      skip_constraint();
    } else if (takes_an_operand(word)) {
      if (tokens_[at_] == "(") at_ = tokens_.after_group(at_);
    } else if (is_one_of(word, " virtual override final ")) {
      it_.is_virtual = true;
    } else if (is_one_of(word, " inline __inline __inline__ static constexpr consteval ")) {
      it_.is_inline = true;
    } else if (is_one_of(word, " typedef using namespace concept ")) {
      is_alias_ = true;
    } else if (is_one_of(word, " struct class union enum ")) {
      is_scoped_ = class_key_ == "enum";
      if (!is_scoped_) class_key_ = word;
      last_.clear();
      names_since_key_ = 0;
    } else if (!is_builtin_type(word) && it_.kind != Declaration::function &&
               !is_one_of(word,
                          " const volatile extern friend typename template mutable __extension__ "
                          "__restrict thread_local __thread ")) {
      read_name(word);
    }
  }

  void read_name(std::string_view word) {
    const std::size_t before = at_ - (tokens_[at_ - 2] == "~" ? 3 : 2);
    if (tokens_[before] != "::" || tokens_[at_ - 2] == "*") last_.clear(), ++names_since_key_;
    if (names_since_key_ > 1) class_key_ = {};
    last_.push_back(word);
    has_arguments_ = word != "operator" && tokens_[at_] == "<";
    if (has_arguments_) at_ = after_angles(at_);
    if (word != "operator") return;
    if (tokens_[at_] == "(") at_ += 2;
    while (at_ < tokens_.list.size() && tokens_[at_] != "(" && tokens_[at_] != ";") ++at_;
  }

  // Where a '<' turns out to be a comparison, only it is skipped.
  std::size_t after_angles(std::size_t open) const {
    int depth = 0;
    for (std::size_t at = open;
         at < tokens_.list.size() && tokens_[at] != ";" && tokens_[at] != "}";) {
      const std::string_view token = tokens_[at];
      const bool is_operator = tokens_[at + 1] == "=" && tokens_[at + 1].data() == token.data() + 1;
      if (token == "<" && is_word(tokens_[at - 1]) && tokens_[at + 1] != "<" && !is_operator)
        ++depth;
      if (token == ">" && !is_operator && --depth <= 0) return at + 1;
      at = is_one_of(token, " ( [ { ") ? tokens_.after_group(at) : at + 1;
    }
    return open + 1;
  }

  void skip_constraint() {
    const bool is_expression =
        tokens_[at_ - 2] != ">" && is_one_of(tokens_[at_ - 2], " requires & | ( ");
    if (tokens_[at_] == "(") at_ = tokens_.after_group(at_);
    if (is_expression && tokens_[at_] == "{") at_ = tokens_.after_group(at_);
  }

  void skip_bases() {
    while (at_ < tokens_.list.size() && tokens_[at_] != "{" && tokens_[at_] != ";") {
      at_ = tokens_[at_] == "<"   ? after_angles(at_)
            : tokens_[at_] == "(" ? tokens_.after_group(at_)
                                  : at_ + 1;
    }
  }

  void declare_last() {
    std::string scope = it_.scope;
    std::size_t first = 0;
    // A using-declaration makes a name of its own scope.
    for (; first + 1 < last_.size() && (is_alias_ || outline_.namespaces.count(last_[first]) != 0);
         ++first) {
      if (!is_alias_) scope += std::string(last_[first]) + "::";
    }
    if (first < last_.size()) {
      it_.scope = scope;
      it_.names.push_back(last_[first]);
      it_.is_specialisation |= has_arguments_;
      if (first + 1 < last_.size()) it_.member = last_.back();
    }
    last_.clear();
  }

  void read_parentheses() {
    const std::size_t end = tokens_.after_group(at_);
    const bool is_pointer = is_one_of(tokens_[at_ + 1], " * & ^ ") ||
                            (tokens_[at_ + 2] == "::" && tokens_[at_ + 3] == "*");
    const bool wraps_a_name = end == at_ + 3 && tokens_[end] == "(";
    if (it_.kind != Declaration::function && (is_pointer || wraps_a_name) &&
        is_one_of(tokens_[end], " ( [ ")) {
      std::size_t name = at_ + 1;
      while (name + 2 < end && !is_one_of(tokens_[name + 1], " ( [ ")) ++name;
      last_ = {tokens_[name]};
      if (is_pointer && tokens_[name + 1] == "(" && !is_alias_) become_function(name + 1);
      if (is_pointer) declare_last();
    } else if (it_.kind != Declaration::function && !last_.empty()) {
      if (!is_alias_) become_function(at_);
      declare_last();
    }
    class_key_ = {};
    at_ = end;
  }

  void become_function(std::size_t parameters) {
    it_.kind = Declaration::function;
    it_.parameters = parameters;
  }

  void read_braces() {
    const std::size_t open = at_;
    at_ = tokens_.after_group(at_);
    if (it_.kind == Declaration::function) {
      if (it_.head_end == 0) it_.head_end = open;
      // A member's initialiser is followed by another or by the body, and a try block by a handler.
      it_.has_body = !is_one_of(tokens_[at_], " , { catch . ");
      return;
    }
    declare_last();
    if (class_key_ == "enum" && !is_scoped_ && it_.member.empty()) declare_enumerators(open);
    if (!class_key_.empty()) class_body_ = open;
    class_key_ = {};
  }

  void declare_enumerators(std::size_t open) {
    for (std::size_t at = open + 1; at + 1 < at_;
         at = tokens_[at] == "(" ? tokens_.after_group(at) : at + 1) {
      if (is_word(tokens_[at]) && is_one_of(tokens_[at - 1], " { , "))
        it_.names.push_back(tokens_[at]);
    }
  }

  void read_initialiser() {
    declare_last();
    if (it_.head_end == 0 && !is_alias_) it_.head_end = at_;
    while (at_ < tokens_.list.size() && !is_one_of(tokens_[at_], " ; } ")) {
      if (tokens_[at_] == "," && !is_alias_ && is_word(tokens_[at_ + 1]) &&
          is_one_of(tokens_[at_ + 2], " = [ ; "))
        return;
      at_ = is_one_of(tokens_[at_], " ( [ { ") ? tokens_.after_group(at_) : at_ + 1;
    }
  }

  const Tokens& tokens_;
  const Outline& outline_;
  Declaration& it_;
  std::size_t at_;
  std::vector<std::string_view> last_;  // the parts of the name that was read last
  bool has_arguments_ = false, is_alias_ = false, is_scoped_ = false;
  std::string_view class_key_;
  int names_since_key_ = 0;
  std::size_t class_body_ = 0;
};

class Parser {
 public:
  explicit Parser(const Tokens& tokens) : tokens_(tokens) {}

  Outline run() {
    for (std::size_t at = 0; at < tokens_.list.size(); ++at) {
      if (tokens_[at] != "using" || tokens_[at + 1] != "namespace") continue;
      while (at < tokens_.list.size() && tokens_[at + 1] != ";") ++at;
      outline_.opened.insert(tokens_[at]);
    }
    // Text with #if in it can close more braces than it opens.
    for (std::size_t at = 0; at < tokens_.list.size();)
      at = read_scope(at, "", 0, outline_.declarations);
    return std::move(outline_);
  }

 private:
  // If a namespace or a linkage block starts there, returns where it opens, and extends `scope`.
  std::size_t find_block(std::size_t at, std::string& scope) {
    if (tokens_[at] == "extern" && tokens_[at + 2] == "{" && !is_word(tokens_[at + 1]))
      return at + 2;
    const bool is_inline = tokens_[at] == "inline";
    if (tokens_[at + (is_inline ? 1 : 0)] != "namespace") return 0;
    for (at += is_inline ? 2 : 1; at < tokens_.list.size() && !is_one_of(tokens_[at], " { = ; ");) {
      if (is_word(tokens_[at]) && tokens_[at + 1] != "(" && tokens_[at + 1] != "=" && !is_inline) {
        outline_.namespaces.insert(tokens_[at]);
        scope += std::string(tokens_[at]) + "::";
      }
      at = is_one_of(tokens_[at], " ( [ ") ? tokens_.after_group(at) : at + 1;
    }
    return tokens_[at] == "{" ? at : 0;
  }

  // A definition need not repeat `inline` or `static`.
  void follow_prototypes(Declaration& each) {
    if (each.names.empty()) return;
    const std::string name = each.scope + std::string(each.names.front()) + " ";
    note_inline_members(name, each);
    if (each.kind != Declaration::function) return;
    if (each.is_inline && !each.has_body) inline_prototypes_.insert(name);
    each.was_inline =
        tokens_.list[each.begin].at.file != 0 &&
        (unnamed_depth_ != 0 || inline_prototypes_.count(name + std::string(each.member)) != 0);
  }

  // In a class, `static` says something else.
  void note_inline_members(const std::string& outermost, const Declaration& type) {
    for (const Declaration& member : type.members) {
      note_inline_members(outermost, member);
      if (member.kind != Declaration::function || member.has_body || member.names.empty()) continue;
      for (std::size_t at = member.begin; at < member.parameters; ++at) {
        if (is_one_of(tokens_[at], " inline __inline __inline__ "))
          inline_prototypes_.insert(outermost + std::string(member.names.front()));
      }
    }
  }

  // Returns the position after the closing brace.
  std::size_t read_scope(std::size_t at, const std::string& scope, int depth,
                         std::vector<Declaration>& into) {
    if (depth > deepest_nesting)
      throw Error("its declarations are nested more than 512 deep. Flatten them.");
    while (at < tokens_.list.size() && tokens_[at] != "}") {
      std::string inner = scope;
      if (const std::size_t open = find_block(at, inner)) {
        const int unnamed = tokens_[open - 1] == "namespace" ? 1 : 0;
        unnamed_depth_ += unnamed;
        at = read_scope(open + 1, inner, depth + 1, into);
        unnamed_depth_ -= unnamed;
      } else if (tokens_[at] == ";") {
        ++at;
      } else if (is_one_of(tokens_[at], " public protected private ")) {
        at += 2;
      } else {
        Declaration each;
        each.scope = scope;
        each.begin = at;
        const std::size_t body = HeadReader(tokens_, outline_, each).read();
        if (body != 0) read_scope(body + 1, scope, depth + 1, each.members);
        if (tokens_[at] == "using" && tokens_[at + 1] == "namespace") each.names.clear();
        if (&into == &outline_.declarations) follow_prototypes(each);
        at = std::max(each.end, at + 1);
        into.push_back(std::move(each));
      }
    }
    return at + 1;
  }

  const Tokens& tokens_;
  Outline outline_;
  int unnamed_depth_ = 0;
  std::unordered_set<std::string> inline_prototypes_;
};

}  // namespace

Outline outline_of(const Tokens& tokens) { return Parser(tokens).run(); }

bool takes_an_operand(std::string_view token) {
  return is_one_of(
      token,
      " __attribute__ __attribute __declspec alignas _Alignas alignof _Alignof __alignof__ sizeof"
      " decltype typeof __typeof __typeof__ noexcept throw explicit asm __asm __asm__"
      " static_assert _Static_assert _Atomic _Pragma ");
}

bool is_builtin_type(std::string_view token) {
  return is_one_of(token,
                   " void bool _Bool char short int long float double signed unsigned auto ");
}

}  // namespace isakit
