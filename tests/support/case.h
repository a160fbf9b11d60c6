// A recipe for a valid call. Draw one, set the fields that a test is about, and build it:
//
//   Case recipe = random_case(seed);
//   recipe.op = Operator::kMax;
//   recipe.columns = 17;
//   Trial trial(build(recipe));
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/call.h"
#include "support/indices.h"
#include "support/values.h"

namespace strew::test {

enum class Destination : std::uint8_t { kFresh, kOut, kInPlace };

/// The input that shares memory with `out`.
enum class Overlap : std::uint8_t { kNone, kData, kIndices, kUpdatesOrIds, kWeights };

enum class Weights : std::uint8_t { kNone, kPerEntry, kPerHead };

/// How a max or min is asked for its positions.
enum class Positions : std::uint8_t { kNone, kReturned, kArgOut, kBoth };

/// The other axes along which an element operator's indices have a stride of 0.
enum class Broadcast : std::uint8_t { kNone, kSome, kAll };

struct Layouts {
  Layout data = Layout::kContiguous;
  Layout indices = Layout::kContiguous;
  Layout updates = Layout::kContiguous;
  Layout segment_ids = Layout::kContiguous;
  Layout weights = Layout::kContiguous;
  Layout out = Layout::kContiguous;
  Layout arg_out = Layout::kContiguous;
};

/// The defaults are the plainest call. Fields that do not apply are ignored, and where two conflict
/// (weights on integers, int8 indices for 1,000 rows), build() gives way on the lesser.
struct Case {
  Operator op = Operator::kAdd;
  DType dtype = DType::kFloat32;  ///< float32 if the operator does not take it.
  Reduce reduce = Reduce::kAdd;   ///< Of scatter_elements.
  std::int64_t entries = 100;     ///< For an element operator, in each column.
  std::int64_t rows = 10;         ///< Of a scatter's or gather's table or of `b`, or the segments.
  std::int64_t columns = 8;
  std::int64_t source_rows = 10;  ///< Of a sparse segment operator's table, or of `a`.

  /// Entries, rows and columns are factored at random into so many axes.
  int batch_rank = 1;
  int depth = 1;
  int row_rank = 1;
  int batch_dims = 0;
  /// So many of a row's axes come before the indexed one. Negative: -1 - axis come after it.
  int axis = 0;
  Broadcast broadcast = Broadcast::kNone;
  bool smaller_indices = false;  ///< An element operator's indices leave a part of `data` out.

  DType index_dtype = DType::kInt64;
  DType id_dtype = DType::kInt64;
  Spread spread = Spread::kUniform;
  Order order = Order::kShuffled;
  Bounds bounds = Bounds::kRaise;
  bool strays = false;  ///< Whether any index makes use of kWrap or kDrop.

  Form index_form = Form::kArray;
  Form id_form = Form::kArray;
  bool compact = false;
  Bounds groups_bounds = Bounds::kRaise;

  Values values = Values::kOrdinary;
  bool scalar_updates = false;
  Weights weights = Weights::kNone;
  bool accumulator_weights = false;  ///< float32 weights for a half type.
  bool gives_num_segments = true;

  Destination destination = Destination::kFresh;
  Positions positions = Positions::kNone;
  Overlap overlap = Overlap::kNone;
  bool overlaps_arg_out = false;  ///< In place of `out`.
  Layouts layouts = {};
  bool use_locking = false;
  std::uint64_t seed = 0;
};

/// Every field drawn, with no array much over `elements`. About half of all cases have contiguous
/// arrays only, since those take the fast paths.
Case random_case(std::uint64_t seed, std::int64_t elements = 20'000);

/// The same sizes, with the reduction, axis, positions, broadcast and Groups drawn from its seed.
Case with_random_options(Case recipe);

/// Each of `shapes` for `op`, in every dtype that it accepts, with seeded values and options.
std::vector<Case> in_every_dtype(Operator op, std::span<const Case> shapes);

Call build(const Case& recipe);

std::string to_string(const Case& recipe);

}  // namespace strew::test
