// GoogleTest assertions that hold a call to the reference.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/case.h"
#include "support/setting.h"
#include "support/trial.h"

namespace strew::test {

/// Under each setting the call gives the reference's bits, writes nothing else, and keeps to its
/// scratch. Both scratch and a fresh result start out full of junk.
testing::AssertionResult is_right(const Trial& trial, const std::vector<Setting>& settings);
testing::AssertionResult is_right(const Case& recipe, const std::vector<Setting>& settings);

/// The same under `count` settings that are drawn from the recipe's seed.
testing::AssertionResult is_right(const Case& recipe, int count);

/// The call gives `expected` under every planning, with 1, 2 and 7 workers.
testing::AssertionResult gives(const Call& call, const Answer& expected);

/// Names a test after its operator or dtype.
inline constexpr auto kByName = [](const auto& info) { return std::string(name(info.param)); };

}  // namespace strew::test
