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

struct Layouts {
  Layout data = Layout::kContiguous;
  Layout indices = Layout::kContiguous;
  Layout updates = Layout::kContiguous;
  Layout segment_ids = Layout::kContiguous;
  Layout weights = Layout::kContiguous;
  Layout out = Layout::kContiguous;
};

/// The defaults are the plainest call. Fields that do not apply are ignored, and where two conflict
/// (weights on integers, int8 indices for 1,000 rows), build() gives way on the lesser.
struct Case {
  Operator op = Operator::kAdd;
  DType dtype = DType::kFloat32;  ///< float32 if the operator does not take it.
  std::int64_t entries = 100;
  std::int64_t rows = 10;  ///< Of a scatter's or gather's table, or the number of segments.
  std::int64_t columns = 8;
  std::int64_t source_rows = 10;  ///< Of a segment operator's table.

  /// Entries, rows and columns are factored at random into so many axes.
  int batch_rank = 1;
  int depth = 1;
  int row_rank = 1;
  int batch_dims = 0;

  DType index_dtype = DType::kInt64;
  DType id_dtype = DType::kInt64;
  Spread spread = Spread::kUniform;
  Order order = Order::kShuffled;
  Bounds bounds = Bounds::kRaise;
  bool strays = false;  ///< Whether any index makes use of kWrap or kDrop.

  Values values = Values::kOrdinary;
  bool scalar_updates = false;
  Weights weights = Weights::kNone;
  bool accumulator_weights = false;  ///< float32 weights for a half type.
  bool gives_num_segments = true;

  Destination destination = Destination::kFresh;
  Overlap overlap = Overlap::kNone;
  Layouts layouts = {};
  bool use_locking = false;
  std::uint64_t seed = 0;
};

/// Every field drawn, with no array much over `elements`. About half of all cases have contiguous
/// arrays only, since those take the fast paths.
Case random_case(std::uint64_t seed, std::int64_t elements = 20'000);

/// Each of `shapes` for `op`, in every dtype that it accepts, with seeded values and destinations.
std::vector<Case> in_every_dtype(Operator op, std::span<const Case> shapes);

Call build(const Case& recipe);

std::string to_string(const Case& recipe);

}  // namespace strew::test
