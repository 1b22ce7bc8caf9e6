// Which of the addresses in the code really lead into the table that they fall in.
#pragma once

#include "analysis/graph/data_pieces.hpp"

namespace isakit {

/// Drops the addresses that mark the end of a loop over a table. The copies that the variants have
/// of one table lie side by side, so the end of one is the start of a higher variant's. An
/// address a little before a table is moved into it. `mentions` are those of code, with each
/// function's together.
void drop_table_ends(const Image& image, const DataPieces& pieces, std::vector<Mention>& mentions);

/// The pieces that code may reach through the address of the piece before.
std::vector<std::uint32_t> find_continuations(const Image& image, const DataPieces& pieces,
                                              const std::vector<Mention>& mentions);

}  // namespace isakit
