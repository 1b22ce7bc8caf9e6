#include <algorithm>
#include <random>

#include "formats/bytes.hpp"
#include "formats/isakit/packed_exe.hpp"
#include "formats/isakit/packed_layout.hpp"
#include "formats/isakit/proxy.hpp"
#include "isapack/embedded.hpp"
#include "isapack/wheel/plan.hpp"
#include "isapack/wheel/symbols.hpp"
#include "support/text.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

std::string order_of(const std::vector<std::string>& arguments) {
  std::string paths;
  try {
    for (const Input& input : parse_inputs(arguments, Arch::x86_64)) paths += input.path;
  } catch (const Error& error) {
    return error.what();
  }
  return paths;
}

WheelFile library(const std::vector<std::string>& needed = {},
                  Identity::Kind kind = Identity::library) {
  Identity code;
  code.kind = kind;
  code.needed = needed;
  code.search_path = {"$ORIGIN", "${ORIGIN}/../libs"};
  return {std::make_shared<Contents>(Contents{"", code})};
}

Wheel wheel_of(const char* isa, const WheelFiles& files) {
  return {{parse_isa(isa), isa}, {}, "demo-1.dist-info/", files};
}

std::string packed_sample(const std::string& baseline, const std::string& other) {
  const std::string first = compress_build(baseline, "", 3),
                    second = compress_build(other, baseline, 3);
  return write_packed_exe(launcher_image(), {{parse_isa("x86-64"), parse_isa("avx2")},
                                             {{first, baseline.size()}, {second, other.size()}}});
}

TEST_CASE("inputs are put in the order of selection") {
  std::vector<std::string> arguments = {"avx2=c", "avx512=d", "sse4=b", "x86-64=a"};
  do {
    CHECK(order_of(arguments) == "abcd");
  } while (std::next_permutation(arguments.begin(), arguments.end()));
  CHECK(order_of({"avx2+sha=b", "avx2+aes=c=d", "avx2=a"}) == "abc=d");
  CHECK(contains(order_of({"avx2=a", "x86-64=b", "x86-64-v3=c"}), "x86-64-v3 is given twice"));
  CHECK(contains(order_of({"avx2+sha=a", "avx2+aes=b"}), "Add a build for x86-64-v3."));
  CHECK(contains(order_of({"aarch64=a"}), "not for aarch64"));
}

TEST_CASE("wheel names") {
  const auto name = parse_wheel_name("My._Lib-1.0+local-2v3-cp311-abi3-a.b.whl");
  REQUIRE(name);
  CHECK(name->project == "my_lib");
  CHECK(name->version == "1.0+local");
  CHECK(name->tags == "cp311-abi3-a.b");
  for (const char* wrong :
       {".whl", "a-1-py3-none.whl", "a--py3-none-any.whl", "a-1-py3-none-any.zip"}) {
    CHECK_FALSE(parse_wheel_name(wrong));
  }
}

TEST_CASE("member names") {
  for (const char* sound : {"a", "a/..b/c..", "a b/é"}) CHECK_FALSE(fault_of_member_name(sound));
  for (const char* wrong : {"", "/a", "..", "a/../b", "a//b", "./a", "a\\b", "a\nb", "\xff"}) {
    CHECK(fault_of_member_name(wrong));
  }
}

TEST_CASE("paths follow the installation") {
  CHECK(relative_path("a-1.data/platlib/p/m.so", "p.libs/l.so") == "../p.libs/l.so");
  CHECK(relative_path("a-1.data/scripts/tool", "a-1.data/data/lib/l.so") == "../lib/l.so");
  CHECK(installed_path("p/x.data/scripts/y") == "/site/p/x.data/scripts/y");
}

