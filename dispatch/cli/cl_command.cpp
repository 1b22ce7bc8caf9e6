// An option of cl's is read in one of three ways:
//
//   /DX=1   has a twin among GCC's, and becomes that: -DX=1
//   /EHsc   means nothing to isacc, and is carried as it is: -Xcl=/EHsc
//   /Ox     is carried too, behind the nearest of GCC's, which only isacc sees: -O2 -Xcl=/Ox
//
// On the way out, what isacc has added goes to clang-cl's other driver, as in /clang:-fno-lto.
#include "dispatch/cli/cl_command.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view carried = "-Xcl=", for_linker = "-Xcl-link=";

struct Pair {
  std::string_view cl, gcc;
};

constexpr std::array twins = {
    Pair{"/c", "-c"},
    Pair{"/w", "-w"},
    Pair{"/GS-", "-fno-stack-protector"},
    Pair{"/arch:SSE2", "-march=x86-64"},
    Pair{"/arch:SSE4.2", "-march=x86-64-v2"},
    Pair{"/arch:AVX", "-march=sandybridge"},
    Pair{"/arch:AVX2", "-march=haswell"},
    Pair{"/arch:AVX512F", "-march=knl"},
    Pair{"/arch:AVX512", "-march=skylake-avx512"},
};

// With a value, which is joined to them or follows.
constexpr std::array twins_with_a_value = {Pair{"/D", "-D"}, Pair{"/U", "-U"}, Pair{"/I", "-I"},
                                           Pair{"/FI", "-include"}};

// The first glob that matches counts.
constexpr std::array meanings = {
    Pair{"/O*d*", "-O0"},
    Pair{"/O[123x]*", "-O2"},
    Pair{"/O[gst]", "-O2"},
    Pair{"/fp:fast", "-ffast-math"},
    Pair{"/fp:precise", "-fno-fast-math"},
    Pair{"/fp:strict", "-fno-fast-math"},
    Pair{"/fp:contract", "-ffp-contract=on"},
    Pair{"/WX", "-Werror"},
    Pair{"/E", "-E"},
    Pair{"/EP", "-E"},
    Pair{"/P", "-E"},
    Pair{"/Zs", "-fsyntax-only"},
    Pair{"/FA*", "-save-temps"},  // each variant would write the same listing
    Pair{"/Fa*", "-save-temps"},
    Pair{"/help", "--help"},
    Pair{"/\\?", "--help"},
};

// Each list has a space before and after every word.
constexpr std::string_view with_a_separate_value =
    " /AI /FU /Fa: /Fd: /Fe: /Fi: /Fo: /Fp: /Tc /Tp /diasdkdir /external:I /headerUnit /ifcOutput"
    " /imsvc /o /reference /scanDependencies /sourceDependencies /vctoolsdir /vctoolsversion"
    " /vfsoverlay /winsdkdir /winsdkversion /winsysroot /D /U /I /FI ";
constexpr std::string_view clangs_with_a_value = " -Xclang -mllvm -target -x -resource-dir ";

bool is_listed(std::string_view list, const std::string& word) {
  return !contains(word, " ") && contains(list, " " + word + " ");
}

std::string_view meaning_of(std::string_view option) {
  for (const Pair& pair : meanings) {
    if (matches_glob(pair.cl, option)) return pair.gcc;
  }
  return {};
}

// clang-cl also takes some of Clang's own options. Any other may start with either sign.
bool is_clangs(const std::string& word) {
  return is_listed(clangs_with_a_value, word) || word == "-###" ||
         (matches_any({"--*", "-m*", "-f*", "-Xclang=*", "-Qunused-arguments"}, word) &&
          !matches_any({"-fp:*", "-favor:*", "-fastfail", "-fno-sanitize-address-*"}, word));
}

// Outside Windows a path can start as an option does.
bool is_input(const std::string& word) {
  std::error_code ignored;
  if (!starts_with(word, "/")) return word == "-" || !starts_with(word, "-");
  return word.find_first_of("/.", 1) != word.npos && fs::exists(fs::u8path(word), ignored) &&
         !fs::is_directory(fs::u8path(word), ignored);
}

