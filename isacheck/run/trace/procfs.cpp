#include "isacheck/run/trace/procfs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

namespace fs = std::filesystem;

std::uint64_t number(std::string_view text, int base) {
  std::uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

std::uint64_t status_field(pid_t thread, const std::string& key, int base) {
  const std::string status = proc_text(thread, "status");
  const std::size_t at = status.find("\n" + key + ":\t");
  return at == std::string::npos ? 0 : number(status.substr(at + key.size() + 3), base);
}

std::vector<std::string> entries_of(pid_t thread, std::string_view folder) {
  std::vector<std::string> names;
  std::error_code gone;
  for (fs::directory_iterator entry(proc_path(thread, folder), gone), end; !gone && entry != end;
       entry.increment(gone)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

}  // namespace

std::string proc_path(pid_t thread, std::string_view entry) {
  return fmt::format("/proc/{}/{}", thread, entry);
}

std::string proc_text(pid_t thread, std::string_view entry) {
  try {
    return read_file(proc_path(thread, entry));
  } catch (const Error&) {
    return "";
  }
}

std::string proc_link(pid_t thread, std::string_view entry) {
  std::error_code gone;
  return fs::read_symlink(proc_path(thread, entry), gone);
}

std::vector<std::string> proc_words(pid_t thread, std::string_view entry) {
  const std::string text = proc_text(thread, entry);
  const std::vector<std::string_view> words = split(text, '\0');
  return {words.begin(), words.end() - 1};
}

ThreadState thread_state(pid_t thread) {
  // Under task/, so that the kernel does not add up the times of all threads.
  const std::string text = proc_text(thread, fmt::format("task/{}/stat", thread));
  // The second field is a name, which may hold spaces and parentheses.
  const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  constexpr std::size_t state = 3, threads = 20, pending = 31, core = 39;  // as proc(5) counts
  if (fields.size() < core) return {};
  const auto field = [&](std::size_t position) { return number(fields[position - 2], 10); };
  return {fields[state - 2] == "t",
          fields[state - 2] == "R",
          static_cast<int>(field(threads)),
          static_cast<int>(field(core)),
          field(pending),
          field(pending + 1),
          field(pending + 2),
          field(pending + 3)};
}

pid_t process_of(pid_t thread) { return static_cast<pid_t>(status_field(thread, "Tgid", 10)); }

SignalSet pending_for_process(pid_t process) { return status_field(process, "ShdPnd", 16); }

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  for (const std::string& name : entries_of(process, "task")) {
    threads.push_back(static_cast<pid_t>(number(name, 10)));
  }
  return threads;
}

std::vector<Mapping> mappings_of(pid_t thread) {
  std::vector<Mapping> mappings;
  const std::string text = proc_text(thread, "maps");
  for (const std::string_view line : split(text, '\n')) {
    // start-end permissions offset device inode path
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 5) continue;
    const std::size_t path = fields[4].data() + fields[4].size() - line.data();
    mappings.push_back({number(line, 16), number(line.substr(line.find('-') + 1), 16),
                        number(fields[2], 16), contains(fields[1], "w"), contains(fields[1], "x"),
                        std::string(trim(line.substr(path)))});
  }
  return mappings;
}

const Mapping* mapping_at(const std::vector<Mapping>& mappings, std::uint64_t address) {
  for (const Mapping& mapping : mappings) {
    if (address >= mapping.start && address < mapping.end) return &mapping;
  }
  return nullptr;
}

std::string path_to_open(pid_t thread, const Mapping& mapping) {
  if (!mapping.is_file()) return "";
  const auto opens = [](const std::string& path) { return access(path.c_str(), R_OK) == 0; };
  for (const std::string& entry :  // only a privileged user may open the first
       {fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end), "root" + mapping.path}) {
    if (opens(proc_path(thread, entry))) return proc_path(thread, entry);
  }
  if (opens(mapping.path)) return mapping.path;
  if (proc_link(thread, "exe") == mapping.path) return proc_path(thread, "exe");
  for (const std::string& name : entries_of(thread, "fd")) {
    if (proc_link(thread, "fd/" + name) == mapping.path) return proc_path(thread, "fd/" + name);
  }
  return "";
}

}  // namespace isakit::run
