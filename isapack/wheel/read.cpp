#include <algorithm>
#include <cctype>
#include <set>

#include "formats/archive/reader.hpp"
#include "formats/bytes.hpp"
#include "formats/isakit/proxy.hpp"
#include "isapack/wheel/libraries.hpp"
#include "isapack/wheel/wheel.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

std::string normalised(std::string_view project) {
  std::string name;
  for (const char letter : project) {
    if (letter != '.' && letter != '_') {
      name += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    } else if (!ends_with(name, "_")) {
      name += '_';
    }
  }
  return name;
}

// Any other ELF file, such as a kernel for a GPU, is data.
std::optional<Identity> identify(std::string_view bytes, Arch arch) {
  if (!starts_with(bytes, "\177ELF\2\1")) return std::nullopt;
  const ElfFile file(bytes);
  const std::uint16_t type = file.header().type;
  if (file.arch() != arch || (type != elf::et_dyn && type != elf::et_exec)) return std::nullopt;
  if (read_proxy(file))
    throw FormatError("it was merged already. Give the wheels that it was made from");
  return load_elf(file);
}

std::shared_ptr<const Contents> share(const std::string& member, std::string bytes, Arch arch,
                                      const std::vector<Wheel>& earlier) {
  for (const Wheel& other : earlier) {
    const Contents* const known = other.find(member);
    if (known != nullptr && known->bytes == bytes) return other.files.at(member).contents;
  }
  auto contents = std::make_shared<Contents>(Contents{std::move(bytes)});
  contents->bytes.shrink_to_fit();
  contents->code = identify(contents->bytes, arch);
  return contents;
}

void read_members(Wheel& wheel, const std::vector<Wheel>& earlier) {
  constexpr std::uint64_t largest_total = std::uint64_t{16} << 30;
  const std::string zip = read_file(wheel.path);
  if (!starts_with(zip, "PK")) throw FormatError("it is not a zip file");
  ArchiveReader reader(zip);
  const std::uint64_t limit = std::min(largest_total, free_expansion + highest_ratio * zip.size());
  std::uint64_t total = 0;
  while (const std::optional<ArchiveMember> member = reader.next()) {
    const std::string& name = member->name;
    const bool is_folder = member->kind == ArchiveMember::folder;
    const auto fault = fault_of_member_name(is_folder ? name.substr(0, name.rfind('/')) : name);
    if (fault) throw FormatError("its member " + quoted(name) + " " + *fault);
    if (is_folder) continue;
    if (member->kind != ArchiveMember::file)
      throw FormatError(quoted(name) + " is not a regular file");
    if (wheel.find(name) != nullptr) throw FormatError("it has a duplicate of " + quoted(name));
    if (member->size.value_or(0) > limit - total) {
      throw FormatError("it expands to over " + std::to_string(limit >> 20) +
                        " MiB, as an archive bomb does");
    }
    try {
      const bool executable = (member->mode & 0111) != 0;
      wheel.files[name] = {share(name, reader.contents(), wheel.isa.arch, earlier), executable};
    } catch (const FormatError& error) {
      throw FormatError("at " + quoted(name) + ", " + error.what());
    }
    total = std::min<std::uint64_t>(limit, total + wheel.find(name)->bytes.size());
  }
}

// Two members must not land on one file, nor a file on another's folder.
void check_collisions(const Wheel& wheel) {
  std::map<std::filesystem::path, std::string> installed;
  for (const auto& file : wheel.files) {
    const auto [other, is_new] = installed.emplace(installed_path(file.first), file.first);
    if (!is_new)
      throw FormatError(quoted(file.first) + " is a duplicate of " + quoted(other->second));
  }
  for (const auto& [path, member] : installed) {
    for (auto folder = path.parent_path(); folder.has_relative_path();
         folder = folder.parent_path()) {
      if (installed.count(folder) == 0) continue;
      throw FormatError(quoted(installed.at(folder)) + " is both a file and the folder of " +
                        quoted(member));
    }
  }
}

std::string find_dist_info(const Wheel& wheel) {
  std::set<std::string> folders;
  for (const auto& file : wheel.files) {
    const std::string top = file.first.substr(0, file.first.find('/') + 1);
    if (ends_with(top, ".dist-info/")) folders.insert(top);
  }
  if (folders.size() != 1) throw FormatError("a wheel has exactly one .dist-info folder");
  for (const char* name : {"METADATA", "WHEEL"}) {
    const std::string member = *folders.begin() + name;
    if (wheel.find(member) == nullptr) throw FormatError("it lacks " + quoted(member));
  }
  return *folders.begin();
}

Wheel read_contents(const Input& input, const std::vector<Wheel>& earlier) {
  const auto name = parse_wheel_name(std::filesystem::path(input.path).filename().string());
  if (!name) {
    throw FormatError(
        "its name is not PROJECT-VERSION-PYTHON-ABI-PLATFORM.whl. Keep each wheel's own name, in a "
        "folder of its own");
  }
  Wheel wheel{input, *name, {}, {}};
  read_members(wheel, earlier);
  check_collisions(wheel);
  wheel.dist_info = find_dist_info(wheel);
  for (const char* stale : {"RECORD", "RECORD.jws", "RECORD.p7s"})
    wheel.files.erase(wheel.dist_info + stale);
  return wheel;
}

}  // namespace

std::optional<WheelName> parse_wheel_name(std::string_view file_name) {
  constexpr std::string_view ending = ".whl";
  if (!ends_with(file_name, ending) || printable(file_name) != file_name) return std::nullopt;
  file_name.remove_suffix(ending.size());
  const std::vector<std::string_view> parts = split(file_name, '-');
  // A sixth part is the build number, which may differ.
  if (parts.size() < 5 || parts.size() > 6 || std::count(parts.begin(), parts.end(), "") != 0)
    return std::nullopt;
  return WheelName{normalised(parts[0]), std::string(parts[1]),
                   join({parts.end() - 3, parts.end()}, "-")};
}

std::optional<std::string> fault_of_member_name(std::string_view name) {
  if (printable(name) != name) return "has control characters or is not UTF-8";
  if (contains(name, "\\")) return "has a backslash in its name";
  const std::vector<std::string_view> parts = split(name, '/');
  if (parts.front().empty() || std::count(parts.begin(), parts.end(), "..") != 0) {
    return "leads outside the installation";
  }
  const auto is_idle = [](std::string_view part) { return part.empty() || part == "."; };
  if (std::any_of(parts.begin(), parts.end(), is_idle)) return "is not a plain path";
  return std::nullopt;
}

Wheel read_wheel(const Input& input, const std::vector<Wheel>& earlier) {
  try {
    return read_contents(input, earlier);
  } catch (const FormatError& error) {
    throw Refusal("cannot merge " + quoted(input.path) + ": " + error.what() + ".");
  }
}

}  // namespace isakit
