#include "analysis/graph/find_routes.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/graph/stub_branches.hpp"
#include "analysis/graph/table_uses.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

using Node = std::optional<std::uint32_t>;

constexpr std::size_t longest_name = 2048;

std::string kept_name(std::string_view name) { return std::string(name.substr(0, longest_name)); }

/// Adds the pointers in data to the mentions of code.
std::vector<Mention> with_pointers(const Image& image, std::vector<Mention> mentions) {
  for (const Pointer& pointer : image.pointers) mentions.push_back({pointer.slot, pointer.target});
  return mentions;
}

class RouteFinder {
 public:
  RouteFinder(const Image& image, const Module& module, const std::vector<Mention>& all_mentions)
      : image_(image), module_(module), walker_(image), pieces_(image, all_mentions) {
    for (std::uint32_t import = module.first_import; import < module.size(); ++import)
      imports_.emplace(module.name_of(import), import);
    for (const Piece& piece : pieces_.all())
      routes_.stops.push_back({piece.start, kept_name(piece.name)});
    for (const std::uint32_t piece : find_continuations(image, pieces_, all_mentions))
      add(node_of(piece - 1), node_of(piece));
  }

  Routes find(std::vector<Mention> mentions) && {
    const std::vector<bool> is_stub = add_stubs();
    drop_table_ends(image_, pieces_, mentions);
    for (const Mention& mention : mentions) {
      const Node from = module_.function_at(mention.from);
      if (from && !is_stub[*from]) add_mention(*from, mention);
    }
    for (const Pointer& pointer : image_.pointers)
      add(piece_at(pointer.slot), node_at(pointer.target));
    for (const Import& import : image_.imports) add(piece_at(import.slot), import_at(import.slot));
    index();
    find_stub_entries();
    add_entries();
    add_data_starts();
    add_unclaimed();
    return std::move(routes_);
  }

 private:
  std::uint32_t node_of(std::size_t stop) const {
    return module_.size() + static_cast<std::uint32_t>(stop);
  }

  Node import_at(std::uint64_t slot) const {
    const Import* import = image_.import_at(slot);
    const auto found = import != nullptr ? imports_.find(import->name) : imports_.end();
    return found != imports_.end() ? Node(found->second) : Node();
  }

  Node piece_at(std::uint64_t address) const {
    const std::optional<std::uint32_t> piece = pieces_.at(address);
    return piece ? Node(node_of(*piece)) : Node();
  }

  Node callee_at(std::uint64_t address) const {
    const Node function = module_.function_at(address);
    return function ? function : import_at(address);
  }

  Node node_at(std::uint64_t address) {
    if (image_.is_code(address)) return callee_at(walker_.destination(address));
    const Node piece = piece_at(address);
    return piece ? piece : import_at(address);
  }

  void add(Node from, Node to, Condition condition = {}) {
    if (from && to && *from != *to) routes_.all.push_back({*from, *to, condition});
  }

  /// Returns which functions were followed as stubs. Any other is read as ordinary code is.
  std::vector<bool> add_stubs() {
    std::vector<bool> is_stub(module_.size());
    routes_.can_refuse.resize(module_.size());
    for (std::uint32_t function = 0; function < module_.first_import; ++function) {
      const std::optional<CodeRole>& role = module_.area_of(function).role;
      if (!role || role->kind != CodeRole::stubs) continue;
      const std::uint64_t address = module_.functions[function].address;
      const std::size_t count = module_.sets[role->set].isas.size();
      is_stub[function] = count <= Condition::most_isas;
      routes_.can_refuse[function] =
          module_.sets[role->set].is_on_call && !is_skipped_below_baseline(image_, address);
      Node missing;
      for (std::size_t isa = 0; is_stub[function] && isa < count; ++isa) {
        const StubBranch branch = follow_stub(image_, address, isa);
        const Condition condition{static_cast<std::uint32_t>(role->set), 1U << isa};
        is_stub[function] = branch.kind != StubBranch::unknown;
        if (branch.kind == StubBranch::code) add(function, node_at(branch.address), condition);
        if (branch.kind != StubBranch::missing) continue;
        if (!missing) {
          missing = node_of(routes_.stops.size());
          routes_.stops.push_back({address, std::string(branch.name), true});
        }
        add(function, missing, condition);
      }
    }
    return is_stub;
  }

  /// The selections that may run a function.
  Condition condition_of(std::uint32_t function) const {
    const std::optional<CodeRole>& role = module_.area_of(function).role;
    if (!role || role->kind != CodeRole::variant) return {};
    const std::vector<Isa>& isas = module_.sets[role->set].isas;
    Condition condition{static_cast<std::uint32_t>(role->set), 0};
    for (std::size_t isa = 0; isa < std::min(isas.size(), Condition::most_isas); ++isa) {
      if (includes(isas[isa].features, isas[role->isa].features)) condition.isas |= 1U << isa;
    }
    return condition;
  }

  void add_mention(std::uint32_t from, const Mention& mention) {
    if (mention.kind == Mention::call) return add(from, callee_at(mention.to));
    if (!mention.is_access()) return add(from, node_at(mention.to));
    if (mention.kind == Mention::read) {
      const std::uint64_t target = image_.pointer_at(mention.to);
      add(from, target != 0 ? node_at(target) : import_at(mention.to));
    }
    // A word that only higher variants touch starts a variable of theirs, and is no field.
    const std::optional<std::uint32_t> piece = pieces_.at(mention.to);
    if (piece && pieces_.all()[*piece].table != *piece)
      add(node_of(*piece - 1), node_of(*piece), condition_of(from));
  }

