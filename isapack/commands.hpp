// What each command does: read, check, make, write, report. Failures throw Error.
#pragma once

#include "isapack/command_line.hpp"

namespace isakit {

void perform(const ExeCommand& command);
void perform(const WheelCommand& command);
void perform(const ExtractCommand& command);
void perform(const PrintCommand& command);

}  // namespace isakit
