#include "dispatch/launcher.hpp"

#include <algorithm>

#include "dispatch/checks/linked.hpp"
#include "dispatch/cli/cmake_fortran.hpp"
#include "dispatch/cli/dependencies.hpp"
#include "dispatch/cli/microsoft_link.hpp"
#include "dispatch/compilers/flags.hpp"
#include "dispatch/compilers/modules.hpp"
#include "dispatch/compilers/variants.hpp"
#include "dispatch/lto/link.hpp"
#include "dispatch/microsoft_cl.hpp"
#include "dispatch/one_source.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

bool is_input(const Argument& argument) { return argument.kind != Argument::option; }

bool is_ours(const Options& options, const Argument& argument) {
  return (argument.kind == Argument::source || argument.kind == Argument::header) &&
         role_of(options, argument.text()) != Role::kept;
}

// Whether some source has that role, or one that asks more of isacc.
bool has_role(const Options& options, const Command& command, Role role) {
  return std::any_of(command.arguments.begin(), command.arguments.end(), [&](const Argument& each) {
    return is_ours(options, each) && role_of(options, each.text()) <= role;
  });
}

fs::path program_of(const Command& command) {
  return fs::u8path(command.output.empty() ? "a.out" : command.output);
}

Words output_flags(const Command& command) {
  return command.output.empty() ? Words{} : Words{"-o", command.output};
}

int run_link(const Options& options, const Command& command, const Words& plain) {
  const int status = link_with_lto(options, command, plain);
  if (status == 0) warn_of_crossings(program_of(command), to_words(command.arguments));
  return status;
}

// Such a tool takes the preprocessed text for all that the object depends on, and that is only the
// baseline's. ccache answers a failure here by compiling without its cache.
void refuse_to_feed_a_cache() {
  const std::string parent = parent_program().filename().u8string();
  if (!matches_any({"ccache", "sccache", "buildcache", "distcc", "icecc"}, parent)) return;
  throw Error(
      parent +
      " runs isacc, and would see only the baseline's code. Put it after isacc, as in `isacc " +
      parent + " gcc`.");
}

class Launcher {
 public:
  Launcher(const Options& options, Command command)
      : options_(options),
        command_(std::move(command)),
        inherited_(inherited_options(options, command_)),
        isa_flags_(isa_flags_in(inherited_)),
        removed_(remove_isa_options(inherited_)),
        cache_(options.work_dir),
        compiler_(identify_compiler(options.compiler, inherited_, cache_)) {}

  int run() {
    stop_the_clock();
    if (std::string& prefix = command_.dependencies.shown_after; !prefix.empty() && is_for_cl())
      prefix = includes_prefix_of_cl(options_, cache_);
    if (!isa_flags_.empty() && has_role(options_, command_, Role::held)) {
      // A probe must hear of a flag that the compiler lacks, though isacc would drop it.
      const Words strict = has_option(inherited_, "-Werror") ? Words{"-Werror"} : Words{};
      compiler_->isa_with_flags(levels_of(compiler_->target().arch).front(), isa_flags_ + strict);
    }
    const auto inputs =
        std::count_if(command_.arguments.begin(), command_.arguments.end(), is_input);
    const bool makes_header = std::any_of(command_.arguments.begin(), command_.arguments.end(),
                                          [](auto& each) { return each.kind == Argument::header; });
    // The compiler itself reports -c and -o with several inputs, but lets linker inputs pass.
    const bool is_wrong =
        command_.mode == Command::compile && !command_.output.empty() &&
        std::count_if(command_.arguments.begin(), command_.arguments.end(), gives_an_output) > 1;
    if (command_.mode == Command::text) refuse_to_feed_a_cache();
    if (command_.mode == Command::text || is_wrong || (makes_header && inputs == 1)) {
      return run_for_baseline();
    }
    return command_.mode == Command::compile ? compile_each() : compile_and_link();
  }

 private:
  Words compile_command() const { return options_.launcher + options_.compiler; }

  Words spelled(const Words& command) const { return compiler_->target().spelled(command); }

