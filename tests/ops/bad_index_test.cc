// A bad index: the error names the lowest one on any number of workers, and nothing is written.
#include <limits>

#include "support/check.h"
#include "support/cover.h"
#include "support/elements.h"
#include "support/errors.h"
#include "support/pools.h"

namespace strew::test {
namespace {

void set_index(const Array& indices, std::int64_t flat_position, std::int64_t value) {
  Bytes packed = pack(indices);
  write_integer(indices.dtype(), &packed[flat_position * item_size(indices.dtype())], value);
  indices.assign(packed);
}

testing::AssertionResult fails_with(const Call& call, const std::string& error,
                                    const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    ShuffledPool pool(setting.workers);
    Context context = setting.context();
    if (!setting.openmp) context.pool = &pool;
    const std::string actual = error_of(call, context);
    if (actual == error) continue;
    return testing::AssertionFailure() << actual << "\nexpected " << error << "\n"
                                       << to_string(setting) << "\n"
                                       << to_string(call) << "\n";
  }
  return testing::AssertionSuccess();
}

TEST(BadIndex, TheMessageNamesOperatorArgumentPositionAndValue) {
  Call call =
      scatter_call(Operator::kMax, Array::full(DType::kFloat32, {3, 512}, 0),
                   Array::full(DType::kInt32, {50, 2}, 1), Array::full(DType::kFloat32, {}, 1));
  set_index(*call.indices, 83, 900);
  EXPECT_EQ(error_of(call),
            "IndexError: scatter_nd_max: indices[41, 1] is 900, but axis 1 of data has size 512");
  call.op = Operator::kScatterNd;
  EXPECT_EQ(error_of(call),
            "IndexError: scatter_nd: indices[41, 1] is 900, but axis 1 of the result has size 512");

  call = {.op = Operator::kGatherNd,
          .data = Array(DType::kInt8, {2, 5, 3}),
          .indices = Array::of(DType::kInt8, {2, 2, 1}, {0, 4, 5, -3}),
          .batch_dims = 1};
  EXPECT_EQ(error_of(call),
            "IndexError: gather_nd: indices[1, 0, 0] is 5, but axis 1 of data has size 5");
}

TEST(BadIndex, IndicesComeBeforeSegmentIds) {
  Call call =
      sparse_call(Operator::kSparseMean, float32s({1, 2}), int64s({0, 1, 2}), int64s({-1, 0, 0}));
  EXPECT_EQ(error_of(call),
            "IndexError: sparse_segment_mean: indices[2] is 2, but axis 0 of data has size 2");
  set_index(*call.indices, 2, 0);
  EXPECT_EQ(error_of(call),
            "IndexError: sparse_segment_mean: segment_ids[0] is -1, but num_segments is 1");
}

TEST(BadIndex, EachCoordinateIsCheckedAgainstItsOwnAxis) {
  // (0, 4) would be a valid flat offset.
  const Call call = scatter_call(Operator::kAdd, Array::full(DType::kFloat32, {2, 3}, 0),
                                 Array::of(DType::kInt64, {1, 2}, {0, 4}), float32s({1}));
  EXPECT_TRUE(fails_with(
      call, "IndexError: scatter_nd_add: indices[0, 1] is 4, but axis 1 of data has size 3",
      every_setting()));
}

TEST(BadIndex, AnInPlaceCallIsNotLeftHalfDone) {
  Call call = scatter_call(Operator::kAdd, float32s({0, 0, 0}), index_column({0, 9, 1}),
                           float32s({1, 1, 1}));
  call.out = call.data;
  EXPECT_TRUE(fails_with(
      call, "IndexError: scatter_nd_add: indices[1, 0] is 9, but axis 0 of data has size 3",
      every_setting()));
  set_index(*call.indices, 1, 2);
  EXPECT_TRUE(gives(call, float32s({1, 1, 1})));
}

TEST(BadIndex, NoValueIsCutShortOrOverflows) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const Bounds bounds : {Bounds::kRaise, Bounds::kWrap}) {
    for (const std::int64_t bad :
         {(std::int64_t{1} << 32) + 1, -(std::int64_t{1} << 32) + 1, Limits::max(), Limits::min(),
          std::int64_t{3}, std::int64_t{-4}}) {
      // In a vector's body, and in the tail after it.
      for (const std::int64_t place : {9, 34}) {
        Call call = scatter_call(Operator::kUpdate, float32s({0, 0, 0}),
                                 Array::full(DType::kInt64, {35, 1}, 0),
                                 Array::full(DType::kFloat32, {35}, 1));
        call.bounds = bounds;
        set_index(*call.indices, place, bad);
        EXPECT_TRUE(fails_with(call,
                               "IndexError: scatter_nd_update: indices[" + std::to_string(place) +
                                   ", 0] is " + std::to_string(bad) +
                                   ", but axis 0 of data has size 3",
                               every_setting()));
      }
    }
  }
}

