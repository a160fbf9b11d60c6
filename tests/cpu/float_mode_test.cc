// The floating-point mode of the caller and of the workers changes no bit, and is left as it was.
#include <bit>

#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"
#include "support/float_mode.h"

namespace strew::test {
namespace {

/// Runs each task in a mode of its own.
class ModalPool : public ThreadPool {
 public:
  explicit ModalPool(FloatMode mode) : mode_(mode) {}

  void parallel_for(int count, Task task, void* state) override {
    for (int index = 0; index < count; ++index) {
      const ScopedFloatMode scope(mode_);
      task(state, index);
      EXPECT_TRUE(scope.is_in_force());
    }
  }

 private:
  FloatMode mode_;
};

using FloatModes = testing::TestWithParam<FloatMode>;
INSTANTIATE_TEST_SUITE_P(Each, FloatModes, testing::ValuesIn(kUnusualFloatModes), kByName);

Case sensitive_case(Operator op, DType dtype, Values values, Random& random) {
  return with_random_options({.op = op,
                              .dtype = dtype,
                              .entries = 700,
                              .rows = random.pick({2, 300}),
                              .columns = random.pick({1, 5, 19}),
                              .spread = random.pick({Spread::kUniform, Spread::kHot}),
                              .order = random.up_to(Order::kSorted),
                              .values = values,
                              .weights = random.up_to(Weights::kPerHead),
                              .accumulator_weights = random.one_in(2),
                              .destination = random.up_to(Destination::kInPlace),
                              .seed = random.bits()});
}

TEST_P(FloatModes, TheModeReallyChangesArithmetic) {
  const auto probe = [] {
    const volatile float least = 0x1p-149F;
    const volatile float one = 1;
    const volatile float under_a_step = 0x1.8p-24F;
    const std::array<volatile float, 3> sums = {least + least, one + under_a_step,
                                                -one - under_a_step};
    return std::array{std::bit_cast<std::uint32_t>(float{sums[0]}),
                      std::bit_cast<std::uint32_t>(float{sums[1]}),
                      std::bit_cast<std::uint32_t>(float{sums[2]})};
  };
  const auto usual = probe();
  const ScopedFloatMode scope(GetParam());
  EXPECT_NE(probe(), usual);
}

TEST_P(FloatModes, InTheCallerAndInAPool) {
  Random random(static_cast<int>(GetParam()));
  for (const Operator op : kAllOperators) {
    for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64,
                              DType::kComplex64, DType::kInt64}) {
      for (const Values values : {Values::kOrdinary, Values::kTiny}) {
        const Case recipe = sensitive_case(op, dtype, values, random);
        const Trial trial(build(recipe));
        for (const Setting& setting : random_settings(rounds(2, 40), random)) {
          ModalPool pool(random.pick(kUnusualFloatModes));
          Context context = setting.context();
          context.pool = &pool;
          const ScopedFloatMode scope(GetParam());
          ASSERT_EQ(trial.run(context), "") << to_string(setting) << "\n" << to_string(recipe);
          ASSERT_TRUE(scope.is_in_force());
        }
      }
    }
  }
}

TEST_P(FloatModes, InOpenMpWorkers) {
  constexpr int kThreads = 3;
  Random random(static_cast<int>(GetParam()));
  std::vector<Trial> trials;
  for (const Operator op : kAllOperators) {
    for (const Values values : {Values::kOrdinary, Values::kTiny}) {
      trials.emplace_back(build(sensitive_case(op, DType::kFloat32, values, random)));
    }
  }
  static thread_local std::optional<ScopedFloatMode> scope;
  const FloatMode mode = GetParam();
  for (const Trial& trial : trials) {
    for (const Setting& setting : every_planning(kThreads)) {
#pragma omp parallel num_threads(kThreads)
      scope.emplace(mode);
      EXPECT_EQ(trial.run(setting.context()), "") << to_string(setting);
#pragma omp parallel num_threads(kThreads)
      {
        // OpenMP may have replaced a thread, if the call ran on a smaller team.
        EXPECT_TRUE(!scope || scope->is_in_force());
        scope.reset();
      }
    }
  }
}

TEST_P(FloatModes, IsRestoredAfterAnError) {
  const Call call = scatter_call(Operator::kAdd, float32s({0}), index_column({1}), float32s({1}));
  const ScopedFloatMode scope(GetParam());
  EXPECT_THROW(invoke(call), IndexError);
  EXPECT_TRUE(scope.is_in_force());
}

TEST_P(FloatModes, DoesNotChangeAFill) {
  for (const DType dtype : kFloatDTypes) {
    for (const double fill : {0.1, -0.1, 1e-40, 1e-6}) {
      const Trial trial({.op = Operator::kGatherNd,
                         .data = Array(dtype, {1}),
                         .indices = index_column({1}),
                         .bounds = Bounds::kDrop,
                         .fill = fill});
      const ScopedFloatMode scope(GetParam());
      EXPECT_EQ(trial.run({}), "") << name(dtype) << " " << fill;
    }
  }
}

}  // namespace
}  // namespace strew::test
