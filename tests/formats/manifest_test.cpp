#include "formats/isakit/manifest.hpp"

#include "formats/bytes.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

using namespace std::string_view_literals;

// As format 1 is stored in users' files. It must always read, and its id must not change.
// NOLINTBEGIN(bugprone-string-literal-with-embedded-nul)
constexpr std::string_view first_format =
    "\7\0\0\0\x40\0\0\0\1\0\0\0isakit\0\0"
    "\0\0\0\0\0\0\0\0\0\0\0\0"
    "main\0"
    "7e9d5e05\0x86-64\0x86-64-v2\0x86-64-v3\0x86-64-v4\0\0"sv;
// NOLINTEND(bugprone-string-literal-with-embedded-nul)

}  // namespace

TEST_CASE("format 1 of the manifest reads") {
  const std::vector<ManifestSet> sets = read_manifest(first_format);
  REQUIRE(sets.size() == 1);
  CHECK(sets[0].name == "main");
  CHECK(sets[0].isas == default_isas(Arch::x86_64));
  CHECK(sets[0].id == set_id("main", sets[0].isas, false));
  CHECK(role_of_section(".isakit.7e9d5e05.2", sets)->isa == 2);
  CHECK(role_of_section(".i7e9d5_", sets)->kind == CodeRole::stubs);
  CHECK_FALSE(role_of_section(".isakit.00000000.2", sets));
}

TEST_CASE("a newer or a cut manifest is refused") {
  std::string newer(first_format);
  newer[8] = 2;
  CHECK_THROWS_AS(read_manifest(newer), FormatError);
  CHECK_THROWS_AS(read_manifest(first_format.substr(0, 50)), FormatError);
}

}  // namespace isakit
