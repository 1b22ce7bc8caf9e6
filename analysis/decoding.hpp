// The public interface for reading machine code: a file as it lies in memory, its instructions, and
// the functions that they form.
//
//   const Image image = load_elf(ElfFile(bytes));
//   walk_code(image, [&](const Body& body) {
//     for (const Step& step : body.steps) needs |= step.needs;
//   });
#pragma once

#include "analysis/code/host_entries.hpp"
#include "analysis/code/image.hpp"
#include "analysis/code/instruction.hpp"
#include "analysis/code/walk.hpp"