TEST(BadIndex, AnUnsignedValueIsNeverNegative) {
  for (const auto& [dtype, text] : {std::pair{DType::kUInt8, "255"},
                                    {DType::kUInt32, "4294967295"},
                                    {DType::kUInt64, "18446744073709551615"}}) {
    Call call = {.op = Operator::kGatherNd,
                 .data = float32s({1}),
                 .indices = Array(dtype, {1, 1}),
                 .bounds = Bounds::kWrap};
    set_index(*call.indices, 0, -1);
    EXPECT_EQ(error_of(call), "IndexError: gather_nd: indices[0, 0] is " + std::string(text) +
                                  ", but axis 0 of data has size 1");
  }
}

/// One of a call's index arguments, and the sizes of the axes that it indexes.
struct IndexArgument {
  std::string name;
  Array array;
  Dims limits;
};

/// Those that are not Groups, in the order in which errors are looked for.
std::vector<IndexArgument> index_arguments(const Call& call) {
  const bool is_dot = call.op == Operator::kGatherDot;
  std::vector<IndexArgument> arguments;
  if (call.indices && !call.grouped_indices) {
    const Dims& table = call.data ? call.data->shape() : call.shape;
    const int first = call.axis < 0 ? call.axis + table.size() : call.axis;
    const auto depth = is_nd(call.op) ? call.indices->shape()[call.indices->rank() - 1] : 1;
    arguments.push_back({is_dot ? "a_indices" : "indices", *call.indices,
                         slice(table, first, first + static_cast<int>(depth))});
  }
  if (call.segment_ids && !call.grouped_ids) {
    arguments.push_back({is_dot ? "b_indices" : "segment_ids",
                         *call.segment_ids,
                         {is_dot ? call.updates->shape()[0] : call.num_segments.value()}});
  }
  return arguments;
}

/// Such as "indices[3, 0]".
std::string place_of(const IndexArgument& argument, std::int64_t flat) {
  const Dims& shape = argument.array.shape();
  std::string position = shape.empty() ? "" : "]";
  for (int axis = shape.size() - 1; axis >= 0; flat /= shape[axis--]) {
    position.insert(0, (axis == 0 ? "[" : ", ") + std::to_string(flat % shape[axis]));
  }
  return argument.name + position;
}

TEST(BadIndex, IsFoundWhenThereIsNothingToFold) {
  for (const Operator op : kAllOperators) {
    for (const auto& [rows, columns] : {std::pair{0, 4}, {2, 0}}) {
      if (columns == 0 && is_elementwise(op)) continue;
      for (const int which : {0, 1}) {
        Call call =
            build({.op = op, .entries = 1, .rows = rows, .columns = columns, .source_rows = rows});
        call.bounds = Bounds::kRaise;
        const std::vector<IndexArgument> arguments = index_arguments(call);
        set_index(arguments[which % arguments.size()].array, 0, 2);
        EXPECT_TRUE(error_of(call).starts_with("IndexError")) << to_string(call);
      }
    }
  }
}

TEST(BadIndex, InABroadcastIndexIsNamedWhereItFirstShows) {
  Call call = scatter_call(Operator::kScatterElements, Array::full(DType::kFloat32, {2, 4, 3}, 0),
                           Array::of(DType::kInt64, {1, 3, 1}, {0, 4, 9}).broadcast_to({2, 3, 3}),
                           Array::full(DType::kFloat32, {}, 1));
  call.axis = -2;
  EXPECT_EQ(error_of(call),
            "IndexError: scatter_elements: indices[0, 1, 0] is 4, but axis 1 of data has size 4");
}

TEST(BadIndex, GatherDotNamesItsOwnArguments) {
  const Call call = {.op = Operator::kGatherDot,
                     .data = Array::full(DType::kFloat32, {2, 3}, 1),
                     .indices = int64s({0, 2}),
                     .updates = Array::full(DType::kFloat32, {5, 3}, 1),
                     .segment_ids = int64s({5, 0})};
  EXPECT_EQ(error_of(call),
            "IndexError: gather_dot: a_indices[1] is 2, but axis 0 of a has size 2");
  set_index(*call.indices, 1, 1);
  EXPECT_EQ(error_of(call),
            "IndexError: gather_dot: b_indices[0] is 5, but axis 0 of b has size 5");
}

