#include "dispatch/cli/options.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "dispatch/cli/dialect.hpp"
#include "isa/architecture.hpp"
#include "support/glob.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

bool isa_includes(const Isa& whole, const Isa& part) {
  return whole.arch == part.arch && includes(whole.features, part.features);
}

void add_isa(std::vector<Isa>& isas, const Isa& isa) {
  const auto baseline = std::find_if(isas.begin(), isas.end(),
                                     [&](const Isa& each) { return each.arch == isa.arch; });
  for (const Isa& earlier : isas) {
    if (earlier == isa) throw Error("the ISA " + isa.name + " is listed twice. List it once.");
    if (isa_includes(earlier, isa)) {
      throw Error("the ISA " + isa.name + " is listed after " + earlier.name +
                  ", which includes it. List the ISAs from the lowest to the highest.");
    }
  }
  if (baseline != isas.end() && !isa_includes(isa, *baseline)) {
    throw Error("the ISA " + isa.name + " does not include " + baseline->name +
                ", which is listed first and so is the baseline. Start the list with an ISA that "
                "every other includes.");
  }
  if (isas.size() == most_isas) throw Error("a set can have at most 32 ISAs. List fewer.");
  isas.push_back(isa);
}

void set_isas(Options& options, const std::string& list) {
  options.isas.clear();
  options.is_automatic = trim(list) == "auto";
  for (const Architecture& each : architectures()) {
    for (const Isa& isa : options.is_automatic ? automatic_isas(each.id) : std::vector<Isa>())
      options.isas.push_back(isa);
  }
  if (options.is_automatic) return;
  if (contains("," + list + ",", ",auto,"))
    throw Error("auto stands for a whole list of ISAs. Give it alone.");
  for (const std::string_view name : split(list, ','))
    add_isa(options.isas, parse_isa_or_cpu(trim(name)));
}

void set_name(Options& options, const std::string& name) {
  constexpr std::size_t longest = 200;
  if (name.empty() || name.size() > longest || printable(name) != name) {
    throw Error(quoted(name) + " cannot name a set. Use 1 to 200 bytes of printable text.");
  }
  options.set = name;
}

void add_from(Options& options, const std::string& value) {
  const std::size_t equals = value.find('=');
  options.from.emplace_back(parse_isa_or_cpu(value.substr(0, equals)),
                            equals == std::string::npos ? "*" : value.substr(equals + 1));
}

void add_flag_for(Options& options, const std::string& value) {
  const std::size_t equals = value.find('=');
  if (equals == std::string::npos || equals + 1 == value.size()) {
    throw Error("--for " + quoted(value) + " lacks a flag. Write it as in --for avx2=-DUSE_AVX2.");
  }
  options.flags_for.emplace_back(parse_isa_or_cpu(value.substr(0, equals)),
                                 value.substr(equals + 1));
}

void set_jobs(Options& options, const std::string& value) {
  const auto [end, failure] =
      std::from_chars(value.data(), value.data() + value.size(), options.jobs);
  if (failure != std::errc() || *end != '\0' || options.jobs == 0)
    throw Error("--jobs " + quoted(value) + " is no count. Give a number from 1 up.");
}

void set_plan(Options& options, const std::string& file) {
  options.plan = read_plan(fs::u8path(file));
  options.extra_dependencies.push_back(file);
}

template <Words Options::* list>
void add_to(Options& options, const std::string& value) {
  (options.*list).push_back(value);
}

template <Options::Action action>
void set_action(Options& options, const std::string& /*value*/) {
  options.action = action;
}

struct Option {
  std::string_view name, value, meaning;
  void (*apply)(Options&, const std::string&);
};

