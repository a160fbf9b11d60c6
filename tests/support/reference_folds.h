// The reference's arithmetic: what one output element makes of its contributions.
#pragma once

#include <strew/operators.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "core/exponential.h"
#include "support/elements.h"

namespace strew::test {

/// The run rule, for a list that is not empty.
template <class Acc, class Step>
Acc fold_in_runs(Acc start, std::vector<Acc> list, Step step) {
  constexpr std::size_t kRun = 256;
  list[0] = step(start, list[0]);
  while (list.size() > 1) {
    std::size_t runs = 0;
    for (std::size_t first = 0; first < list.size(); first += kRun) {
      Acc total = list[first];
      for (std::size_t i = first + 1; i < std::min(first + kRun, list.size()); ++i) {
        total = step(total, list[i]);
      }
      list[runs++] = total;
    }
    list.resize(runs);
  }
  return list[0];
}

template <class Acc>
Acc sum_in_runs(std::vector<Acc> list) {
  return fold_in_runs(Acc{0}, std::move(list), std::plus());
}

/// Whether `a` takes the place of `b` as the max or min so far.
inline bool beats(Reduce reduce, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  if (reduce == Reduce::kMin) std::swap(a, b);
  return a > b || (a == b && !std::signbit(a) && std::signbit(b));
}

inline bool beats(Reduce reduce, Kind kind, std::int64_t a, std::int64_t b) {
  if (reduce == Reduce::kMin) std::swap(a, b);
  return kind == Kind::kSigned ? a > b
                               : static_cast<std::uint64_t>(a) > static_cast<std::uint64_t>(b);
}

inline std::int64_t wrapping_step(Reduce reduce, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  return static_cast<std::int64_t>(reduce == Reduce::kMul   ? x * y
                                   : reduce == Reduce::kSub ? x - y
                                                            : x + y);
}

/// Turns a list that is not empty into its softmax, and returns its logsumexp.
template <class Acc>
Acc take_softmax(std::vector<Acc>& list) {
  Acc most = list[0];
  for (const Acc value : list) most = beats(Reduce::kMax, value, most) ? value : most;
  if (!std::isfinite(most)) {
    std::fill(list.begin(), list.end(), most < 0 ? 0 : std::numeric_limits<Acc>::quiet_NaN());
    return most;
  }
  for (Acc& value : list) value = exp_of_nonpositive(value - most);
  const Acc sum = sum_in_runs(list);
  for (Acc& value : list) value /= sum;
  return most + log_of_sum(sum);
}

/// The sum of a dot product's terms.
template <class Acc>
Acc sum_in_partials(const std::vector<Acc>& terms) {
  std::array<Acc, 32> partials = {};
  for (std::size_t j = 0; j < terms.size(); ++j) partials[j % partials.size()] += terms[j];
  for (std::size_t half = partials.size() / 2; half > 0; half /= 2) {
    for (std::size_t j = 0; j < half; ++j) partials[j] += partials[j + half];
  }
  return partials[0];
}

}  // namespace strew::test
