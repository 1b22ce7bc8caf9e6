#include "formats/isakit/proxy.hpp"

#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::vector<std::string> take_list(std::string_view& lines) {
  for (std::vector<std::string> list;;) {
    const std::string_view line = load_text(lines, 0);
    lines.remove_prefix(line.size() + 1);
    if (line.empty()) return list;
    list.emplace_back(line);
  }
}

}  // namespace

std::optional<Proxy> read_proxy(const ElfFile& file) {
  const ElfSection* const section = file.find_section(proxy::section_name);
  if (section == nullptr) return std::nullopt;
  std::string_view lines = file.contents(*section);
  if (const auto version = load<std::uint32_t>(lines, 0); version != proxy::version) {
    throw FormatError("it is a proxy in format " + std::to_string(version) +
                      ". Use a newer isakit");
  }
  Proxy proxy;
  proxy.set = load_text(lines, sizeof(proxy::Header));
  lines.remove_prefix(sizeof(proxy::Header) + proxy.set.size() + 1);
  for (const std::string& name : take_list(lines)) {
    const std::optional<Isa> isa = find_isa(name);
    if (!isa) throw FormatError("it names a build for " + quoted(name) + ". Use a newer isakit");
    if (isa->arch != file.arch()) throw FormatError("it is a damaged proxy: its ISAs are foreign");
    proxy.isas.push_back(*isa);
  }
  if (proxy.isas.empty()) throw FormatError("it is a damaged proxy: it names no ISA");
  while (proxy.files.size() < proxy.isas.size()) proxy.files.push_back(take_list(lines));
  return proxy;
}

}  // namespace isakit
