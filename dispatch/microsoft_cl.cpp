#include "dispatch/microsoft_cl.hpp"

#include <utility>

#include "dispatch/cli/cl_command.hpp"
#include "dispatch/compilers/flags.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {

namespace fs = std::filesystem;

Options with_clang_cl(Options options) {
  const std::string& compiler = options.compiler.front();
  if (!is_named_as_cl(compiler) || lower_case(fs::u8path(compiler).stem().u8string()) != "cl")
    return options;
  if (options.clang_cl.empty()) {
    throw UsageError(
        "cl cannot compile the variants. Name a clang-cl for them, with --clang-cl. Visual Studio "
        "has one in its component \"C++ Clang Compiler for Windows\".");
  }
  options.replaced = std::exchange(options.compiler, {options.clang_cl});
  return options;
}

std::vector<Words> inherited_options(const Options& options, const Command& command) {
  if (options.replaced.empty()) return command.options();
  // The project's warnings were chosen for another compiler.
  std::vector<Words> inherited = {{"--target=x86_64-pc-windows-msvc"}, {"-Qunused-arguments"}};
  for (const Words& option : command.options()) {
    if (option.front() == cl_option("/GL") || option.front() == cl_option("/GL-")) {
      inherited.push_back({option.front() == cl_option("/GL") ? "-flto" : "-fno-lto"});
    } else if (is_cl_option(option, "/ZI")) {
      inherited.push_back({cl_option("/Z7")});
    } else if (!is_cl_option(option, "/Yu") && option.front() != "-Werror" &&
               option.front() != cl_option("/WX")) {
      inherited.push_back(option);
    }
  }
  return inherited;
}

std::string includes_prefix_of_cl(const Options& options, const Cache& cache) {
  const std::string key = "prefix\n" +
                          find_program(options.replaced.front()).value_or("").u8string() + "\n" +
                          path_in_variable("VSLANG").u8string();
  return cache.get(key, [&] {
    const TemporaryFolder folder("isacc-");
    const fs::path source = folder.path() / "sample.c";
    write_file(folder.path() / "isacc-sample.h", "typedef int sample;\n");
    write_file(source, "#include \"isacc-sample.h\"\n");
    const Outcome outcome = run_captured(
        options.replaced + cl_dialect().spell({cl_option("/nologo"), cl_option("/showIncludes"),
                                               cl_option("/Zs"), source.u8string()}));
    for (const std::string_view line : split(outcome.output, '\n')) {
      // The path starts with a drive's letter, or with a slash.
      const std::size_t slash = line.find_first_of("/\\");
      if (outcome.status != 0 || !contains(line, "isacc-sample.h") || slash == line.npos) continue;
      const std::size_t start = slash >= 2 && line[slash - 1] == ':' ? slash - 2 : slash;
      if (start != 0) return std::string(line.substr(0, start));
    }
    throw Error(quoted(options.replaced.front()) +
                " does not answer /showIncludes as cl does: it said " +
                first_error(outcome.output) + ". Run the build where cl can compile.");
  });
}

int compile_with_cl(const Job& job, const Command& command, bool is_observed, bool without_ltcg) {
  std::vector<Words> options = command.options();
  if (!is_observed) {
    remove_isa_options(options);
    options.push_back(
        {"-DISAKIT_ISA=\"" + levels_of(job.compiler.target().arch).front().name + "\""});
  }
  for (Words& option : options) option = as_cl_has_it(option);
  if (without_ltcg) options.push_back({cl_option("/GL-"), cl_option("/w")});
  const int status = run_attached(job.options.launcher + job.options.replaced +
                                  cl_dialect().spell(flatten(options) + job.dependencies.words +
                                                     Words{"-c", "-o", job.output.u8string()} +
                                                     to_words({job.source})));
  if (status == 0) show_dependencies(job.dependencies, job.options.extra_dependencies);
  return status;
}

}  // namespace isakit
