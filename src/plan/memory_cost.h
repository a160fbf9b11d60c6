// Estimates of the nanoseconds that one worker takes to reach bytes, by cache level and layout.
#pragma once

#include <algorithm>

#include "plan/schedule.h"
#include "plan/tuning.h"

namespace strew::plan {

inline constexpr double kLine = kCacheLine;

inline double real(std::int64_t count) { return static_cast<double>(count); }

/// The mean cost of a line among `footprint` bytes that one worker goes over again and again.
inline double line_cost(const Machine& machine, const LineCosts& costs, double footprint) {
  const double held = kTuning.usable_cache / (footprint + 1);
  const auto missed = [&](std::int64_t cache) { return std::max(0.0, 1 - held * real(cache)); };
  return costs.l1 + missed(machine.l1_bytes) * costs.l2 + missed(machine.l2_bytes) * costs.l3 +
         missed(machine.l3_bytes) * costs.memory;
}

/// Going through `bytes` in order, among `footprint` bytes.
inline double sweep_cost(const Machine& machine, double bytes, double footprint) {
  return bytes / kLine * line_cost(machine, kTuning.next_line, footprint);
}

/// Visiting a row at random: its first line misses, and the rest follow in order.
inline double visit_cost(const Machine& machine, double row_bytes, double footprint) {
  return line_cost(machine, kTuning.random_line, footprint) +
         sweep_cost(machine, row_bytes, footprint);
}

/// Some columns of the rows of a matrix.
class RowAccess {
 public:
  /// `rows` of them are in use.
  RowAccess(const Machine& machine, Layout layout, double rows, double columns, double item_bytes)
      : machine_(machine),
        layout_(layout),
        rows_(rows),
        columns_(columns),
        bytes_(columns * item_bytes),
        span_(layout == Layout::kDense || layout == Layout::kColumnMajor ? bytes_ : 2 * bytes_) {}

  /// Reaching each row in turn.
  double in_order() const { return sweep_cost(machine_, span_, rows_ * span_); }

  /// Reaching one of `touched` rows.
  double at_random(double touched) const {
    if (layout_ != Layout::kColumnMajor) {
      return visit_cost(machine_, span_, std::min(rows_ * span_, touched * (span_ + kLine)));
    }
    const double footprint = std::min(rows_ * span_, touched * columns_ * kLine);
    return columns_ * kTuning.column_major_line *
           line_cost(machine_, kTuning.random_line, footprint);
  }

  /// The arithmetic of making a row dense.
  double packing(bool in_order) const {
    if (layout_ == Layout::kDense) return 0;
    if (layout_ == Layout::kUneven) return columns_ * kTuning.uneven_element;
    if (bytes_ > 16 && layout_ == Layout::kAlternate) return bytes_ * kTuning.alternate_byte;
    if (bytes_ >= 16 && layout_ == Layout::kColumnMajor && in_order) {
      return bytes_ * kTuning.transposed_byte;
    }
    return columns_ * kTuning.packed_element;
  }

  /// Reading or writing all the rows.
  double whole() const { return rows_ * (in_order() + packing(true)); }

 private:
  const Machine& machine_;
  Layout layout_;
  double rows_;
  double columns_;
  double bytes_;
  double span_;  ///< With the gaps.
};

}  // namespace strew::plan