  bool is_for_cl() const { return !options_.replaced.empty(); }

  // For what isacc leaves to the compiler that the project names.
  Words own_command(const Words& arguments) const {
    return (is_for_cl() ? options_.replaced : options_.compiler) +
           compiler_->target().dialect->spell(arguments);
  }

  int run_for_baseline() const {
    std::vector<Argument> arguments = command_.arguments;
    arguments.erase(
        std::remove_if(arguments.begin(), arguments.end(),
                       [](auto& each) { return !is_input(each) && is_isa_option(each.words); }),
        arguments.end());
    const Argument& source = *std::find_if(arguments.begin(), arguments.end(),
                                           [&](auto& each) { return is_ours(options_, each); });
    const Words mode = command_.has_compile_flag ? Words{"-c"} : Words{};
    Words command = compile_command() + mode + to_words(arguments) +
                    options_for_lowest(options_, *compiler_, inherited_, source);
    const Words own_flags = without_native(isa_flags_);
    std::optional<TemporaryFolder> folder;
    fs::path input;
    std::error_code ignored;
    // A source that fails without its flags gets them.
    if (!own_flags.empty() && !fs::is_other(fs::u8path(source.text()), ignored)) {
      const fs::path scratch = folder.emplace("isacc-").path();
      if (source.text() == "-") write_file(input = scratch / "input", read_stream("-"));
      const Words trial = command + Words{"-o", (scratch / "output").u8string()};
      if (run_captured(spelled(trial), input).status != 0) command += own_flags;
    }
    const int status = run_attached(
        spelled(command + command_.dependencies.words + output_flags(command_)), input);
    if (status == 0) extend_dependencies(options_, command_.dependencies);
    return status;
  }

  DependencyRequest dependencies_of(const fs::path& product) const {
    DependencyRequest request = command_.dependencies;
    if (request.file.empty()) request.file = fs::path(product).replace_extension(".d").u8string();
    if (request.targets.empty()) request.targets = {escape_for_make(product.u8string())};
    return request;
  }

  // `product` is what the dependency file is about.
  int compile(const Argument& source, const fs::path& object, const fs::path& product) {
    std::error_code ignored;
    if (fs::equivalent(fs::u8path(source.text()), object, ignored)) {
      throw Error("the output " + quoted(object.u8string()) +
                  " is the source itself. Give -o another name.");
    }
    Role role = role_of(options_, source.text());
    if (role == Role::dispatched && is_module_interface(source, inherited_)) {
      role = Role::held;
      cache_.note_once(
          "module interfaces are held to the baseline, since every importer reads the same one. "
          "Put the code to dispatch into an implementation unit.");
    }
    const ManifestSet set = set_for(options_, compiler_->target().arch, role);
    Job job{options_,   *compiler_, cache_, set,
            inherited_, source,     object, dependencies_of(product)};
    job.isa_flags = isa_flags_;
    job.ignored = join(compiler_->target().dialect->spell(removed_), " ");
    if (command_.mode == Command::link) {
      for (const std::string& flag : compiler_->unused_option_flags())
        job.inherited.push_back({flag});
    }
    return compile_source(std::move(job), command_, role);
  }

  int compile_each() {
    int status = 0;
    std::vector<Argument> rest;
    for (const Argument& argument : command_.arguments) {
      if (!is_ours(options_, argument)) {
        rest.push_back(argument);
        continue;
      }
      const fs::path object = command_.output.empty()
                                  ? fs::u8path(command_.object_folder) /
                                        fs::u8path(argument.text())
                                            .filename()
                                            .replace_extension(command_.object_extension)
                                  : fs::u8path(command_.output);
      status = std::max(status, compile(argument, object, object));
    }
    if (std::none_of(rest.begin(), rest.end(), is_input)) return status;
    const Words folder =
        command_.object_folder.empty() ? Words{} : Words{"-o", command_.object_folder};
    return std::max(
        status, run_attached(options_.launcher + own_command(Words{"-c"} + folder + to_words(rest) +
                                                             command_.dependencies.words)));
  }