bool is_folder_name(const std::string& path) {
  return ends_with(path, "/") || ends_with(path, "\\");
}

class Reader {
 public:
  explicit Reader(const Words& words) : words_(words) {}

  Command read() {
    while (at_ < words_.size()) read_next();
    Command command = parse_command(translated_ + for_clang_);
    for (Argument& argument : command.arguments) give_language(argument);
    command.object_extension = ".obj";
    command.precompiles = precompiles_;
    if (shows_includes_) {
      DependencyRequest& request = command.dependencies;
      request.shown_after = clang_cl_includes_prefix;
      request.words.push_back(cl_option(*shows_includes_));
    }
    name_outputs(command);
    return command;
  }

 private:
  void read_next() {
    const std::string& word = words_[at_++];
    if (word == "--") {
      while (at_ < words_.size()) add_input(words_[at_++]);
    } else if (is_input(word)) {
      add_input(word);
    } else if (is_clangs(word)) {
      translated_.push_back(word);
      if (is_listed(clangs_with_a_value, word) && at_ < words_.size())
        translated_.push_back(words_[at_++]);
    } else {
      read_option(word);
    }
  }

  void add_input(const std::string& path) {
    translated_.push_back(path != "-" && starts_with(path, "-") ? "./" + path : path);
  }

  void read_option(const std::string& word) {
    const std::string name = "/" + word.substr(1);
    std::optional<std::string> separate;
    if (is_listed(with_a_separate_value, name)) {
      // As for a query, the command goes to the compiler, which will say that the value is missing.
      if (at_ == words_.size()) return translated_.push_back("--help");
      separate = words_[at_++];
    }
    std::string value;
    const auto has_value = [&](std::string_view start) {
      if (starts_with(name, start)) value = separate.value_or(name.substr(start.size()));
      return starts_with(name, start);
    };
    for (const Pair& pair : twins) {
      if (name == pair.cl) return translated_.push_back(std::string(pair.gcc));
    }
    for (const Pair& pair : twins_with_a_value) {
      if (!has_value(pair.cl)) continue;
      if (const std::size_t sign = value.find_first_of("#=");
          pair.cl == "/D" && sign < value.size())
        value[sign] = '=';
      translated_ += pair.gcc.size() == 2 ? Words{std::string(pair.gcc) + value}
                                          : Words{std::string(pair.gcc), value};
      return;
    }
    if (name == "/link") {
      while (at_ < words_.size()) add_linker_option(words_[at_++]);
    } else if (has_value("/clang:")) {
      for_clang_.push_back(value);
    } else if (has_value("/Tc") || has_value("/Tp")) {
      translated_ += {"-x", name[2] == 'c' ? "c" : "c++"};
      add_input(value);
      translated_ += {"-x", "none"};
    } else if (name == "/TC" || name == "/TP") {
      language_ = name == "/TC" ? "c" : "c++";
    } else if (has_value("/Fo:") || has_value("/Fo")) {
      object_ = value;
    } else if (has_value("/Fe:") || has_value("/Fe")) {
      program_ = value;
    } else if (!matches_any({"/openmp*", "/options:*"}, name) && has_value("/o")) {
      object_ = program_ = value;
    } else if (starts_with(name, "/showIncludes")) {
      shows_includes_ = name;
    } else {
      precompiles_ |= starts_with(name, "/Yc");
      is_library_ |= name == "/LD" || name == "/LDd";
      if (!meaning_of(name).empty()) translated_.emplace_back(meaning_of(name));
      // Those that isacc looks for get one sign. Some of clang-cl's cannot start with a slash.
      const bool is_cls = !meaning_of(name).empty() || matches_any({"/[FGMYZ]*"}, name);
      translated_.push_back(cl_option(is_cls ? name : word));
      if (separate) translated_.push_back(cl_option(*separate));
    }
  }

  void add_linker_option(const std::string& word) {
    if (matches_glob("[-/]out:*", lower_case(word))) linked_ = word.substr(5);
    is_library_ |= matches_glob("[-/]dll", lower_case(word));
    translated_.push_back(std::string(for_linker) + word);
  }

