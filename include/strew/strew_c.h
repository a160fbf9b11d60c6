// strew's C API, for C99 and C++. docs/c.md is its manual, and docs/semantics.md has the rules.
//
// Each operator has two functions. strew_X_query reads no array, and gives the shape of the result
// and a workspace size that holds for any index values. strew_X then runs in that workspace, and
// allocates nothing. A call that fails has changed none of the caller's arrays.
#pragma once

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Errors.

typedef int32_t StrewStatus;
enum {
  STREW_OK = 0,
  STREW_INDEX_ERROR = 1,    ///< An index or segment id is out of bounds.
  STREW_VALUE_ERROR = 2,    ///< A shape, layout, device, option or workspace is not valid.
  STREW_TYPE_ERROR = 3,     ///< A dtype is not valid, or differs from that of another argument.
  STREW_MEMORY_ERROR = 4,   ///< An allocation failed.
  STREW_DEVICE_ERROR = 5,   ///< The GPU, its driver or its runtime reported a failure.
  STREW_INTERNAL_ERROR = 6  ///< Anything else, such as an exception from the caller's pool.
};

/// The message of this thread's latest failure, or "". It lasts until the thread's next failure.
const char* strew_last_error(void);

/// Such as "0.2.0".
const char* strew_version(void);

// Arrays. These are DLPack's structs and numbers under names of strew's own, so that any dlpack.h
// may be included before or after this header, or not at all.

enum { STREW_MAX_RANK = 16 };

enum {
  STREW_DEVICE_CPU = 1,
  STREW_DEVICE_CUDA = 2,
  STREW_DEVICE_CUDA_HOST = 3,     ///< Counts as the CPU.
  STREW_DEVICE_CUDA_MANAGED = 13  ///< Counts as its GPU.
};

/// DLDevice.
typedef struct StrewDevice {
  int32_t device_type;
  int32_t device_id;
} StrewDevice;

enum {
  STREW_DTYPE_INT = 0,
  STREW_DTYPE_UINT = 1,
  STREW_DTYPE_FLOAT = 2,
  STREW_DTYPE_BFLOAT = 4,
  STREW_DTYPE_COMPLEX = 5,
  STREW_DTYPE_BOOL = 6
};

/// DLDataType: float32 is {STREW_DTYPE_FLOAT, 32, 1}.
typedef struct StrewDType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} StrewDType;

/// DLTensor. The data need not be aligned, and may be null in a query.
typedef struct StrewTensor {
  void* data;
  StrewDevice device;
  int32_t ndim;
  StrewDType dtype;
  const int64_t* shape;
  const int64_t* strides;  ///< In elements, of any sign. Null: row-major.
  uint64_t byte_offset;
} StrewTensor;

/// Passes a pointer to a DLTensor where strew takes an array. Nothing is copied, and the compiler
/// reports a pointer to anything else.
#define STREW_DLTENSOR(pointer) ((const StrewTensor*)(1 ? (pointer) : (const DLTensor*)0))

// The structs below lead with their size, so that they can grow. Set that to sizeof the struct; any
// other field that is zero has its default. A null pointer to options or a context means defaults.

// Resources. None of them changes a bit of the result.

typedef void (*StrewTask)(void* state, int index);

/// Calls task(state, i) once for each i in [0, count), and returns when all have finished. Tasks
/// never wait for each other, so any order and any number of threads will do.
typedef void (*StrewParallelFor)(void* pool, int count, StrewTask task, void* state);

typedef struct StrewContext {
  uint32_t size;
  /// 0: strew_get_num_threads(). A run needs the count that its query had.
  int32_t workers;
  /// On the device of the arrays, at any alignment, and apart from them. Queries ignore it.
  void* workspace;
  size_t workspace_bytes;
  void* stream;                   ///< The cudaStream_t for arrays on a GPU.
  StrewParallelFor parallel_for;  ///< Null: OpenMP.
  void* pool;                     ///< Handed to parallel_for.
} StrewContext;