const std::array<Option, 24> known_options = {{
    {"--isas", "LIST",
     "ISAs or CPUs, lowest first, with commas between, or auto (default: every level)", set_isas},
    {"--set", "NAME", "the set that the sources belong to (default: main)", set_name},
    {"--plan", "FILE", "dispatch only what this plan of `isacheck tune` lists, and what must be",
     set_plan},
    {"--from", "ISA[=GLOB]", "compile the [matching] sources only for ISAs that include ISA",
     add_from},
    {"--for", "ISA=FLAG", "add a compiler flag for the ISAs that include ISA", add_flag_for},
    {"--keep", "GLOB", "compile the matching sources once, flags untouched",
     add_to<&Options::keep>},
    {"--hold", "GLOB", "compile the matching sources for the baseline alone",
     add_to<&Options::hold>},
    {"--only", "GLOB", "dispatch the matching sources, and hold the others",
     add_to<&Options::only>},
    {"--observe", "GLOB", "as --keep, but warn of what the sources share with a set",
     add_to<&Options::observe>},
    {"--exports", "PATH", "warn of ISA-dependent declarations in this public header or folder",
     add_to<&Options::exports>},
    {"--allow-shared", "GLOB",
     "promise that no value of these declarations or headers leaves the set",
     add_to<&Options::allow_shared>},
    {"--allow-wide", "GLOB", "let the matching functions pass wide vectors out of the set",
     add_to<&Options::allow_wide>},
    {"--whole-program", "", "promise that every source is dispatched: types may follow the ISA",
     [](Options& options, const std::string&) { options.whole_program = true; }},
    {"--no-cmake-pch", "", "read the text of CMake's precompiled header, which has other flags",
     [](Options& options, const std::string&) { options.no_cmake_pch = true; }},
    {"--jobs", "N", "compile at most N variants at once (default: as the build allows)", set_jobs},
    {"--launcher", "WORD", "put WORD before the compiler in each compile",
     add_to<&Options::launcher>},
    {"--clang-cl", "PROGRAM",
     "where the compiler is Microsoft's cl, compile the variants with this",
     [](Options& options, const std::string& program) { options.clang_cl = program; }},
    {"--depend", "FILE", "add FILE to the dependency file", add_to<&Options::extra_dependencies>},
    {"--work-dir", "DIR", "keep the cache in DIR, and give each note once for all who share it",
     [](Options& options, const std::string& folder) { options.work_dir = fs::u8path(folder); }},
    {"--list-features", "", "list the levels and features", set_action<Options::list_features>},
    {"--print-isas", "", "check --isas, and print its canonical names",
     set_action<Options::print_isas>},
    {"--run-as", "ISA", "run the command that follows capped to ISA; exit 77 if the CPU lacks it",
     [](Options& options, const std::string& name) {
       options.action = Options::run_as;
       options.run_isa = parse_isa_or_cpu(name);
     }},
    {"--version", "", "print isacc's version", set_action<Options::version>},
    {"--help", "", "print this text", set_action<Options::help>},
}};

const Option& find_option(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Option& option : known_options) {
    if (option.name == name || (name == "-h" && option.name == "--help")) return option;
    names.push_back(option.name);
  }
  if (!starts_with(name, "--")) {
    throw Error(quoted(name) + " comes before any compiler. Name one first, as in `isacc gcc " +
                printable(name) + " ...`.");
  }
  throw Error("unknown option " + quoted(name) + ". Did you mean " + quoted(nearest(name, names)) +
              "? The compiler's name and flags come after isacc's options.");
}

// Returns the position of the first word that is not isacc's.
std::size_t read_own_options(Words& words, Options& options) {
  std::size_t at = 0;
  while (at < words.size() && (starts_with(words[at], "-") || starts_with(words[at], "@"))) {
    const std::string word = words[at++];
    if (word == "--") break;
    if (word.front() == '@') {
      const Words more = expand_responses({word});
      if (std::count(more.begin(), more.end(), word) != 0) {
        throw Error("cannot read the options in " + quoted(word.substr(1)) + ". Check the path.");
      }
      words.insert(words.begin() + static_cast<std::ptrdiff_t>(at), more.begin(), more.end());
      continue;
    }
    const std::size_t equals = word.find('=');
    const Option& option = find_option(word.substr(0, equals));
    if (option.value.empty() && equals != std::string::npos) {
      throw Error(std::string(option.name) + " takes no value. Write it alone, or leave it out.");
    }
    if (option.value.empty() || equals != std::string::npos) {
      option.apply(options, word.substr(equals + 1));
    } else if (at < words.size()) {
      option.apply(options, words[at++]);
    } else {
      throw Error(word + " lacks its value. Write " + word + " " + std::string(option.value) + ".");
    }
  }
  return at;
}

void read_variable(Options& options) {
  Words words = split_response(path_in_variable("ISAKIT_OPTIONS").u8string());
  try {
    const std::size_t end = read_own_options(words, options);
    if (end != words.size())
      throw Error(quoted(words[end]) + " is none of isacc's options. Remove it.");
  } catch (const Error& error) {
    throw Error(std::string("in ISAKIT_OPTIONS, ") + error.what());
  }
}

bool is_named(const std::string& program, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), fs::u8path(program).stem().u8string()) !=
         names.end();
}

void translate_flags_for(const Dialect& dialect, Options& options) {
  std::vector<std::pair<Isa, std::string>> translated;
  for (const auto& [isa, flag] : options.flags_for) {
    const Words words = to_words(dialect.parse({flag}).arguments);
    for (const std::string& word : words) translated.emplace_back(isa, word);
  }
  options.flags_for = std::move(translated);
}