  void index() {
    std::vector<Route>& all = routes_.all;
    std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.key() < b.key(); });
    all.erase(
        std::unique(all.begin(), all.end(), [](auto& a, auto& b) { return a.key() == b.key(); }),
        all.end());
    all.shrink_to_fit();
    routes_.first.assign(node_of(routes_.stops.size()) + 1, 0);
    for (const Route& route : all) ++routes_.first[route.from + 1];
    std::partial_sum(routes_.first.begin(), routes_.first.end(), routes_.first.begin());
  }

  void find_stub_entries() {
    routes_.is_stub_entry.resize(module_.size());
    if (image_.container != Container::coff) return;
    for (std::uint32_t function = 0; function < module_.first_import; ++function) {
      const std::uint64_t address = module_.functions[function].address;
      const Instruction first = decode_instruction(image_.arch, image_.bytes_at(address), address);
      const Region* to = first.flow == Flow::jump ? image_.region_at(first.target) : nullptr;
      routes_.is_stub_entry[function] = !module_.area_of(function).role && to != nullptr &&
                                        to->role && to->role->kind == CodeRole::stubs;
    }
  }

  void add_entries() {
    for (const Entry& entry : image_.entries) {
      const Node function = module_.function_at(entry.address);
      // A method is entered through its table, which may be one variant's own.
      if (!function || entry.entrance == Entrance::method) continue;
      if (entry.entrance != Entrance::exported) {
        const bool resolves = entry.entrance == Entrance::resolver;
        routes_.starts.push_back(
            {*function, resolves ? RouteStart::resolver : RouteStart::loading});
      } else if (!is_private(entry.name)) {
        routes_.starts.push_back({*function, RouteStart::exported, kept_name(entry.name)});
      }
    }
  }

  /// The names by which the objects of a set find each other's parts. No source can spell them.
  bool is_private(std::string_view name) const {
    return image_.kind == Identity::object && contains(name.substr(0, name.find('@')), ".");
  }

  void add_data_starts() {
    for (const Variable& variable : image_.variables) {
      const Node piece = piece_at(variable.address);
      if (piece && variable.is_exported && !is_private(variable.name))
        routes_.starts.push_back({*piece, RouteStart::exported, kept_name(variable.name)});
    }
    for (const Region& region : image_.regions) {
      const Node piece = region.use != Region::by_address ? piece_at(region.address) : Node();
      if (!piece) continue;
      const bool is_list = region.use == Region::as_list;
      routes_.starts.push_back({*piece, is_list ? RouteStart::loading : RouteStart::thread});
    }
  }

  /// Code may be entered in ways that cannot be seen, such as through a switch's table of
  /// distances. It is excused only by what does lead to it.
  void add_unclaimed() {
    std::vector<bool> is_claimed(routes_.first.size());
    std::vector<std::uint32_t> work;
    const auto claim = [&](std::uint32_t node) {
      if (!is_claimed[node]) work.push_back(node);
      is_claimed[node] = true;
    };
    for (const RouteStart& start : routes_.starts) claim(start.node);
    const auto role_of = [&](std::uint32_t node) {
      return node < module_.first_import ? module_.area_of(node).role : std::nullopt;
    };
    for (const Route& route : routes_.all) {
      if (role_of(route.from) || role_of(route.to)) claim(route.to);
    }
    while (!work.empty()) {
      const std::uint32_t node = work.back();
      work.pop_back();
      for (auto at = routes_.first[node]; at < routes_.first[node + 1]; ++at)
        claim(routes_.all[at].to);
    }
    for (std::uint32_t function = 0; function < module_.first_import; ++function) {
      const std::optional<CodeRole> role = role_of(function);
      if (is_claimed[function] || routes_.is_stub_entry[function] ||
          (role && role->kind != CodeRole::variant))
        continue;
      const std::uint64_t address = module_.functions[function].address;
      if (!image_.region_at(address)->is_linkage && walker_.destination(address) == address)
        routes_.starts.push_back({function, RouteStart::unclaimed});
    }
  }

  const Image& image_;
  const Module& module_;
  Walker walker_;
  DataPieces pieces_;
  std::unordered_map<std::string_view, std::uint32_t> imports_;
  Routes routes_;
};

}  // namespace

void add_mentions(const Image& image, const Body& body, std::vector<Mention>& mentions) {
  for (const Step& step : body.steps) {
    const auto add = [&](std::uint64_t to, Mention::Kind kind) {
      if (image.region_at(to) != nullptr || image.import_at(to) != nullptr)
        mentions.push_back({body.address, to, kind, step.address});
    };
    if (step.callee != 0) add(step.callee, Mention::call);
    if (step.is(Instruction::indexes)) {
      if (image.fixed_addresses && !image.is_code(step.target)) add(step.target, Mention::indexed);
    } else if (step.access == Access::address) {
      add(step.target, Mention::address);
    } else if (step.access != Access::none) {
      add(step.target, step.access == Access::read ? Mention::read : Mention::write);
    }
    // An address that is only compared leads nowhere, but one of data may be added to an index.
    const auto constant = static_cast<std::uint64_t>(step.immediate);
    if (image.fixed_addresses && constant != 0 &&
        (step.is(Instruction::moves_constant) ||
         (step.comparison == Comparison::other && !image.is_code(constant)))) {
      add(constant, Mention::address);
    }
  }
}

Routes find_routes(const Image& image, const Module& module, std::vector<Mention> mentions) {
  RouteFinder finder(image, module, with_pointers(image, mentions));
  return std::move(finder).find(std::move(mentions));
}

}  // namespace isakit
