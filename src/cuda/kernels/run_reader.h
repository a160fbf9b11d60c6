// Reads the contributions of one run, and folds them.
#pragma once

#include "cuda/kernels/totals.h"

namespace strew::cuda {

/// Problem::sources, for entries that are known to be in bounds.
struct Lookup {
  const std::byte* base = nullptr;
  std::int64_t stride = 0;
  std::int64_t rows = 0;
  int bytes = 0;
  bool is_signed = false;

  /// For regular indices into under 2^31 rows, whose low 32 bits tell all.
  STREW_PORTABLE std::uint32_t narrow_row(std::uint32_t entry) const {
    const auto index = read_input<std::int32_t>(base + entry * stride);
    return static_cast<std::uint32_t>(index < 0 ? index + rows : index);
  }

  STREW_PORTABLE std::int64_t row(std::int64_t entry) const {
    const std::uint64_t index = read_unaligned(base + entry * stride, bytes);
    const int unused = 64 - 8 * bytes;
    const std::int64_t extended = static_cast<std::int64_t>(index << unused) >> unused;
    return is_signed && extended < 0 ? extended + rows : static_cast<std::int64_t>(index);
  }
};

/// Where the contributions come from. An id names each: an entry if `lookup` has a base, as it does
/// whenever there are weights, and otherwise a row of `source`.
struct Input {
  Table source;
  std::uint64_t mask = 0;  ///< See Mirror.
  /// Whether several rows can be loaded at once. That takes regular tables, and a lookup only if
  /// there are weights and it has narrow rows.
  bool batches = false;
  bool accumulator_weights = false;  ///< Else they have the type of the source.
  Lookup lookup = {};
  Table weights = {};
};

/// Reads one run of some columns. Only the arithmetic is serial: the loads of kBatch rows, and the
/// ids of the next kBatch, are in flight together.
template <class Rule, int kLanes, int kBatch, bool kSourceIsShared = false>
class RunReader {
  using Sums = Totals<Rule, kLanes>;
  using Acc = typename Rule::Acc;
  using Values = typename Sums::Values;
  using Storage = typename Values::Storage;
  using Weight = Packet<typename Rule::In, 1>;
  using AccumulatorWeight = Packet<Acc, 1>;
  static constexpr bool kWeighs = Sums::kWeighs;
  /// Where a load brings one value, checking for the end of the run would double the work.
  static constexpr bool kWholeBatches = (kLanes == 1 || kSourceIsShared) && Sums::kDivides;

 public:
  STREW_PORTABLE RunReader(const Input& input, const Table& source, Order ids, std::int64_t column,
                           std::int64_t columns_per_head = 0)
      : input_(input),
        source_(source),
        ids_(ids.ids),
        values_(kSourceIsShared ? source.column_base(column)
                                : in_registers(source.column_base(column))),
        weights_(kWeighs ? input.weights.column_base(column / columns_per_head) : nullptr) {}

  /// Calls take(values, weight, position) for each position of `run`, in order.
  template <class Take>
  STREW_PORTABLE void read(Span run, Take take) const {
    read(run, take, [] {});
  }

  /// meanwhile() is called before the first take(), and maybe again. The first rows are in flight
  /// by then, so one wait serves them and what it loads.
  template <class Take, class Meanwhile>
  STREW_PORTABLE void read(Span run, Take take, Meanwhile meanwhile) const {
    if (!kSourceIsShared && !input_.batches) {
      meanwhile();
      STREW_NO_UNROLL
      for (Position position = run.begin; position < run.end; ++position) read_one(position, take);
      return;
    }
    Several<std::uint32_t, kBatch> ids;
    read_ids(run.begin, run.end, ids);
    if constexpr (kWholeBatches) {
      if (run.size() >= 2 * kBatch) meanwhile();
      STREW_NO_UNROLL
      for (; run.size() >= 2 * kBatch; run.begin += kBatch) {
        Several<Values, kBatch> values;
        Several<Acc, kBatch> factors;
        read_rows(ids, kBatch, values, factors);
        read_ids(run.begin + kBatch, ids);
        STREW_UNROLL
        for (int k = 0; k < kBatch; ++k) take(values[k] ^ input_.mask, factors[k], run.begin + k);
      }
    }
    STREW_NO_UNROLL
    for (Position position = run.begin; position < run.end; position += kBatch) {
      const Position left = run.end - position;
      Several<Values, kBatch> values;
      Several<Acc, kBatch> factors;
      read_rows(ids, left, values, factors);
      if (left > kBatch) read_ids(position + kBatch, run.end, ids);
      meanwhile();
      STREW_UNROLL
      for (int k = 0; k < kBatch; ++k) {
        if (static_cast<Position>(k) == left) break;
        take(values[k] ^ input_.mask, factors[k], position + k);
      }
    }
  }