void read_command(const Words& words, std::size_t at, Options& options) {
  if (at == words.size()) {
    throw Error(
        "no compiler is given. Call it as in `isacc gcc -c file.c`, or see `isacc --help`.");
  }
  while (at + 1 < words.size() && !starts_with(words[at + 1], "-") &&
         is_named(words[at], {"ccache", "sccache", "buildcache", "distcc", "icecc"})) {
    options.launcher.push_back(words[at++]);
  }
  options.compiler = {words[at++]};
  // The CMake functions put flags for compile_commands.json between these marks.
  constexpr std::string_view first_mark = "-DISAKIT_FOR_EDITORS";
  Words given(words.begin() + static_cast<std::ptrdiff_t>(at), words.end());
  const Dialect& dialect = dialect_of(options.compiler.front(), given);
  given = dialect.with_environment(given);
  if (&dialect != &gcc_dialect()) translate_flags_for(dialect, options);
  const Words expanded = dialect.expand(given);
  const bool has_marks = std::count(expanded.begin(), expanded.end(), first_mark) != 0;
  bool is_for_editors = false;
  for (const std::string& word : has_marks ? expanded : given) {
    is_for_editors |= word == first_mark;
    if (!is_for_editors) options.arguments.push_back(word);
    is_for_editors &= word != "-UISAKIT_FOR_EDITORS";
  }
}

bool names_source(const std::string& glob, const std::string& source) {
  std::error_code ignored;
  const fs::path path = fs::u8path(source);
  return matches_glob(glob, path.lexically_normal().generic_u8string()) ||
         matches_glob(glob, source) || matches_glob(glob, path.filename().u8string()) ||
         matches_glob(glob, fs::absolute(path, ignored).lexically_normal().generic_u8string());
}

}  // namespace

Options parse_options(const Words& words) {
  try {
    Options options;
    read_variable(options);
    Words expanded = words;
    const std::size_t command = read_own_options(expanded, options);
    if (options.action == Options::compile) read_command(expanded, command, options);
    if (options.action == Options::run_as) {
      options.arguments.assign(expanded.begin() + static_cast<std::ptrdiff_t>(command),
                               expanded.end());
      if (options.arguments.empty())
        throw Error("--run-as lacks a command. Put one after the ISA.");
    }
    return options;
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

std::string usage() {
  std::string text =
      "Usage: isacc [OPTIONS] COMPILER ARGS...\n\n"
      "Compiles C, C++ and Fortran once for each ISA, into one object that runs the best variant\n"
      "that the CPU allows. For example: make CC=\"isacc gcc\"\n\n"
      "A link to isacc that is named as a compiler runs the next one of that name on PATH.\n\n"
      "Options, which may also come from ISAKIT_OPTIONS or @FILE:\n";
  for (const Option& option : known_options) {
    std::string start = "  " + std::string(option.name) + " " + std::string(option.value);
    start.resize(23, ' ');
    text += start + std::string(option.meaning) + "\n";
  }
  return text;
}

bool names_file(const Words& globs, const std::string& path) {
  return std::any_of(globs.begin(), globs.end(),
                     [&](const std::string& glob) { return names_source(glob, path); });
}

std::string way_to_list(const Options& options, const std::string& isas) {
  if (options.is_link) return "ISAKIT_OPTIONS='--isas " + isas + "'";
  if (options.work_dir.filename() != "isakit" ||
      options.work_dir.parent_path().filename() != "CMakeFiles")
    return "--isas " + isas;
  std::string words = isas;
  std::replace(words.begin(), words.end(), ',', ' ');
  return "isakit_dispatch(... ISAS " + words + ")";
}

Role role_of(const Options& options, const std::string& source) {
  if (names_file(options.keep, source)) return Role::kept;
  if (names_file(options.observe, source)) return Role::observed;
  const bool is_left_out = !options.only.empty() && !names_file(options.only, source);
  return is_left_out || names_file(options.hold, source) ? Role::held : Role::dispatched;
}

std::vector<Isa> isas_for(const Options& options, Arch arch) {
  std::vector<Isa> isas;
  std::copy_if(options.isas.begin(), options.isas.end(), std::back_inserter(isas),
               [&](const Isa& isa) { return isa.arch == arch; });
  return isas.empty() ? default_isas(arch) : isas;
}

ManifestSet set_for(const Options& options, Arch arch, Role role) {
  ManifestSet set{options.set, isas_for(options, arch), role != Role::dispatched, {}};
  if (set.held) set.isas.resize(1);
  set.id = set_id(set.name, set.isas, set.held);
  return set;
}

std::vector<std::size_t> compiled_isas(const Options& options, const ManifestSet& set,
                                       const std::string& source) {
  std::vector<Isa> floors;
  for (const auto& [isa, glob] : options.from) {
    if (!set.held && names_source(glob, source)) floors.push_back(isa);
  }
  std::vector<std::size_t> positions;
  for (std::size_t at = 0; at < set.isas.size(); ++at) {
    const auto is_met = [&](const Isa& floor) { return isa_includes(set.isas[at], floor); };
    if (floors.empty() || std::any_of(floors.begin(), floors.end(), is_met))
      positions.push_back(at);
  }
  return positions;
}

Words flags_for(const Options& options, const Isa& isa) {
  Words flags;
  for (const auto& [floor, flag] : options.flags_for) {
    if (isa_includes(isa, floor)) flags.push_back(flag);
  }
  return flags;
}

}  // namespace isakit
