// The parts of the operators' docstrings that a family shares.
#pragma once

namespace strew::python::doc {

inline constexpr const char* kBounds = R"(
    bounds: What becomes of an index outside [0, size). "raise": IndexError, with nothing
        written. "wrap": -size to -1 count from the end. "drop": the entry is skipped.
        A Groups, which may stand for any array of indices, keeps the policy it was built with.)";

inline constexpr const char* kReturnArg = R"(
    return_arg: Return (values, positions). A position is the int64 number of the first entry
        that attains the value, or -1 if none does or the element of a scatter's data does.)";

inline constexpr const char* kEmptyFill = R"(
    fill: The value of an empty segment.)";

inline constexpr const char* kScatterNd = R"(
    indices: Integers of shape batch + (depth,): positions on the first `depth` axes.
    updates: Of shape batch + shape[depth:], or a scalar. It decides the dtype, device and
        array type of the result.
    shape: The shape of the result.)";

inline constexpr const char* kScatter = R"(
    data: The start values. It decides the dtype, device and array type of the result.
    indices: Integers of shape batch + (depth,): positions on the first `depth` axes of data.
    updates: Of shape batch + data.shape[depth:] and the dtype of data, or a scalar.
    out: Receives the result and is returned. out=data updates in place.
    use_locking: Calls that set this may share arrays, and take effect one after another.)";

inline constexpr const char* kScatterElements = R"(
    data: The start values. It decides the dtype, device and array type of the result.
    indices: Integers with the rank of data, and no larger than it on the other axes.
    updates: Of the shape of indices and the dtype of data, or a scalar.
    axis: The axis whose position indices gives. Positions count along it.
    reduce: "update", "add", "sub", "mul", "max" or "min", as in scatter_nd_update and so on.
    out: Receives the result and is returned. out=data updates in place.)";

inline constexpr const char* kGathered = R"(
    data: The array to read. It decides the dtype, device and array type of the result.)";

inline constexpr const char* kGatherOutput = R"(
    out: Receives the result and is returned.
    fill: The value of an entry that bounds="drop" skips.)";

inline constexpr const char* kGatherNd = R"(
    indices: Integers of shape batch + (depth,). The result has shape
        batch + data.shape[batch_dims + depth:].
    batch_dims: This many leading axes of data and indices pair up, and are not indexed.)";

inline constexpr const char* kGather = R"(
    indices: Integers of any shape, whose axes take the place of `axis` in the result.
    axis: The axis of data that is indexed.)";

inline constexpr const char* kGatherElements = R"(
    indices: Integers with the rank of data, and no larger than it on the other axes. The result
        has their shape.
    axis: The axis whose position indices gives.)";

inline constexpr const char* kGatherDot = R"(
    a: Real floats of shape (rows,) + heads + (width,). It decides the dtype, device and array
        type of the result, which has shape (entries,) + heads.
    a_indices: The row of a that each entry reads.
    b: Has the dtype of a, and rows of the same shape.
    b_indices: The row of b that each entry reads.)";

inline constexpr const char* kSegment = R"(
    data: The values. It decides the device and array type of the result.
    segment_ids: The segment of each slice along `axis`. Any order; sorted is faster.
    num_segments: By default that of a Groups or of out, else the largest id + 1.
    axis: The axis of data that segment_ids runs along.
    out: Is overwritten with the result and returned.)";

inline constexpr const char* kSparseSegment = R"(
    data: The table of rows. It decides the device and array type of the result.
    indices: The row of data that each entry reads.
    segment_ids: The row of the result that each entry joins. Any order; sorted is faster.
    num_segments: By default that of a Groups or of out, else the largest id + 1.
    out: Is overwritten with the result and returned.)";

inline constexpr const char* kWeights = R"(
    weights: Of shape indices.shape + data.shape[1:k]: one per entry, or per entry and head.)";

}  // namespace strew::python::doc