 private:
  STREW_PORTABLE void read_ids(Position first, Several<std::uint32_t, kBatch>& ids) const {
    STREW_UNROLL
    for (int k = 0; k < kBatch; ++k) ids[k] = ids_ != nullptr ? (ids_ + first)[k] : first + k;
  }

  STREW_PORTABLE void read_ids(Position first, Position end,
                               Several<std::uint32_t, kBatch>& ids) const {
    STREW_UNROLL
    for (int k = 0; k < kBatch; ++k) {
      ids[k] = first + k;
      if (ids_ != nullptr && first + k < end) ids[k] = (ids_ + first)[k];
    }
  }

  STREW_PORTABLE void read_rows(const Several<std::uint32_t, kBatch>& ids, Position count,
                                Several<Values, kBatch>& values,
                                Several<Acc, kBatch>& factors) const {
    Several<std::uint32_t, kBatch> rows;
    STREW_UNROLL
    for (int k = 0; k < kBatch; ++k) {
      rows[k] = ids[k];
      factors[k] = {};
      if constexpr (kWeighs) {
        // The first entry stands in for those past the end, so that no load waits for a branch.
        const std::uint32_t entry = static_cast<Position>(k) < count ? ids[k] : ids[0];
        rows[k] = input_.lookup.narrow_row(entry);
        factors[k] = weight_at<true>(weights_ + entry * input_.weights.row_stride);
      }
    }
    STREW_UNROLL
    for (int k = 0; k < kBatch; ++k) {
      values[k] = {};
      if (static_cast<Position>(k) >= count) continue;
      const std::byte* address = values_ + rows[k] * source_.row_stride;
      values[k] = {kSourceIsShared ? cuda::read<Storage>(address) : read_input<Storage>(address)};
    }
  }

  template <class Take>
  STREW_PORTABLE void read_one(Position position, Take& take) const {
    const std::int64_t id = Order{ids_}[position];
    const std::int64_t row = input_.lookup.base != nullptr ? input_.lookup.row(id) : id;
    Acc factor = {};
    if constexpr (kWeighs) factor = weight_at<false>(weights_ + input_.weights.row_offset(id));
    const Values values = {source_.get<Storage>(values_ + source_.row_offset(row))};
    take(values ^ input_.mask, factor, position);
  }

  template <bool kAligned>
  STREW_PORTABLE Acc weight_at(const std::byte* address) const {
    if (sizeof(Weight) < sizeof(Acc) && input_.accumulator_weights) {
      return read_weight<AccumulatorWeight, kAligned>(address)[0];
    }
    return Rule::widen(read_weight<Weight, kAligned>(address)[0]);
  }

  template <class Single, bool kAligned>
  STREW_PORTABLE Single read_weight(const std::byte* address) const {
    using Bits = typename Single::Storage;
    return {kAligned ? read_input<Bits>(address) : input_.weights.get<Bits>(address)};
  }

  const Input& input_;
  const Table& source_;
  const std::uint32_t* ids_;
  const std::byte* values_;
  const std::byte* weights_;
};

/// The totals of a run that is not empty. The first of a row begins from the row's start value.
template <class Rule, int kLanes, int kBatch, bool kSourceIsShared = false>
STREW_PORTABLE Totals<Rule, kLanes> total_of_run(const Input& input, const Table& source,
                                                 const Output& output, Order ids, Span run,
                                                 bool is_first, std::int64_t row,
                                                 std::int64_t column) {
  Totals<Rule, kLanes> totals;
  totals.clear();
  const std::byte* start = output.start_at(row, column);
  bool resumes = is_first && !output.starts_from_identity;
  RunReader<Rule, kLanes, kBatch, kSourceIsShared>(input, source, ids, column,
                                                   output.columns_per_head)
      .read(
          run,
          [&](auto values, auto factor, Position position) {
            totals.add(values, factor, position, output);
          },
          [&] {
            if (resumes) totals.resume(output, start);
            resumes = false;
          });
  return totals;
}

}  // namespace strew::cuda