  // Named as GCC names a link line's side files, unless that would replace something.
  static fs::path object_beside(const fs::path& program, const Argument& source) {
    fs::path stem = program == "a.out" ? fs::path("a") : program;
    stem += "-" + fs::u8path(source.text()).stem().u8string();
    std::error_code ignored;
    while (fs::exists(fs::path(stem) += ".o", ignored)) stem += "_";
    return stem += ".o";
  }

  int compile_and_link() {
    const fs::path program = program_of(command_);
    std::error_code ignored;
    std::optional<TemporaryFolder> folder;
    const fs::path beside =
        fs::is_other(program, ignored) ? folder.emplace("isacc-").path() / "a" : program;
    Cleanup objects;
    Command link = command_;
    link.dependencies = {};
    int status = 0;
    for (Argument& argument : link.arguments) {
      if (!is_ours(options_, argument) || argument.kind == Argument::header) continue;
      if (fs::equivalent(fs::u8path(argument.text()), program, ignored)) {
        return compile(argument, program, program);
      }
      const fs::path object = object_beside(beside, argument);
      objects.add(object);
      status = std::max(status, compile(argument, object, program));
      argument = {Argument::other_input, {object.u8string()}, {}};
    }
    if (status != 0) return status;
    const Words quiet = is_for_cl() ? Words{} : compiler_->unused_option_flags();
    return run_link(options_, link,
                    own_command(quiet + to_words(link.arguments) + output_flags(command_)));
  }

  const Options& options_;
  Command command_;
  std::vector<Words> inherited_;
  Words isa_flags_, removed_;
  Cache cache_;
  std::unique_ptr<Compiler> compiler_;
};

// Only GCC's driver is known to take Fortran as it takes C.
void leave_other_languages(const Options& options, Command& command) {
  const bool is_gnu = matches_any({"*gfortran*", "*gcc*", "f95", "cc"},
                                  fs::u8path(options.compiler.front()).filename().u8string());
  for (Argument& argument : command.arguments) {
    const bool is_left = is_in_another_language(argument) || (is_fortran(argument) && !is_gnu);
    if (!is_left) continue;
    argument.kind = Argument::other_input;
    if (command.mode < Command::compile || role_of(options, argument.text()) != Role::dispatched)
      continue;
    Cache(options.work_dir)
        .note_once(printable(argument.text()) +
                       " is compiled once, with its flags as they are: isacc dispatches C, C++ and "
                       "gfortran's Fortran. Check the result with isacheck.",
                   "note", fs::u8path(argument.text()).extension().u8string() + " is left");
  }
}

}  // namespace

int launch(const Options& options) {
  if (const fs::path image = output_of_microsoft_link(options.compiler + options.arguments);
      !image.empty()) {
    const int status = run_attached(options.launcher + options.compiler + options.arguments);
    if (status == 0) warn_of_crossings(image, {});
    return status;
  }
  const Dialect& dialect = dialect_of(options.compiler.front(), options.arguments);
  const Words arguments = with_fortran_source(dialect.expand(options.arguments));
  Command command = dialect.parse(options.no_cmake_pch ? without_cmake_pch(arguments) : arguments);
  leave_other_languages(options, command);
  const bool makes_objects = command.mode >= Command::compile &&
                             std::none_of(command.arguments.begin(), command.arguments.end(),
                                          [](auto& each) { return each.kind == Argument::header; });
  if (command.mode != Command::query &&
      has_role(options, command, makes_objects ? Role::observed : Role::held))
    return Launcher(with_clang_cl(options), std::move(command)).run();

  const Words plain = options.launcher + options.compiler + without_cmake_pch(options.arguments);
  const bool links = command.mode == Command::link &&
                     std::any_of(command.arguments.begin(), command.arguments.end(), is_input);
  const int status = links ? run_link(options, command, plain) : run_attached(plain);
  if (status == 0) extend_dependencies(options, command.dependencies);
  return status;
}

}  // namespace isakit
