#include "support/case.h"

#include <algorithm>
#include <sstream>
#include <string_view>

#include "support/elements.h"
#include "support/random.h"

namespace strew::test {
namespace {

DType random_index_dtype(Random& random) {
  return random.one_in(6) ? random.pick(kIntegerDTypes)
                          : random.pick({DType::kInt32, DType::kInt64});
}

Layouts random_layouts(Random& random) {
  const auto draw = [&](Layout last) {
    return random.one_in(2) ? Layout::kContiguous : random.up_to(last);
  };
  return {draw(kLastLayout), draw(kLastLayout),         draw(kLastLayout),        draw(kLastLayout),
          draw(kLastLayout), draw(kLastWritableLayout), draw(kLastWritableLayout)};
}

/// The word for an enumerator, out of those for all of them.
template <class Enum>
std::string word(Enum value, const std::string& words) {
  std::istringstream stream(words);
  std::string found;
  for (int i = 0; i <= static_cast<int>(value); ++i) stream >> found;
  return found;
}

}  // namespace

Case random_case(std::uint64_t seed, std::int64_t elements) {
  Random random(~seed);
  Case recipe;
  recipe.seed = seed;
  recipe.op = random.pick(kAllOperators);
  do {
    recipe.dtype = random.one_in(3) ? random.pick(kFloatDTypes) : random.pick(kAllDTypes);
  } while (!accepts(recipe.op, recipe.dtype));

  recipe.columns = random.log_uniform(random.one_in(4) ? elements / 8 : 80);
  const std::int64_t height = std::max<std::int64_t>(elements / recipe.columns, 1);
  recipe.entries = random.one_in(3) ? random.log_uniform(height) : 1 + random.below(height);
  recipe.rows = random.log_uniform(height);
  recipe.source_rows = random.log_uniform(height);
  if (random.one_in(2)) {
    recipe.batch_rank = random.between(0, 3);
    recipe.depth = random.pick({0, 1, 1, 2, 2, 2, 3, 3, 4, 4});
    recipe.row_rank = random.between(0, 3);
    recipe.batch_dims = random.between(0, 2);
  }

  recipe.index_dtype = random_index_dtype(random);
  recipe.id_dtype = random.one_in(2) ? recipe.index_dtype : random_index_dtype(random);
  recipe.spread = random.one_in(3) ? Spread::kUniform : random.up_to(Spread::kOneLongRow);
  recipe.order = random.up_to(Order::kNearlySorted);
  recipe.bounds = random.up_to(Bounds::kDrop);
  recipe.strays = !random.one_in(3);

  recipe.values = random.one_in(3) ? Values::kOrdinary : random.up_to(Values::kSpecial);
  recipe.scalar_updates = random.one_in(12);
  recipe.weights = random.one_in(3) ? Weights::kNone : random.up_to(Weights::kPerHead);
  recipe.accumulator_weights = random.one_in(2);
  recipe.gives_num_segments = !random.one_in(3);

  recipe.destination = random.up_to(Destination::kInPlace);
  if (random.one_in(6)) recipe.overlap = random.up_to(Overlap::kWeights);
  if (random.one_in(2)) recipe.layouts = random_layouts(random);
  recipe.overlaps_arg_out = random.one_in(2);
  recipe.use_locking = random.one_in(8);
  return with_random_options(recipe);
}

Case with_random_options(Case recipe) {
  Random random(Random(recipe.seed).bits());
  recipe.reduce = random.up_to(Reduce::kMin);
  if (random.one_in(2)) recipe.positions = random.up_to(Positions::kBoth);
  if (has_axis(recipe.op) && random.one_in(2)) {
    if (recipe.row_rank == 1) recipe.row_rank = random.between(1, 2);
    recipe.axis = random.between(-recipe.row_rank - 1, recipe.row_rank);
  }
  recipe.broadcast = random.up_to(Broadcast::kAll);
  recipe.smaller_indices = random.one_in(4);
  if (random.one_in(4)) recipe.index_form = random.up_to(Form::kCoords);
  if (random.one_in(2)) recipe.id_form = random.up_to(Form::kCoords);
  recipe.compact = random.one_in(3);
  recipe.groups_bounds = random.up_to(Bounds::kDrop);
  return recipe;
}

std::vector<Case> in_every_dtype(Operator op, std::span<const Case> shapes) {
  Random random(static_cast<int>(op));
  std::vector<Case> cases;
  for (const DType dtype : kAllDTypes) {
    if (!accepts(op, dtype)) continue;
    for (Case recipe : shapes) {
      recipe.op = op;
      recipe.dtype = dtype;
      recipe.values = random.pick({Values::kOrdinary, Values::kRareSpecial});
      recipe.destination = random.up_to(Destination::kInPlace);
      recipe.seed = random.bits();
      cases.push_back(with_random_options(recipe));
    }
  }
  return cases;
}

std::string to_string(const Case& recipe) {
  const auto layout = [](Layout value) {
    return word(value,
                "contiguous unaligned padded_rows padded_axes spaced reversed_rows reversed "
                "transposed odd_strides broadcast_rows broadcast_columns");
  };
  const Layouts& layouts = recipe.layouts;
  std::ostringstream text;
  text << name(recipe.op) << ' ' << name(recipe.dtype) << " seed=" << recipe.seed
       << " reduce=" << word(recipe.reduce, "update add sub mul max min")
       << "\n  entries=" << recipe.entries << " rows=" << recipe.rows
       << " columns=" << recipe.columns << " source_rows=" << recipe.source_rows
       << " batch_rank=" << recipe.batch_rank << " depth=" << recipe.depth
       << " row_rank=" << recipe.row_rank << " batch_dims=" << recipe.batch_dims
       << "\n  axis=" << recipe.axis << " broadcast=" << word(recipe.broadcast, "none some all")
       << " smaller_indices=" << recipe.smaller_indices
       << " index_form=" << word(recipe.index_form, "array ids offsets coords")
       << " id_form=" << word(recipe.id_form, "array ids offsets coords")
       << " compact=" << recipe.compact
       << " groups_bounds=" << word(recipe.groups_bounds, "raise wrap drop")
       << "\n  index_dtype=" << name(recipe.index_dtype) << " id_dtype=" << name(recipe.id_dtype)
       << " spread=" << word(recipe.spread, "uniform zipf hot one_row distinct one_long_row")
       << " order=" << word(recipe.order, "shuffled sorted nearly_sorted")
       << " bounds=" << word(recipe.bounds, "raise wrap drop") << " strays=" << recipe.strays
       << "\n  values="
       << word(recipe.values, "ordinary factors cancelling tiny rare_special special")
       << " scalar_updates=" << recipe.scalar_updates
       << " weights=" << word(recipe.weights, "none per_entry per_head")
       << " accumulator_weights=" << recipe.accumulator_weights
       << " gives_num_segments=" << recipe.gives_num_segments
       << "\n  destination=" << word(recipe.destination, "fresh out in_place")
       << " overlap=" << word(recipe.overlap, "none data indices updates_or_ids weights")
       << " overlaps_arg_out=" << recipe.overlaps_arg_out
       << " positions=" << word(recipe.positions, "none returned arg_out both")
       << " use_locking=" << recipe.use_locking << "\n  layouts: data=" << layout(layouts.data)
       << " indices=" << layout(layouts.indices) << " updates=" << layout(layouts.updates)
       << " segment_ids=" << layout(layouts.segment_ids) << " weights=" << layout(layouts.weights)
       << " out=" << layout(layouts.out) << " arg_out=" << layout(layouts.arg_out);
  return text.str();
}

}  // namespace strew::test