/// The default worker count: at first STREW_NUM_THREADS, else OMP_NUM_THREADS, else the number of
/// CPUs that this process may use.
StrewStatus strew_get_num_threads(int32_t* count);
StrewStatus strew_set_num_threads(int32_t count);

// Operators.

/// What becomes of an index or segment id outside [0, size).
typedef int32_t StrewBounds;
enum {
  STREW_BOUNDS_RAISE = 0,  ///< The call returns STREW_INDEX_ERROR.
  STREW_BOUNDS_WRAP = 1,   ///< -size to -1 count from the end; anything further out is an error.
  STREW_BOUNDS_DROP = 2    ///< The entry is skipped; a gather yields `fill`.
};

typedef int32_t StrewReduce;
enum {
  STREW_REDUCE_UPDATE = 0,    ///< Scatters.
  STREW_REDUCE_SUM = 1,       ///< All. In a scatter, this is `add`.
  STREW_REDUCE_SUB = 2,       ///< Scatters.
  STREW_REDUCE_PROD = 3,      ///< Scatters, where it is `mul`, and segments.
  STREW_REDUCE_MAX = 4,       ///< All.
  STREW_REDUCE_MIN = 5,       ///< All.
  STREW_REDUCE_MEAN = 6,      ///< Segments and sparse segments.
  STREW_REDUCE_SQRTN = 7,     ///< Sparse segments.
  STREW_REDUCE_SOFTMAX = 8,   ///< Segments. The result has the shape of `data`.
  STREW_REDUCE_LOGSUMEXP = 9  ///< Segments.
};

/// A number that takes on the dtype of the result. Set the fields of one line at most.
typedef struct StrewScalar {
  double real, imaginary;
  int64_t integer;
  uint64_t unsigned_integer;
} StrewScalar;

/// Every operator takes `bounds`, and lists the other fields that it takes. It refuses the rest
/// unless they are zero.
typedef struct StrewOptions {
  uint32_t size;
  StrewBounds bounds;
  int32_t axis;         ///< A negative axis counts from the last.
  int32_t batch_dims;   ///< This many leading axes of `data` and `indices` pair up.
  int32_t use_locking;  ///< Calls that set this take turns where they share an array.
  /// Lets a query that has no `arg_out` yet count on a row-major one. A run then needs `arg_out`.
  int32_t return_arg;
  /// A max or min writes here, for each element of the result, the int64 position of the first
  /// entry that attains it, or -1.
  const StrewTensor* arg_out;
  const StrewTensor* weights;  ///< One per entry, or per entry and head.
  StrewScalar fill;            ///< A dropped entry of a gather; the max or min of an empty segment.
} StrewOptions;

/// The answer to a query. Set `size` first.
typedef struct StrewNeeds {
  uint32_t size;
  StrewDType dtype;  ///< This, `ndim` and `shape` describe `out`; `arg_out` has the same shape.
  int32_t ndim;
  int64_t shape[STREW_MAX_RANK];
  size_t workspace_bytes;
} StrewNeeds;

// A query takes the arguments of its run. Its `out` may be null, which stands for a row-major one.
// The workspace size holds for these shapes, strides, dtypes, options, Groups and workers, in place
// or not. In a run, no output may overlap another array, except that a scatter's `out` may be its
// `data`.

/// Overwrites `out` with zeros, and adds `updates` at `indices`. `out` gives the shape, so the
/// query needs it too.
StrewStatus strew_scatter_nd(const StrewTensor* indices, const StrewTensor* updates,
                             const StrewTensor* out, const StrewOptions* options,
                             const StrewContext* context);
StrewStatus strew_scatter_nd_query(const StrewTensor* indices, const StrewTensor* updates,
                                   const StrewTensor* out, const StrewOptions* options,
                                   const StrewContext* context, StrewNeeds* needs);

