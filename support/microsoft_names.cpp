#include "support/microsoft_names.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace isakit {
namespace {

// Each function passes over one rule of the grammar. After a fault nothing is left to read, so
// every loop ends.
class Parser {
 public:
  explicit Parser(std::string_view symbol) : symbol_(symbol), rest_(symbol) {}

  std::optional<MicrosoftName> read() {
    if (!take("?")) return std::nullopt;
    const std::vector<Part> parts = qualified_name(true);
    if (has_failed_) return std::nullopt;
    MicrosoftName name;
    name.start = symbol_.substr(0, symbol_.size() - rest_.size());
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
      if (!part->name.empty()) name.path.push_back(part->name);
      name.readable += (name.readable.empty() ? "" : "::") + part->shown;
    }
    encoding();
    if (!has_failed_ && rest_.empty()) name.identifiers = std::move(identifiers_);
    return name;
  }

 private:
  struct Part {
    std::string_view name, mangled;
    std::string shown;
  };

  // The grammar recurses, and a hostile name could exhaust the stack.
  class Level {
   public:
    explicit Level(Parser& parser) : parser_(parser) {
      constexpr int deepest = 200;
      if (++parser.depth_ > deepest) parser.fail();
    }
    ~Level() { --parser_.depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    Parser& parser_;
  };

  void fail() {
    has_failed_ = true;
    rest_ = {};
  }

  bool take(std::string_view start) {
    const bool is_there = starts_with(rest_, start);
    if (is_there) rest_.remove_prefix(start.size());
    return is_there;
  }

  bool take_one_of(std::string_view letters) {
    return !rest_.empty() && contains(letters, rest_.substr(0, 1)) && take(rest_.substr(0, 1));
  }

