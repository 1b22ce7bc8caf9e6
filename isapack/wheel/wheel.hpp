// Wheels as values: reading, comparing and writing them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/decoding.hpp"
#include "isapack/inputs.hpp"

namespace isakit {

struct Contents {
  std::string bytes;
  /// Of a program or shared library for the wheel's architecture.
  std::optional<Identity> code = std::nullopt;
};

struct WheelFile {
  std::shared_ptr<const Contents> contents;  ///< inputs whose file is equal share it
  bool executable = false;
};

using WheelFiles = std::map<std::string, WheelFile>;

/// The parts of a wheel's file name that make it one release for one platform.
struct WheelName {
  std::string project;  ///< normalised
  std::string version;
  std::string tags;
};

struct Wheel : Input {
  WheelName name;
  std::string dist_info;  ///< the folder's name, with its slash
  WheelFiles files;       ///< without RECORD and its signatures

  /// Null if there is no such file.
  const Contents* find(const std::string& member) const {
    const auto found = files.find(member);
    return found == files.end() ? nullptr : found->second.contents.get();
  }
};

std::optional<WheelName> parse_wheel_name(std::string_view file_name);

/// What is wrong with a member's name, or nothing.
std::optional<std::string> fault_of_member_name(std::string_view name);

/// Throws Refusal for anything but a sound wheel. Shares the contents that `earlier` has too.
Wheel read_wheel(const Input& input, const std::vector<Wheel>& earlier);

/// Gives every wheel the first one's version of the files that match a pattern.
void take_from_baseline(std::vector<Wheel>& wheels, const std::vector<std::string>& patterns);

/// Throws Refusal, naming what differs, unless only compiled code and build records do.
void check_same_release(const std::vector<Wheel>& wheels);

bool same_code(const Wheel& first, const Wheel& second);

/// Whether a file describes one build, as a bill of materials does, and so may differ.
bool is_build_record(const Wheel& wheel, const std::string& member);

/// The zip file, with a new RECORD. `date` is in seconds since 1970.
std::string write_wheel(const WheelFiles& files, const std::string& dist_info, std::int64_t date);

}  // namespace isakit
