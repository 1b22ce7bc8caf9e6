#include "dispatch/cli/command.hpp"

#include <algorithm>
#include <optional>

#include "dispatch/cli/dependencies.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// Each list has a space before and after every word.
constexpr std::string_view options_with_a_value =
    " -A -B -D -F -I -J -L -MF -MJ -MQ -MT -T -U -Xanalyzer -Xassembler -Xclang -Xlinker"
    " -Xpreprocessor -arch -aux-info -cxx-isystem -dumpbase -dumpbase-ext -dumpdir -e -framework"
    " -gcc-toolchain -idirafter -iframework -imacros -imultiarch -imultilib -include -include-pch"
    " -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix"
    " -iwithprefixbefore -iwithsysroot -l -mllvm -o -resource-dir -rpath -serialize-diagnostics"
    " -specs -target -u -working-directory -wrapper -x -z --config --define-macro --include"
    " --include-directory --language --output --param --serialize-diagnostics --specs --std"
    " --sysroot --undefine-macro --imacros --prefix --library-directory --for-linker"
    " --machine --for-assembler"
    " -fdebug-compilation-dir -ftrapv-handler -gen-cdb-fragment-path -module-dependency-dir ";
constexpr std::string_view text_options =
    " -E -M -MM -S -emit-ast -emit-llvm -fsyntax-only --analyze --assemble --precompile"
    " --preprocess ";
constexpr std::string_view query_options = " -### --help --target-help --version ";
constexpr std::string_view source_languages = " c c++ c++-module cpp-output c++-cpp-output ";
constexpr std::string_view source_extensions =
    " .c .i .C .CPP .c++ .c++m .cc .ccm .cp .cpp .cppm .cxx .cxxm .ii ";
constexpr std::string_view fortran_languages = " f77 f77-cpp-input f95 f95-cpp-input ";
constexpr std::string_view fortran_extensions = " .f .for .ftn .fpp .f90 .f95 .f03 .f08 ";
constexpr std::string_view foreign_extensions =
    " .m .mi .M .mm .mii .cu .hip .cl .d .di .adb .ads .go .mod .rs .ll .bc ";
constexpr std::string_view assembly_extensions = " .S .s .sx ";
constexpr std::string_view header_extensions = " .h .H .HPP .h++ .hh .hp .hpp .hxx .tcc ";

bool is_listed(std::string_view list, const std::string& word) {
  return !contains(word, " ") && contains(list, " " + word + " ");
}

std::string extension_of(const std::string& path) {
  return path.substr(std::min(path.rfind('.'), path.size()));
}

Argument::Kind kind_of_input(const std::string& path, const std::string& language) {
  if (!language.empty()) {
    if (language == "c-header" || language == "c++-header") return Argument::header;
    return is_listed(source_languages, language) || is_listed(fortran_languages, language)
               ? Argument::source
               : Argument::other_input;
  }
  const std::string extension = extension_of(path);
  if (path == "-" || is_listed(source_extensions, extension) ||
      is_listed(fortran_extensions, lower_case(extension)))
    return Argument::source;
  return is_listed(header_extensions, extension) ? Argument::header : Argument::other_input;
}

// The value of an option, whether it is joined to its name or follows it.
std::optional<std::string> value_of(const Words& option, std::string_view name) {
  if (option.front() == name) return option.size() > 1 ? std::optional(option[1]) : std::nullopt;
  if (option.size() > 1 || !starts_with(option.front(), name)) return std::nullopt;
  std::string rest = option.front().substr(name.size());
  if (!starts_with(name, "--")) return rest;
  return starts_with(rest, "=") ? std::optional(rest.substr(1)) : std::nullopt;
}

std::optional<std::string> value_of(const Words& option, std::string_view name,
                                    std::string_view long_name) {
  return value_of(option, starts_with(option.front(), "--") ? long_name : name);
}

// The options that one stands for, each in the spelling that the later steps know.
std::vector<Words> in_usual_spelling(const Words& option) {
  const std::string& name = option.front();
  if (const auto value = value_of(option, "--machine")) return {{"-m" + *value}};
  if (const auto value = value_of(option, "--for-assembler")) return {{"-Xassembler", *value}};
  for (const auto& [start, usual] : {std::pair("--machine-", "-m"), {"-Xclang=", ""}}) {
    if (!starts_with(name, start)) continue;
    const std::string value = name.substr(std::string_view(start).size());
    return {*usual == '\0' ? Words{"-Xclang", value} : Words{usual + value}};
  }
  if ((!starts_with(name, "-Wa,") && !starts_with(name, "-Wp,")) || !contains(name, ",-m")) {
    return {option};
  }
  std::vector<Words> items;
  for (const std::string_view item : split(std::string_view(name).substr(4), ',')) {
    items.push_back({name.substr(0, 4) + std::string(item)});
  }
  return items;
}

