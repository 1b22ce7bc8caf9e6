// What the audit keeps of a file once its bytes are gone: its functions, what each needs of the
// CPU, and what stands between one function and the next. None of it depends on a CPU.
#pragma once

#include "analysis/code/image.hpp"
#include "analysis/code/instruction.hpp"
#include "analysis/graph/routes.hpp"

namespace isakit {

/// What stands between a function's entry and one of its instructions, on the easiest way there.
enum class Gate : std::uint8_t {
  always,  ///< every call that returns passes it
  open,    ///< only branches that cannot be tests of the CPU, such as a loop's
  flag,    ///< a branch on a flag, which may have come from a CPU test elsewhere
  tested,  ///< a branch on the result of a CPU test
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
    callback,  ///< its address is passed to a function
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

struct Function {
  std::uint64_t address = 0;
  std::uint32_t name = 0, first_edge = 0, first_site = 0;  ///< positions in the module's lists
  std::uint32_t area = 0;
  bool is_import : 1;
  bool is_pointed_to : 1;  ///< from data
  bool has_legacy_sse : 1;
  bool tells_cpu : 1;  ///< it returns the result of a CPU test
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

/// A CPU test after which code that needs `features` runs whatever the answer was.
struct Leak {
  std::uint32_t function = 0;
  FeatureSet features = {};
};

struct Module : Identity {
  std::vector<Function> functions;  ///< those of the file by address, then the imported ones
  std::vector<Edge> edges;
  std::vector<Site> sites;
  std::string names = std::string(1, '\0');
  std::vector<Area> areas;
  std::vector<Root> roots;
  std::vector<std::pair<std::size_t, std::uint32_t>> exports;  ///< sorted by the hash of the name
  std::vector<Leak> leaks;
  Routes routes;  ///< empty unless it has sets
  std::uint32_t first_import = 0;
  FeatureSet needs = {};     ///< of all sites
  bool detects_cpu = false;  ///< isakit's loader and libgcc's atomics do not count
  bool is_python_module = false;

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

/// Decodes all of an image's code. Throws FormatError on damage.
Module analyse(const Image& image);

}  // namespace isakit
