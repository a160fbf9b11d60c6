// The running totals of one thread: how they start, take in a run, and end up in the output.
#pragma once

#include <cmath>

#include "core/problem.h"
#include "core/rules.h"
#include "cuda/kernels/groups.h"
#include "cuda/kernels/located.h"
#include "cuda/kernels/packet.h"
#include "cuda/kernels/table.h"

namespace strew::cuda {

struct Output {
  Table out;
  Table start = {};        ///< `out` itself or Problem::data; with no base, `fill`.
  std::uint64_t fill = 0;  ///< An element, repeated.
  /// The start value is then only for rows without contributions.
  bool starts_from_identity = false;
  std::uint64_t mask = 0;  ///< See Mirror.
  Divisor divisor = Divisor::kNone;
  std::int64_t columns = 0;
  /// 0 without weights.
  std::int64_t columns_per_head = 0;
  /// With a base if the positions of a max are sought.
  Table positions = {};
  EntryShape entry_shape = {};
  Order order = {};  ///< Of the entries, for results that name them.

  STREW_PORTABLE bool finds_positions() const { return positions.base != nullptr; }
  STREW_PORTABLE void put_position(std::int64_t row, std::int64_t column,
                                   std::int64_t position) const {
    positions.put(positions.at(row, column), static_cast<std::uint64_t>(position));
  }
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
    if (output.start.base == nullptr) return Results{} ^ output.fill;
    return {output.start.get<typename Results::Storage>(address)};
  }

  STREW_PORTABLE void resume(const Output& output, const std::byte* address) {
    const Results start = read_start(output, address) ^ output.mask;
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = Rule::resume(start[lane]);
  }

  STREW_PORTABLE void add(Values values, [[maybe_unused]] Acc factor,
                          [[maybe_unused]] Position position, const Output& output) {
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      if constexpr (kIsLocated<Rule>) {
        lanes[lane] = Rule::join(lanes[lane], Rule::found(values[lane], position));
      } else {
        Acc value = Rule::widen(values[lane]);
        if constexpr (kWeighs) value *= factor;
        lanes[lane] = Rule::combine(lanes[lane], value);
      }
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
    output.out.put(output.out.at(row, column), (results() ^ output.mask).storage);
    if constexpr (kIsLocated<Rule>) {
      STREW_NO_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const Position after = lanes[0].after;
        output.put_position(row, column + lane,
                            after == 0 ? -1 : output.entry_shape.position(output.order[after - 1]));
        shift_in(lanes, {});
      }
    }
  }

  STREW_PORTABLE Results results() const {
    Results narrowed = {};
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) narrowed.set(lane, Rule::narrow(lanes[lane]));
    return narrowed;
  }

  /// Writes the result of a row without contributions.
  STREW_PORTABLE static void keep(const Output& output, std::int64_t row, std::int64_t column) {
    if constexpr (kIsLocated<Rule>) {
      STREW_NO_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) output.put_position(row, column + lane, -1);
    }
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

  /// Takes up the lanes that a slot holds.
  STREW_PORTABLE void restore(Slots slots, std::int64_t slot, std::int64_t column) {
    const Acc* totals = slots.at<Acc>(slot, column);
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = totals[lane];
  }
};

}  // namespace strew::cuda
