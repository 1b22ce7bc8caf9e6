#include "dispatch/checks/source_text.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "dispatch/checks/wide_vectors.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

bool is_in_comment(std::string_view text, std::size_t at) {
  const std::size_t line_start = text.rfind('\n', at) + 1;
  const std::string_view line = trim(text.substr(line_start, at - line_start));
  if (contains(line, "\"") || contains(line, "*/")) return false;
  return contains(line, "//") || contains(line, "/*") || starts_with(line, "* ") || line == "*";
}

// Stands for a test that no macro shows: whether the compiler offers an instruction's builtin.
constexpr std::string_view builtin_test = "__has_builtin";

NameSet differing_macros(const Job& job) {
  const Macros baseline = macros_at(job, 0);
  NameSet names;
  for (std::size_t isa = 1; isa < job.set.isas.size(); ++isa) {
    const Macros other = macros_at(job, isa);
    std::vector<std::pair<std::string, std::string>> unlike;
    std::set_symmetric_difference(baseline.begin(), baseline.end(), other.begin(), other.end(),
                                  std::back_inserter(unlike));
    for (const auto& [name, value] : unlike) {
      names.insert(name);
      if (starts_with(name, "__FP_FAST_"))
        names.insert(name.substr(2));  // as <math.h> passes it on
    }
  }
  return names;
}

class Scanner {
 public:
  explicit Scanner(const Job& job)
      : differing_(differing_macros(job)), baseline_bytes_(vector_bytes(job.set.isas.front())) {
    for (const std::string& name : differing_)
      first_letters_[static_cast<unsigned char>(name[0])] = true;
    first_letters_['u'] = first_letters_['v'] = first_letters_['e'] = first_letters_['_'] = true;
    first_letters_['V'] = first_letters_['n'] = first_letters_['o'] = true;
    for (const std::string_view name : differing_) {
      if (!job.options.plan || !starts_with(name, "__") || !ends_with(name, "__")) continue;
      pieces_.insert(
          {name.substr(2), name.substr(0, name.size() - 2), name.substr(2, name.size() - 4)});
    }
    if (job.options.plan) pieces_.insert({"__ARM_FEATURE_", "ARM_FEATURE_", "__ARM_FEATURE"});
    has_wider_isa_ = std::any_of(job.set.isas.begin(), job.set.isas.end(), [&](const Isa& isa) {
      return vector_bytes(isa) > baseline_bytes_;
    });
  }

  void add_toolchain_header(const std::string& path) {
    if (has_wider_isa_)
      found.wide_types.merge(
          wide_typedefs(read_file(std::filesystem::u8path(path)), baseline_bytes_));
  }

  void add(std::string_view text, bool is_header) {
    found.may_emit_for_others = found.may_emit_for_others || may_instantiate_explicitly(text);
    for_each_word(text, [&](std::string_view word) {
      const auto at = static_cast<std::size_t>(word.data() - text.data());
      if (!pieces_.empty()) look_closer(text, at, word, is_header);
      if (!first_letters_[static_cast<unsigned char>(word[0])]) return;
      const bool asks_for_builtin =
          word == builtin_test && contains(text.substr(at, 40), "__builtin_ia32");
      if (differing_.count(word) != 0 || asks_for_builtin) {
        found.tested.emplace(asks_for_builtin ? "ISAKIT_ISA" : word);
        found.headers_test |= is_header;
      } else if (word == "used" || word == "__used__") {
        const std::string_view before = trim(text.substr(0, at));
        found.may_emit_for_others |=
            (ends_with(before, "(") || ends_with(before, ",") || ends_with(before, "::")) &&
            !is_in_comment(text, at);
      } else if (is_vector_attribute(word)) {
        found.may_use_wide_vectors |= has_wider_isa_;
      } else if (word == "noipa" || word == "optnone" || word == "__noipa__") {
        found.stops_optimisation |= !is_header;
      }
    });
  }

  SourceText found;

 private:
  // Under a plan, a test that is missed is a path that is lost. So the preprocessor is also asked
  // wherever a macro could put one together.
  void look_closer(std::string_view text, std::size_t at, std::string_view word, bool is_header) {
    const bool is_piece = pieces_.count(word) != 0 || starts_with(word, "__builtin_ia32") ||
                          starts_with(word, "__builtin_aarch64");
    const std::string_view before =
        trim(text.substr(at - std::min<std::size_t>(at, 12), std::min<std::size_t>(at, 12)));
    const bool asks = ends_with(word, "_lock_free") || word == "FP_CONTRACT" ||
                      word == "fp_contract" || word == "metadirective" ||
                      (word == "variant" && ends_with(before, "declare")) ||
                      (word == "contract" && ends_with(before, "fp"));
    if ((!is_piece && !asks) || is_in_comment(text, at)) return;
    found.asks_the_compiler |= asks;
    if (is_piece) found.tested.emplace("ISAKIT_ISA");
    found.headers_test |= is_piece && is_header;
  }

