// Tables that tell where functions lie, and that `strip` leaves in place.
#pragma once

#include "analysis/code/image.hpp"

namespace isakit {

/// Adds the functions that the .eh_frame records at `address` describe.
void add_unwound_functions(Image& image, std::uint64_t address);

/// As above, given the address of .eh_frame_hdr.
void add_indexed_functions(Image& image, std::uint64_t header_address);

/// Adds the functions of a Go program, from version 1.16 on, and main.main as a start.
void add_go_functions(Image& image);

/// Rather than one of C that is linked in through cgo.
bool is_go_function(const Image& image, std::string_view name);

}  // namespace isakit
