#include "analysis/evaluation/presence.hpp"

#include <algorithm>

namespace isakit::evaluation {
namespace {

std::vector<Mention> mentions_of(const Program& program) {
  std::vector<Mention> mentions;
  for (const DataUse& use : program.uses_between(0, all_bits)) {
    if (use.access == Access::address && (mentions.empty() || mentions.back().to != use.address))
      mentions.push_back({0, use.address});
  }
  for (const Pointer& pointer : program.image.pointers) {
    if (!program.image.is_code(pointer.target)) mentions.push_back({pointer.slot, pointer.target});
  }
  return mentions;
}

}  // namespace

/// Nodes are the functions, and after them the pieces of data.
class PresenceFinder::Search {
 public:
  Search(const PresenceFinder& finder, const Pruned& pruned, const Variables& variables)
      : program_(finder.program_),
        module_(program_.module),
        pieces_(finder.pieces_),
        waits_for_table_(finder.has_known_table_),
        pruned_(pruned),
        variables_(variables),
        found_{std::vector(module_.size() + pieces_.all().size(), Presence::absent),
               std::vector<bool>(module_.size()),
               {}} {}

  Presences run() && {
    for (const Root& root : module_.roots) {
      // A library that dispatches often exports its kernels too, without meaning them to be called.
      const Range<Program::Use> uses = program_.uses_of(root.function);
      const bool is_internal =
          uses.begin() != uses.end() || module_.functions[root.function].is_pointed_to;
      // A method is there for the host only once its table has been handed over.
      if (root.entrance == Entrance::method && waits_for_table_[root.function]) continue;
      if (root.entrance != Entrance::exported ||
          (!is_internal && module_.kind != Identity::program))
        offer(root.function, Presence::sure);
    }
    for (const Region& region : program_.image.regions) {
      if (region.use != Region::by_address && !region.code)
        offer_address(region.address, Presence::sure, true);
    }
    for (const Presence presence : {Presence::sure, Presence::doubtful}) {
      for (auto& queue = queues_[presence == Presence::doubtful]; !queue.empty();) {
        const std::uint32_t node = queue.back();
        queue.pop_back();
        if (found_.functions[node] != presence) continue;
        node < module_.size() ? visit_function(node, presence)
                              : visit_piece(pieces_.all()[node - module_.size()], presence);
      }
    }
    found_.functions.resize(module_.size());
    return std::move(found_);
  }

 private:
  static Presence behind(Presence presence, Gate gate) {
    return gate == Gate::never    ? Presence::absent
           : gate == Gate::tested ? Presence::doubtful
                                  : presence;
  }

  void offer(std::uint32_t node, Presence presence) {
    if (presence >= found_.functions[node]) return;
    found_.functions[node] = presence;
    queues_[presence == Presence::doubtful].push_back(node);
  }

  void offer_address(std::uint64_t address, Presence presence, bool is_in_table) {
    if (const std::optional<std::uint32_t> function = module_.function_at(address)) {
      if (is_in_table && presence == Presence::sure) found_.is_in_live_table[*function] = true;
      offer(*function, presence);
    } else if (const std::optional<std::uint32_t> piece = pieces_.at(address)) {
      offer(module_.size() + *piece, presence);
    }
  }

  /// Detection replaces what its own variables hold at first, but may be what they point to.
  void follow_slot(const Pointer& pointer, Presence presence) {
    const bool is_replaced = variables_.mask_of(pointer.slot) != 0;
    if (!is_replaced || program_.image.is_code(pointer.target))
      offer_address(pointer.target, presence, !is_replaced);
  }

  void visit_function(std::uint32_t function, Presence presence) {
    const CallGraph::Evaluated* own = pruned_.graph.evaluation_of(function);
    for (const Edge& edge : pruned_.graph.edges_of(function))
      offer(edge.to, behind(presence, edge.gate));
    if (own != nullptr && own->choice) offer(*own->choice, presence);
    for (const DataUse& use :
         own != nullptr ? range_of(pruned_.data.at(function)) : program_.data_of(function)) {
      if (use.access == Access::address)
        offer_address(use.address, behind(presence, use.gate), false);
      if (use.access == Access::read)
        follow_slot({use.address, program_.image.pointer_at(use.address)},
                    behind(presence, use.gate));
    }
  }

  void visit_piece(const Piece& piece, Presence presence) {
    const std::vector<Pointer>& pointers = program_.image.pointers;
    auto pointer = std::partition_point(pointers.begin(), pointers.end(), [&](const Pointer& each) {
      return each.slot < piece.start;
    });
    for (; pointer != pointers.end() && pointer->slot < piece.end; ++pointer)
      follow_slot(*pointer, presence);
  }

  const Program& program_;
  const Module& module_;
  const DataPieces& pieces_;
  const std::vector<bool>& waits_for_table_;
  const Pruned& pruned_;
  const Variables& variables_;
  Presences found_;
  std::array<std::vector<std::uint32_t>, 2> queues_;
};

PresenceFinder::PresenceFinder(Program& program)
    : program_(program),
      pieces_(program.image, mentions_of(program)),
      has_known_table_(program.module.size(), true) {
  const Pruned whole{CallGraph(program.module), {}};
  has_known_table_ = Search(*this, whole, Variables(program.image)).run().is_in_live_table;
  on_any_cpu_ = Search(*this, whole, Variables(program.image)).run().functions;
}

Presences PresenceFinder::find(const Pruned& pruned, const Variables& variables) const {
  Presences found = Search(*this, pruned, variables).run();
  for (std::size_t at = 0; at < on_any_cpu_.size(); ++at) {
    if (on_any_cpu_[at] == Presence::absent) found.functions[at] = Presence::sure;
    found.is_withheld.push_back(has_known_table_[at] && !found.is_in_live_table[at]);
  }
  return found;
}

}  // namespace isakit::evaluation
