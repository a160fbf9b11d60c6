// Turns a Case into the arrays of a Call.
#include <algorithm>
#include <cmath>

#include "support/case.h"
#include "support/elements.h"
#include "support/random.h"
#include "support/reference.h"

namespace strew::test {
namespace {

/// `rank` lengths whose product is `size`; at least one, unless the size is 1.
Dims factor(std::int64_t size, int rank, Random& random) {
  Dims lengths;
  if (rank == 0 && size == 1) return lengths;
  for (int left = rank; left > 1; --left) {
    const double even_share = std::pow(static_cast<double>(size), 1.0 / left);
    auto length = 1 + static_cast<std::int64_t>(even_share * (0.5 + random.fraction()));
    while (size % length != 0) --length;
    lengths.push_back(length);
    size /= length;
  }
  lengths.push_back(size);
  random.shuffle(lengths);
  return lengths;
}

Case without_conflicts(Case recipe) {
  if (!accepts(recipe.op, recipe.dtype)) recipe.dtype = DType::kFloat32;
  if (kind_of(recipe.dtype) != Kind::kFloat) recipe.weights = Weights::kNone;
  if (recipe.op == Operator::kMul && recipe.values == Values::kOrdinary) {
    recipe.values = Values::kFactors;
  }
  if (recipe.depth == 0 && !is_segment(recipe.op)) recipe.rows = 1;
  if (recipe.rows == 0 || recipe.source_rows == 0) {
    if (recipe.entries > 0) recipe.bounds = Bounds::kDrop;
  }
  for (DType* dtype : {&recipe.index_dtype, &recipe.id_dtype}) {
    if (largest_value(*dtype) <= std::max(recipe.rows, recipe.source_rows)) *dtype = DType::kInt32;
  }
  if (recipe.op == Operator::kScatterNd) recipe.destination = Destination::kFresh;
  if (recipe.destination == Destination::kInPlace) {
    if (!is_scatter(recipe.op)) recipe.destination = Destination::kOut;
    if (is_scatter(recipe.op)) recipe.layouts.data = recipe.layouts.out;
  }
  if (recipe.bounds == Bounds::kWrap && recipe.destination == Destination::kFresh) {
    recipe.gives_num_segments = true;
  }
  return recipe;
}

class Builder {
 public:
  explicit Builder(const Case& recipe)
      : recipe_(without_conflicts(recipe)),
        random_(recipe.seed),
        call_{.op = recipe_.op, .bounds = recipe_.bounds, .use_locking = recipe_.use_locking} {}

  Call build() {
    if (is_segment(recipe_.op)) {
      add_segment_inputs();
    } else {
      add_nd_inputs();
    }
    if (recipe_.destination != Destination::kFresh) add_out();
    return call_;
  }

 private:
  Array values(const Dims& shape, Layout layout) {
    return random_values(recipe_.dtype, shape, layout, recipe_.values, random_);
  }

  Spelling spelling(DType dtype, Layout layout) const {
    return {dtype, layout, recipe_.strays ? recipe_.bounds : Bounds::kRaise};
  }

  std::vector<std::int64_t> named_rows(std::int64_t rows) {
    return random_rows(recipe_.entries, rows, recipe_.spread, recipe_.order, random_);
  }

  void add_nd_inputs() {
    const Layouts& layouts = recipe_.layouts;
    const Dims batch = factor(recipe_.entries, recipe_.batch_rank, random_);
    const int room = kMaxRank - recipe_.depth;
    const Dims row = room == 0 ? Dims{} : factor(recipe_.columns, recipe_.row_rank, random_);
    if (recipe_.op == Operator::kGatherNd) {
      call_.batch_dims = std::min({recipe_.batch_dims, batch.size(), room - row.size()});
    }
    const Dims tables = slice(batch, 0, call_.batch_dims);
    const std::int64_t table_count = std::max<std::int64_t>(product(tables), 1);
    const std::int64_t rows = (recipe_.rows + table_count - 1) / table_count;
    const Dims limits = factor(rows, recipe_.depth, random_);

    call_.indices = spell_rows(named_rows(rows), limits, batch + Dims{recipe_.depth},
                               spelling(recipe_.index_dtype, layouts.indices), random_);
    call_.shape = tables + limits + row;
    if (recipe_.op != Operator::kScatterNd) call_.data = values(call_.shape, layouts.data);
    if (recipe_.op == Operator::kGatherNd) {
      call_.fill = recipe_.dtype == DType::kBool ? 1 : random_.between(0, 100);
    } else {
      const bool is_scalar = recipe_.scalar_updates && !batch.empty();
      call_.updates = values(is_scalar ? Dims{} : batch + row, layouts.updates);
    }
  }

