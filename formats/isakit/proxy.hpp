// Proxies: the libraries that stand in a merged wheel where a library's builds differ.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/elf/file.hpp"
#include "formats/isakit/proxy_layout.hpp"
#include "isa/isa.hpp"

namespace isakit {

/// What a proxy selects among.
struct Proxy {
  std::string set;
  std::vector<Isa> isas;  ///< the baseline first
  /// For each ISA, from the proxy's folder: the file to open, then the other files that are loaded
  /// with it and not for every ISA. Empty where that ISA has no such library.
  std::vector<std::vector<std::string>> files;
};

struct ProxySymbol {
  std::string name;
  proxy::Kind kind = proxy::Kind::function;
  std::string version = {};
  bool is_old_version = false;  ///< name@version, beside a name@@version
  bool weak = false;
};

/// What a generated library asks the dynamic linker to load.
struct Links {
  std::vector<std::string> needed;
  std::string search_path;
};

/// Nothing for any other file. Throws FormatError on damage and on a newer format.
std::optional<Proxy> read_proxy(const ElfFile& file);

/// `links` must lead to the run-time part.
std::string write_proxy(const Proxy& proxy, const std::vector<ProxySymbol>& symbols,
                        const Links& links);

/// A library with no code, whose only effect is that `links` are loaded in one step.
std::string write_group(Arch arch, const Links& links);

}  // namespace isakit
