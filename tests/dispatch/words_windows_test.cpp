#include "support/words.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

TEST_CASE("Words are quoted by the rules of Windows") {
  CHECK(windows_command_line({R"(C:\bin\gcc.exe)", "-c"}) == R"(C:\bin\gcc.exe -c)");
  CHECK(windows_command_line({"a b", "", "*.c"}) == R"("a b" "" "*.c")");
  CHECK(windows_command_line({R"(-DA="b")"}) == R"("-DA=\"b\"")");
  CHECK(windows_command_line({R"(a\"b)", R"(my dir\)"}) == R"("a\\\"b" "my dir\\")");
}

TEST_CASE("A response file gives back its words") {
  const Words words = {"", "a b", R"(C:\dir\)", R"(-DA="b")", "'", "two\nlines"};
  CHECK(split_response(join_response(words)) == words);
}

}  // namespace
}  // namespace isakit
