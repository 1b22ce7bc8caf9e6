#include "analysis/graph/table_uses.hpp"

#include <algorithm>
#include <unordered_set>

#include "analysis/code/instruction_set.hpp"

namespace isakit {
namespace {

/// A bit for each variant. Where there are very many, some share one.
using Variants = std::uint64_t;

Variants variant_at(const Image& image, std::uint64_t address) {
  const Region* region = image.region_at(address);
  if (region == nullptr || !region->role || region->role->kind != CodeRole::variant) return 0;
  return Variants{1} << (8 * region->role->set + region->role->isa) % 64;
}

struct TableUse {
  Variants users = 0;
  Variants owners = 0;  ///< those that it points into, or that name its end too
};

/// Code may name a vtable by its start or by its first function, two words on. This finds those
/// that have no type information.
bool is_vtable_header(const Image& image, const Piece& piece) {
  constexpr std::string_view no_offset("\0\0\0\0\0\0\0\0", 8);
  return piece.name.empty() && piece.end - piece.start == 16 &&
         image.bytes_at(piece.start).substr(0, 8) == no_offset &&
         image.pointer_at(piece.start) == 0 && !image.is_code(image.pointer_at(piece.start + 8)) &&
         image.is_code(image.pointer_at(piece.end)) &&
         variant_at(image, image.pointer_at(piece.end)) == 0;
}

/// Without symbols, the rows that other code names cut a table into pieces.
bool names_earlier_row(const DataPieces& pieces, std::uint32_t piece,
                       const std::unordered_set<std::uint32_t>& named) {
  constexpr int most_pieces = 32;
  for (int count = 0; count < most_pieces && pieces.all()[piece].name.empty(); ++count) {
    const std::optional<std::uint32_t> before = pieces.before(piece);
    if (!before) break;
    piece = pieces.all()[*before].table;
    if (named.count(piece) != 0) return true;
  }
  return false;
}

/// A loop that counts from 1 takes an address one row before its table, which may lie in the last
/// row of a higher variant's.
void correct_early_base(const Image& image, const DataPieces& pieces,
                        const std::vector<TableUse>& uses, Mention& mention) {
  constexpr std::uint64_t longest_row = 64;
  const std::optional<std::uint32_t> at = pieces.at(mention.to);
  if (mention.kind != Mention::address || !at) return;
  const Piece& piece = pieces.all()[*at];
  if (mention.to == piece.start) return;
  const Variants variant = variant_at(image, mention.from);
  // Equal functions are stored once, so a table may point into lower variants too.
  const Variants higher = ~(variant | (variant - 1));
  if ((uses[piece.table].owners & higher) == 0) return;
  for (std::uint32_t next = *at + 1; next < uses.size() && pieces.before(next); ++next) {
    const std::uint64_t start = pieces.all()[next].start;
    if (start - mention.to > longest_row) return;
    if (uses[next].owners == 0) continue;
    if ((uses[next].owners & higher) == 0) mention.to = start;
    return;
  }
}

}  // namespace

void drop_table_ends(const Image& image, const DataPieces& pieces, std::vector<Mention>& mentions) {
  const auto table_at = [&](std::uint64_t address) {
    const std::optional<std::uint32_t> piece = pieces.at(address);
    return piece ? std::optional(pieces.all()[*piece].table) : std::nullopt;
  };
  std::vector<TableUse> uses(pieces.all().size());
  for (const Pointer& pointer : image.pointers) {
    if (const auto table = table_at(pointer.slot))
      uses[*table].owners |= variant_at(image, pointer.target);
  }
  for (Mention& mention : mentions) correct_early_base(image, pieces, uses, mention);
  std::vector<std::pair<std::size_t, std::uint32_t>> ends;  // with the table that may end there
  for (std::size_t first = 0, last = 0; first < mentions.size(); first = last) {
    const Variants variant = variant_at(image, mentions[first].from);
    std::unordered_set<std::uint32_t> named, entered;  // the latter beyond their first byte
    for (; last < mentions.size() && mentions[last].from == mentions[first].from; ++last) {
      if (const auto table = table_at(mentions[last].to - 1)) entered.insert(*table);
      const std::optional<std::uint32_t> table = table_at(mentions[last].to);
      if (!table) continue;
      uses[*table].users |= variant;
      named.insert(*table);
    }
    for (std::size_t at = first; at < last; ++at) {
      const std::optional<std::uint32_t> ended = table_at(mentions[at].to - 1);
      const std::optional<std::uint32_t> next = table_at(mentions[at].to);
      if (mentions[at].kind != Mention::address || !ended || next == ended) continue;
      if (named.count(*ended) != 0) {
        uses[*ended].owners |= variant;
        ends.emplace_back(at, *ended);
      } else if (!names_earlier_row(pieces, *ended, named)) {
        continue;
      }
      // A loop that runs backwards compares with the start of its table.
      if (next && entered.count(*next) == 0 &&
          instruction_set_of(image.arch).gives_bound(image.bytes_at(mentions[at].place))) {
        mentions[at].to = 0;
      }
    }
  }
  // An end may also be passed on. But the function may as well use both tables, unless the second
  // is clearly another variant's.
  for (const auto& [at, ended] : ends) {
    const std::optional<std::uint32_t> next = table_at(mentions[at].to);
    if (next && (uses[*next].users & uses[*next].owners & ~uses[ended].users) != 0)
      mentions[at].to = 0;
  }
}

std::vector<std::uint32_t> find_continuations(const Image& image, const DataPieces& pieces,
                                              const std::vector<Mention>& mentions) {
  const std::vector<Piece>& all = pieces.all();
  const bool shares_bases = instruction_set_of(image.arch).builds_addresses;
  std::vector<bool> is_named(all.size()), is_base(all.size());
  for (const Mention& mention : mentions) {
    const std::optional<std::uint32_t> piece = pieces.at(mention.to);
    if (!piece) continue;
    is_named[*piece] = true;
    // GCC gives the variables of an ordinary source one base address where that saves instructions.
    const Region* from = image.region_at(mention.from);
    const bool is_ordinary = from != nullptr && from->code && !from->role;
    if ((mention.kind == Mention::indexed && mention.to != all[*piece].start) ||
        (mention.kind == Mention::address && shares_bases && is_ordinary)) {
      is_base[*piece] = true;
    }
  }
  std::vector<std::uint32_t> found;
  for (std::uint32_t piece = 0; piece < all.size(); ++piece) {
    const std::optional<std::uint32_t> before = pieces.before(piece);
    if (!before) continue;
    const bool follows_base = is_base[*before] && !is_named[piece];
    if (follows_base) is_base[piece] = true;
    if (follows_base || is_vtable_header(image, all[*before])) found.push_back(piece);
  }
  return found;
}

}  // namespace isakit
