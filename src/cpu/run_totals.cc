#include "cpu/run_totals.h"

#include "core/rules.h"

namespace strew::cpu {
namespace {

template <class Rule>
void drain(const Window& to, const Window& from, std::int64_t columns, bool to_is_new) {
  using T = typename Rule::Acc;
  const auto each_column = [&](std::int64_t count, std::int64_t to_step, std::int64_t from_step) {
    std::byte* const totals = to.at(0, 0);
    std::byte* const runs = from.at(0, 0);
    for (std::int64_t column = 0; column < count; ++column) {
      const T total = to_is_new ? Rule::identity() : load<T>(totals + column * to_step);
      store(totals + column * to_step, Rule::join(total, load<T>(runs + column * from_step)));
      store(runs + column * from_step, Rule::identity());
    }
  };
  if (columns == 1) return each_column(1, 0, 0);
  // With constant steps the loop is vectorised.
  to.is_dense() && from.is_dense() ? each_column(columns, sizeof(T), sizeof(T))
                                   : each_column(columns, to.step(), from.step());
}

template <class T>
Drain drain_of(Reduction join) {
  return join == Reduction::kMul ? &drain<Arithmetic<Reduction::kMul, T>>
                                 : &drain<Arithmetic<Reduction::kAdd, T>>;
}

}  // namespace

Drain drain_for(Fold fold) {
  const Fold join = fold.join();
  return join.dtype == DType::kFloat32 ? drain_of<float>(join.reduction)
                                       : drain_of<double>(join.reduction);
}

RunTotals::RunTotals(const Execution& execution, int tile, const Window& table,
                     std::int64_t columns)
    : table_(table),
      columns_(columns),
      drain_(drain_for(execution.problem.fold)),
      slots_(execution.piece<std::uint32_t>(&plan::ScratchLayout::run_totals, tile)),
      slot_count_(plan::run_total_slots(plan::most_run_totals(execution.problem))),
      has_slot_per_row_(execution.problem.rows <= slot_count_),
      records_(reinterpret_cast<plan::RunTotal*>(slots_ + slot_count_)),
      values_(reinterpret_cast<std::byte*>(records_ + plan::most_run_totals(execution.problem)),
              columns * table.item_bytes(), table.item_bytes()) {
  std::fill_n(slots_, slot_count_, 0);
}

void RunTotals::add_run(std::uint32_t row, const Window& run) {
  // With a slot for each row, none collide, and they share few cache lines.
  std::int64_t slot =
      has_slot_per_row_ ? row : static_cast<std::uint32_t>(row * 0x9e3779b1U) * slot_count_ >> 32;
  while (slots_[slot] != 0 && records_[slots_[slot] - 1].row != row)
    slot = (slot + 1) & (slot_count_ - 1);
  add(slots_[slot], row, run);
}

void RunTotals::add(std::uint32_t& record, std::uint32_t row, const Window& member) {
  const bool is_new = record == 0;
  if (is_new) {
    records_[record_count_] = {row, 0, 0};
    record = ++record_count_;
  }
  plan::RunTotal& total = records_[record - 1];
  const Window value = values_.from(record - 1, 0);
  drain_(value, member, columns_, is_new);
  if (++total.members % kRunLength == 0) add(total.next_level, row, value);
}

void RunTotals::finish() {
  // A row's records were made lowest level first, and what each holds is the last member of the
  // next.
  for (std::uint32_t record = 0; record < record_count_; ++record) {
    drain_(table_.from(records_[record].row, 0), values_.from(record, 0), columns_, false);
  }
}

}  // namespace strew::cpu
