#include "dispatch/checks/declarations.hpp"

#include <random>

#include "dispatch/checks/dependence.hpp"
#include "dispatch/checks/symbol_names.hpp"
#include "dispatch/checks/wide_vectors.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

std::string names_in(std::string_view text) {
  const Tokens tokens = tokenise(text);
  Words names;
  for (const Declaration& each : outline_of(tokens).declarations) {
    for (const std::string_view name : each.names)
      names.push_back(each.scope + std::string(name) +
                      (each.kind == Declaration::function ? "()" : ""));
  }
  return join(names, " ");
}

TEST_CASE("each declaration gives its names") {
  CHECK(names_in("typedef struct a { int x; } b, *c; enum { d = f(1, 2), e }; enum class g : int { "
                 "h };") == "a b c d e g");
  CHECK(names_in("int a = 1, b[2] = {1, 2}; void (*c)(int); void (*d(int))(int); int (e)(int);") ==
        "a b c d() e()");
  CHECK(names_in("struct a f(void) { return g(); } struct __attribute__((packed)) b { int c; };") ==
        "f() b");
  CHECK(names_in("namespace a::b { inline namespace c { extern \"C\" { int d(); } } } namespace e "
                 "= a; using a::f;") == "a::b::d() e f");
  CHECK(names_in("template <class T = U<(1 > 2)>> struct a<T*> : b<T> {}; a::a() : x{1}, y(2) {} "
                 "int c;") == "a a() c");
  CHECK(
      names_in("template <class T> requires requires(T t) { t.x; } auto a(T) -> b<T> { } int c;") ==
      "a() c");
  CHECK(
      names_in("bool operator<(a, a) { return '}' == R\"x(})\")x\"[1'0]; } /* } */ int b; // }") ==
      "operator() b");
}

TEST_CASE("a vector is wide by its size in bytes") {
  const NameSet wide = wide_typedefs(
      "typedef float a __attribute__((vector_size(16))); typedef int b __attribute__ "
      "((__vector_size__ (32), __may_alias__));"
      "typedef float c __attribute__((vector_size(4 * sizeof(double)))); typedef char d "
      "__attribute__((vector_size(N)));",
      16);
  CHECK(wide == NameSet{"b", "c", "d"});
}

TEST_CASE("a symbol holds the names that it spells") {
  NameIndex index;
  index.add("v::Buf");
  CHECK(index.held_by(
            "_ZTVSt23_Sp_counted_ptr_inplaceIN1v3BufESaIvELN9__gnu_cxx12_Lock_policyE2EE") !=
        nullptr);
  CHECK(index.held_by("_ZN1w3Buf4sizeEv") == nullptr);
  CHECK(index.declaring("_ZNK1v3Buf4sizeEv") != nullptr);
  CHECK(index.declaring("_Z4sizeRN1v3BufE") == nullptr);
}

TEST_CASE("globs have classes of letters") {
  CHECK(matches_glob("[[:digit:]x-z]*[!a]", "7 b"));
  CHECK(matches_glob("[]a][", "]["));
  CHECK_FALSE(matches_glob("[[:upper:]]", "a"));
}

TEST_CASE("any tokens are cut into declarations that lie in order") {
  const std::vector<std::string_view> pieces = split(
      "a b :: { } ( ) [ ] < > ; , = * ~ : \" ' R\"( /* // \\ # \n \n#define \n#\t1\t\"h\" 1 struct "
      "enum namespace using template operator"
      " requires extern typedef inline public int vector_size __attribute__ virtual std",
      ' ');
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::array<std::string, 2> texts;
    std::vector<Reading> readings;
    for (std::string& text : texts) {
      for (auto count = random() % 40; count > 0; --count)
        text += std::string(pieces[random() % pieces.size()]) + " ";
      Reading& reading = readings.emplace_back();
      reading.tokens = tokenise(text);
      reading.outline = outline_of(reading.tokens);
      reading.holds_wide_vector =
          find_wide_vectors(reading.tokens, reading.outline, {"a"}, 16).holders;
      wide_typedefs(text, 16);
      std::size_t end = 0;
      for (const Declaration& each : reading.outline.declarations) {
        REQUIRE(
            (end <= each.begin && each.begin < each.end && each.end <= reading.tokens.list.size()));
        end = each.end;
      }
    }
    find_dependence(readings, [](const std::string&) { return true; });
  }
}

}  // namespace
}  // namespace isakit
