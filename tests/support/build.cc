// Turns a Case into the arrays of a Call. No two arguments of one function call draw a number:
// compilers differ on their order, and tests/digests needs the same arrays from all.
#include <algorithm>

#include "support/case.h"
#include "support/elements.h"
#include "support/random.h"
#include "support/reference.h"
#include "support/reference_indices.h"

namespace strew::test {
namespace {

/// `rank` lengths whose product is `size`; at least one, unless the size is 1.
Dims factor(std::int64_t size, int rank, Random& random) {
  Dims lengths;
  if (rank == 0 && size == 1) return lengths;
  for (int left = rank; left > 1; --left) {
    const double even_share = size == 0 ? 0 : rough_power(size, 1.0 / left);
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
  const Operator op = recipe.op;
  if (!accepts(op, recipe.dtype)) recipe.dtype = DType::kFloat32;
  if (!accepts(op, recipe.dtype, recipe.reduce)) recipe.reduce = Reduce::kAdd;
  const Reduce reduce = reduction_of(op, recipe.reduce);
  if (!has_positions(reduce)) recipe.positions = Positions::kNone;
  if (kind_of(recipe.dtype) != Kind::kFloat) recipe.weights = Weights::kNone;
  if (reduce == Reduce::kMul && recipe.values == Values::kOrdinary) {
    recipe.values = Values::kFactors;
  }
  if (recipe.depth == 0 && is_nd(op)) {
    recipe.rows = 1;
    recipe.index_form = Form::kArray;
  }
  if (is_elementwise(op) && recipe.index_form != Form::kArray) {
    // Groups have one axis, so `data` must too.
    if (recipe.columns != 1) recipe.index_form = Form::kArray;
    if (recipe.columns == 1) recipe.row_rank = recipe.depth = 0;
  }
  if ((recipe.rows == 0 || recipe.source_rows == 0) && recipe.entries > 0) {
    recipe.bounds = recipe.groups_bounds = Bounds::kDrop;
    for (Form* form : {&recipe.index_form, &recipe.id_form}) {
      if (*form == Form::kOffsets) *form = Form::kIds;
    }
  }
  for (DType* dtype : {&recipe.index_dtype, &recipe.id_dtype}) {
    if (largest_value(*dtype) <= std::max(recipe.rows, recipe.source_rows)) *dtype = DType::kInt32;
  }
  if (recipe.destination == Destination::kInPlace) {
    if (is_scatter(op) && op != Operator::kScatterNd) {
      recipe.layouts.data = recipe.layouts.out;
    } else {
      recipe.destination = Destination::kOut;
    }
  }
  return recipe;
}

class Builder {
 public:
  explicit Builder(const Case& recipe)
      : recipe_(without_conflicts(recipe)),
        layouts_(recipe_.layouts),
        random_(recipe.seed),
        call_{.op = recipe_.op,
              .reduce = recipe_.reduce,
              .bounds = recipe_.bounds,
              .use_locking = recipe_.use_locking} {}

  Call build() {
    choose_row();
    if (is_segment(call_.op)) {
      add_segment_inputs();
    } else if (call_.op == Operator::kGatherDot) {
      add_dot_inputs();
    } else {
      add_scatter_or_gather_inputs();
    }
    call_.fill = recipe_.dtype == DType::kBool ? 1 : random_.between(0, 100);
    add_outputs();
    if (out_gives_segments()) call_.num_segments.reset();
    return call_;
  }

 private:
  /// The axes that an index argument takes up in its table, and those of its entries.
  struct Axes {
    Dims table;
    Dims batch;
  };

  /// Where an index argument goes, and how it is written.
  struct Slot {
    std::optional<Array>& array;
    Grouped& grouped;
    Form form;
    Spelling spelling;
  };

  Slot index_slot() {
    return {call_.indices,
            call_.grouped_indices,
            recipe_.index_form,
            {recipe_.index_dtype, layouts_.indices, strays(recipe_.bounds)}};
  }
  Slot id_slot() {
    return {call_.segment_ids,
            call_.grouped_ids,
            recipe_.id_form,
            {recipe_.id_dtype, layouts_.segment_ids, strays(recipe_.bounds)}};
  }
  Bounds strays(Bounds bounds) const { return recipe_.strays ? bounds : Bounds::kRaise; }

  bool out_gives_segments() const {
    return !recipe_.gives_num_segments && recipe_.destination != Destination::kFresh &&
           call_.op != Operator::kSoftmax;
  }
  bool counts_segments() const {
    return !recipe_.gives_num_segments && !out_gives_segments() && recipe_.bounds != Bounds::kWrap;
  }

  Array values(const Dims& shape, Layout layout) {
    return random_values(recipe_.dtype, shape, layout, recipe_.values, random_);
  }

  std::vector<std::int64_t> named_rows(std::int64_t rows) {
    return random_rows(recipe_.entries, rows, recipe_.spread, recipe_.order, random_);
  }

  void choose_row() {
    const bool is_dot = call_.op == Operator::kGatherDot;
    const bool has_heads =
        recipe_.weights == Weights::kPerHead && (takes_weights(call_.op) || is_dot);
    const int rank = std::max(recipe_.row_rank, is_dot ? 1 : 0) + (has_heads ? 1 : 0);
    if (!is_nd(call_.op) || recipe_.depth < kMaxRank) row_ = factor(recipe_.columns, rank, random_);
    if (!has_axis(call_.op)) return;
    call_.axis = std::clamp(recipe_.axis, -row_.size() - 1, row_.size());
    axis_ = call_.axis < 0 ? call_.axis + row_.size() + 1 : call_.axis;
  }

  /// A row's axes, with these at the place of the indexed one.
  Dims around(const Dims& middle) const {
    return slice(row_, 0, axis_) + middle + slice(row_, axis_, row_.size());
  }

  /// An argument with one index for each entry, or Groups. It names `named` of `rows` rows.
  Axes add_slices(Slot slot, std::vector<std::int64_t> named, std::int64_t rows,
                  const Dims& batch) {
    if (slot.form == Form::kArray) {
      slot.array = spell_rows(named, {rows}, batch, slot.spelling, random_);
      return {{rows}, batch};
    }
    const Dims entries = {recipe_.entries};
    const Bounds bounds = recipe_.groups_bounds;
    slot.grouped = {slot.form, {.compact = recipe_.compact, .bounds = bounds}};
    slot.spelling.strays = strays(bounds);
    if (slot.form == Form::kOffsets) {
      slot.array = spell_offsets(named, rows, slot.spelling);
    } else if (slot.form == Form::kCoords) {
      const int depth = std::clamp(recipe_.depth, 1, kMaxRank - row_.size());
      slot.grouped.shape = factor(rows, depth, random_);
      const Dims shape = factor(recipe_.entries, recipe_.batch_rank, random_) + Dims{depth};
      slot.array = spell_rows(named, slot.grouped.shape, shape, slot.spelling, random_);
    } else {
      const bool is_wide = item_size(slot.spelling.dtype) == 8;
      const std::int64_t gap = recipe_.compact && is_wide && random_.one_in(2) ? 7'777'777'777 : 1;
      for (std::int64_t& row : named) row *= gap;
      const bool counts = !recipe_.gives_num_segments && bounds != Bounds::kWrap && rows > 0;
      if (!counts) slot.grouped.options.num_segments = rows * gap;
      slot.spelling.only_negative_strays = counts;
      slot.array = spell_rows(named, {rows * gap}, entries, slot.spelling, random_);
    }
    return {reference_groups(*slot.array, slot.grouped).shape, entries};
  }

  Axes add_tuples() {
    const Dims batch = factor(recipe_.entries, recipe_.batch_rank, random_);
    if (call_.op == Operator::kGatherNd) {
      const int room = kMaxRank - recipe_.depth - row_.size();
      call_.batch_dims = std::min({recipe_.batch_dims, batch.size(), room});
    }
    const Dims tables = slice(batch, 0, call_.batch_dims);
    const std::int64_t table_count = std::max<std::int64_t>(product(tables), 1);
    const std::int64_t rows = (recipe_.rows + table_count - 1) / table_count;
    const Dims limits = factor(rows, recipe_.depth, random_);
    call_.indices = spell_rows(named_rows(rows), limits, batch + Dims{recipe_.depth},
                               index_slot().spelling, random_);
    return {tables + limits, batch};
  }

  /// Each line of indices along the axis is drawn by itself.
  void add_element_indices() {
    Dims shape = around({recipe_.entries});
    Dims stored = shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (axis == axis_ || shape[axis] == 0) continue;
      if (recipe_.smaller_indices && !random_.one_in(3))
        shape[axis] = 1 + random_.below(shape[axis]);
      const bool is_broadcast = recipe_.broadcast == Broadcast::kAll ||
                                (recipe_.broadcast == Broadcast::kSome && random_.one_in(2));
      stored[axis] = is_broadcast ? 1 : shape[axis];
    }
    const std::int64_t inner = product(slice(stored, axis_ + 1, stored.size()));
    std::vector<std::int64_t> named(product(stored));
    for (std::int64_t line = 0; line < product(slice(stored, 0, axis_)) * inner; ++line) {
      const std::vector<std::int64_t> rows = named_rows(recipe_.rows);
      for (std::int64_t i = 0; i < recipe_.entries; ++i) {
        named[(line / inner * recipe_.entries + i) * inner + line % inner] = rows[i];
      }
    }
    call_.indices = spell_rows(named, {recipe_.rows}, stored, index_slot().spelling, random_)
                        .broadcast_to(shape);
  }

  void add_scatter_or_gather_inputs() {
    const bool is_grouped = recipe_.index_form != Form::kArray;
    const bool has_elements = is_elementwise(call_.op) && !is_grouped;
    Axes axes = {{recipe_.rows}, {recipe_.entries}};
    if (has_elements) {
      add_element_indices();
    } else if (is_nd(call_.op) && !is_grouped) {
      axes = add_tuples();
    } else {
      const Dims batch = factor(recipe_.entries, recipe_.batch_rank, random_);
      axes = add_slices(index_slot(), named_rows(recipe_.rows), recipe_.rows, batch);
      // Dense Groups may leave the last rows of a table out.
      if (recipe_.index_form == Form::kIds && !recipe_.compact) axes.table = {recipe_.rows};
    }
    call_.shape = around(axes.table);
    if (call_.op != Operator::kScatterNd) call_.data = values(call_.shape, layouts_.data);
    if (is_gather(call_.op)) return;
    const Dims shape = has_elements ? call_.indices->shape() : around(axes.batch);
    const bool is_scalar = recipe_.scalar_updates && !axes.batch.empty();
    call_.updates = values(is_scalar ? Dims{} : shape, layouts_.updates);
  }

  /// `data` and `indices`, for an operator that has a second index argument.
  void add_source_table() {
    const std::int64_t rows = recipe_.source_rows;
    const Axes axes =
        add_slices(index_slot(),
                   random_rows(recipe_.entries, rows, Spread::kUniform, Order::kShuffled, random_),
                   rows, {recipe_.entries});
    call_.data = values(axes.table + row_, layouts_.data);
  }

  void add_dot_inputs() {
    add_source_table();
    const Axes axes =
        add_slices(id_slot(), named_rows(recipe_.rows), recipe_.rows, {recipe_.entries});
    call_.updates = values(axes.table + row_, layouts_.updates);
  }

  void add_segment_inputs() {
    const Dims entries = {recipe_.entries};
    Slot ids = id_slot();
    if (is_sparse(call_.op)) {
      add_source_table();
      // Half of the sorted cases keep their ids sorted, and stray in `indices` only.
      if (recipe_.order != Order::kShuffled && random_.one_in(2))
        ids.spelling.strays = Bounds::kRaise;
    } else {
      call_.data = values(around(entries), layouts_.data);
    }
    // A large id would be counted, not dropped.
    ids.spelling.only_negative_strays = counts_segments();
    call_.num_segments =
        product(add_slices(ids, named_rows(recipe_.rows), recipe_.rows, entries).table);
    if (counts_segments()) call_.num_segments.reset();

    if (recipe_.weights == Weights::kNone || !takes_weights(call_.op)) return;
    const bool is_wider = recipe_.accumulator_weights && item_size(recipe_.dtype) == 2;
    const bool has_heads = recipe_.weights == Weights::kPerHead;
    const Dims heads = slice(row_, 0, has_heads ? random_.between(1, row_.size()) : 0);
    call_.weights =
        random_values(is_wider ? DType::kFloat32 : recipe_.dtype, entries + heads, layouts_.weights,
                      random_.one_in(2) ? Values::kOrdinary : recipe_.values, random_);
  }

  void add_outputs() {
    const Positions positions = recipe_.positions;
    call_.return_arg = positions == Positions::kReturned || positions == Positions::kBoth;
    if (positions >= Positions::kArgOut) {
      call_.arg_out = Array(DType::kInt64, result_shape(call_), layouts_.arg_out);
    }
    const bool in_place = recipe_.destination == Destination::kInPlace;
    if (recipe_.destination != Destination::kFresh) {
      call_.out =
          in_place ? *call_.data : Array(result_dtype(call_), result_shape(call_), layouts_.out);
    }

    std::optional<Array>* input = overlapped_input();
    const bool with_arg_out = recipe_.overlaps_arg_out && call_.arg_out;
    std::optional<Array>& output = with_arg_out ? call_.arg_out : call_.out;
    if (input == nullptr || !*input || !output) return;
    // In place, `data` takes on the bytes of what it overlaps, so they must be of its dtype.
    if (in_place && (with_arg_out ? input == &call_.data : input != &call_.updates)) return;
    const std::int64_t item = item_size(output->dtype());
    const Bytes start = pack(*output);
    const Bytes kept = pack(**input);
    Array::overlap(**input, *output,
                   random_.below(std::ssize((*input)->storage()) / item / 2 + 1) * item);
    if (!in_place || with_arg_out) return;
    output->assign(start);
    (*input)->assign(kept);
    call_.data = output;
  }

  std::optional<Array>* overlapped_input() {
    switch (recipe_.overlap) {
      case Overlap::kData:
        return &call_.data;
      case Overlap::kIndices:
        return &call_.indices;
      case Overlap::kUpdatesOrIds:
        return is_segment(call_.op) ? &call_.segment_ids : &call_.updates;
      case Overlap::kWeights:
        return call_.op == Operator::kGatherDot ? &call_.segment_ids : &call_.weights;
      default:
        return nullptr;
    }
  }

  const Case recipe_;
  const Layouts& layouts_;
  Random random_;
  Call call_;
  Dims row_;
  int axis_ = 0;  ///< The place of the indexed axes among those of `row_`.
};

}  // namespace

Call build(const Case& recipe) { return Builder(recipe).build(); }

}  // namespace strew::test
