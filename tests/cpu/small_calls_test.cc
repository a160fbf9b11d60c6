// Calls with a handful of entries, which skip most of the planning.
#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"

namespace strew::test {
namespace {

using SmallCalls = testing::TestWithParam<Operator>;
INSTANTIATE_TEST_SUITE_P(Each, SmallCalls, testing::ValuesIn(kAllOperators), kByName);

TEST_P(SmallCalls, EveryEntryCountIntoFewRowsAndMany) {
  Random random(static_cast<int>(GetParam()));
  for (std::int64_t entries = 1; entries <= 130; ++entries) {
    for (const std::int64_t rows : {std::int64_t{1}, entries, 2 * entries, 2 * entries + 1}) {
      for (int round = 0; round < rounds(1, 30); ++round) {
        const Case recipe = {.op = GetParam(),
                             .dtype = random.pick(kAllDTypes),
                             .entries = entries,
                             .rows = rows,
                             .columns = random.log_uniform(70),
                             .depth = random.pick({1, 1, 2, 3}),
                             .index_dtype = random.pick({DType::kInt32, DType::kInt64}),
                             .id_dtype = random.pick(kIntegerDTypes),
                             .spread = random.up_to(Spread::kDistinct),
                             .order = random.up_to(Order::kNearlySorted),
                             .bounds = random.up_to(Bounds::kDrop),
                             .strays = random.one_in(2),
                             .values = random.up_to(Values::kSpecial),
                             .scalar_updates = random.one_in(8),
                             .destination = random.up_to(Destination::kInPlace),
                             .seed = random.bits()};
        ASSERT_TRUE(is_right(with_random_options(recipe),
                             {{.workers = 2, .isa = random.pick(available_isas())}}));
      }
    }
  }
}

}  // namespace
}  // namespace strew::test