  void add_segment_inputs() {
    const Layouts& layouts = recipe_.layouts;
    const Dims entries = {recipe_.entries};
    const bool has_heads = recipe_.weights == Weights::kPerHead;
    const Dims row = factor(recipe_.columns, recipe_.row_rank + (has_heads ? 1 : 0), random_);
    call_.data = values(Dims{recipe_.source_rows} + row, layouts.data);
    call_.indices = spell_rows(random_rows(recipe_.entries, recipe_.source_rows, Spread::kUniform,
                                           Order::kShuffled, random_),
                               {recipe_.source_rows}, entries,
                               spelling(recipe_.index_dtype, layouts.indices), random_);

    Spelling ids = spelling(recipe_.id_dtype, layouts.segment_ids);
    // Half of the sorted cases keep their ids sorted, and stray in `indices` only.
    if (recipe_.order != Order::kShuffled && random_.one_in(2)) ids.strays = Bounds::kRaise;
    // A large id would be counted, not dropped.
    ids.only_negative_strays =
        !recipe_.gives_num_segments && recipe_.destination == Destination::kFresh;
    call_.segment_ids = spell_rows(named_rows(recipe_.rows), {recipe_.rows}, entries, ids, random_);
    if (recipe_.gives_num_segments) call_.num_segments = recipe_.rows;

    if (recipe_.weights == Weights::kNone) return;
    const bool is_wider = recipe_.accumulator_weights && item_size(recipe_.dtype) == 2;
    const Dims heads = slice(row, 0, has_heads ? random_.between(1, row.size()) : 0);
    call_.weights =
        random_values(is_wider ? DType::kFloat32 : recipe_.dtype, entries + heads, layouts.weights,
                      random_.one_in(2) ? Values::kOrdinary : recipe_.values, random_);
  }

  void add_out() {
    const bool in_place = recipe_.destination == Destination::kInPlace;
    call_.out =
        in_place ? *call_.data : Array(result_dtype(call_), result_shape(), recipe_.layouts.out);
    std::optional<Array>* input = overlapped_input();
    // In place, `data` takes on the bytes of what it overlaps, so they must be of its dtype.
    if (input == nullptr || !*input || (in_place && input != &call_.updates)) return;
    const auto items = std::ssize((*input)->storage()) / item_size(call_.out->dtype());
    const Bytes start = pack(*call_.out);
    const Bytes kept = pack(**input);
    Array::overlap(**input, *call_.out,
                   random_.below(items / 2 + 1) * item_size(call_.out->dtype()));
    if (!in_place) return;
    call_.out->assign(start);
    (*input)->assign(kept);
    call_.data = call_.out;
  }

  Dims result_shape() const {
    const Dims& shape = call_.data->shape();
    if (is_scatter(recipe_.op)) return shape;
    if (is_segment(recipe_.op)) return Dims{recipe_.rows} + slice(shape, 1, shape.size());
    return slice(call_.indices->shape(), 0, call_.indices->rank() - 1) +
           slice(shape, call_.batch_dims + recipe_.depth, shape.size());
  }

  std::optional<Array>* overlapped_input() {
    switch (recipe_.overlap) {
      case Overlap::kData:
        return &call_.data;
      case Overlap::kIndices:
        return &call_.indices;
      case Overlap::kUpdatesOrIds:
        return is_segment(recipe_.op) ? &call_.segment_ids : &call_.updates;
      case Overlap::kWeights:
        return &call_.weights;
      default:
        return nullptr;
    }
  }

  Case recipe_;
  Random random_;
  Call call_;
};

}  // namespace

Call build(const Case& recipe) { return Builder(recipe).build(); }

}  // namespace strew::test