  // /TC and /TP are for every input but the linker's, wherever they stand.
  void give_language(Argument& argument) const {
    if (argument.kind == Argument::option || language_.empty() || !argument.language.empty() ||
        matches_any({"*.obj", "*.o", "*.lib", "*.res", "*.def"}, lower_case(argument.text())))
      return;
    argument = {Argument::source, argument.words, language_};
  }

  void name_outputs(Command& command) const {
    const auto first = std::find_if(command.arguments.begin(), command.arguments.end(),
                                    [](auto& each) { return each.kind != Argument::option; });
    const auto with_extension = [](const std::string& name, const char* extension) {
      return fs::u8path(name).has_extension() ? name : name + extension;
    };
    if (command.mode == Command::compile && !object_.empty()) {
      if (is_folder_name(object_)) {
        command.object_folder = object_;
      } else {
        command.output = object_ == null_device ? object_ : with_extension(object_, ".obj");
      }
    } else if (command.mode == Command::link && first != command.arguments.end()) {
      const char* const extension = is_library_ ? ".dll" : ".exe";
      const bool is_named = !program_.empty() && !is_folder_name(program_);
      command.output = !linked_.empty() ? linked_
                       : is_named
                           ? with_extension(program_, extension)
                           : program_ + fs::u8path(first->text()).stem().u8string() + extension;
    }
  }

  const Words& words_;
  std::size_t at_ = 0;
  Words translated_, for_clang_;  // clang-cl reads the second after all the rest
  std::string language_, object_, program_, linked_;
  std::optional<std::string> shows_includes_;
  bool precompiles_ = false, is_library_ = false;
};

Command parse(const Words& words) { return Reader(words).read(); }

Words through_clang(const Words& words) {
  Words spelled;
  for (const std::string& word : words) {
    spelled.push_back(starts_with(word, carried) ? word.substr(carried.size()) : "/clang:" + word);
  }
  return spelled;
}

Words spell_option(const Words& option, bool may_use_arch) {
  const std::string& name = option.front();
  for (const Pair& pair : twins) {
    if (name == pair.gcc && (may_use_arch || !starts_with(name, "-march=")))
      return {std::string(pair.cl)};
  }
  for (const Pair& pair : twins_with_a_value) {
    if (pair.gcc.size() == 2 ? starts_with(name, pair.gcc) : name == pair.gcc)
      return {std::string(pair.cl) + join(option, "").substr(pair.gcc.size())};
  }
  const bool is_as_it_is = is_listed(clangs_with_a_value, name) ||
                           matches_any({"--target=*", "--driver-mode=*", "-Qunused-arguments",
                                        "-flto*", "-fuse-ld=*", "-fsanitize=*"},
                                       name);
  return is_as_it_is ? option : through_clang(option);
}

// Compiler caches know /TC and /TP better than /Tc and /Tp.
Words spell_inputs(const std::vector<Argument>& inputs, bool are_last) {
  Words words;
  for (const Argument& input : inputs) {
    const bool is_c = input.language == "c", has_language = is_c || input.language == "c++";
    if (has_language && inputs.size() > 1) {
      words.push_back((is_c ? "/Tc" : "/Tp") + input.text());
      continue;
    }
    if (has_language) words.emplace_back(is_c ? "/TC" : "/TP");
    if (!starts_with(input.text(), "/")) {
      words += input.words;
    } else {
      // No option starts with "/.".
      words +=
          are_last && inputs.size() == 1 ? Words{"--", input.text()} : Words{"/." + input.text()};
    }
  }
  return words;
}

