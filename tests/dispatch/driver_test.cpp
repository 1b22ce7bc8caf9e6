#include <random>

#include "dispatch/checks/source_text.hpp"
#include "dispatch/cli/command.hpp"
#include "dispatch/cli/dependencies.hpp"
#include "dispatch/cli/options.hpp"
#include "dispatch/compilers/flags.hpp"
#include "support/glob.hpp"
#include "tests/common/catch.hpp"

namespace isakit {

TEST_CASE("a command's sources are told from its options' values") {
  const Command command = parse_command(
      split_response("-include x.c -c -MD -MF d.c a.c -x c++ b.txt -x none c.S -ofile.c"));
  std::vector<Argument::Kind> kinds;
  kinds.reserve(command.arguments.size());
  for (const Argument& argument : command.arguments) kinds.push_back(argument.kind);
  CHECK(kinds ==
        std::vector{Argument::option, Argument::source, Argument::source, Argument::other_input});
  CHECK(command.mode == Command::compile);
  CHECK(command.output == "file.c");
  CHECK(command.dependencies.file == "d.c");
  CHECK(to_words(command.arguments) == split_response("-include x.c a.c -x c++ b.txt -x none c.S"));
}

TEST_CASE("flags that choose instructions are told from those that tune") {
  for (const char* flag : {"-march=native", "-mcpu=neoverse-n1", "-mavx2", "-mno-avx", "-mbmi",
                           "-msse2avx", "-Wa,-msse2avx", "-mneeded", "-mavx10.1", "-mapxf"}) {
    CAPTURE(flag);
    CHECK(is_isa_option({flag}));
  }
  for (const char* flag : {"-mtune=native", "-m64", "-mprefer-vector-width=512", "-mno-red-zone",
                           "-mcmodel=large", "-mfpmath=sse", "-mbranch-protection=bti", "-O3"}) {
    CAPTURE(flag);
    CHECK_FALSE(is_isa_option({flag}));
  }
}

TEST_CASE("a source's role and ISAs follow the options") {
  const Options options = parse_options(
      split_response("--isas aarch64,x86-64,avx2+aes,avx512 --only src/* --keep *_asm.c "
                     "--from x86-64+aes=*aes.c --for avx2=-DWIDE ccache gcc -c"));
  CHECK(options.launcher == Words{"ccache"});
  CHECK(role_of(options, "./src/a.c") == Role::dispatched);
  CHECK(role_of(options, "src/a_asm.c") == Role::kept);
  CHECK(role_of(options, "main.c") == Role::held);
  const ManifestSet set = set_for(options, Arch::x86_64, Role::dispatched);
  CHECK(compiled_isas(options, set, "src/a.c") == std::vector<std::size_t>{0, 1, 2});
  CHECK(compiled_isas(options, set, "src/aes.c") == std::vector<std::size_t>{1});
  CHECK(flags_for(options, set.isas[0]).empty());
  CHECK(flags_for(options, set.isas[2]) == Words{"-DWIDE"});
}

TEST_CASE("globs match as a shell's do") {
  CHECK(matches_glob("*_avx[25]*.c", "src/dot_avx512.c"));
  CHECK(matches_glob("a\\*[!x]?", "a*yz"));
  CHECK_FALSE(matches_glob("a\\*", "ab"));
  CHECK_FALSE(matches_glob("*.c", "a.cpp"));
}

TEST_CASE("any path reads back from a dependency file") {
  constexpr std::string_view letters = "ab/ #$.\xd1\x91-";
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Words paths(1 + random() % 4, "x");
    for (std::string& path : paths) {
      while (random() % 8 != 0) path += letters[random() % letters.size()];
    }
    CHECK(read_prerequisites(write_rule({"a.o"}, paths, round % 2 == 0)) == paths);
  }
}

TEST_CASE("only source text that may need the extra pass gets it") {
  CHECK(may_instantiate_explicitly("template class Box<int>;"));
  CHECK(may_instantiate_explicitly("#define MAKE(T) template \\\n void f<T>(T);"));
  CHECK_FALSE(may_instantiate_explicitly("template <class T> void f() { T::template g<1>(); }"));
  CHECK_FALSE(may_instantiate_explicitly("// a template for\nextern template class Box<int>;"));
}

}  // namespace isakit
