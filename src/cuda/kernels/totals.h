// The running totals of one thread: how they start, take in a run, and end up in the output.
#pragma once

#include <cmath>

#include "core/problem.h"
#include "core/rules.h"
#include "cuda/kernels/groups.h"
#include "cuda/kernels/index_reader.h"
#include "cuda/kernels/packet.h"
#include "cuda/kernels/table.h"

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

struct Output {
  Table out;
  Table start = {};        ///< `out` itself or Problem::data; with no base, zeros.
  std::uint64_t mask = 0;  ///< See Mirror.
  Divisor divisor = Divisor::kNone;
  std::int64_t columns = 0;
  /// 0 without weights.
  std::int64_t columns_per_head = 0;

  STREW_PORTABLE bool is_in_place() const { return start.base == out.base; }
  STREW_PORTABLE const std::byte* start_at(std::int64_t row, std::int64_t column) const {
    return start.base == nullptr ? nullptr : start.at(row, column);
  }
  STREW_PORTABLE bool sums_weights() const {
    return columns_per_head != 0 && divisor != Divisor::kNone;
  }
  /// Where Slots has the sum of a column's weights.
  STREW_PORTABLE std::int64_t weight_column(std::int64_t column) const {
    return columns + column / columns_per_head;
  }
};

/// The totals of unfinished rows. A slot has one per column, and then one per head if weights are
/// summed. They lie in strips of columns, so that a constant step leads from slot to slot.
struct Slots {
  static constexpr int kStrip = 16;

  void* base;
  std::int64_t count;

  template <class Acc>
  STREW_PORTABLE Acc* at(std::int64_t slot, std::uint64_t column) const {
    return static_cast<Acc*>(base) + (column / kStrip * count + slot) * kStrip + column % kStrip;
  }
};

/// kLanes neighbouring columns of one output row.
template <class Rule, int kLanes>
struct Totals {
  using Acc = typename Rule::Acc;
  using Values = Packet<typename Rule::In, kLanes>;
  using Results = Packet<typename Rule::Out, kLanes>;
  static constexpr bool kWeighs = Rule::kReduction == Reduction::kWeightedAdd;
  static constexpr bool kDivides = std::floating_point<Acc> && Rule::kReduction != Reduction::kMul;

  Several<Acc, kLanes> lanes;
  Acc weight;  ///< sum(w) or sum(w * w).

  STREW_PORTABLE void clear() {
    STREW_UNROLL
    for (Acc& lane : lanes) lane = Rule::identity();
    weight = Rule::identity();
  }

  /// Of a start value at Output::start_at.
  STREW_PORTABLE static Results read_start(const Output& output, const std::byte* address) {
    if (output.start.base == nullptr) return {};
    return {output.start.get<typename Results::Storage>(address)};
  }

  STREW_PORTABLE void resume(const Output& output, const std::byte* address) {
    const Results start = read_start(output, address) ^ output.mask;
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = Rule::resume(start[lane]);
  }

  STREW_PORTABLE void add(Values values, [[maybe_unused]] Acc factor, const Output& output) {
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      Acc value = Rule::widen(values[lane]);
      if constexpr (kWeighs) value *= factor;
      lanes[lane] = Rule::combine(lanes[lane], value);
    }
    if constexpr (kWeighs)
      weight += output.divisor == Divisor::kSqrtCount ? factor * factor : factor;
  }

  /// Writes the result of a row with `count` contributions, at least one.
  STREW_PORTABLE void finish(const Output& output, std::int64_t row, std::int64_t column,
                             [[maybe_unused]] Position count) {
    if constexpr (kDivides) {
      if (output.divisor != Divisor::kNone) {
        Acc divisor = output.columns_per_head != 0 ? weight : static_cast<Acc>(count);
        if (output.divisor == Divisor::kSqrtCount) divisor = std::sqrt(divisor);
        STREW_UNROLL
        for (Acc& lane : lanes) lane = divisor == 0 ? 0 : lane / divisor;
      }
    }
    Results results = {};
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) results.set(lane, Rule::narrow(lanes[lane]));
    output.out.put(output.out.at(row, column), (results ^ output.mask).storage);
  }

  /// Writes the result of a row without contributions.
  STREW_PORTABLE static void keep(const Output& output, std::int64_t row, std::int64_t column) {
    if (output.is_in_place()) return;
    output.out.put(output.out.at(row, column),
                   read_start(output, output.start_at(row, column)).storage);
  }

  /// Leaves the totals in a slot, for a later launch to join.
  STREW_PORTABLE void save(const Output& output, Slots slots, std::int64_t slot,
                           std::int64_t column) const {
    Acc* totals = slots.at<Acc>(slot, column);
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) totals[lane] = lanes[lane];
    if constexpr (kDivides) {
      if (output.sums_weights() && column % output.columns_per_head == 0) {
        *slots.at<Acc>(slot, output.weight_column(column)) = weight;
      }
    }
  }
};

