// A test's Call, in the terms of the C API.
#pragma once

#include <strew/strew_c.h>

#include <memory>
#include <optional>

#include "support/case.h"

namespace strew::test {

StrewDType to_c(DType dtype);

/// The dtype and shape of an array that strew describes.
DType dtype_of(StrewDType dtype);
Dims shape_of(const auto& described) { return Dims(std::span(described.shape, described.ndim)); }

/// A StrewTensor with what it points to. Some leave out their strides, or have a byte offset.
struct CTensor : StrewTensor {
  explicit CTensor(const ConstView& view);
  CTensor(const CTensor&) = delete;
  CTensor& operator=(const CTensor&) = delete;

  Dims sizes;
  Dims steps;
};

using CGroups = std::unique_ptr<StrewGroups, decltype(&strew_groups_destroy)>;

/// Null if that fails.
CGroups make_c_groups(const ConstView& array, const Grouped& grouped, StrewStatus& status,
                      const StrewContext* context = nullptr);

/// Builds the nearest call that C can express: its outputs and num_segments are given, and its
/// strides are whole elements.
Call build_for_c(Case recipe);

class CCall {
 public:
  explicit CCall(const Call& call, const StrewContext* grouping = nullptr);

  StrewStatus query(const StrewContext* context, StrewNeeds* needs) const;
  StrewStatus run(const StrewContext* context) const;

  /// Those that are present.
  std::vector<CTensor*> tensors();

  Operator op;
  StrewReduce reduce;
  std::int64_t num_segments;
  std::optional<CTensor> data, indices, updates, segment_ids, weights, out, arg_out;
  StrewOptions options = {};
  CGroups index_groups = {nullptr, strew_groups_destroy};
  CGroups id_groups = {nullptr, strew_groups_destroy};
  StrewStatus grouping_status = STREW_OK;

 private:
  template <class... Needs>
  StrewStatus dispatch(const StrewContext* context, Needs... needs) const;
};

/// Each has its size, and no other field set.
template <class Struct>
Struct sized() {
  Struct result = {};
  result.size = sizeof result;
  return result;
}

/// A context whose tasks go to `pool`, or to OpenMP if that is null.
StrewContext c_context(int workers, ThreadPool* pool);

}  // namespace strew::test
