#include "isacheck/tune/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace isakit::tune {
namespace {

using Runs = std::vector<const Timing*>;

// In standard deviations. Many functions are tested, so each needs more than the one whole.
constexpr double for_the_whole = 2.576, for_a_function = 3.3;

constexpr double square(double value) { return value * value; }

// Student's quantile for the normal one, by Fisher's series.
double student(double z, double degrees_of_freedom) {
  return z + (std::pow(z, 3) + z) / (4 * degrees_of_freedom) +
         (5 * std::pow(z, 5) + 16 * std::pow(z, 3) + 3 * z) / (96 * square(degrees_of_freedom));
}

double count_of(const Runs& runs) { return static_cast<double>(runs.size()); }

double mean_of(const Runs& runs, double Timing::* time) {
  double sum = 0;
  for (const Timing* run : runs) sum += run->*time;
  return sum / count_of(runs);
}

int samples_in(const Timing& run, const FunctionIds& functions) {
  int samples = 0;
  for (const std::size_t id : functions) samples += run.samples[id];
  return samples;
}

}  // namespace

// A mean, and its variance from three sources.
struct Statistics::Estimate {
  double mean = 0, of_runs = 0, of_sampling = 0, of_machine = 0;
};

// Other work on the machine only ever slows a run, so times come from the quicker half. Those lie
// closer together than their mean does to the truth: by half, in variance, if the noise is normal.
Statistics::Statistics(const Profile& profile) : profile_(profile) {
  for (const Rung& rung : profile.rungs) {
    Runs& runs = runs_.emplace_back();
    for (const Timing& run : rung.runs) runs.push_back(&run);
    if (runs.empty()) continue;
    std::sort(runs.begin(), runs.end(), [](auto* a, auto* b) { return a->seconds < b->seconds; });
    if (runs.size() > 2) runs.resize((runs.size() + 1) / 2);
    const double weight = runs.size() < rung.runs.size() ? 2 : 1;
    degrees_of_freedom_ += count_of(runs) - 1;
    for (const Timing* run : runs) {
      clock_variance_ += weight * square(run->seconds / mean_of(runs, &Timing::seconds) - 1);
      cpu_variance_ += weight * square(run->cpu_seconds / mean_of(runs, &Timing::cpu_seconds) - 1);
    }
  }
  degrees_of_freedom_ = std::max(degrees_of_freedom_, 1.0);
  clock_variance_ /= degrees_of_freedom_;
  cpu_variance_ /= degrees_of_freedom_;
}

Change Statistics::whole(std::size_t lower, std::size_t upper) const {
  const double before = mean_of(runs_[lower], &Timing::seconds),
               after = mean_of(runs_[upper], &Timing::seconds);
  // On a scale of ratios, so that a large gain does not hide in the noise of a slow ISA.
  const double error =
      std::sqrt(clock_variance_ * (1 / count_of(runs_[lower]) + 1 / count_of(runs_[upper])));
  const double relative = std::expm1(student(for_the_whole, degrees_of_freedom_) * error);
  return {before, after, std::min(before, after) * relative, relative};
}

// A slow run has the same shares as a quick one, so all of them count here.
Statistics::Estimate Statistics::estimate(const FunctionIds& functions, std::size_t rung) const {
  const std::vector<Timing>& runs = profile_.rungs[rung].runs;
  const double count = static_cast<double>(runs.size()), seconds = cpu_seconds(rung);
  Estimate estimate;
  std::vector<double> times;
  for (const Timing& run : runs) {
    const double all = std::max(run.all_samples, 1), ours = samples_in(run, functions);
    times.push_back(seconds * ours / all);
    estimate.mean += times.back() / count;
    estimate.of_sampling += square(seconds / all / count) * (1 + ours * (1 - ours / all));
  }
  for (const double time : times)
    estimate.of_runs += square(time - estimate.mean) / std::max(count - 1, 1.0) / count;
  estimate.of_machine = cpu_variance_ / count_of(runs_[rung]);
  return estimate;
}

Change Statistics::of(const FunctionIds& functions, std::size_t lower, std::size_t upper) const {
  const Estimate before = estimate(functions, lower), after = estimate(functions, upper);
  const double factor = student(for_a_function, degrees_of_freedom_);
  // A few runs may agree by chance, so the noise of a share is at least what theory expects.
  const auto of_share = [](const Estimate& each) {
    return square(for_a_function) * std::max(each.of_runs, each.of_sampling);
  };
  const auto relative = [&](const Estimate& each) {
    return each.mean == 0 ? 0 : of_share(each) / square(each.mean);
  };
  const double of_machine = std::expm1(factor * std::sqrt(before.of_machine + after.of_machine));
  return {before.mean, after.mean,
          std::sqrt(of_share(before) + of_share(after) +
                    square(std::min(before.mean, after.mean) * of_machine)),
          std::sqrt(relative(before) + relative(after) + square(of_machine))};
}

double Statistics::cpu_seconds(std::size_t rung) const {
  return mean_of(runs_[rung], &Timing::cpu_seconds);
}

int Statistics::samples(const FunctionIds& functions, std::size_t rung) const {
  int samples = 0;
  for (const Timing& run : profile_.rungs[rung].runs) samples += samples_in(run, functions);
  return samples;
}

}  // namespace isakit::tune