TEST_CASE("only what depends on the ISA is selected") {
  const WheelFiles common = {{"p/same.so", library({"same.so.1"})},
                             {"libs/same.so.1", library()},
                             {"p/above.so", library({"between.so"})},
                             {"libs/between.so", library({"core.so", "between.so"})}};
  const auto files_with = [&](const std::string& hashed) {
    WheelFiles files = common;
    files["libs/core.so"] = library({hashed});
    files["libs/" + hashed] = library();
    files["p/unused-" + hashed] = library();
    files["p/tool"] = library({}, Identity::program);
    return files;
  };
  const Plan plan =
      plan_merge({wheel_of("x86-64", files_with("a.so")), wheel_of("avx2", files_with("b.so"))});
  CHECK(plan.fates == std::map<std::string, Fate>{{"p/same.so", Fate::shared},
                                                  {"libs/same.so.1", Fate::shared},
                                                  {"p/above.so", Fate::proxied},
                                                  {"libs/between.so", Fate::proxied},
                                                  {"libs/core.so", Fate::proxied},
                                                  {"libs/a.so", Fate::bundled},
                                                  {"libs/b.so", Fate::bundled},
                                                  {"p/unused-a.so", Fate::proxied},
                                                  {"p/unused-b.so", Fate::proxied},
                                                  {"p/tool", Fate::packed}});
  CHECK(plan.dependencies[1].at("p/above.so") ==
        std::vector<std::string>{"libs/between.so", "libs/core.so", "libs/b.so"});
  CHECK(plan_merge({wheel_of("avx2", common)}).fates.at("p/same.so") == Fate::proxied);
}

TEST_CASE("a proxy reads back as it was written") {
  for (const Arch arch : {Arch::x86_64, Arch::aarch64}) {
    Proxy proxy{"demo", default_isas(arch), {{"a", "../b"}}};
    proxy.files.resize(proxy.isas.size());
    const std::vector<ProxySymbol> symbols = {{"PyInit_m", proxy::Kind::module},
                                              {"f", proxy::Kind::function, "V1", true},
                                              {"f", proxy::Kind::function, "V2", false, true}};
    const std::string file = write_proxy(proxy, symbols, {{"runtime"}, "$ORIGIN"});
    const std::optional<Proxy> read = read_proxy(ElfFile(file));
    REQUIRE(read);
    CHECK(std::tie(read->set, read->isas, read->files) ==
          std::tie(proxy.set, proxy.isas, proxy.files));
    const auto same = [](const ProxySymbol& a, const ProxySymbol& b) {
      return std::tie(a.name, a.kind, a.version, a.is_old_version, a.weak) ==
             std::tie(b.name, b.kind, b.version, b.is_old_version, b.weak);
    };
    const std::vector<ProxySymbol> exports = exports_of({file, file});
    CHECK(std::equal(exports.begin(), exports.end(), symbols.begin(), symbols.end(), same));
  }
}

TEST_CASE("the launcher is small, and a build costs only its differences") {
  CHECK(launcher_image().size() < 300'000);
  std::mt19937 random(1);
  std::string baseline(6 << 20, '\0');
  for (char& byte : baseline) byte = static_cast<char>(random());
  const std::string other = "shifted" + baseline, file = packed_sample(baseline, other);
  const PackedExe exe = read_packed_exe(ElfFile(file)).value();
  CHECK(exe.frames[1].stored.size() < 10'000);
  CHECK((exe.build(0) == baseline && exe.build(1) == other));
}

TEST_CASE("an index that was altered along with its checksum gives no wrong build") {
  const std::string sound = packed_sample("baseline", "other");
  const std::size_t end = sound.size() - sizeof(std::uint64_t);
  std::size_t refused = 0;
  for (std::size_t at = end - 120; at < end; ++at) {
    std::string file = sound;
    file[at] = static_cast<char>(file[at] ^ 0x44);
    store(file, end, packed::checksum({file.data(), end}));
    try {
      const PackedExe exe = read_packed_exe(ElfFile(file)).value();
      const std::string builds = exe.build(0) + exe.build(1);
      CHECK(builds == "baselineother");
    } catch (const FormatError&) {
      ++refused;
    }
  }
  CHECK(refused > 90);
}

}  // namespace
}  // namespace isakit
