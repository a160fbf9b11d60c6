// The environment variables. They are read once, so each check starts a new process.
#include <sched.h>

#include <cstdlib>
#include <iostream>

#include "support/check.h"
#include "support/errors.h"

namespace strew::test {
namespace {

using Variables = std::vector<std::pair<const char*, const char*>>;

/// What `report` returns or throws, in a new process with only these of strew's variables, must
/// match the regular expression.
void expect_report(const Variables& variables, std::string (*report)(),
                   const std::string& pattern) {
  const auto child = [&] {
    for (const char* variable : {"STREW_NUM_THREADS", "OMP_NUM_THREADS", "STREW_ISA"})
      unsetenv(variable);
    for (const auto& [variable, value] : variables) setenv(variable, value, 1);
    const std::string error = error_of([&] { std::cerr << report(); });
    if (error != "no error") std::cerr << error;
    std::_Exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), "^" + pattern + "$");
}

std::string thread_count() { return std::to_string(get_num_threads()); }
std::string isa_name() { return std::string(name(widest_isa())); }

TEST(Environment, TheThreadCountIsStrewsThenOpenMpsThenTheCpus) {
  expect_report({{"STREW_NUM_THREADS", "97"}, {"OMP_NUM_THREADS", "5"}}, thread_count, "97");
  expect_report({{"STREW_NUM_THREADS", ""}, {"OMP_NUM_THREADS", "5,2"}}, thread_count, "5");
  cpu_set_t cpus;
  ASSERT_EQ(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
  expect_report({}, thread_count, std::to_string(CPU_COUNT(&cpus)));
}

TEST(Environment, ABadThreadCountIsAnError) {
  for (const char* value : {"0", "-2", "many", "2.5", "99999999999"}) {
    expect_report({{"STREW_NUM_THREADS", value}}, thread_count,
                  "ValueError: STREW_NUM_THREADS is '" + std::string(value) +
                      "', but must be a positive integer");
  }
}

TEST(Environment, StrewIsaIsACap) {
  expect_report({{"STREW_ISA", "baseline"}}, isa_name, "baseline");
  expect_report({{"STREW_ISA", "avx2"}}, isa_name, "(baseline|avx2)");
  expect_report({{"STREW_ISA", "avx512"}}, isa_name, "(baseline|avx2|avx512)");
  expect_report({{"STREW_ISA", "mmx"}}, isa_name, "ValueError: STREW_ISA is 'mmx'.*");
}

}  // namespace
}  // namespace strew::test
