// No kernel reads or writes past either end of an array. Unlike AddressSanitizer, this checks the
// optimised code of every instruction set.
#include <cstring>
#include <deque>

#include "support/check.h"
#include "support/cover.h"
#include "support/pools.h"
#include "support/sparse_memory.h"

namespace strew::test {
namespace {

using GuardPages = testing::TestWithParam<Operator>;
INSTANTIATE_TEST_SUITE_P(Each, GuardPages, testing::ValuesIn(kAllOperators), kByName);

TEST_P(GuardPages, BeforeAndAfterEveryArrayAreNotTouched) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  Random random(static_cast<int>(GetParam()));
  for (int round = 0; round < rounds(150, 3000); ++round) {
    Case recipe = random_case(random.bits(), random.pick({200, 4000}));
    recipe.op = GetParam();
    recipe.rows = random.log_uniform(20);
    recipe.source_rows = random.log_uniform(20);
    recipe.overlap = Overlap::kNone;
    recipe.destination = Destination::kOut;
    const Call call = build(with_random_options(recipe));
    const Answer expected = reference(call);

    std::deque<SparseMemory> memories;
    const auto beside_a_guard = [&](const Array& array) {
      const std::int64_t bytes = std::ssize(array.storage());
      const std::int64_t spare = (page - bytes % page) % page;
      const SparseMemory& memory = memories.emplace_back(bytes + spare + 2 * page);
      std::byte* first = memory.open(page + (round % 3 == 0 ? 0 : spare), bytes);
      std::memcpy(first, array.storage().data(), bytes);
      return array.relocated(first, {});
    };
    ShuffledPool pool;
    const ReadyCall ready(call, {.pool = &pool}, beside_a_guard);
    for (const Isa isa : available_isas()) {
      for (Setting setting : {Setting{}, random_settings(1, random)[0]}) {
        setting.isa = isa;
        Context context = setting.context();
        context.pool = &pool;
        ASSERT_EQ(difference(ready.invoke(context), expected), "") << to_string(setting) << "\n"
                                                                   << to_string(call);
      }
    }
  }
}

}  // namespace
}  // namespace strew::test
