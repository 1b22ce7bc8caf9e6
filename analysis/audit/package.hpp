// What the other files of a package or folder tell about one of them.
#pragma once

#include "analysis/input/inventory.hpp"
#include "analysis/rules/verdict.hpp"

namespace isakit {

/// Softens the verdict on libraries that something else in the package chooses by the CPU.
/// `reports` has one entry for each item.
void weigh_package(const Inventory& inventory, std::vector<FileReport>& reports);

/// Gives each archive the worst verdict, and the highest lowest CPU, of its members.
void sum_up_archives(std::vector<FileReport>& reports);

}  // namespace isakit
