// The parts of the operators' docstrings that a family shares.
#pragma once

namespace strew::python::doc {

inline constexpr const char* kBounds = R"(
    bounds: What becomes of an index outside [0, size). "raise": IndexError, with nothing
        written. "wrap": -size to -1 count from the end. "drop": the entry is skipped.)";

inline constexpr const char* kScatterNd = R"(
Args:
    indices: Integers of shape batch + (depth,): positions on the first `depth` axes.
    updates: Of shape batch + shape[depth:], or a scalar. It decides the dtype, device and
        array type of the result.
    shape: The shape of the result.)";

inline constexpr const char* kScatter = R"(
Args:
    data: The start values. It decides the dtype, device and array type of the result.
    indices: Integers of shape batch + (depth,): positions on the first `depth` axes of data.
    updates: Of shape batch + data.shape[depth:] and the dtype of data, or a scalar.
    out: Receives the result and is returned. out=data updates in place.
    use_locking: Calls that set this may share arrays, and take effect one after another.)";

inline constexpr const char* kGather = R"(
Args:
    data: The array to read. It decides the dtype, device and array type of the result.
    indices: Integers of shape batch + (depth,). The result has shape
        batch + data.shape[batch_dims + depth:].
    batch_dims: This many leading axes of data and indices pair up, and are not indexed.
    out: Receives the result and is returned.
    fill: The value of an entry that bounds="drop" skips.)";

inline constexpr const char* kSegment = R"(
Args:
    data: The table of rows. It decides the device and array type of the result.
    indices: The row of data that each entry reads.
    segment_ids: The row of the result that each entry joins. Any order; sorted is faster.
    num_segments: The height of the result: by default that of out, else the largest id + 1.
    weights: Of shape indices.shape + data.shape[1:k]: one per entry, or per entry and head.
    out: Is overwritten with the result and returned.)";

}  // namespace strew::python::doc