/// `data` with `updates` folded in at `indices`, whose last axis holds coordinates: scatter_nd_add
/// and its kin. Options: use_locking, return_arg, arg_out.
StrewStatus strew_scatter_nd_reduce(StrewReduce reduce, const StrewTensor* data,
                                    const StrewTensor* indices, const StrewTensor* updates,
                                    const StrewTensor* out, const StrewOptions* options,
                                    const StrewContext* context);
StrewStatus strew_scatter_nd_reduce_query(StrewReduce reduce, const StrewTensor* data,
                                          const StrewTensor* indices, const StrewTensor* updates,
                                          const StrewTensor* out, const StrewOptions* options,
                                          const StrewContext* context, StrewNeeds* needs);

/// ONNX's ScatterElements. Options: axis, return_arg, arg_out.
StrewStatus strew_scatter_elements(StrewReduce reduce, const StrewTensor* data,
                                   const StrewTensor* indices, const StrewTensor* updates,
                                   const StrewTensor* out, const StrewOptions* options,
                                   const StrewContext* context);
StrewStatus strew_scatter_elements_query(StrewReduce reduce, const StrewTensor* data,
                                         const StrewTensor* indices, const StrewTensor* updates,
                                         const StrewTensor* out, const StrewOptions* options,
                                         const StrewContext* context, StrewNeeds* needs);

/// The slices of `data` at `indices`, whose last axis holds coordinates. Options: batch_dims, fill.
StrewStatus strew_gather_nd(const StrewTensor* data, const StrewTensor* indices,
                            const StrewTensor* out, const StrewOptions* options,
                            const StrewContext* context);
StrewStatus strew_gather_nd_query(const StrewTensor* data, const StrewTensor* indices,
                                  const StrewTensor* out, const StrewOptions* options,
                                  const StrewContext* context, StrewNeeds* needs);

/// The slices of `data` along an axis, whose place the axes of `indices` take. Options: axis, fill.
StrewStatus strew_gather(const StrewTensor* data, const StrewTensor* indices,
                         const StrewTensor* out, const StrewOptions* options,
                         const StrewContext* context);
StrewStatus strew_gather_query(const StrewTensor* data, const StrewTensor* indices,
                               const StrewTensor* out, const StrewOptions* options,
                               const StrewContext* context, StrewNeeds* needs);

/// ONNX's GatherElements. Options: axis, fill.
StrewStatus strew_gather_elements(const StrewTensor* data, const StrewTensor* indices,
                                  const StrewTensor* out, const StrewOptions* options,
                                  const StrewContext* context);
StrewStatus strew_gather_elements_query(const StrewTensor* data, const StrewTensor* indices,
                                        const StrewTensor* out, const StrewOptions* options,
                                        const StrewContext* context, StrewNeeds* needs);

/// The dot products of a[a_indices[i]] and b[b_indices[i]] over the last axis.
StrewStatus strew_gather_dot(const StrewTensor* a, const StrewTensor* a_indices,
                             const StrewTensor* b, const StrewTensor* b_indices,
                             const StrewTensor* out, const StrewOptions* options,
                             const StrewContext* context);
StrewStatus strew_gather_dot_query(const StrewTensor* a, const StrewTensor* a_indices,
                                   const StrewTensor* b, const StrewTensor* b_indices,
                                   const StrewTensor* out, const StrewOptions* options,
                                   const StrewContext* context, StrewNeeds* needs);

/// Folds slice i of `data` into slice segment_ids[i] of `out`, which is overwritten: segment_sum
/// and its kin. Options: axis; for a max or min, fill, return_arg and arg_out.
StrewStatus strew_segment_reduce(StrewReduce reduce, const StrewTensor* data,
                                 const StrewTensor* segment_ids, int64_t num_segments,
                                 const StrewTensor* out, const StrewOptions* options,
                                 const StrewContext* context);