Words spell(const Words& arguments) {
  const Command command = parse_command(arguments);
  Words words, linker_words;
  std::vector<Argument> inputs;
  // clang-cl lets any -march win over /arch, and lacks the two lowest of cl's.
  const bool may_use_arch = std::all_of(arguments.begin(), arguments.end(), [](auto& word) {
    return !starts_with(word, "-march=") ||
           std::any_of(twins.begin(), twins.end(), [&](const Pair& pair) {
             return pair.gcc == word && starts_with(pair.cl, "/arch:AVX");
           });
  });
  for (auto each = command.arguments.begin(); each != command.arguments.end(); ++each) {
    const auto next = std::next(each);
    const bool is_a_meaning = next != command.arguments.end() &&
                              starts_with(next->text(), carried) &&
                              meaning_of(next->text().substr(carried.size())) == each->text();
    if (each->kind != Argument::option) {
      inputs.push_back(*each);
    } else if (starts_with(each->text(), for_linker)) {
      linker_words.push_back(each->text().substr(for_linker.size()));
    } else if (!is_a_meaning) {
      words += spell_option(each->words, may_use_arch);
    }
  }
  words += through_clang(command.dependencies.words);
  if (command.has_compile_flag) words.emplace_back("/c");
  if (!command.output.empty()) {
    words += command.mode < Command::compile
                 ? through_clang({"-o", command.output})
                 : Words{(command.mode == Command::link ? "/Fe" : "/Fo") + command.output};
  }
  if (command.mode != Command::link) linker_words.clear();
  words += spell_inputs(inputs, linker_words.empty());
  return linker_words.empty() ? words : words + Words{"/link"} + linker_words;
}

// In a file, /link is for the rest of its line.
void expand_into(Words& words, Words& linker_words, const Words& given, int depth) {
  constexpr int deepest = 32;
  bool is_for_linker = false;
  for (const std::string& word : given) {
    std::error_code ignored;
    const auto file = fs::u8path(starts_with(word, "@") ? word.substr(1) : "");
    if (!is_for_linker && (word == "/link" || word == "-link")) {
      is_for_linker = true;
    } else if (!fs::exists(file, ignored) || fs::is_directory(file, ignored)) {
      (is_for_linker ? linker_words : words).push_back(word);
    } else if (depth == deepest) {
      throw Error("the response file " + quoted(word.substr(1)) +
                  " includes itself. Remove that line.");
    } else {
      const std::string text = without_byte_order_mark(read_file(file));
      for (const std::string_view line : split(text, '\n')) {
        expand_into(is_for_linker ? linker_words : words, linker_words,
                    split_windows_command_line(line), depth + 1);
      }
    }
  }
}

Words expand(const Words& given) {
  Words words, linker_words;
  expand_into(words, linker_words, given, 0);
  return linker_words.empty() ? words : words + Words{"/link"} + linker_words;
}

Words take_variable(const std::string& name) {
  const std::string text = path_in_variable(name).u8string();
  if (!text.empty()) set_variable(name, "");
  return split_windows_command_line(text);
}

Words with_environment(const Words& given) {
  const auto end = std::find_if(given.begin(), given.end(), [](const std::string& word) {
    return word == "--" || word == "/link" || word == "-link";
  });
  const Words first = take_variable("CL"), last = take_variable("_CL_");
  if (first.empty() && last.empty()) return given;
  // Each part has its own /link.
  Words words, linker_words;
  for (const Words& part : {first, Words(given.begin(), end), last, Words(end, given.end())})
    expand_into(words, linker_words, part, 0);
  return linker_words.empty() ? words : words + Words{"/link"} + linker_words;
}

// A cache would not know that /clang:-MF writes a file.
Words listing_flags(const fs::path& /*scratch*/) { return {cl_option("/showIncludes")}; }

Words take_listing(const std::string& source, const fs::path& /*scratch*/, std::string& output) {
  Words files = {source}, rest;
  for (const std::string_view line : split(output, '\n')) {
    if (starts_with(line, clang_cl_includes_prefix)) {
      // The checks know some headers by the ends of their paths.
      files.push_back(
          fs::u8path(trim(line.substr(clang_cl_includes_prefix.size()))).generic_u8string());
    } else {
      rest.emplace_back(line);
    }
  }
  output = join(rest, "\n");
  return files;
}

}  // namespace

std::string cl_option(std::string_view option) { return std::string(carried) += option; }

Words as_cl_has_it(const Words& option) {
  for (const Pair& pair : twins) {
    if (option.front() == pair.gcc) return {cl_option(pair.cl)};
  }
  return option;
}

bool is_cl_option(const Words& option, std::string_view start) {
  return starts_with(option.front(), cl_option(start));
}

const Dialect& cl_dialect() {
  static const Dialect dialect{with_environment, expand, parse, spell, listing_flags, take_listing};
  return dialect;
}

}  // namespace isakit