  NameSet differing_;
  std::unordered_set<std::string_view> pieces_;  // that could be pasted into those names
  int baseline_bytes_;
  bool has_wider_isa_ = false;
  std::array<bool, 256> first_letters_{};  // of the words that matter
};

}  // namespace

Macros macros_at(const Job& job, std::size_t isa) {
  Macros macros = job.compiler.macros_for(job.set.isas[isa]);
  for (const std::string& flag :
       options_for(job.options, job.compiler, job.inherited, job.set.isas[isa], false)) {
    const std::size_t equals = std::min(flag.find('='), flag.size());
    if (starts_with(flag, "-D") && equals > 2)
      macros[flag.substr(2, equals - 2)] = flag.substr(equals);
  }
  return macros;
}

Words tested_values(const Job& job, const SourceText& text, std::size_t isa) {
  const Macros macros = macros_at(job, isa);
  Words values;
  for (const std::string& name : text.tested) {
    const auto found = macros.find(starts_with(name, "FP_FAST_") ? "__" + name : name);
    values.push_back(found == macros.end() ? "" : "=" + found->second);
  }
  return values;
}

Words view_of(const Job& job, const SourceText& text, std::size_t isa) {
  const std::vector<std::size_t> compiled = compiled_isas(job.options, job.set, job.source.text());
  if (std::count(compiled.begin(), compiled.end(), isa) == 0) return {};
  return (text.tested.empty() ? Words{} : tested_values(job, text, isa)) +
         flags_for(job.options, job.set.isas[isa]) +
         Words{std::to_string(text.may_use_wide_vectors ? vector_bytes(job.set.isas[isa]) : 0)};
}

SourceText read_source_text(const Job& job, const Words& files) {
  const CompilerTarget& target = job.compiler.target();
  if (is_fortran(job.source))
    return {contains(job.source_text(), "ISAKIT_ISA") ? NameSet{"ISAKIT_ISA"} : NameSet()};
  Scanner scanner(job);
  scanner.add(job.source_text(), contains(language_of(job.source), "cpp-output"));
  for (const Words& option : job.inherited) {
    if (contains(option.front(), "-D")) scanner.add(join(option, " "), true);
  }
  for (const std::string& file : files) {
    std::error_code ignored;
    const auto path = std::filesystem::u8path(file);
    if (!std::filesystem::is_regular_file(path, ignored) ||
        path == std::filesystem::u8path(job.source.text()).lexically_normal() ||
        file == job.source.text())
      continue;
    if (!is_never_a_cause(target, file)) {
      scanner.add(read_file(path), true);
    } else if (!contains(file, "/c++/") && !contains(file, "/bits/")) {
      scanner.add_toolchain_header(file);
    }
  }
  scanner.found.may_use_wide_vectors |= !scanner.found.wide_types.empty();
  // Such a flag can give an ISA other headers.
  for (const auto& [isa, flag] : job.options.flags_for) {
    if (starts_with(lower_case(flag), "-i") || starts_with(flag, "-U"))
      scanner.add("ISAKIT_ISA", true);
  }
  return std::move(scanner.found);
}

bool is_never_a_cause(const CompilerTarget& target, std::string_view path) {
  return is_toolchain_header(target, path) &&
         !(contains(path, "/c++/") &&
           (contains(path, "/simd") && !contains(path, "/__algorithm/")));
}

bool may_instantiate_explicitly(std::string_view text) {
  constexpr std::string_view keyword = "template", blanks = " \t\r\n\\";
  for (std::size_t at = text.find(keyword); at != text.npos; at = text.find(keyword, at + 1)) {
    const std::size_t end = at + keyword.size();
    const std::size_t next = text.find_first_not_of(blanks, end);
    if (next == text.npos || text[next] == '<' || is_word_letter(text[end])) continue;
    if (at > 0 && is_word_letter(text[at - 1])) continue;
    const std::string_view before = text.substr(0, text.substr(0, at).find_last_not_of(blanks) + 1);
    const bool is_disambiguator =
        ends_with(before, "::") || ends_with(before, "->") ||
        (ends_with(before, ".") && !is_in_comment(text, before.size() - 1));
    // "#define EXTERN extern" may be the line before.
    const bool is_declaration = ends_with(text.substr(0, at), "extern ");
    if (!is_disambiguator && !is_declaration && !is_in_comment(text, at)) return true;
  }
  return false;
}

}  // namespace isakit
