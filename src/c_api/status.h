// Turns exceptions into status codes.
#pragma once

#include <strew/strew_c.h>

namespace strew::c_api {

/// The status for the exception that is being handled, whose message strew_last_error() then gives.
[[gnu::cold]] StrewStatus status_of_exception() noexcept;

template <class Action>
StrewStatus guarded(Action action) noexcept {
  try {
    action();
    return STREW_OK;
  } catch (...) {
    return status_of_exception();
  }
}

}  // namespace strew::c_api
