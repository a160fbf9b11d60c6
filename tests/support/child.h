// Runs part of a test in a forked child.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace strew::test {

/// Whether `body` returns true in a child. One that hangs is ended by an alarm, and counts as
/// false.
inline bool holds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const auto without_unwinding = [&]() noexcept { return body(); };
    _exit(without_unwinding() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace strew::test
