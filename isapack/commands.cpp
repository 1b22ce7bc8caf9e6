#include "isapack/commands.hpp"

#include <charconv>
#include <cstdio>

#include "formats/bytes.hpp"
#include "formats/isakit/packed_exe.hpp"
#include "isapack/audit.hpp"
#include "isapack/wheel/merge.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

namespace fs = std::filesystem;

void warn(const std::string& text) { std::fprintf(stderr, "isapack: warning: %s\n", text.c_str()); }

void audit(const PackCommand& command) {
  if (!command.audit) return;
  for (const Input& input : command.inputs) {
    if (const auto doubt = audit_input(input, command.strict)) warn(*doubt);
  }
}

// The usual cause is a build system that reused its objects, or ignored the flags.
template <class Same>
void warn_of_twins(const std::vector<Input>& inputs, const Same& same) {
  for (std::size_t at = 1; at < inputs.size(); ++at) {
    if (!same(at - 1, at)) continue;
    warn("the builds for " + inputs[at - 1].isa.name + " and " + inputs[at].isa.name +
         " are identical. Check that each was compiled afresh, with its own flags.");
  }
}

void make_folder(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) {
    throw Error("cannot create the folder " + quoted(folder.string()) + ": " + failure.message() +
                ".");
  }
}

void report(const PackCommand& command, const fs::path& output, std::size_t size,
            const std::string& detail) {
  if (command.quiet) return;
  std::vector<std::string> names;
  names.reserve(command.inputs.size());
  for (const Input& input : command.inputs) names.push_back(input.isa.name);
  std::printf("%s: %zu KB for %s; %s\n", printable(output.string()).c_str(), (size + 999) / 1000,
              join(names, ", ").c_str(), detail.c_str());
}

std::int64_t source_date() {
  const std::string text = path_in_variable("SOURCE_DATE_EPOCH");
  if (text.empty()) return 0;
  std::int64_t seconds = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (failure != std::errc() || end != text.data() + text.size()) {
    throw Error("SOURCE_DATE_EPOCH is " + quoted(text) + ". Set it to a number of seconds.");
  }
  return seconds;
}

}  // namespace

void perform(const ExeCommand& command) {
  check_paths(command.inputs, command.output);
  std::vector<std::string> files;
  std::vector<ProgramBuild> builds;
  files.reserve(command.inputs.size());
  for (const Input& input : command.inputs) {
    check_unprivileged(input.path);
    builds.push_back({input.isa, files.emplace_back(read_file(input.path)), quoted(input.path)});
    check_program(builds.back());
  }
  audit(command);
  warn_of_twins(command.inputs, [&](std::size_t a, std::size_t b) { return files[a] == files[b]; });
  const std::string packed = pack_exe(builds, command.options);
  replace_file(command.output, packed, true);
  report(command, command.output, packed.size(),
         read_packed_exe(ElfFile(packed))->in_place ? "mode in-place" : "mode exec");
}

void perform(const WheelCommand& command) {
  const std::int64_t date = source_date();
  const fs::path output = command.output / fs::path(command.inputs.front().path).filename();
  check_paths(command.inputs, output);
  std::vector<Wheel> wheels;
  wheels.reserve(command.inputs.size());
  for (const Input& input : command.inputs) wheels.push_back(read_wheel(input, wheels));
  take_from_baseline(wheels, command.from_baseline);
  check_same_release(wheels);
  audit(command);
  warn_of_twins(command.inputs,
                [&](std::size_t a, std::size_t b) { return same_code(wheels[a], wheels[b]); });
  const MergedWheel merged = merge_wheels(wheels);
  const std::string zip = write_wheel(merged.files, wheels.front().dist_info, date);
  make_folder(command.output);
  replace_file(output, zip);
  report(command, output, zip.size(),
         std::to_string(merged.selected) + (merged.selected == 1 ? " file is" : " files are") +
             " selected by CPU");
}

void perform(const ExtractCommand& command) {
  const std::string bytes = read_file(command.file);
  std::vector<std::pair<fs::path, std::string>> builds;
  try {
    const auto exe = is_elf(bytes) ? read_packed_exe(ElfFile(bytes)) : std::nullopt;
    if (!exe) throw FormatError("it is not a packed executable");
    const std::string stem = command.folder / fs::path(command.file).filename();
    for (const Isa& isa : exe->isas)
      builds.emplace_back(stem + "." + isa.name, exe->build(builds.size()));
  } catch (const FormatError& error) {
    throw Refusal("cannot extract from " + quoted(command.file) + ": " + error.what() + ".");
  }
  make_folder(command.folder);
  for (const auto& [path, build] : builds) {
    replace_file(path, build, true);
    std::puts(printable(path.string()).c_str());
  }
}

void perform(const PrintCommand& command) { std::fputs(command.text.c_str(), stdout); }

}  // namespace isakit