using BadIndices = testing::TestWithParam<Operator>;
INSTANTIATE_TEST_SUITE_P(Each, BadIndices, testing::ValuesIn(kAllOperators), kByName);

TEST_P(BadIndices, AreFoundAtEveryPlaceOfASmallCall) {
  // Cut to 32 bits, this one would be valid.
  constexpr std::int64_t kBad = (std::int64_t{1} << 32) + 1;
  std::vector<Setting> settings;
  for (const Isa isa : available_isas()) settings.push_back({.isa = isa});
  for (const std::int64_t entries : {1, 8, 16, 33, 64, 65}) {
    for (std::int64_t place = 0; place < entries; ++place) {
      const Call call = build({.op = GetParam(),
                               .entries = entries,
                               .rows = 2,
                               .order = Order::kSorted,
                               .destination = Destination::kInPlace});
      const std::vector<IndexArgument> arguments = index_arguments(call);
      const IndexArgument& argument = arguments[place % arguments.size()];
      set_index(argument.array, place, kBad);
      const std::string error = error_of(call);
      ASSERT_TRUE(error.starts_with("IndexError: " + std::string(name(call.op)) + ": " +
                                    place_of(argument, place) + " is 4294967297") &&
                  !error.ends_with("]"))
          << error;
      ASSERT_TRUE(fails_with(call, error, settings));
    }
  }
}

/// Spoils up to three coordinates, and returns the words for the first of them.
std::string spoil(const IndexArgument& argument, Bounds bounds, Random& random) {
  const Array& indices = argument.array;
  const Dims& limits = argument.limits;
  const std::int64_t last = indices.size() - 1;
  const std::int64_t first =
      random.pick({std::int64_t{0}, last, random.below(last + 1), random.below(last + 1)});
  const auto spoil_one = [&](std::int64_t place) {
    const std::int64_t limit = limits[static_cast<int>(place % limits.size())];
    const std::int64_t value = random.one_in(2) ? limit : bounds == Bounds::kWrap ? -limit - 1 : -1;
    set_index(indices, place, value);
    return value;
  };
  for (int more = random.between(0, 2); more > 0; --more)
    spoil_one(first + random.below(last - first + 1));
  const std::int64_t value = spoil_one(first);
  return place_of(argument, first) + " is " + std::to_string(value) + ", but ";
}

TEST_P(BadIndices, TheLowestIsNamedAndNothingIsWritten) {
  Random random(static_cast<int>(GetParam()));
  for (int round = 0; round < rounds(50, 1200); ++round) {
    Case recipe = random_case(random.bits(), round % 10 == 0 ? 200'000 : 20'000);
    recipe.op = GetParam();
    recipe = with_random_options(recipe);
    recipe.broadcast = Broadcast::kNone;
    recipe.bounds = random.up_to(Bounds::kWrap);
    recipe.depth = std::max(recipe.depth, 1);
    recipe.batch_dims = 0;
    recipe.gives_num_segments = true;
    recipe.index_dtype = random.pick({DType::kInt32, DType::kInt64});
    recipe.id_dtype = random.pick({DType::kInt32, DType::kInt64});
    recipe.layouts.indices = recipe.layouts.segment_ids =
        random.one_in(4) ? random.up_to(kLastWritableLayout) : Layout::kContiguous;
    // Of two index arguments, one may be Groups.
    const bool has_ids = is_segment(recipe.op) || recipe.op == Operator::kGatherDot;
    const bool has_indices = !is_segment(recipe.op) || is_sparse(recipe.op);
    const bool spoils_ids = has_ids && (!has_indices || random.one_in(2));
    (spoils_ids ? recipe.id_form : recipe.index_form) = Form::kArray;
    const Call call = build(recipe);

    const std::vector<IndexArgument> arguments = index_arguments(call);
    const IndexArgument& last = arguments.back();
    if (!spoils_ids && arguments.size() == 2 && random.one_in(2))
      set_index(last.array, 0, last.limits[0]);
    const std::string error = "IndexError: " + std::string(name(call.op)) + ": " +
                              spoil(spoils_ids ? last : arguments.front(), call.bounds, random);
    const std::string actual = error_of(call, {.workers = 1});
    ASSERT_TRUE(actual.starts_with(error) && !actual.ends_with("]"))
        << actual << "\nexpected " << error << "\n"
        << to_string(recipe);
    ASSERT_TRUE(fails_with(call, actual, random_settings(8, random))) << to_string(recipe);
  }
}

}  // namespace
}  // namespace strew::test
