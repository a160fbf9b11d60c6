#include "support/check.h"

#include <exception>

#include "support/guarded_scratch.h"
#include "support/pools.h"

namespace strew::test {
namespace {

/// malloc would tend to hand back the memory of the last call, with the right answer in it.
class MarkedResults : public ResultSource {
 public:
  void* allocate(DType dtype, const Dims& shape, Device /*device*/, bool zeroed) override {
    return results_.emplace_back(zeroed ? Array::full(dtype, shape, 0) : Array(dtype, shape))
        .data();
  }

 private:
  std::vector<Array> results_;
};

std::string fault_of(const Trial& trial, const Setting& setting, Plan& plan) {
  ShuffledPool pool(setting.workers);
  GuardedScratch scratch;
  MarkedResults results;
  Context context = setting.context();
  if (!setting.openmp) context.pool = &pool;
  context.scratch = &scratch;
  context.results = &results;
  context.plan = &plan;
  try {
    const std::string fault = trial.judge(ReadyCall(trial.call(), context).invoke(context));
    return scratch.is_sound() ? fault : fault + " [scratch was overrun or not released]";
  } catch (const std::exception& error) {
    return std::string("threw: ") + error.what();
  }
}

}  // namespace

testing::AssertionResult is_right(const Trial& trial, const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    Plan plan;
    const std::string fault = fault_of(trial, setting, plan);
    if (fault.empty()) continue;
    return testing::AssertionFailure() << fault << "\n"
                                       << to_string(setting) << "\n"
                                       << to_string(plan) << "\n"
                                       << to_string(trial.call()) << "\n";
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_right(const Case& recipe, const std::vector<Setting>& settings) {
  testing::AssertionResult result = is_right(Trial(build(recipe)), settings);
  return result ? result : result << to_string(recipe);
}

testing::AssertionResult is_right(const Case& recipe, int count) {
  Random random(recipe.seed + 1);
  return is_right(recipe, random_settings(count, random));
}

testing::AssertionResult gives(const Call& call, const Answer& expected) {
  const Trial trial(call, expected);
  for (const int workers : {1, 2, 7}) {
    testing::AssertionResult result = is_right(trial, every_planning(workers));
    if (!result) return result;
  }
  return testing::AssertionSuccess();
}

}  // namespace strew::test
