// The record of a proxy: the small library that stands in a merged wheel where a library's builds
// differ. Shared by the run-time part and the tools; docs/isapack.md gives the layout.
#pragma once

#include <cstdint>

/// The run-time part's one export, `void* (const proxy::Header*, proxy::Event)`. It is named with
/// the format's version, since wheels from different releases share a process.
#define ISAKIT_PROXY_ENTRY "isapack_proxy_v1"

namespace isakit::proxy {

constexpr char section_name[] = ".isapack";
constexpr std::uint32_t version = 1;

/// Addresses are the proxy's own, before it is loaded. Lines follow, each ending in NUL: the set's
/// name, the list of ISAs, then a list of files for each ISA. An empty line ends a list.
struct Header {
  std::uint32_t version;
  std::uint32_t symbol_count;
  std::uint64_t address;        ///< of this header
  std::uint64_t names;          ///< for each symbol: a Kind, its name, NUL, an old version, NUL
  std::uint64_t symbols;        ///< their records in the dynamic symbol table, which is writable
  std::uint64_t slots;          ///< where each function jumps to
  std::uint64_t failed_call;    ///< code that raises Event::call
  std::uint64_t failed_import;  ///< code that raises Event::import
};

enum class Kind : char { function = 'f', data = 'd', module = 'm' };

/// The proxy was loaded; or a function, or a module's entry, was called that has no build to go to.
enum class Event : int { load, call, import };

}  // namespace isakit::proxy
