// One operator of the C API, in a form that a compiled XLA program can hold.
#pragma once

#include <strew/strew_c.h>

#include <array>
#include <cstdint>
#include <span>

namespace strew::python::xla {

enum class Family : std::uint8_t {
  kScatterNd,
  kScatterNdReduce,
  kScatterElements,
  kGatherNd,
  kGather,
  kGatherElements,
  kGatherDot,
  kSegmentReduce,
  kSparseSegmentReduce,
};

/// All of a call but its arrays. The program holds it as an attribute of 64-bit integers, which
/// JAX's compilation cache keeps: a change of layout needs a new target name in strew.jax.
struct Settings {
  std::int64_t family;
  std::int64_t reduce;
  std::int64_t bounds;
  std::int64_t axis;  ///< Or batch_dims.
  std::int64_t num_segments;
  std::int64_t workers;  ///< Those that the workspace was sized for.
  StrewScalar fill;
};

inline constexpr std::size_t kMaxInputs = 4;

struct Request {
  Settings settings = {};
  std::span<const StrewTensor> inputs;  ///< In the C API's order, and then any weights.
  const StrewTensor* out = nullptr;
  const StrewTensor* positions = nullptr;
  bool return_arg = false;
};

StrewStatus query(const Request& request, StrewNeeds& needs);
StrewStatus run(const Request& request, const StrewContext& context);

}  // namespace strew::python::xla
