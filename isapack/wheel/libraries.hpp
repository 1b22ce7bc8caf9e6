// Which of a wheel's files the dynamic linker loads for which, once the wheel is installed.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "isapack/wheel/wheel.hpp"

namespace isakit {

/// Where a member is installed: under "/site" for site-packages, or "/prefix" for the environment.
/// How those two lie to each other varies.
std::filesystem::path installed_path(const std::string& member);

/// "/site" or "/prefix".
std::string installed_root(const std::string& member);

/// The installed path of `target` from the folder of `member`.
std::filesystem::path relative_path(const std::string& member, const std::string& target);

/// For each program and library, the members that are loaded with it, nearest first.
using Dependencies = std::map<std::string, std::vector<std::string>>;

Dependencies find_dependencies(const Wheel& wheel);

}  // namespace isakit
