// The decisions of `isacheck tune`, on simulated measurements.
#include "isacheck/tune/gains.hpp"

#include <cmath>
#include <random>

#include "isacheck/tune/outputs.hpp"
#include "support/hash.hpp"
#include "tests/common/catch.hpp"

namespace isakit::tune {
namespace {

struct Part {
  std::string name, source;
  std::array<double, 3> seconds;  // at each level that the machine runs
  bool has_own_code = true;
};

Profile simulate(const std::vector<Part>& parts, double noise, unsigned seed = 1) {
  constexpr int runs = 6, samples_a_second = 1000;
  std::mt19937 random(seed);
  const std::vector<Isa> isas = default_isas(Arch::x86_64);
  Profile profile;
  for (const Part& part : parts)
    profile.functions.push_back({part.name, {part.source}, "app", isas});
  for (std::size_t level = 0; level < isas.size(); ++level) {
    Rung& rung = profile.rungs.emplace_back(Rung{isas[level], {}});
    rung.can_run = level < 3;
    for (const Part& part : parts) rung.variants.push_back(part.has_own_code ? level : 0);
    for (int run = 0; run < runs && rung.can_run; ++run) {
      const double slowness = std::lognormal_distribution<>(0, noise)(random);
      Timing& timing = rung.runs.emplace_back();
      for (const Part& part : parts) {
        const double seconds = part.seconds[level] * slowness;
        timing.samples.push_back(
            seconds == 0 ? 0 : std::poisson_distribution<>(seconds * samples_a_second)(random));
        timing.all_samples += timing.samples.back();
        timing.cpu_seconds = timing.seconds += seconds;
      }
    }
  }
  return profile;
}

std::string lines_of(const Gains& gains) {
  const std::string text = write_plan(gains.plan);
  return text.substr(std::min(text.find('['), text.size()));
}

TEST_CASE("each function is listed at the ISAs where it gains, and at those not measured") {
  const Gains gains = find_gains(simulate({{"early", "a.c", {0.4, 0.1, 0.1}},
                                           {"late", "a.c", {0.3, 0.3, 0.1}},
                                           {"never", "b.c", {0.3, 0.3, 0.3}}},
                                          0.01));
  CHECK(lines_of(gains) == "[a.c]\nearly: x86-64-v2 x86-64-v4?\nlate: x86-64-v3 x86-64-v4?\n");
  CHECK(gains.isas[3].outcome == Outcome::unmeasured);
  const Change whole = gains.isas[2].whole.value_or(Change());
  CHECK(std::abs(whole.before / whole.after / 2 - 1) <= whole.relative_noise);
  CHECK(gains.not_gaining.size() == 1);
}

TEST_CASE("noise is seldom taken for a gain") {
  const double noise = GENERATE(0.005, 0.03, 0.2);
  std::vector<Part> parts;
  for (int at = 1; at <= 12; ++at)
    parts.push_back(
        {"f" + std::to_string(at), std::to_string(at % 4), {0.3 / at, 0.3 / at, 0.3 / at}});
  int fooled = 0;
  for (unsigned seed = 0; seed < 200; ++seed)
    fooled += find_gains(simulate(parts, noise, seed)).gaining.empty() ? 0 : 1;
  CHECK(fooled <= 8);
}

TEST_CASE("a gain counts only where the noise lets it show") {
  const std::vector<Part> parts = {{"f", "a.c", {1, 1, 0.9}}};
  CHECK(find_gains(simulate(parts, 0.01)).isas[2].outcome == Outcome::gains);
  CHECK(find_gains(simulate(parts, 0.2)).gaining.empty());
}

TEST_CASE("a gain that the clock shows is kept, however noisy the machine") {
  int shown = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    const Profile profile = simulate({{"f", "a.c", {1, 1, 0.5}}}, 0.4, seed);
    const Statistics statistics(profile);
    const auto is_beaten = [&](std::size_t lower) {
      const Change whole = statistics.whole(lower, 2);
      return whole.before / whole.after > 1.05 * (1 + whole.relative_noise);
    };
    if (!is_beaten(0) || !is_beaten(1)) continue;
    ++shown;
    CHECK(find_gains(profile).isas[2].outcome == Outcome::gains);
  }
  CHECK(shown > 20);
}

TEST_CASE("the same code does not gain") {
  CHECK(find_gains(simulate({{"f", "a.c", {1, 0.5, 0.5}, false}}, 0.01)).gaining.empty());
}

TEST_CASE("an ISA that is slower is dropped, though a function gains there") {
  const Gains gains =
      find_gains(simulate({{"f", "a.c", {0.5, 0.3, 0.2}}, {"g", "b.c", {0.5, 0.5, 0.75}}}, 0.01));
  CHECK(gains.isas[2].outcome == Outcome::slower);
  CHECK(lines_of(gains) == "[a.c]\nf: x86-64-v2 x86-64-v4?\n");
}

TEST_CASE("many small gains count together") {
  std::vector<Part> parts = {{"big", "a.c", {0.8, 0.8, 0.8}}};
  for (int at = 0; at < 40; ++at)
    parts.push_back({"f" + std::to_string(at), std::to_string(at), {0.005, 0.005, 0.002}});
  const Gains gains = find_gains(simulate(parts, 0.01));
  CHECK(gains.gaining.size() >= 30);
  CHECK(gains.plan.sources.count("a.c") == 0);
}

TEST_CASE("a function that is inlined at one ISA is timed with its caller") {
  const auto with = [](double caller) {
    return find_gains(
        simulate({{"callee", "a.c", {0.5, 0.5, 0}}, {"caller", "a.c", {0.1, 0.1, caller}}}, 0.01));
  };
  CHECK(with(0.6).gaining.empty());
  CHECK(lines_of(with(0.3)) ==
        "[a.c]\ncallee: x86-64-v3 x86-64-v4?\ncaller: x86-64-v3 x86-64-v4?\n");
}

OutputComparison compare(const std::vector<Words>& texts) {
  std::vector<std::vector<Run>> runs;
  for (const Words& of_isa : texts) {
    runs.emplace_back();
    for (const std::string& text : of_isa)
      runs.back().push_back({0, 0, {}, {text, hex_digest(text)}});
  }
  return compare_outputs(runs);
}

TEST_CASE("outputs are compared where they are steady") {
  CHECK(!compare({{"a", "a"}, {}, {"a", "a"}}).difference);
  CHECK(!compare({{"7 in 1.2 s", "7 in 1.3 s"}, {"7 in 0.5 s", "7 in 0.5 s"}}).difference);
  const auto line = [](const OutputComparison& found) {
    return found.difference.value_or(UnlikeOutput()).line;
  };
  CHECK(line(compare({{"a\n7 in 1.2 s", "a\n7 in 1.3 s"}, {"a\n8 in 0.5 s", "a\n8 in 0.6 s"}})) ==
        2);
  CHECK(line(compare({{"a\n", "a\n"}, {"a\n", "a\n"}, {"a", "a"}})) == 2);
}

}  // namespace
}  // namespace isakit::tune
