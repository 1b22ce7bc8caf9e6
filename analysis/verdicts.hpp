// The public interface of the audit: will these files run on that CPU, and if not, why?
//
//   const Inventory inventory = scan_paths({"app"});
//   for (const FileReport& file : Auditor(inventory).audit(isa.arch, isa.features)) {
//     if (fails(file.verdict)) complain(reason_for(file));
//   }
#pragma once

#include "analysis/audit/audit.hpp"
#include "analysis/audit/reasons.hpp"
#include "analysis/input/inventory.hpp"
#include "analysis/rules/verdict.hpp"
