// The audit's results as text, as a table against the levels, and as JSON.
#pragma once

#include "analysis/verdicts.hpp"
#include "isacheck/cpu/cpu.hpp"
#include "isacheck/report/terminal.hpp"

namespace isakit {

/// The same files, audited for one ISA.
struct Column {
  Isa isa;
  std::vector<FileReport> files;
};

std::string files_report(const Cpu& cpu, const std::vector<FileReport>& files, const Style& style);

/// What --accept has covered, and the lines that would cover the rest. Only --strict lists many.
std::string acceptance_report(const std::vector<FileReport>& files, bool is_strict,
                              const Style& style);

std::string matrix_report(const std::vector<Column>& columns, const Style& style);

/// `columns` is empty without --matrix.
std::string files_report_json(const Cpu& cpu, const std::vector<FileReport>& files,
                              const std::vector<Column>& columns);

}  // namespace isakit
