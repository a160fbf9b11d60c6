// Scalar::store: exact for integers, rounded once for floats.
#include <cmath>
#include <limits>

#include "support/check.h"
#include "support/elements.h"
#include "support/float_mode.h"

namespace strew::test {
namespace {

using Int64Limits = std::numeric_limits<std::int64_t>;
using DoubleLimits = std::numeric_limits<double>;

/// The parts of the stored element; none if the value is refused.
std::vector<double> stored(Scalar value, DType dtype) {
  const Array element(dtype, {}, Layout::kUnaligned);
  const Bytes before = pack(element);
  if (value.store(dtype, element.data())) return numbers(element);
  EXPECT_EQ(pack(element), before);
  return {};
}

bool is_refused(Scalar value, DType dtype) { return stored(value, dtype).empty(); }

TEST(Scalar, IsZeroByDefault) {
  for (const DType dtype : kAllDTypes) {
    const Array element(dtype, {});
    ASSERT_TRUE(Scalar().store(dtype, element.data()));
    EXPECT_EQ(pack(element), Bytes(item_size(dtype)));
  }
}

TEST(Scalar, FitsANarrowIntegerTypeUpToItsEnds) {
  for (const DType dtype : kIntegerDTypes) {
    if (item_size(dtype) == 8) continue;
    const std::int64_t high = largest_value(dtype);
    const std::int64_t low = kind_of(dtype) == Kind::kSigned ? -high - 1 : 0;
    for (const auto& [end, past] : {std::pair{low, low - 1}, {high, high + 1}}) {
      const auto number = static_cast<double>(end);
      EXPECT_EQ(stored(end, dtype), std::vector{number}) << name(dtype);
      EXPECT_EQ(stored(number, dtype), std::vector{number}) << name(dtype);
      EXPECT_TRUE(is_refused(past, dtype)) << name(dtype);
      EXPECT_TRUE(is_refused(static_cast<double>(past), dtype)) << name(dtype);
    }
  }
}

TEST(Scalar, KeepsAll64Bits) {
  std::int64_t as_signed = 0;
  ASSERT_TRUE(Scalar(Int64Limits::max()).store(DType::kInt64, &as_signed));
  EXPECT_EQ(as_signed, Int64Limits::max());
  std::uint64_t as_unsigned = 0;
  ASSERT_TRUE(Scalar(~std::uint64_t{0}).store(DType::kUInt64, &as_unsigned));
  EXPECT_EQ(as_unsigned, ~std::uint64_t{0});

  EXPECT_EQ(stored(Int64Limits::min(), DType::kInt64), std::vector{-0x1p63});
  EXPECT_EQ(stored(-0x1p63, DType::kInt64), std::vector{-0x1p63});
  EXPECT_EQ(stored(0x1p63, DType::kUInt64), std::vector{0x1p63});
  EXPECT_TRUE(is_refused(0x1p63, DType::kInt64));
  EXPECT_TRUE(is_refused(std::uint64_t{1} << 63, DType::kInt64));
  EXPECT_TRUE(is_refused(0x1p64, DType::kUInt64));
  EXPECT_TRUE(is_refused(-1, DType::kUInt64));
}

TEST(Scalar, AnIntegerTypeRefusesWhatIsNotAnInteger) {
  for (const DType dtype : {DType::kBool, DType::kInt8, DType::kInt64, DType::kUInt64}) {
    for (const double value : {0.5, -0.5, DoubleLimits::denorm_min(), DoubleLimits::infinity(),
                               DoubleLimits::quiet_NaN()}) {
      EXPECT_TRUE(is_refused(value, dtype)) << name(dtype) << " " << value;
    }
    EXPECT_EQ(stored(-0.0, dtype), std::vector{0.0});
  }
}

TEST(Scalar, BoolHoldsZeroAndOne) {
  EXPECT_EQ(stored(true, DType::kBool), std::vector{1.0});
  EXPECT_EQ(stored(1.0, DType::kBool), std::vector{1.0});
  EXPECT_TRUE(is_refused(2, DType::kBool));
  EXPECT_TRUE(is_refused(-1, DType::kBool));
}

TEST(Scalar, OnlyAComplexTypeHoldsAnImaginaryPart) {
  const std::complex<double> number(1, 0.1);
  EXPECT_EQ(stored(number, DType::kComplex128), (std::vector{1.0, 0.1}));
  EXPECT_EQ(stored(number, DType::kComplex64), (std::vector<double>{1, 0.1F}));
  EXPECT_EQ(stored(3, DType::kComplex64), (std::vector{3.0, 0.0}));
  for (const DType dtype : {DType::kBool, DType::kInt32, DType::kFloat16, DType::kFloat64}) {
    EXPECT_TRUE(is_refused(number, dtype));
    EXPECT_EQ(stored(std::complex<double>(1, 0), dtype), std::vector{1.0});
  }
}

TEST(Scalar, RoundsAnIntegerOnce) {
  // Each is just past a tie, by a bit that a stop at float64 would lose.
  const std::int64_t top = std::int64_t{1} << 62;
  EXPECT_EQ(stored(top + (top >> 8) + 1, DType::kBFloat16), std::vector{0x1.02p62});
  EXPECT_EQ(stored(-top - (top >> 24) - 1, DType::kFloat32), std::vector{-0x1.000002p62});
  EXPECT_EQ(stored(~std::uint64_t{0}, DType::kFloat64), std::vector{0x1p64});
  EXPECT_EQ(stored(65'520, DType::kFloat16), std::vector{DoubleLimits::infinity()});
}

TEST(Scalar, RoundsADoubleOnceAtEveryTieOfAHalfType) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    for (std::uint16_t bits = 0; std::isfinite(decode_half(dtype, bits + 1)); ++bits) {
      const double tie = (decode_half(dtype, bits) + decode_half(dtype, bits + 1)) / 2;
      const std::array<std::pair<double, int>, 3> answers = {
          {{std::nextafter(tie, 0), bits},
           {tie, bits + bits % 2},
           {-std::nextafter(tie, 2 * tie), 0x8001 + bits}}};
      for (const auto& [value, expected] : answers) {
        std::uint16_t got = 0;
        ASSERT_TRUE(Scalar(value).store(dtype, &got));
        ASSERT_EQ(got, expected) << name(dtype) << " " << value;
        ASSERT_EQ(encode_half(dtype, value), expected) << "in the reference";
      }
    }
  }
}

TEST(Scalar, AFloatTypeTakesNanInfinityAndOverflow) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16, DType::kFloat32}) {
    EXPECT_TRUE(std::isnan(stored(DoubleLimits::quiet_NaN(), dtype).at(0)));
    EXPECT_EQ(stored(-DoubleLimits::infinity(), dtype), std::vector{-DoubleLimits::infinity()});
    EXPECT_EQ(stored(1e300, dtype), std::vector{DoubleLimits::infinity()});
    EXPECT_TRUE(std::signbit(stored(-1e-300, dtype).at(0)));
  }
}

TEST(Scalar, IgnoresTheCallersFloatMode) {
  const std::vector<Scalar> values = {0.1,           -0.1,
                                      1e-40,         1e-6,
                                      1e39,          DoubleLimits::denorm_min(),
                                      (1 << 24) + 1, Int64Limits::max() - 700};
  for (const DType dtype : kAllDTypes) {
    for (const Scalar& value : values) {
      const Array usual(dtype, {});
      const bool fits = value.store(dtype, usual.data());
      for (const FloatMode mode : kUnusualFloatModes) {
        const Array element(dtype, {});
        const ScopedFloatMode scope(mode);
        EXPECT_EQ(value.store(dtype, element.data()), fits) << name(dtype) << " " << name(mode);
        EXPECT_EQ(pack(element), pack(usual)) << name(dtype) << " " << name(mode);
        EXPECT_TRUE(scope.is_in_force());
      }
    }
  }
}

}  // namespace
}  // namespace strew::test
