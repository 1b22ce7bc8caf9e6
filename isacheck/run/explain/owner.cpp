#include "isacheck/run/explain/owner.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace isakit::run {
namespace {

namespace fs = std::filesystem;

std::string text_or_nothing(const fs::path& file) {
  std::error_code absent;
  try {
    return fs::is_regular_file(file, absent) ? read_file(file) : "";
  } catch (const Error&) {
    return "";
  }
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    entries.push_back(entry->path());
  }
  return entries;
}

/// Whether a list with one file a line, such as a wheel's RECORD, has `file`.
bool lists(const fs::path& list, const fs::path& base, const fs::path& file) {
  const std::string text = "\n" + text_or_nothing(list) + "\n";
  const std::string name = file.lexically_relative(base);
  return contains(text, "\n" + name + ",") || contains(text, "\n\"" + name + "\",") ||
         contains(text, "\n" + name + "\n");
}

std::optional<Owner> python_owner_in(const fs::path& site, const fs::path& file) {
  for (const fs::path& info : entries_of(site)) {
    const bool is_wheel = info.extension() == ".dist-info";
    if (!is_wheel && info.extension() != ".egg-info") continue;
    if (is_wheel ? !lists(info / "RECORD", site, file)
                 : !lists(info / "installed-files.txt", info, file)) {
      continue;
    }
    const std::string stem = info.stem();
    const std::string metadata = text_or_nothing(info / (is_wheel ? "METADATA" : "PKG-INFO"));
    const std::vector<std::string_view> parts = split(stem, '-');
    const std::string_view name = value_of(metadata, "name");
    return Owner{"python", std::string(name.empty() ? parts[0] : name),
                 std::string(parts.size() > 1 ? parts[1] : "")};
  }
  return std::nullopt;
}

std::optional<Owner> python_owner(const fs::path& folder, const fs::path& file) {
  std::vector<fs::path> sites = {folder};
  // Programs lie in an environment's bin/, outside the folder of packages.
  if (file.parent_path() == folder / "bin") {
    for (const fs::path& python : entries_of(folder / "lib")) {
      if (starts_with(python.filename().native(), "python")) {
        sites.insert(sites.end(), {python / "site-packages", python / "dist-packages"});
      }
    }
  }
  for (const fs::path& site : sites) {
    if (std::optional<Owner> owner = python_owner_in(site, file)) return owner;
  }
  return std::nullopt;
}

std::optional<Owner> conda_owner(const fs::path& prefix, const fs::path& file) {
  const std::string listed = '"' + file.lexically_relative(prefix).native() + '"';
  for (const fs::path& record : entries_of(prefix / "conda-meta")) {
    const std::string text = record.extension() == ".json" ? text_or_nothing(record) : "";
    if (!contains(text, listed)) continue;
    try {
      const auto package = nlohmann::json::parse(text);
      return Owner{"conda", package.at("name"), package.at("version")};
    } catch (const nlohmann::json::exception&) {
      continue;
    }
  }
  return std::nullopt;
}

std::optional<Owner> debian_owner(const std::string& path) {
  std::string pattern;
  for (const char letter : path) {
    if (contains("*?[\\", {&letter, 1})) pattern += '\\';
    pattern += letter;
  }
  const std::string found = output_of({"dpkg-query", "--search", pattern});
  for (const std::string_view line : split(found, '\n')) {
    const std::string package(line.substr(0, line.find_first_of(", ")));
    if (!ends_with(line, ": " + path) || package == "diversion" || package == "local") continue;
    const std::string name = package.substr(0, package.find(':'));
    const std::string versions = output_of({"dpkg-query", "-Wf", "${Version}\n", "--", name});
    return Owner{"debian", name, versions.substr(0, versions.find('\n'))};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Owner> owner_of(const std::string& path) {
  if (!starts_with(path, "/")) return std::nullopt;
  for (const auto find : {conda_owner, python_owner}) {
    for (fs::path folder = path; folder != folder.root_path();) {
      folder = folder.parent_path();
      if (std::optional<Owner> owner = find(folder, path)) return owner;
    }
  }
  if (std::optional<Owner> owner = debian_owner(path)) return owner;
  // dpkg knows some files by their paths from before /lib and /bin became links into /usr.
  const std::string unmerged = starts_with(path, "/usr/") ? path.substr(4) : "";
  std::error_code absent;
  return fs::equivalent(unmerged, path, absent) ? debian_owner(unmerged) : std::nullopt;
}

}  // namespace isakit::run
