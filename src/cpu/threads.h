// The one parallel_for.
#pragma once

#include <strew/context.h>

namespace strew::cpu {

void run_tasks(const Context& context, int count, ThreadPool::Task task, void* state);

/// Calls body(i) for each i in [0, count), in the default floating-point mode if the caller is.
template <class Body>
void parallel_for(const Context& context, int count, Body body) {
  if (count == 1) return body(0);
  run_tasks(
      context, count, [](void* state, int index) { (*static_cast<Body*>(state))(index); }, &body);
}

}  // namespace strew::cpu
