// Microsoft's command lines and names. The names are Clang's, for the declarations beside them.
#include "dispatch/checks/symbol_names.hpp"
#include "dispatch/cli/cl_command.hpp"
#include "formats/bytes.hpp"
#include "formats/coff/codeview.hpp"
#include "support/microsoft_names.hpp"
#include "support/text.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

Command parse(const char* line) { return cl_dialect().parse(split_windows_command_line(line)); }

std::string spelled_again(const char* line, const Words& more = {}) {
  return join(cl_dialect().spell(to_words(parse(line).arguments) + more), " ");
}

TEST_CASE("a Windows command line is split as it was joined") {
  const Words words = {"", "a b", "a\"b", "a\\", "a b\\\\", "\\\"", "C:\\x\\y", "'"};
  CHECK(split_windows_command_line(windows_command_line(words)) == words);
  CHECK(split_windows_command_line(R"(/Fo"x64\Debug\\" "a""b")") ==
        Words{"/Fox64\\Debug\\", "a\"b"});
}

TEST_CASE("a response file may be UTF-16") {
  using namespace std::string_view_literals;
  CHECK(without_byte_order_mark("\xff\xfe/\0\xf6\0\x87\x65\x3d\xd8\x00\xde"sv) == "/ö文😀");
  CHECK(without_byte_order_mark("\xfe\xff\0/\0c"sv) == "/c");
  CHECK(without_byte_order_mark("\xef\xbb\xbf/c") == "/c");
}

TEST_CASE("cl's options give the Command that GCC's would") {
  const Command command = parse("-c /D X#1 -MD /Ox /arch:AVX2 /Tpa.txt b.c /Fo: out /showIncludes");
  CHECK(command.mode == Command::compile);
  CHECK(command.output == "out.obj");
  CHECK_FALSE(command.dependencies.is_wanted);
  CHECK(command.dependencies.shown_after == clang_cl_includes_prefix);
  CHECK(join(to_words(command.arguments), " ") ==
        "-DX=1 -Xcl=/MD -O2 -Xcl=/Ox -march=haswell -x c++ a.txt -x none b.c");
  CHECK(parse("/c a.c -clang:-MD -clang:-MFa.d").dependencies.file == "a.d");
  CHECK(parse("/c a.c /Foout\\").object_folder == "out\\");
  CHECK(parse("/P /c a.c").mode == Command::text);
  CHECK(parse("/LD dir/a.c").output == "a.dll");
  CHECK(parse("a.c /Feb /link /OUT:c.exe").output == "c.exe");
  CHECK(parse("/c a.c /openmp").output.empty());
}

TEST_CASE("what the user wrote for cl is spelled as it was") {
  CHECK(spelled_again("/O1 /fp:fast /WX -Wall /FIa.h /arch:AVX2 a.c") ==
        "/O1 /fp:fast /WX -Wall /FIa.h /arch:AVX2 a.c");
  CHECK(spelled_again("/arch:AVX2 a.c", {"-march=x86-64"}) ==
        "/clang:-march=haswell /clang:-march=x86-64 a.c");
  CHECK(spelled_again("a.c /link /debug b.lib", {"-o", "a.exe"}) ==
        "/Fea.exe a.c /link /debug b.lib");
  CHECK(spelled_again("/TP -- /Users/a.c", {"-c", "-o", "a.obj"}) ==
        "/c /Foa.obj /TP -- /Users/a.c");
}

TEST_CASE("Microsoft's names are shown without their types") {
  CHECK(demangle("?f@D@ns@@UEAAHH@Z") == "ns::D::f");
  CHECK(demangle("?m@?$S@UKey@a@@$0BA@@b@@2HA") == "b::S<...>::m");
  CHECK(demangle("?n@?1??loc@@YAHXZ@4HA") == "loc()::n");
  CHECK(demangle("??0D@@QEAA@AEBU0@@Z") == "D::{constructor}");
  CHECK(demangle("sum@@32") == "sum");
  for (const std::string& other : Words{"??_R0?AUD@@@8", "?", "?f@?$", "f@@VERSION_1"})
    CHECK(demangle(other) == other);
  std::string deep = "?f@";
  for (int level = 0; level < 100000; ++level) deep += "?$S@U";
  CHECK(demangle(deep) == deep);
}

TEST_CASE("a declaration is found in each of Microsoft's symbols that holds it") {
  NameIndex index;
  index.add("simd::Buffer");
  for (const char* symbol :
       {"??$width_of@UBuffer@simd@@@@YAHAEBUBuffer@simd@@@Z", "??_7Buffer@simd@@6B@",
        "??_R4Buffer@simd@@6B@", "_TI1?AUBuffer@simd@@", "?make@simd@@YA?AUBuffer@1@XZ",
        "?$TSS0@?1??get@Buffer@simd@@SAHXZ@4HA", "??@0123456789abcdef0123456789abcdef@"}) {
    INFO(symbol);
    CHECK(index.held_by(symbol) != nullptr);
  }
  CHECK(index.held_by("?f@GLBuffer@simd@@QEAAXXZ") == nullptr);
  CHECK(index.held_by("??_C@_06ABCDEFGH@Buffer@simd@") == nullptr);
  CHECK(index.declaring("?f@Buffer@simd@@QEAAXXZ") != nullptr);
  CHECK(index.declaring("??$use@UBuffer@simd@@@@YAXXZ") == nullptr);
}

TEST_CASE("a CodeView record that is not known is refused") {
  Object object;
  Section types;
  types.name = ".debug$T";
  types.bytes = bytes_of(std::uint16_t{6}, std::uint16_t{0x1509}, std::uint32_t{0});  // LF_PRECOMP
  object.add(types);
  CHECK_THROWS_AS(unify_codeview({&object}), FormatError);
}

}  // namespace
}  // namespace isakit
