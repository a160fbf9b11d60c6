// The kernels' address arithmetic, in tables too large to exist: only their last rows can be
// touched.
#include <cstring>

#include "cuda/on_device.h"
#include "support/reference.h"
#include "support/sparse_memory.h"

namespace strew::test {
namespace {

constexpr std::int64_t kOpenRows = 9;

/// The result of the call when its table is the end of one of `height` rows.
Array result_at_far_end(const Call& small, std::int64_t height, Strategy strategy) {
  const std::span<std::byte> values = small.data->storage();
  const std::int64_t row_bytes = std::ssize(values) / kOpenRows;
  const std::int64_t first = height - kOpenRows;
  const SparseMemory memory(height * row_bytes);
  std::byte* last_rows = memory.open(first * row_bytes, std::ssize(values));
  std::memcpy(last_rows, values.data(), values.size());

  Call call = small;
  call.indices = Array(*small.indices, Layout::kContiguous);
  for (std::int64_t& index : call.indices->values<std::int64_t>()) index += first;
  const Dims& shape = small.data->shape();
  const auto place = [&](const Array& array) {
    if (array.data() != small.data->data()) return array.relocated(array.storage().data(), kGpu);
    return View(memory.data(), array.dtype(), {height, shape[1]}, kGpu);
  };
  const Tensor result = invoke(call, {.strategy = strategy}, place);
  return {small.out ? ConstView(last_rows, result.dtype(), shape)
                    : ConstView(result.data(), result.dtype(), result.shape()),
          Layout::kContiguous};
}

TEST(GpuHuge, ACallTouchesOnlyTheRowsThatItNames) {
  Random random(0);
  for (const Operator op :
       {Operator::kAdd, Operator::kMax, Operator::kUpdate, Operator::kGatherNd,
        Operator::kGatherDot, Operator::kSparseSum, Operator::kSparseMean, Operator::kSparseMax}) {
    for (const std::int64_t height :
         {std::int64_t{INT32_MAX}, std::int64_t{UINT32_MAX}, (std::int64_t{1} << 32) + 100}) {
      for (const std::int64_t columns : {1, 3, 4}) {
        const Case recipe = {
            .op = op,
            .entries = 600,
            .rows = kOpenRows,
            .columns = columns,
            .source_rows = kOpenRows,
            .spread = Spread::kHot,
            .weights = op == Operator::kSparseMean ? Weights::kPerEntry : Weights::kNone,
            .destination = is_scatter(op) ? Destination::kInPlace : Destination::kFresh,
            .seed = random.bits()};
        const Call small = build(recipe);
        const Array expected = reference(small);
        for (const Strategy strategy :
             {Strategy::kAuto, Strategy::kGrid, Strategy::kSplitByIndex}) {
          ASSERT_EQ(difference(result_at_far_end(small, height, strategy), expected), "")
              << height << " rows, " << name(strategy) << ", " << to_string(recipe);
        }
      }
    }
  }
}

}  // namespace
}  // namespace strew::test
