#include "dispatch/checks/dependence.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "support/glob.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

constexpr EntityId source_id = 0;

template <class Value>
void make_unique(std::vector<Value>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

std::string_view last_part(std::string_view scope) {
  scope.remove_suffix(std::min<std::size_t>(scope.size(), 2));
  return scope.substr(scope.rfind(':') + 1);
}

// One declaration of an entity, in one reading.
struct Meaning {
  std::size_t digest = 0;
  bool takes_no_call_from_others = false;  // so it changes nothing that only some ISAs have it
  const Declaration* declaration = nullptr;

  friend bool operator<(const Meaning& a, const Meaning& b) { return a.digest < b.digest; }
  friend bool operator==(const Meaning& a, const Meaning& b) { return a.digest == b.digest; }
};

struct Graph {
  std::vector<Entity> entities = std::vector<Entity>(1);
  std::unordered_map<std::string, EntityId> ids;
  std::vector<std::vector<std::vector<Meaning>>> meanings;  // by reading and entity
};

void locate(Entity& entity, const Reading& reading, const Declaration& each) {
  const Location first = reading.tokens.list[each.begin].at,
                 last = reading.tokens.list[each.end - 1].at;
  entity.file = first.file == 0 ? "" : reading.tokens.files[first.file];
  entity.first_line = first.line;
  entity.last_line = last.file == first.file ? last.line : first.line;
}

// Adds one reading's declarations to the graph.
class GraphBuilder {
 public:
  GraphBuilder(Graph& graph, const Reading& reading)
      : graph_(graph),
        reading_(reading),
        tokens_(reading.tokens),
        is_baseline_(graph.meanings.empty()) {
    graph.meanings.emplace_back();
  }

  void run() {
    const std::vector<Declaration>& all = reading_.outline.declarations;
    for (std::size_t at = 0; at < all.size(); ++at) {
      add(all[at], at < reading_.holds_wide_vector.size() && reading_.holds_wide_vector[at]);
    }
    for (std::vector<Meaning>& each : graph_.meanings.back()) make_unique(each);
  }

 private:
  bool is_in_source(const Declaration& each) const { return tokens_.list[each.begin].at.file == 0; }

  EntityId declare(const Declaration& each, std::string_view name) {
    const std::string_view member = is_in_source(each) ? each.member : "";
    const auto [entry, is_new] = graph_.ids.try_emplace(
        each.scope + std::string(name) + " " + std::string(member), graph_.entities.size());
    if (is_new) {
      Entity& entity = graph_.entities.emplace_back();
      entity.scope = each.scope;
      entity.name = name;
      entity.member = member;
      entity.is_function = each.kind == Declaration::function && each.member.empty();
      locate(entity, reading_, each);
    }
    graph_.entities[entry->second].is_in_baseline |= is_baseline_;
    std::vector<EntityId>& namesakes = visible_[name];
    if (member.empty() && std::count(namesakes.begin(), namesakes.end(), entry->second) == 0)
      namesakes.push_back(entry->second);
    return entry->second;
  }

  bool is_opened(const Entity& entity) const {
    return reading_.outline.opened.count(last_part(entity.scope)) != 0;
  }

  bool fits_qualifier(const Entity& entity, std::string_view qualifier) const {
    if (qualifier == ">" || qualifier == "std") return qualifier == last_part(entity.scope);
    if (reading_.outline.namespaces.count(qualifier) != 0)
      return qualifier == last_part(entity.scope) || is_opened(entity);
    // An alias of a namespace, an inline one, a template's parameter, or nothing but a keyword.
    return visible_.count(qualifier) == 0 || !entity.scope.empty();
  }

  // The innermost namespace hides the others. Arguments can bring in a function of any namespace:
  // surely one whose types are named too, and perhaps another if there is none in sight.
  void add_meanings(std::size_t at, const Declaration& user, const std::vector<EntityId>& namesakes,
                    std::vector<EntityId>& found) const {
    const std::size_t before = found.size();
    EntityId nearest = source_id;
    for (const EntityId id : namesakes) {
      const Entity& entity = graph_.entities[id];
      if (tokens_[at - 1] == "::" ? fits_qualifier(entity, tokens_[at - 2]) : is_opened(entity)) {
        found.push_back(id);
      } else if (tokens_[at - 1] != "::" && starts_with(user.scope, entity.scope) &&
                 entity.scope.size() >= graph_.entities[nearest].scope.size()) {
        nearest = id;
      }
    }
    if (nearest != source_id) found.push_back(nearest);
    if (tokens_[at - 1] == "::" || tokens_[at + 1] != "(" || tokens_[at + 2] == ")") return;
    const bool is_in_sight = found.size() != before;
    for (const EntityId id : namesakes) {
      const Entity& entity = graph_.entities[id];
      if (entity.is_function && (!is_in_sight || scopes_of_types_.count(entity.scope) != 0))
        found.push_back(id);
    }
  }

  // What the declaration's tokens name, up to `end`.
  std::vector<EntityId> look_up(const Declaration& user, std::size_t end) {
    std::vector<EntityId> found;
    std::unordered_set<std::string_view> locals;
    for (const Declaration& member : user.members) {
      if (member.kind == Declaration::function && tokens_[member.begin] != "friend")
        locals.insert(member.names.begin(), member.names.end());
    }
    scopes_of_types_.clear();
    for (std::size_t at = user.begin; at < end; ++at) {
      const std::string_view name = name_at(at);
      const auto namesakes = name.empty() ? visible_.end() : visible_.find(name);
      if (namesakes == visible_.end() || tokens_[at - 1] == "." || tokens_[at - 1] == "->")
        continue;
      const bool is_declared =
          is_builtin_type(tokens_[at - 1]) && is_one_of(tokens_[at + 1], " = , ) ; [ : ");
      if (is_declared && user.kind == Declaration::function) locals.insert(tokens_[at]);
      if (is_declared || (locals.count(tokens_[at]) != 0 && tokens_[at - 1] != "::")) continue;
      const std::size_t before = found.size();
      add_meanings(at, user, namesakes->second, found);
      for (std::size_t each = before; each < found.size(); ++each) {
        if (types_.count(found[each]) != 0)
          scopes_of_types_.insert(graph_.entities[found[each]].scope);
      }
    }
    add_unspelled(user, end, found);
    make_unique(found);
    return found;
  }

  // A literal such as 1_v names its suffix.
  std::string_view name_at(std::size_t at) const {
    const std::string_view token = tokens_[at];
    if (token.empty() || token.front() < '0' || token.front() > '9')
      return is_word(token) ? token : "";
    return token.substr(std::min(token.find('_'), token.size()));
  }

  // Functions that a token calls without naming them: operators for any type, and a loop's range.
  void add_unspelled(const Declaration& user, std::size_t end, std::vector<EntityId>& found) const {
    for (std::size_t at = user.begin; at < end && !called_by_token_.empty(); ++at) {
      const auto called = called_by_token_.find(tokens_[at]);
      if (called == called_by_token_.end() || (tokens_[at] == "for" && !has_range(at + 1)))
        continue;
      for (const EntityId id : called->second) {
        const Entity& entity = graph_.entities[id];
        if (scopes_of_types_.count(entity.scope) != 0 || is_opened(entity) ||
            starts_with(user.scope, entity.scope))
          found.push_back(id);
      }
    }
  }

  bool has_range(std::size_t open) const {
    for (std::size_t at = open, end = tokens_.after_group(open); at < end; ++at) {
      if (tokens_[at] == ";") return false;
    }
    return true;
  }

  // A template's call is looked up again where it is used, among the functions that its arguments
  // bring, which may be declared after it.
  void bind_late(const Declaration& each, EntityId id, const std::vector<EntityId>& named) {
    for (std::size_t at = each.begin; each.is_template && at < each.end; ++at) {
      if (!is_word(tokens_[at]) || tokens_[at + 1] != "(" || at + 1 == each.parameters ||
          is_one_of(tokens_[at - 1], " . -> :: "))
        continue;
      std::vector<EntityId>& callers = templates_calling_[tokens_[at]];
      if (callers.empty() || callers.back() != id) callers.push_back(id);
    }
    const auto is_beside = [&](EntityId type) {
      return types_.count(type) != 0 && graph_.entities[type].scope == each.scope;
    };
    if (each.kind != Declaration::function || !each.member.empty() ||
        std::none_of(named.begin(), named.end(), is_beside) || !bound_late_.insert(id).second)
      return;
    const std::string_view name = graph_.entities[id].name;
    if (name == "begin" || name == "end") called_by_token_["for"].push_back(id);
    for (const EntityId caller : templates_calling_[name]) link(caller, {id});
  }

  // A friend that takes its own class comes with that class. Another is called by its name alone.
  void declare_friends(const Declaration& type, EntityId id) {
    for (const Declaration& member : type.members) {
      if (tokens_[member.begin] != "friend" || !member.has_body || member.names.empty() ||
          member.kind != Declaration::function || member.names.front() == "operator")
        continue;
      bool takes_class = false;
      for (std::size_t at = member.parameters; at < member.head_end; ++at)
        takes_class |= tokens_[at] == type.names.front();
      if (!takes_class) link(declare(member, member.names.front()), {id});
    }
  }

  // One that is for no class of the headers'.
  EntityId declare_free_operator(const Declaration& each) {
    std::size_t at = each.begin;
    while (tokens_[at] != "operator") ++at;
    const std::string_view last = tokens_[each.parameters - 1];
    if (starts_with(tokens_[at + 1], "\"")) return declare(each, last.substr(last.rfind('"') + 1));
    const char* const first = tokens_[at].data();
    const EntityId id =
        declare(each, {first, static_cast<std::size_t>(last.data() + last.size() - first)});
    std::vector<EntityId>& called = called_by_token_[tokens_[at + 1]];
    if (std::count(called.begin(), called.end(), id) == 0) called.push_back(id);
    return id;
  }

  void link(EntityId from, const std::vector<EntityId>& to) {
    Entity& entity = graph_.entities[from];
    entity.named.insert(entity.named.end(), to.begin(), to.end());
    if (is_baseline_)
      entity.named_at_baseline.insert(entity.named_at_baseline.end(), to.begin(), to.end());
  }

  // The same tokens can name different things, as under a `using namespace` that follows the ISA.
  std::size_t digest_of(const Declaration& each, std::size_t end,
                        const std::vector<EntityId>& named) const {
    std::size_t digest = 0;
    for (std::size_t at = each.begin; at < end; ++at)
      mix_digest(digest, std::hash<std::string_view>()(tokens_[at]));
    for (auto packing = std::prev(tokens_.packings.upper_bound(each.begin));
         each.kind != Declaration::function && packing != tokens_.packings.end() &&
         packing->first < end;
         ++packing) {
      if (!packing->second.empty())
        mix_digest(digest, std::hash<std::string_view>()(packing->second));
    }
    for (const EntityId id : named) {
      const Entity& entity = graph_.entities[id];
      if (!entity.scope.empty() && !entity.is_function && entity.name != each.names.front())
        mix_digest(digest, id);
    }
    return digest;
  }

  // Nothing spells the name of an operator, or of a specialisation of a library's template. They
  // come with the types that they are for.
  std::vector<EntityId> owners_of(const Declaration& each) {
    const bool is_unspelled =
        each.names.front() == "operator" || (each.is_specialisation && each.scope == "std::");
    std::vector<EntityId> owners;
    if (!is_unspelled) {
      for (const std::string_view name : each.names) owners.push_back(declare(each, name));
      return owners;
    }
    std::size_t end = each.begin;
    while (end < each.head_end && tokens_[end] != "{") ++end;
    for (const EntityId id : look_up(each, end)) {
      if (types_.count(id) != 0 && is_in_source(each) == graph_.entities[id].file.empty())
        owners.push_back(id);
    }
    const bool is_literal =
        each.kind == Declaration::function &&
        (contains(tokens_[each.parameters - 1], "\"") || tokens_[each.parameters - 2] == "\"\"");
    if ((owners.empty() || is_literal) && !is_in_source(each) &&
        each.kind == Declaration::function && each.names.front() == "operator")
      return {declare_free_operator(each)};
    return owners;
  }

  // Such an overload cannot win a call that compiles without it.
  bool takes_a_type_of_its_isa(const Declaration& function,
                               const std::vector<EntityId>& named) const {
    for (std::size_t at = function.parameters, end = tokens_.after_group(at); at < end; ++at) {
      const auto is_it = [&](EntityId id) {
        const Entity& entity = graph_.entities[id];
        return entity.name == tokens_[at] && (!entity.is_in_baseline || entity.holds_wide_vector);
      };
      if (matches_any({"__m[0-9]*", "__mmask*", "*[0-9]x[0-9]*_t", "sv*_t"}, tokens_[at]) ||
          std::any_of(named.begin(), named.end(), is_it))
        return true;
    }
    return false;
  }

  void add(const Declaration& each, bool holds_wide_vector) {
    const bool is_one_copy = each.is_out_of_line() && each.has_body;
    const bool adds_no_meaning = each.names.empty() || (is_one_copy && !each.member.empty());
    const std::vector<EntityId> owners =
        adds_no_meaning ? std::vector<EntityId>() : owners_of(each);
    if (is_in_source(each) || is_one_copy) link(source_id, look_up(each, each.end));
    if (owners.empty()) return;
    const bool is_forward = each.kind == Declaration::variable &&
                            is_one_of(tokens_[each.end - 3], " struct class union enum ");
    // A source's own definition of a header's function or variable is the only one.
    const bool is_own =
        is_in_source(each) && !graph_.entities[owners.front()].file.empty() && !each.is_template;
    const std::size_t end = is_one_copy ? each.head_end : each.end;
    const std::vector<EntityId> named = look_up(each, end);
    const Meaning meaning{digest_of(each, end, named),
                          each.kind == Declaration::function && !each.is_template &&
                              !each.is_specialisation && takes_a_type_of_its_isa(each, named),
                          &each};
    graph_.meanings.back().resize(graph_.entities.size());
    for (const EntityId id : owners) {
      if (each.kind == Declaration::type) types_.insert(id);
      if (is_forward || (is_own && each.kind != Declaration::type && !each.is_inline)) continue;
      Entity& entity = graph_.entities[id];
      // Other sources know a type that this one completes only by its name.
      if (is_own || (holds_wide_vector && !entity.holds_wide_vector))
        locate(entity, reading_, each);
      entity.holds_wide_vector |= holds_wide_vector;
      graph_.meanings.back()[id].push_back(meaning);
      // An enumeration's names all lead to its first, which keeps the work linear.
      link(id, id == owners.front() ? named : std::vector<EntityId>{owners.front()});
    }
    bind_late(each, owners.front(), named);
    declare_friends(each, owners.front());
  }

  Graph& graph_;
  const Reading& reading_;
  const Tokens& tokens_;
  bool is_baseline_;
  std::unordered_map<std::string_view, std::vector<EntityId>> visible_;  // declared so far
  std::unordered_map<std::string_view, std::vector<EntityId>> templates_calling_, called_by_token_;
  std::unordered_set<EntityId> types_, bound_late_;
  std::unordered_set<std::string> scopes_of_types_;  // that the current declaration has named
};

// A declaration of `a` that `b` lacks, unless one of them only adds such overloads to the other.
const Declaration* find_difference(const std::vector<Meaning>& a, const std::vector<Meaning>& b) {
  std::vector<Meaning> only_a, only_b;
  std::set_difference(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(only_a));
  std::set_difference(b.begin(), b.end(), a.begin(), a.end(), std::back_inserter(only_b));
  for (const Meaning& each : only_a) {
    if (!only_b.empty() || !each.takes_no_call_from_others) return each.declaration;
  }
  return nullptr;
}

void compare(Graph& graph, const std::vector<Reading>& readings) {
  for (auto& of_reading : graph.meanings) of_reading.resize(graph.entities.size());
  for (EntityId id = 1; id < graph.entities.size(); ++id) {
    Entity& entity = graph.entities[id];
    for (std::size_t a = 0; a < readings.size(); ++a) {
      for (std::size_t b = 0; b < readings.size() && !entity.differs; ++b) {
        if (a == b || graph.meanings[b][id].empty()) continue;
        const Declaration* const unlike =
            find_difference(graph.meanings[a][id], graph.meanings[b][id]);
        entity.differs = unlike != nullptr;
        if (entity.differs && !entity.file.empty()) locate(entity, readings[a], *unlike);
      }
    }
  }
}

// Where `using namespace` follows the ISA, one name means a declaration of each namespace in turn.
void compare_opened(Graph& graph, const std::vector<Reading>& readings) {
  std::unordered_map<std::string_view, std::map<std::vector<bool>, std::vector<EntityId>>> by_name;
  for (EntityId id = 1; id < graph.entities.size(); ++id) {
    const Entity& entity = graph.entities[id];
    std::vector<bool> is_opened;
    is_opened.reserve(readings.size());
    for (const Reading& each : readings)
      is_opened.push_back(each.outline.opened.count(last_part(entity.scope)) != 0);
    if (std::count(is_opened.begin(), is_opened.end(), !is_opened.front()) != 0)
      by_name[entity.name][is_opened].push_back(id);
  }
  for (const auto& [name, meanings] : by_name) {
    for (const auto& [is_opened, ids] : meanings) {
      for (const EntityId id : ids) graph.entities[id].differs |= meanings.size() > 1;
    }
  }
}

void propagate(std::vector<Entity>& entities) {
  std::vector<std::vector<EntityId>> users(entities.size());
  std::vector<EntityId> pending;
  for (EntityId id = 0; id < entities.size(); ++id) {
    Entity& entity = entities[id];
    make_unique(entity.named);
    make_unique(entity.named_at_baseline);
    for (const EntityId used : entity.named) users[used].push_back(id);
    entity.is_dependent |= entity.is_cause();
    if (entity.is_dependent) pending.push_back(id);
  }
  while (!pending.empty()) {
    const EntityId id = pending.back();
    pending.pop_back();
    for (const EntityId user : users[id]) {
      if (!std::exchange(entities[user].is_dependent, true)) pending.push_back(user);
    }
  }
}

}  // namespace

std::vector<Entity> find_dependence(const std::vector<Reading>& readings,
                                    const std::function<bool(const std::string&)>& tests_isa) {
  Graph graph;
  for (const Reading& reading : readings) GraphBuilder(graph, reading).run();
  compare(graph, readings);
  compare_opened(graph, readings);
  // What a header would mean at the baseline is not known where only higher ISAs include it.
  const Words& seen = readings.front().tokens.files;
  const NameSet at_baseline(seen.begin(), seen.end());
  for (Entity& entity : graph.entities) {
    entity.is_dependent =
        !entity.file.empty() && at_baseline.count(entity.file) == 0 && tests_isa(entity.file);
  }
  propagate(graph.entities);
  return std::move(graph.entities);
}

}  // namespace isakit
