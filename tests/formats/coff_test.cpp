#include <algorithm>
#include <random>

#include "formats/bytes.hpp"
#include "formats/coff/object.hpp"
#include "support/text.hpp"
#include "tests/common/catch.hpp"

namespace isakit {
namespace {

constexpr std::uint64_t code_flags = Section::loaded | Section::executable;
constexpr std::uint64_t data_flags = Section::loaded | Section::writable;

Section section_of(std::string name, std::uint64_t flags, std::size_t size,
                   std::string group = {}) {
  Section section;
  section.name = std::move(name);
  section.flags = flags;
  section.bytes.resize(size);
  section.group = std::move(group);
  return section;
}

SymbolId add_global(Object& object, const std::string& name, SectionId section,
                    std::uint8_t binding = Symbol::global) {
  return object.add(Symbol{name, 0, 0, binding, Symbol::untyped, 0, section});
}

SymbolId add_start(Object& object, SectionId section) {
  return object.add(Symbol{{}, 0, 0, Symbol::local, Symbol::section_start, 0, section});
}

Object round_trip(Object object) {
  object.container = Container::coff;
  return read_object(write_object(object));
}

const Symbol& symbol_named(const Object& object, const std::string& name) {
  const auto found = std::find_if(object.symbols.begin(), object.symbols.end(),
                                  [&](const Symbol& symbol) { return symbol.name == name; });
  REQUIRE(found != object.symbols.end());
  return *found;
}

const Section& section_holding(const Object& object, const std::string& name) {
  return object.sections.at(symbol_named(object, name).section);
}

// Two functions in sections of the user's naming, which share one unwind table, and some data.
Object sample() {
  Object object;
  object.container = Container::coff;
  const SymbolId steps = add_start(object, object.add(section_of(".xdata", Section::loaded, 8)));
  Section table = section_of(".pdata", Section::loaded, 0);
  for (const char* name : {"first", "second_with_a_long_name"}) {
    const SectionId code = object.add(section_of(name, code_flags, 16));
    add_global(object, name, code);
    const SymbolId start = add_start(object, code);
    for (const SymbolId field : {start, start, steps}) {
      table.relocations.push_back({table.bytes.size(), coff_image_relative, field, 0});
      append(table.bytes, std::uint32_t{0});
    }
  }
  object.add(table);
  const SectionId pointer = object.add(section_of(".data$pointer", data_flags, 8));
  object.sections[pointer].alignment = 32;
  object.sections[pointer].relocations = {{0, coff_pointer, add_start(object, 1), 0}};
  object.sections[1].relocations = {{2, coff_relative, add_global(object, "other", no_id), -8}};
  add_global(object, "pointer", pointer);
  add_global(object, "zeroed", object.add(section_of(".data$zeroed", data_flags, 400)));
  add_global(object, "weak_definition", 2, Symbol::weak);
  add_global(object, "weak_reference", no_id, Symbol::weak);
  object.add(Symbol{"common", 1, 24, Symbol::global, Symbol::variable, 0, no_id, Symbol::common});
  return object;
}

TEST_CASE("COFF keeps addends, alignment, and weak and common symbols") {
  const Object object = round_trip(sample());
  const Relocation call = section_holding(object, "first").relocations.at(0);
  CHECK(call.addend == -8);
  CHECK(object.symbols[call.symbol].name == "other");
  CHECK(section_holding(object, "first").bytes == std::string(16, '\0'));
  CHECK(section_holding(object, "pointer").alignment == 32);
  CHECK(section_holding(object, "weak_definition").name == "second_with_a_long_name");
  CHECK(symbol_named(object, "weak_definition").binding == Symbol::weak);
  CHECK(symbol_named(object, "weak_reference").binding == Symbol::weak);
  CHECK_FALSE(symbol_named(object, "weak_reference").is_defined());
  CHECK(symbol_named(object, "common").size == 24);
}

TEST_CASE("A COFF object gains what an ELF object would say") {
  const Object object = round_trip(sample());
  CHECK(symbol_named(object, "pointer").size == 8);  // without the padding
  CHECK(object.symbols[section_holding(object, "pointer").relocations.at(0).symbol].name ==
        "first");
  CHECK(section_holding(object, "zeroed").zeros == 400);
  std::vector<std::string> described;
  for (const Section& section : object.sections) {
    if (section.owner != no_id) described.push_back(object.sections[section.owner].name);
  }
  CHECK(described == std::vector<std::string>{"first", "second_with_a_long_name"});
}

TEST_CASE("Each section of a group gets a key, and hidden names get a dot") {
  Object object;
  const SectionId code = object.add(section_of(".i123450", code_flags, 4, "f.v1"));
  object.add(section_of(".rdata$table", Section::loaded, 4, "f.v1"));
  object.symbols[add_global(object, "f.v1", code, Symbol::weak)].hide();
  add_global(object, "shared", object.add(section_of(".data$shared", data_flags, 4, "shared")));
  object = round_trip(object);

  CHECK(symbol_named(object, ".f.v1").binding == Symbol::global);
  CHECK(object.sections[0].group == ".f.v1");
  CHECK(starts_with(object.sections[0].name, ".i123450$"));
  CHECK(starts_with(object.sections[1].group, ".isakit."));
  CHECK(object.sections[2].name == ".data$shared");
  CHECK(object.sections[2].group == "shared");
}

TEST_CASE("An inline function's stub is entered from the section that compilers give it") {
  Object object;
  add_global(object, "f", object.add(section_of(".i12345_", code_flags, 4, "f.stub")));
  object = round_trip(object);
  const Section& entry = section_holding(object, "f");
  CHECK(entry.name == ".text$f");
  CHECK(entry.group == "f");
  CHECK(object.symbols[entry.relocations.at(0).symbol].section == 0);
}

TEST_CASE("Directives are joined, and name the exports") {
  Object object;
  for (const char* text : {" -export:\"a b\",data", " -export:plain,data -aligncomm:\"c\",5"}) {
    object.sections[object.add(section_of(".drectve", 0, 0))].bytes = std::string(text) + '\0';
  }
  object = round_trip(object);
  CHECK(exported_names(object) == std::vector<std::string>{"a b", "plain"});
  CHECK(object.sections.at(1).name != ".drectve");
}

TEST_CASE("Counts and offsets beyond COFF's short fields survive") {
  constexpr std::size_t many = 70000;
  Object object;
  const std::string padding(150, 'x');  // takes the last names beyond seven decimal digits
  for (std::size_t at = 0; at < many; ++at) {
    object.add(section_of(".text$" + padding + std::to_string(at), code_flags, 1));
  }
  const SymbolId last = add_global(object, "last", many - 1);
  Section table = section_of(".data", data_flags, 8 * many);
  for (std::size_t at = 0; at < many; ++at)
    table.relocations.push_back({8 * at, coff_pointer, last, 1});
  object.add(std::move(table));
  object = round_trip(object);
  CHECK(section_holding(object, "last").name == ".text$" + padding + std::to_string(many - 1));
  CHECK(object.sections.back().relocations.size() == many);
}

TEST_CASE("A damaged COFF object is read or refused, and never crashes") {
  const std::string sound = write_object(sample());
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int refusals = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string bytes = sound;
    for (int left = 1 + round % 3; left > 0; --left) {
      bytes[random() % bytes.size()] =
          static_cast<char>(random() % 2 == 0 ? random() : random() % 8);
    }
    if (round % 10 == 0) bytes.resize(random() % bytes.size());
    try {
      write_object(read_object(bytes));
    } catch (const Error&) {
      ++refusals;
    }
  }
  CHECK(refusals > 1000);
}

}  // namespace
}  // namespace isakit
