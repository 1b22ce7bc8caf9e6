#include "isacheck/report/accepted.hpp"

#include <algorithm>

#include "isacheck/cpu/pasted_text.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr std::size_t largest_list = 4 << 20;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// The name of a lambda has a '#' too, but no blank before it.
std::string_view without_comment(std::string_view line) {
  line = trim(line);
  return starts_with(line, "#") ? "" : trim(line.substr(0, line.find(" #")));
}

/// The colon after a file's name, which is not one of C++'s scopes or ABI tags.
std::size_t find_separator(std::string_view line) {
  const std::size_t colon = line.find(':');
  const bool is_name = colon == line.npos || starts_with(line.substr(colon), "::") ||
                       ends_with(line.substr(0, colon), "[abi");
  return is_name ? line.npos : colon;
}

/// A glob for just that name. What a line cannot hold, or a terminal should not get, is a wildcard.
std::string glob_for(std::string_view name) {
  std::string glob;
  for (const char letter : name) {
    const bool starts_comment = letter == '#' && (glob.empty() || glob.back() == ' ');
    if (static_cast<unsigned char>(letter) - 0x20U >= 0x5FU || starts_comment) {
      if (!ends_with(glob, "*") || ends_with(glob, "\\*")) glob += '*';
      continue;
    }
    if (contains("*?[\\", {&letter, 1})) glob += '\\';
    glob += letter;
  }
  return glob;
}

}  // namespace

AcceptList::AcceptList(const std::string& path) {
  std::error_code error;
  if (const auto size = std::filesystem::file_size(path, error); !error && size > largest_list)
    throw Error(
        quoted(path) +
        " is over 4 MiB, so it is no list for --accept. Give one glob of function names a line.");
  const std::string text = plain_characters(read_file(path));
  for (const std::string_view each : split(text, '\n')) {
    const std::string line(without_comment(each));
    const std::size_t colon = find_separator(line);
    if (!line.empty())
      lines_.push_back(
          {line, colon == line.npos ? "*" : line.substr(0, colon), line.substr(colon + 1)});
  }
}

bool AcceptList::accepts(const Doubt& doubt) {
  bool is_accepted = false;
  for (Line& line : lines_) {
    const auto names = [&](std::string_view name) {
      return !name.empty() && (matches_glob(line.function, name) ||
                               matches_glob(line.function, name.substr(0, name.find('('))));
    };
    const bool matches = matches_glob(line.file, file_name(doubt.file)) &&
                         (names(doubt.function) || names(doubt.entry));
    line.is_used |= matches;
    is_accepted |= matches;
  }
  return is_accepted;
}

void AcceptList::apply(std::vector<FileReport>& files) {
  for (FileReport& file : files) {
    if (file.verdict != Verdict::review || file.doubts.empty()) continue;
    for (auto doubt = file.doubts.begin(); doubt != file.doubts.end();)
      doubt = accepts(*doubt) ? file.doubts.erase(doubt) : std::next(doubt);
    file.is_accepted = file.doubts.empty();
  }
}

Words AcceptList::unused() const {
  Words texts;
  for (const Line& line : lines_) {
    if (!line.is_used) texts.push_back(line.text);
  }
  return texts;
}

Words lines_to_accept(const FileReport& file) {
  std::set<std::string> lines;
  for (const Doubt& doubt : file.doubts) {
    const std::string place = glob_for(file_name(doubt.file)) + ":";
    // The address in a name such as sub_1a20 changes from build to build.
    const bool has_no_name =
        starts_with(doubt.function, "sub_") &&
        doubt.function.find_first_not_of("0123456789abcdef", 4) == std::string::npos;
    const std::string glob = glob_for(doubt.function);
    lines.insert(doubt.function == "*"               ? place + "*"
                 : has_no_name                       ? place + "sub_*"
                 : find_separator(glob) != glob.npos ? place + glob
                                                     : glob);
  }
  return file.verdict == Verdict::review ? Words(lines.begin(), lines.end()) : Words();
}

bool needs_review(const std::vector<FileReport>& files) {
  return std::any_of(files.begin(), files.end(), [](const FileReport& file) {
    return file.verdict == Verdict::review && file.kind != FileReport::archive && !file.is_accepted;
  });
}

}  // namespace isakit
