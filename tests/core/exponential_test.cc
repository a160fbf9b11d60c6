// The exp and log that the library and the reference share, against long double.
#include "core/exponential.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include "support/cover.h"
#include "support/random.h"

namespace strew::test {
namespace {

template <class T>
class Exponential : public testing::Test {
 protected:
  using Limits = std::numeric_limits<T>;
  using Bits = UnsignedOfSize<sizeof(T)>;

  static long double ulps_off(T found, long double exact) {
    const int exponent = exact == 0 ? INT32_MIN : std::ilogb(exact);
    const int step = std::max(exponent, Limits::min_exponent - 1) - (Limits::digits - 1);
    return std::ldexp(std::abs(found - exact), -step);
  }

  /// Draws from (low, high), which are positive: evenly by value, and evenly by bit pattern.
  template <class Check>
  static void for_draws(T low, T high, Check check) {
    Random random(0);
    const auto first = std::bit_cast<Bits>(low);
    for (int round = 0; round < rounds(100'000, 20'000'000) && !HasFailure(); ++round) {
      check(static_cast<T>(low + (high - low) * random.fraction()));
      check(std::bit_cast<T>(
          static_cast<Bits>(first + random.below(std::bit_cast<Bits>(high) - first))));
    }
  }

  /// Where an algorithm changes its branch or its exponent.
  template <class Check>
  static void for_neighbours(long double centre, Check check) {
    const auto bits = std::bit_cast<Bits>(static_cast<T>(centre));
    for (Bits near = bits - 8; near <= bits + 8; ++near) check(std::bit_cast<T>(near));
  }
};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(Exponential, Floats, );

TYPED_TEST(Exponential, ExpIsWithinTwoUlp) {
  const auto check = [](TypeParam x) {
    ASSERT_LE(TestFixture::ulps_off(exp_of_nonpositive(-x), std::exp(-1.0L * x)), 2)
        << std::hexfloat << -x;
  };
  this->for_draws(0, 2, check);
  this->for_draws(1, sizeof(TypeParam) == 4 ? 110 : 760, check);
  for (int halves = 1; halves < 2200; ++halves)
    this->for_neighbours(halves * std::log(2.0L) / 2, check);
}

TYPED_TEST(Exponential, LogIsWithinTwoUlp) {
  const auto check = [](TypeParam x) {
    if (x < 1) return;
    ASSERT_LE(TestFixture::ulps_off(log_of_sum(x), std::log(1.0L * x)), 2) << std::hexfloat << x;
  };
  this->for_draws(1, 4, check);
  this->for_draws(1, TestFixture::Limits::max(), check);
  for (int halves = 0; halves < 250; ++halves)
    this->for_neighbours(std::exp2(halves / 2.0L), check);
}

TYPED_TEST(Exponential, SpecialValuesAreExact) {
  using Limits = typename TestFixture::Limits;
  EXPECT_EQ(exp_of_nonpositive<TypeParam>(0), 1);
  EXPECT_EQ(exp_of_nonpositive<TypeParam>(-0.0), 1);
  EXPECT_EQ(exp_of_nonpositive(Limits::lowest()), 0);
  EXPECT_EQ(exp_of_nonpositive(-Limits::infinity()), 0);
  EXPECT_TRUE(std::isnan(exp_of_nonpositive(Limits::quiet_NaN())));
  EXPECT_EQ(log_of_sum<TypeParam>(1), 0);
}

}  // namespace
}  // namespace strew::test