/// Folds one run of some columns. Only the arithmetic is serial: the loads of kBatch rows, and the
/// ids of the next kBatch, are in flight together.
template <class Rule, int kLanes, int kBatch, bool kSourceIsShared = false>
class RunFolder {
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
  /// If `ids` is null, each position is its own id.
  STREW_PORTABLE RunFolder(const Input& input, const Table& source, const Output& output,
                           const std::uint32_t* ids, std::int64_t column)
      : input_(input),
        source_(source),
        output_(output),
        ids_(ids),
        values_(kSourceIsShared ? source.column_base(column)
                                : in_registers(source.column_base(column))),
        weights_(kWeighs ? input.weights.column_base(column / output.columns_per_head) : nullptr) {}

  /// `run` is not empty. The first of a row begins from the row's start value.
  STREW_PORTABLE Sums fold(Span run, bool is_first, std::int64_t row, std::int64_t column) const {
    Several<std::uint32_t, kBatch> ids;
    read_ids(run.begin, run.end, ids);
    Sums totals;
    totals.clear();
    // The start value is read while the first rows are in flight, so that one wait serves all.
    const std::byte* start = output_.start_at(row, column);
    const auto resume_once = [&] {
      if (is_first) totals.resume(output_, start);
      is_first = false;
    };
    if (!kSourceIsShared && !input_.batches) {
      resume_once();
      STREW_NO_UNROLL
      for (Position position = run.begin; position < run.end; ++position) add_one(position, totals);
      return totals;
    }
    if constexpr (kWholeBatches) {
      if (run.size() >= 2 * kBatch) resume_once();
      STREW_NO_UNROLL
      for (; run.size() >= 2 * kBatch; run.begin += kBatch) {
        Several<Values, kBatch> values;
        Several<Acc, kBatch> factors;
        read_rows(ids, kBatch, values, factors);
        read_ids(run.begin + kBatch, ids);
        STREW_UNROLL
        for (int k = 0; k < kBatch; ++k) totals.add(values[k] ^ input_.mask, factors[k], output_);
      }
    }
    STREW_NO_UNROLL
    for (Position position = run.begin; position < run.end; position += kBatch) {
      const Position left = run.end - position;
      Several<Values, kBatch> values;
      Several<Acc, kBatch> factors;
      read_rows(ids, left, values, factors);
      if (left > kBatch) read_ids(position + kBatch, run.end, ids);
      resume_once();
      STREW_UNROLL
      for (int k = 0; k < kBatch; ++k) {
        if (static_cast<Position>(k) == left) break;
        totals.add(values[k] ^ input_.mask, factors[k], output_);
      }
    }
    return totals;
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
      factors[k] = 0;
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
      values[k] = {kSourceIsShared ? read<Storage>(address) : read_input<Storage>(address)};
    }
  }

  STREW_PORTABLE void add_one(Position position, Sums& totals) const {
    const std::int64_t id = ids_ != nullptr ? ids_[position] : position;
    const std::int64_t row = input_.lookup.base != nullptr ? input_.lookup.row(id) : id;
    Acc factor = 0;
    if constexpr (kWeighs) factor = weight_at<false>(weights_ + input_.weights.row_offset(id));
    const Values values = {source_.get<Storage>(values_ + source_.row_offset(row))};
    totals.add(values ^ input_.mask, factor, output_);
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
  const Output& output_;
  const std::uint32_t* ids_;
  const std::byte* values_;
  const std::byte* weights_;
};

}  // namespace strew::cuda
