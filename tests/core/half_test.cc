// The conversions of float16 and bfloat16, in vectors and out of them, on each instruction set.
#include <cmath>
#include <numeric>

#include "support/check.h"
#include "support/elements.h"

namespace strew::test {
namespace {

using Halves = testing::TestWithParam<DType>;
INSTANTIATE_TEST_SUITE_P(Each, Halves, testing::Values(DType::kFloat16, DType::kBFloat16), kByName);

std::vector<Setting> on_each_isa() {
  std::vector<Setting> settings;
  for (const Isa isa : available_isas()) {
    settings.push_back({.isa = isa});
    settings.push_back({.strategy = Strategy::kSplitByIndex, .isa = isa});
  }
  return settings;
}

std::vector<double> up_to(std::int64_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// Each of the 65,536 bit patterns, beginning with `first`.
Array every_pattern(DType dtype, std::int64_t columns, int first = 0) {
  Array array(dtype, {65'536 / columns, columns});
  auto* bits = static_cast<std::uint16_t*>(array.data());
  std::iota(bits, bits + array.size(), static_cast<std::uint16_t>(first));
  return array;
}

TEST_P(Halves, EveryValueSurvivesWideningAndRounding) {
  for (const std::int64_t columns : {1, 4, 256}) {
    const Array values = every_pattern(GetParam(), columns);
    const Call call = scatter_call(Operator::kMul, Array::full(GetParam(), values.shape(), 1),
                                   index_column(up_to(values.shape()[0])), values);
    EXPECT_TRUE(is_right(Trial(call, values), on_each_isa()));
  }
}

TEST_P(Halves, EveryValueMeetsItsNeighbourAndItsNegative) {
  for (const Operator op : {Operator::kAdd, Operator::kMul, Operator::kMax, Operator::kMin}) {
    for (const auto& [columns, distance] : {std::pair{1, 1}, {64, 1}, {2, 0x8000}, {64, 0x8000}}) {
      const Call call = scatter_call(op, every_pattern(GetParam(), columns),
                                     index_column(up_to(65'536 / columns)),
                                     every_pattern(GetParam(), columns, distance));
      EXPECT_TRUE(is_right(Trial(call), on_each_isa()));
    }
  }
}

TEST_P(Halves, EveryTieRoundsToEven) {
  // One times a float32 weight is that weight, so any float32 can be put to the final rounding.
  std::vector<double> weights = {std::nanf(""), HUGE_VALF, -HUGE_VALF};
  for (std::uint16_t bits = 0; std::isfinite(decode_half(GetParam(), bits)); ++bits) {
    const double value = decode_half(GetParam(), bits);
    const double next = decode_half(GetParam(), bits + 1);
    const double step = std::isinf(next) ? value - decode_half(GetParam(), bits - 1) : next - value;
    const auto tie = static_cast<float>((bits % 4 < 2 ? 1 : -1) * (value + step / 2));
    weights.insert(weights.end(),
                   {std::nextafter(tie, -HUGE_VALF), tie, std::nextafter(tie, HUGE_VALF)});
  }
  const std::int64_t count = std::ssize(weights);
  for (const std::int64_t columns : {1, 17}) {
    Call call = sparse_call(Operator::kSparseSum, Array::full(GetParam(), {1, columns}, 1),
                            Array::full(DType::kInt32, {count}, 0), int64s(up_to(count)));
    call.weights = float32s(weights);
    EXPECT_TRUE(is_right(Trial(call), on_each_isa()));
  }
}

}  // namespace
}  // namespace strew::test
