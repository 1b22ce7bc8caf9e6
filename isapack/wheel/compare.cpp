#include <algorithm>
#include <set>

#include "isapack/wheel/wheel.hpp"
#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// The values of a field in the head of METADATA or WHEEL, sorted.
std::string field_of(const Wheel& wheel, const std::string& file, const std::string& field) {
  std::set<std::string> values;
  for (const std::string_view line : split(wheel.find(wheel.dist_info + file)->bytes, '\n')) {
    if (trim(line).empty()) break;
    if (starts_with(line, field + ":")) values.emplace(trim(line.substr(field.size() + 1)));
  }
  return join({values.begin(), values.end()}, ", ");
}

std::string both(const Wheel& first, const Wheel& second) {
  return quoted(first.path) + " and " + quoted(second.path);
}

void check_identity(const Wheel& first, const Wheel& second) {
  const auto compare = [&](const std::string& what, const auto& read) {
    if (read(first) == read(second)) return;
    throw Refusal(both(first, second) + " differ in " + what + ": " + quoted(read(first)) +
                  " and " + quoted(read(second)) +
                  ". Build the same release for the same platform each time.");
  };
  compare("project", [](const Wheel& wheel) { return wheel.name.project; });
  compare("version", [](const Wheel& wheel) { return wheel.name.version; });
  compare("version", [](const Wheel& wheel) { return field_of(wheel, "METADATA", "Version"); });
  compare("tags", [](const Wheel& wheel) { return wheel.name.tags; });
  compare("tags", [](const Wheel& wheel) { return field_of(wheel, "WHEEL", "Tag"); });
  compare("Root-Is-Purelib",
          [](const Wheel& wheel) { return field_of(wheel, "WHEEL", "Root-Is-Purelib"); });
}

bool is(const Contents* contents, Identity::Kind kind) {
  return contents != nullptr && contents->code && contents->code->kind == kind;
}

// Libraries may come and go: auditwheel names the ones that it bundles after their contents.
bool may_differ(const Contents* one, const Contents* other) {
  return (is(one, Identity::program) && is(other, Identity::program)) ||
         ((one == nullptr || is(one, Identity::library)) &&
          (other == nullptr || is(other, Identity::library)));
}

void check_has_code(const Wheel& wheel) {
  const auto is_code = [](const auto& file) { return file.second.contents->code.has_value(); };
  if (std::any_of(wheel.files.begin(), wheel.files.end(), is_code)) return;
  throw Refusal("cannot merge " + quoted(wheel.path) +
                ": it holds no Linux program or library for " +
                levels_of(wheel.isa.arch).front().name + ".");
}

void check_files(const Wheel& first, const Wheel& second) {
  constexpr std::size_t most_named = 10;
  std::set<std::string> members;
  for (const Wheel* wheel : {&first, &second}) {
    for (const auto& file : wheel->files) members.insert(file.first);
  }
  std::vector<std::string> faults;
  for (const std::string& member : members) {
    const Contents *one = first.find(member), *other = second.find(member);
    if (one == other || may_differ(one, other) || member == first.dist_info + "WHEEL" ||
        is_build_record(first, member)) {
      continue;
    }
    const std::string& owner = (one != nullptr ? first : second).isa.name;
    faults.push_back(quoted(member) +
                     (one != nullptr && other != nullptr ? "" : " (only in " + owner + ")"));
  }
  if (faults.empty()) return;
  if (const std::size_t count = faults.size(); count > most_named) {
    faults.resize(most_named);
    faults.push_back("and " + std::to_string(count - most_named) + " more");
  }
  throw Refusal(both(first, second) + " differ in more than compiled code: " + join(faults, ", ") +
                ". Build both from the same sources or, for a file whose baseline version suits "
                "every build, pass --from-baseline GLOB.");
}

}  // namespace

bool is_build_record(const Wheel& wheel, const std::string& member) {
  return starts_with(member, wheel.dist_info + "sboms/");
}

void take_from_baseline(std::vector<Wheel>& wheels, const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const auto& file) { return matches_glob(pattern, file.first); };
    WheelFiles taken;
    const WheelFiles& baseline = wheels.front().files;
    std::copy_if(baseline.begin(), baseline.end(), std::inserter(taken, taken.end()), matches);
    bool matched = false;
    for (Wheel& wheel : wheels) {
      for (auto file = wheel.files.begin(); file != wheel.files.end();) {
        matched = matched || matches(*file);
        file = matches(*file) ? wheel.files.erase(file) : std::next(file);
      }
      wheel.files.insert(taken.begin(), taken.end());
    }
    if (!matched) {
      throw Error("--from-baseline " + quoted(pattern) +
                  " matches no file. Give a path inside the wheel.");
    }
  }
}

void check_same_release(const std::vector<Wheel>& wheels) {
  for (const Wheel& wheel : wheels) check_identity(wheels.front(), wheel);
  for (const Wheel& wheel : wheels) check_has_code(wheel);
  for (const Wheel& wheel : wheels) check_files(wheels.front(), wheel);
}

bool same_code(const Wheel& first, const Wheel& second) {
  return std::all_of(second.files.begin(), second.files.end(), [&](const auto& file) {
    return !file.second.contents->code || first.find(file.first) == file.second.contents.get();
  });
}

}  // namespace isakit