  char next() {
    if (rest_.empty()) fail();
    if (has_failed_) return '\0';
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  bool goes_on() { return !has_failed_ && !take("@"); }

  // A digit stands for 1 to 10. Other numbers are hexadecimal, in the letters A to P.
  unsigned number() {
    take("?");
    if (const std::string_view first = rest_; take_one_of(digits)) return first[0] - '0' + 1U;
    unsigned value = 0;
    while (goes_on()) value = 16 * value + static_cast<unsigned>(next() - 'A');
    return value;
  }

  Part simple_name() {
    const std::string_view name = rest_.substr(0, rest_.find('@'));
    if (name.empty() || !take(name) || !take("@")) fail();
    identifiers_.push_back(name);
    const Part part{name, name, std::string(name)};
    return starts_with(name, "$TSS") ? part : remember(part);  // no digit stands for a guard
  }

  Part remember(Part part) {
    const auto is_same = [&](const Part& each) { return each.mangled == part.mangled; };
    if (std::none_of(earlier_.begin(), earlier_.end(), is_same)) earlier_.push_back(part);
    return part;
  }

  Part special_name() {
    const std::string_view start = rest_;
    if (take("_")) take("_");
    next();
    const std::string_view code = start.substr(0, start.size() - rest_.size());
    // These go on with a type, a digest or a whole symbol.
    if (code == "_R" || code == "_C" || code == "@" || code == "__E" || code == "__F") fail();
    return {{},
            {},
            code == "0"    ? "{constructor}"
            : code == "1"  ? "{destructor}"
            : code == "_7" ? "{vftable}"
            : code == "_8" ? "{vbtable}"
                           : "{operator}"};
  }

  Part template_name() {
    const std::string_view start = rest_;
    std::vector<Part> outer = std::exchange(earlier_, {});
    Part part = take("?") ? special_name() : simple_name();
    while (goes_on()) template_argument();
    earlier_ = std::move(outer);
    return {part.name, start.substr(0, start.size() - rest_.size()), part.shown + "<...>"};
  }

  Part scope() {
    if (const std::string_view first = rest_; take_one_of(digits)) {
      const auto index = static_cast<std::size_t>(first[0] - '0');
      return index < earlier_.size() ? earlier_[index] : Part{{}, {}, "..."};
    }
    if (take("?$")) return remember(template_name());
    if (take("?A0x")) return {simple_name().name, {}, "(anonymous namespace)"};
    if (!take("?")) return simple_name();
    number();  // of the block, within the function that follows
    if (!take("?")) fail();
    const std::vector<Part> parts = whole_symbol();
    Part function;
    for (auto part = parts.rbegin(); part != parts.rend(); ++part)
      function.shown += (function.shown.empty() ? "" : "::") + part->shown;
    function.shown += "()";
    return function;
  }

  // The innermost comes first.
  std::vector<Part> qualified_name(bool is_of_symbol = false) {
    const Level level(*this);
    std::vector<Part> parts;
    if (is_of_symbol && take("?$")) {
      parts.push_back(template_name());
    } else if (is_of_symbol && take("?")) {
      parts.push_back(special_name());
    }
    while (goes_on()) parts.push_back(scope());
    return parts;
  }

  std::vector<Part> whole_symbol() {
    if (!take("?")) fail();
    std::vector<Part> parts = qualified_name(true);
    encoding();
    return parts;
  }

  void qualifiers() {
    while (take_one_of("EFGHI")) continue;
    if (take_one_of("QRST")) {
      qualified_name();  // of a pointer to a member
    } else if (!take_one_of("ABCD")) {
      fail();
    }
  }

  void encoding() {
    if (take("9")) return;  // a C function, as a scope
    if (take_one_of("01234")) {
      type();
      return qualifiers();
    }
    if (take_one_of("67")) {  // a table, and the bases that it is for
      qualifiers();
      while (goes_on()) qualified_name();
      return;
    }
    if (take_one_of("ABEFIJMNQRUV")) {
      qualifiers();
    } else if (!take_one_of("CDKLSTYZ")) {
      fail();
    }
    function_type();
  }

  void function_type() {
    next();  // the calling convention
    if (!take("@")) type();
    if (!take("X")) {
      while (!take("Z") && goes_on()) type();
    }
    if (!take("Z") && !take("_E")) fail();
  }

  void pointee() {
    if (take("8")) {
      qualified_name();
      qualifiers();
    } else if (!take("6")) {
      qualifiers();
      return type();
    }
    function_type();
  }

  void type() {
    const Level level(*this);
    if (take("?")) {
      // What follows is a type, or a name such as <auto>.
      if (starts_with(rest_, "<") || take_one_of(digits))
        return static_cast<void>(qualified_name());
      qualifiers();
      type();
    } else if (take_one_of("TUV") || take("W4")) {
      qualified_name();
    } else if (take_one_of("ABPQRS") || take("$$Q") || take("$$R") || take("$$A")) {
      pointee();
    } else if (take("Y")) {
      for (unsigned dimensions = number(); dimensions != 0 && !has_failed_; --dimensions) number();
      type();
    } else if (take("$$C")) {
      qualifiers();
      type();
    } else if (take("$$B")) {
      type();
    } else if (take("_")) {
      next();
    } else if (!take("$$T") && !take_one_of("CDEFGHIJKMNOX") && !take_one_of(digits)) {
      fail();
    }
  }

  void template_argument() {
    const Level level(*this);
    if (take("$$V") || take("$$$V") || take("$$Z") || take("$S")) return;
    if (take("$M")) {  // a value whose type was `auto`
      type();
    } else if (!starts_with(rest_, "$") || starts_with(rest_, "$$") || !take("$")) {
      return take("$$Y") ? static_cast<void>(qualified_name()) : type();
    }
    if (take("0")) {
      number();
    } else if (take_one_of("1E")) {
      whole_symbol();
    } else {
      fail();
    }
  }

  static constexpr std::string_view digits = "0123456789";
  std::string_view symbol_, rest_;
  bool has_failed_ = false;
  int depth_ = 0;
  std::vector<Part> earlier_;  // a digit stands for one of these
  std::vector<std::string_view> identifiers_;
};

}  // namespace

std::string_view undecorated(std::string_view symbol) {
  const std::size_t mark = symbol.rfind("@@");
  const bool has_size = mark != symbol.npos && mark + 2 < symbol.size() &&
                        symbol.find_first_not_of("0123456789", mark + 2) == symbol.npos;
  return has_size && !contains(symbol, "?") ? symbol.substr(0, mark) : symbol;
}

std::optional<MicrosoftName> read_microsoft_name(std::string_view symbol) {
  return Parser(symbol).read();
}

}  // namespace isakit
