#include "dispatch/loader_build.hpp"

#include <isakit/detail/manifest.h>

#include <algorithm>

#include "dispatch/rewrite/rewrite.hpp"
#include "isa/architecture.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

// The loader runs between a caller and a callee, and perhaps before relocation has ended. So it
// must leave the vector registers alone, and make no call that the compiler invents.
Words freestanding_flags(const Compiler& compiler) {
  Words flags = split_response(
      "-std=gnu11 -w -g0 -fno-lto -ffreestanding -fno-builtin -fno-jump-tables "
      "-fno-stack-protector -mgeneral-regs-only");
  const CompilerTarget& target = compiler.target();
  flags +=
      format_of(target.container).needs_unwind_records
          ? Words{"-fno-ident", "-fasynchronous-unwind-tables"}
          : split_response("-fPIC -fno-plt -fno-asynchronous-unwind-tables -fno-unwind-tables");
  // Each string would be a COMDAT of its own, with a global name.
  if (target.container == Container::msvc) flags.emplace_back("-fwritable-strings");
  return flags + Words{compiler.size_flag()} +
         compiler_flags(levels_of(target.arch).front()).front() +
         architecture(target.arch).loader_flags;
}

// As numbers, so that no name can mean anything to the assembler.
Words set_flags(const ManifestSet& set) {
  std::string lines = set.name + '\0' + set.id + '\0';
  for (const Isa& isa : set.isas) lines += isa.name + '\0';
  std::string numbers;
  for (const char byte : lines) numbers += std::to_string(static_cast<unsigned char>(byte)) + ",";
  return {"-DISAKIT_SET_ID=" + set.id,
          "-DISAKIT_SET_FLAGS=" + std::to_string(set.held         ? ISAKIT_SET_HELD
                                                 : set.is_on_call ? ISAKIT_SET_ON_CALL
                                                                  : 0),
          "-DISAKIT_SET_LINES=" + numbers + "0"};
}

std::string compile_part(const Compiler& compiler, const std::string& file, const Words& flags) {
  const TemporaryFolder folder("isacc-");
  for (const LoaderFile& each : loader_files()) {
    const fs::path path = folder.path() / each.path;
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    write_file(path, each.text);
  }
  const fs::path object = folder.path() / "part.o";
  const CompilerTarget& target = compiler.target();
  const fs::path loader = folder.path() / "loader";
  const char* const system = target.container == Container::elf ? "linux" : "windows";
  Words command = target.bare_command + flags + Words{"-DISAKIT_DIGEST=" ISAKIT_LOADER_DIGEST};
  for (const fs::path& each : {folder.path() / "isa/include", loader, loader / "os" / system,
                               loader / "arch" / architecture(target.arch).identifier / system}) {
    command.push_back("-I" + each.u8string());
  }
  const Outcome outcome =
      target.run(command + Words{"-c", (loader / file).u8string(), "-o", object.u8string()});
  if (outcome.status != 0) {
    throw Error("the compiler cannot build isakit's loader. It said:\n" +
                std::string(trim(outcome.output)));
  }
  return read_file(object);
}

// A part's group takes the name of its first global symbol, which holds the digest or the set's
// id.
void add_part(Object& object, const Compiler& compiler, const Cache& cache, const std::string& file,
              const Words& flags) {
  const std::string key = "loader " ISAKIT_LOADER_DIGEST "\n" + compiler.target().identity + "\n" +
                          file + join(flags, "\n");
  const Object part =
      read_object(cache.get(key, [&] { return compile_part(compiler, file, flags); }),
                  compiler.target().container);
  std::string group;
  for (const Symbol& symbol : part.symbols) {
    if (!symbol.is_local() && symbol.is_defined() && (group.empty() || symbol.name < group)) {
      group = symbol.name;
    }
  }
  // An object can hold two sets.
  const auto is_of_group = [&](const Section& section) { return section.group == group; };
  if (std::none_of(object.sections.begin(), object.sections.end(), is_of_group))
    add_loader_part(object, part, group);
}

}  // namespace

void add_loader(Object& object, const ManifestSet& set, const Compiler& compiler,
                const Cache& cache) {
  const Words c_flags = freestanding_flags(compiler) + Words{"-x", "c"};
  const Words assembly_flags = set_flags(set) + Words{"-x", "assembler-with-cpp"};
  const std::string import = loader_symbol(set, "import");
  if (std::any_of(object.symbols.begin(), object.symbols.end(),
                  [&](const Symbol& symbol) { return symbol.name == import; })) {
    add_part(object, compiler, cache, "set.S", assembly_flags + Words{"-DISAKIT_SET_PYTHON"});
    add_part(object, compiler, cache, "python.c", c_flags);
  }
  add_part(object, compiler, cache, "set.S", assembly_flags);
  add_part(object, compiler, cache, "loader.c", c_flags);
}

}  // namespace isakit
