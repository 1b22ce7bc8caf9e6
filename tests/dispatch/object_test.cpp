#include "formats/object.hpp"

#include <random>

#include "dispatch/rewrite/rewrite.hpp"
#include "support/files.hpp"
#include "tests/common/catch.hpp"

namespace isakit {

TEST_CASE("a compiler's object is the same after writing and reading") {
  const Object first = read_object(read_file(SAMPLE_OBJECT));
  const std::string bytes = write_object(first);
  const Object second = read_object(bytes);
  const auto loaded_bytes = [](const Object& object) {
    std::multiset<std::string> contents;
    for (const Section& each : object.sections) {
      if (each.is_loaded() && each.owner == no_id)
        contents.insert(each.name + each.group + each.bytes);
    }
    return contents;
  };
  CHECK(loaded_bytes(first).size() > 10);
  CHECK(loaded_bytes(first) == loaded_bytes(second));
  CHECK(write_object(second) == bytes);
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
