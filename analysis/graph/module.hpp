// What the audit keeps of a file: its functions, what each needs of the
// CPU, and what stands between one function and the next. None of it depends on a CPU.
#pragma once

#include <memory>

#include "analysis/code/image.hpp"
#include "analysis/code/instruction.hpp"
#include "analysis/graph/routes.hpp"

namespace isakit {

/// What stands between a function's entry and one of its instructions, on the easiest way there.
enum class Gate : std::uint8_t {
  always,  ///< every call that returns passes it
  open,    ///< only branches that cannot be tests of the CPU, such as a loop's
  flag,    ///< a branch on a flag, which may have come from a CPU test elsewhere
  tested,  ///< a CPU test whose outcome is not known
  never,   ///< a CPU test that goes the other way on this CPU
};

/// The first instruction of a function with these needs.
struct Site {
  std::uint64_t address = 0;
  FeatureSet needs = {};
  Gate gate = Gate::always;
  bool reads_os_state = false;
  std::array<char, longest_instruction> bytes{};
};

struct Edge {
  enum Kind : std::uint8_t {
    call,
    installed,  ///< its address is put where it will be called: by a CPU test, or for a host
    callback,   ///< its address is passed to a function
    address,
  };
  std::uint32_t to = 0;
  Gate gate = Gate::always;
  Kind kind = call;
};

template <class Item>
struct Range {
  const Item *first, *last;
  const Item* begin() const { return first; }
  const Item* end() const { return last; }
};

template <class Item>
Range<Item> range_of(const std::vector<Item>& items) {
  return {items.data(), items.data() + items.size()};
}

struct Function {
  std::uint64_t address = 0;
  std::uint32_t name = 0, first_edge = 0, first_site = 0;  ///< positions in the module's lists
  std::uint32_t area = 0;
  bool is_import : 1;
  bool is_pointed_to : 1;  ///< from data
  bool has_legacy_sse : 1;
  bool is_resolver : 1;
  bool is_initialiser : 1;
  bool never_returns : 1;
  bool reads_cpu_text : 1;   ///< /proc/cpuinfo
  bool is_exempt : 1;        ///< its detection serves only isakit's stubs or libgcc's atomics
  std::uint16_t length = 0;  ///< in instructions, as far as it can count
};

/// Consecutive code with one origin.
struct Area {
  std::optional<CodeRole> role;
  std::string member;
  std::uint64_t address = 0;
};

struct Root {
  std::uint32_t function = 0;
  Entrance entrance = Entrance::exported;
};

struct Code;

struct Module : Identity {
  std::vector<Function> functions;  ///< those of the file by address, then the imported ones
  std::vector<Edge> edges;
  std::vector<Site> sites;
  std::string names = std::string(1, '\0');
  std::vector<Area> areas;
  std::uint64_t code_bytes = 0;
  std::vector<std::vector<std::uint64_t>> variant_bytes;  ///< by set and ISA
  std::vector<Root> roots;
  std::vector<std::pair<std::size_t, std::uint32_t>> exports;  ///< sorted by the hash of the name
  std::shared_ptr<const Code> code;  ///< only where there are CPU tests to evaluate
  Routes routes;                     ///< empty unless it has sets
  std::uint32_t first_import = 0;
  FeatureSet needs = {};     ///< of all sites
  bool detects_cpu = false;  ///< isakit's loader and libgcc's atomics do not count
  bool is_python_module = false;
  bool is_for_host = false;     ///< a module of Python, Node.js or a JVM, which nothing else calls
  bool speaks_of_isas = false;  ///< a Python module that may choose among builds of another

  std::uint32_t size() const { return static_cast<std::uint32_t>(functions.size()); }
  std::string_view name_of(std::uint32_t function) const {
    return &names[functions[function].name];
  }
  const Area& area_of(std::uint32_t function) const { return areas[functions[function].area]; }
  Range<Edge> edges_of(std::uint32_t function) const {
    return part(edges, function, &Function::first_edge);
  }
  Range<Site> sites_of(std::uint32_t function) const {
    return part(sites, function, &Function::first_site);
  }
  /// Not an import.
  std::optional<std::uint32_t> function_at(std::uint64_t address) const;
  static std::size_t hash_of(std::string_view name) { return std::hash<std::string_view>()(name); }
  std::optional<std::uint32_t> find_export(std::string_view name) const;

 private:
  template <class Item>
  Range<Item> part(const std::vector<Item>& all, std::uint32_t function,
                   std::uint32_t Function::* first) const {
    const std::size_t end = function + 1 < size() ? functions[function + 1].*first : all.size();
    return {all.data() + functions[function].*first, all.data() + end};
  }
};

/// Decodes all of an image's code. `owner` keeps its bytes alive. Throws FormatError on damage.
Module analyse(Image image, std::shared_ptr<const void> owner);

}  // namespace isakit
