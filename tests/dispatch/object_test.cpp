#include "formats/object.hpp"

#include <random>

#include "dispatch/rewrite/rewrite.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "tests/common/catch.hpp"

namespace isakit {

namespace {

// Each loaded section's contents and relocations, whatever the order of sections and symbols.
std::multiset<std::string> outline(const Object& object) {
  std::multiset<std::string> lines;
  for (const Section& each : object.sections) {
    if (!each.is_loaded() || each.owner != no_id) continue;
    std::string line = each.name + " " + each.group + " " + hex_digest(each.bytes);
    for (const Relocation& relocation : each.relocations) {
      line += " " + std::to_string(relocation.offset) + ":" +
              object.symbols[relocation.symbol].name + "+" + std::to_string(relocation.addend);
    }
    lines.insert(line);
  }
  return lines;
}

}  // namespace

TEST_CASE("a compiler's object is the same after writing and reading") {
  const Object first = read_object(read_file(SAMPLE_OBJECT));
  CHECK(outline(first).size() > 10);
  CHECK(outline(first) == outline(read_object(write_object(first))));
}

TEST_CASE("a damaged object is refused or rewritten, and never crashes isacc") {
  const std::string sound = read_file(SAMPLE_OBJECT);
  ManifestSet set{"main", default_isas(read_object(sound).arch), false, "00000000"};
  set.isas.resize(2);
  std::mt19937 random(2);
  int refused = 0, rewritten = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = sound;
    for (int count = 0; count < 3; ++count)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    if (round % 10 == 0) bytes.resize(random() % bytes.size());
    try {
      write_object(rewrite(set, {read_object(sound), read_object(bytes)}, {}));
      ++rewritten;
    } catch (const std::exception&) {
      ++refused;
    }
  }
  CHECK(refused > 200);
  CHECK(rewritten > 200);
}

}  // namespace isakit
