// Puts a problem in device memory. As a kernel's argument it needs no pinned memory, never waits,
// and is captured by value in a graph.
#pragma once

#include "core/problem.h"
#include "cuda/kernels/memory.h"

namespace strew::cuda {

struct UploadProblem {
  Problem* destination;
  Problem problem;

  STREW_PORTABLE std::int64_t threads() const { return sizeof(Problem); }
  STREW_PORTABLE void operator()(std::int64_t thread) const {
    reinterpret_cast<std::byte*>(destination)[thread] =
        reinterpret_cast<const std::byte*>(&problem)[thread];
  }
};

}  // namespace strew::cuda
