// What a call throws, as text to compare.
#pragma once

#include <strew/error.h>

#include <new>
#include <string>

#include "support/trial.h"

namespace strew::test {

/// Such as "IndexError: gather_nd: ...", or "no error".
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
    return "no error";
  } catch (const IndexError& error) {
    return std::string("IndexError: ") + error.what();
  } catch (const ValueError& error) {
    return std::string("ValueError: ") + error.what();
  } catch (const TypeError& error) {
    return std::string("TypeError: ") + error.what();
  } catch (const std::bad_alloc&) {
    return "bad_alloc";
  }
}

/// The same, with a remark if any of the call's arrays was written.
inline std::string error_of(const Call& call, const Context& context = {}) {
  const Snapshot before(call);
  const std::string error = error_of([&] { invoke(call, context); });
  return before.is_intact() ? error : error + " [an array was written]";
}

}  // namespace strew::test
