// Divides a file's data into tables. Symbols give their bounds. Without them, a table runs from an
// address that something names to the next.
#pragma once

#include "analysis/code/image.hpp"

namespace isakit {

/// An address in an instruction or in data.
struct Mention {
  enum Kind : std::uint8_t {
    call,
    address,
    indexed,  ///< a register is added, so it may lie a little before its table
    read,
    write,
  };

  std::uint64_t from = 0;  ///< the function, or the pointer's slot
  std::uint64_t to = 0;
  Kind kind = address;
  std::uint64_t place = 0;  ///< of the instruction

  bool is_access() const { return kind >= read; }
};

struct Piece {
  std::uint64_t start = 0, end = 0;
  std::string_view name;
  /// Its table's first piece. A piece that starts only where one word is read or written may be a
  /// field of the table before it, or a variable of its own.
  std::uint32_t table = 0;
};

class DataPieces {
 public:
  /// Only regions that hold pointers are divided.
  DataPieces(const Image& image, const std::vector<Mention>& mentions);

  const std::vector<Piece>& all() const { return pieces_; }
  std::optional<std::uint32_t> at(std::uint64_t address) const;
  /// The piece that ends where this one starts.
  std::optional<std::uint32_t> before(std::uint32_t piece) const;

 private:
  std::vector<Piece> pieces_;
};

}  // namespace isakit