bool read_dependency_option(const Words& option, DependencyRequest& request) {
  const std::string& name = option.front();
  const bool is_passed_on = starts_with(name, "-Wp,-MD,") || starts_with(name, "-Wp,-MMD,");
  if (name == "-MD" || name == "-MMD" || is_passed_on) {
    request.is_wanted = true;
    request.omits_system_headers = name == "-MMD" || starts_with(name, "-Wp,-MMD,");
    if (is_passed_on) request.file = split(name, ',')[2];
  } else if (name == "-MP") {
    request.has_phony_targets = true;
  } else if (const auto file = value_of(option, "-MF")) {
    request.file = *file;
  } else if (const auto target = value_of(option, "-MT")) {
    request.targets.push_back(*target);
  } else if (const auto plain_target = value_of(option, "-MQ")) {
    request.targets.push_back(escape_for_make(*plain_target));
  } else {
    return false;
  }
  request.words += option;
  return true;
}

}  // namespace

std::vector<Words> Command::options() const {
  std::vector<Words> result;
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::option) result.push_back(argument.words);
  }
  return result;
}

bool gives_an_output(const Argument& argument) {
  if (argument.kind != Argument::other_input) return argument.kind != Argument::option;
  return !argument.language.empty() ||
         is_listed(assembly_extensions, extension_of(argument.text()));
}

std::string language_of(const Argument& source) {
  if (!source.language.empty()) return source.language;
  const std::string extension = extension_of(source.text());
  if (is_listed(fortran_extensions, lower_case(extension))) {
    const std::string form = extension.find_first_of("09") == std::string::npos ? "f77" : "f95";
    return extension == lower_case(extension) && extension != ".fpp" ? form : form + "-cpp-input";
  }
  if (extension == ".i" || extension == ".ii")
    return extension == ".i" ? "cpp-output" : "c++-cpp-output";
  return extension == ".c" || source.text() == "-" ? "c" : "c++";
}

bool is_fortran(const Argument& source) {
  return source.kind == Argument::source && is_listed(fortran_languages, language_of(source));
}

bool is_in_another_language(const Argument& argument) {
  if (argument.kind != Argument::other_input) return false;
  return argument.language.empty() ? is_listed(foreign_extensions, extension_of(argument.text()))
                                   : !starts_with(argument.language, "assembler");
}

Command parse_command(const Words& words) {
  Command command;
  std::string language;
  const auto reach = [&](Command::Mode mode) { command.mode = std::min(command.mode, mode); };
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (word == "-" || !starts_with(word, "-")) {
      command.arguments.push_back({kind_of_input(word, language), {word}, language});
      continue;
    }
    Words option = {word};
    if (is_listed(options_with_a_value, word)) {
      // The compiler will say that the value is missing.
      if (at + 1 == words.size()) reach(Command::query);
      if (at + 1 < words.size()) option.push_back(words[++at]);
    }
    if (is_listed(query_options, word) || starts_with(word, "-print-")) reach(Command::query);
    if (is_listed(text_options, word)) reach(Command::text);

    if (word == "-c" || word == "--compile") {
      reach(Command::compile);
      command.has_compile_flag = true;
    } else if (const auto file = value_of(option, "-o", "--output")) {
      command.output = *file;
    } else if (const auto name = value_of(option, "-x", "--language")) {
      language = *name == "none" ? "" : *name;
    } else if (!read_dependency_option(option, command.dependencies)) {
      for (Words& each : in_usual_spelling(option)) {
        command.arguments.push_back({Argument::option, std::move(each), {}});
      }
    }
  }
  return command;
}

Words to_words(const std::vector<Argument>& arguments) {
  Words words;
  std::string language;
  for (const Argument& argument : arguments) {
    if (argument.kind != Argument::option && argument.language != language) {
      language = argument.language;
      words += {"-x", language.empty() ? "none" : language};
    }
    words += argument.words;
  }
  return words;
}

}  // namespace isakit
