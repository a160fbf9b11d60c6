// How much of a test's matrix to run: a seeded cover, or all of it under STREW_TEST_FULL=1.
#pragma once

#include <cstdlib>
#include <string_view>

namespace strew::test {

inline bool is_full_run() {
  const char* value = std::getenv("STREW_TEST_FULL");
  return value != nullptr && std::string_view(value) == "1";
}

inline int rounds(int cover, int full) { return is_full_run() ? full : cover; }

}  // namespace strew::test
