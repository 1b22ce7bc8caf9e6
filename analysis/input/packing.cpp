#include "analysis/input/packing.hpp"

#include "formats/archive/reader.hpp"
#include "formats/bytes.hpp"
#include "formats/isakit/packed_exe.hpp"

namespace isakit {

std::shared_ptr<const Packing> read_packing(std::string_view bytes) {
  if (!is_elf(bytes)) return nullptr;
  const ElfFile file(bytes);
  if (std::optional<Proxy> proxy = read_proxy(file)) {
    return std::make_shared<Packing>(Packing{std::move(*proxy), {}});
  }
  const std::optional<PackedExe> exe = read_packed_exe(file);
  if (!exe) return nullptr;

  std::uint64_t total = 0;
  for (const PackedExe::Frame& frame : exe->frames) total += frame.size;
  if (total > free_expansion + highest_ratio * bytes.size()) {
    throw FormatError("it expands as an archive bomb does. If it is sound, use `isapack extract`");
  }
  auto packing = std::make_shared<Packing>();
  packing->isas = exe->isas;
  packing->files.resize(exe->isas.size());
  for (std::size_t at = 0; at < exe->isas.size(); ++at) {
    const auto build = std::make_shared<const std::string>(exe->build(at));
    const ElfFile program(*build);
    if (program.arch() != file.arch() || file.arch() != exe->isas[at].arch) {
      throw FormatError("it is damaged: it holds a build for another architecture");
    }
    packing->builds.push_back(std::make_shared<Module>(analyse(load_elf(program), build)));
  }
  return packing;
}

}  // namespace isakit