StrewStatus strew_segment_reduce_query(StrewReduce reduce, const StrewTensor* data,
                                       const StrewTensor* segment_ids, int64_t num_segments,
                                       const StrewTensor* out, const StrewOptions* options,
                                       const StrewContext* context, StrewNeeds* needs);

/// Folds data[indices[i]] into row segment_ids[i] of `out`, which is overwritten:
/// sparse_segment_sum and its kin. Options: for a max or min, fill, return_arg and arg_out; for the
/// others, weights.
StrewStatus strew_sparse_segment_reduce(StrewReduce reduce, const StrewTensor* data,
                                        const StrewTensor* indices, const StrewTensor* segment_ids,
                                        int64_t num_segments, const StrewTensor* out,
                                        const StrewOptions* options, const StrewContext* context);
StrewStatus strew_sparse_segment_reduce_query(StrewReduce reduce, const StrewTensor* data,
                                              const StrewTensor* indices,
                                              const StrewTensor* segment_ids, int64_t num_segments,
                                              const StrewTensor* out, const StrewOptions* options,
                                              const StrewContext* context, StrewNeeds* needs);

// Groups: indices that are checked and sorted once, for many calls. They are immutable, own their
// data, and may be used from any thread. The functions that make them allocate, need no workspace,
// and set `*groups` only if they succeed.

typedef struct StrewGroups StrewGroups;

typedef struct StrewGroupsOptions {
  uint32_t size;
  StrewBounds bounds;  ///< Applied now. Calls do not check the ids again.
  int32_t compact;     ///< Makes one segment for each id that occurs, in ascending order.
} StrewGroupsOptions;

/// From 1-D ids that lie below `num_segments`.
StrewStatus strew_groups_create(const StrewTensor* ids, int64_t num_segments,
                                const StrewGroupsOptions* options, const StrewContext* context,
                                StrewGroups** groups);

/// Segment s has the entries from offsets[s] up to offsets[s + 1].
StrewStatus strew_groups_from_offsets(const StrewTensor* offsets, const StrewContext* context,
                                      StrewGroups** groups);

/// The last axis of `indices` holds `ndim` coordinates, which name a cell of `shape`.
StrewStatus strew_groups_from_coords(const StrewTensor* indices, int32_t ndim, const int64_t* shape,
                                     const StrewGroupsOptions* options, const StrewContext* context,
                                     StrewGroups** groups);

/// The Groups whose StrewGroupsInfo has these fields. `keys` may be null.
StrewStatus strew_groups_from_parts(const StrewTensor* ids, int32_t ndim, const int64_t* shape,
                                    const StrewTensor* keys, const StrewContext* context,
                                    StrewGroups** groups);

/// The same groups on another device, under a handle of their own.
StrewStatus strew_groups_to(const StrewGroups* source, StrewDevice device,
                            const StrewContext* context, StrewGroups** groups);

/// No call may still be using them. Null is allowed.
void strew_groups_destroy(StrewGroups* groups);

/// What to pass to an operator in place of an array of indices or segment ids. It describes no
/// memory, and lasts as long as the handle. Null gives null.
const StrewTensor* strew_groups_as_indices(const StrewGroups* groups);

/// Set `size` first. The pointers last as long as the handle, and their data is read-only.
typedef struct StrewGroupsInfo {
  uint32_t size;
  int32_t ndim;  ///< This and `shape`: the axes that the segments take up in a result.
  const int64_t* shape;
  int64_t num_segments;
  const StrewTensor* ids;   ///< The segment of each entry, or -1 if it was dropped.
  const StrewTensor* keys;  ///< If compact, the int64 id or coordinates of each segment; else null.
} StrewGroupsInfo;

StrewStatus strew_groups_info(const StrewGroups* groups, StrewGroupsInfo* info);

/// Writes the number of entries in each segment. `counts` has room for num_segments values, on the
/// device of the Groups. This call may allocate.
StrewStatus strew_groups_counts(const StrewGroups* groups, int64_t* counts,
                                const StrewContext* context);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)
