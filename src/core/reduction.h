// Names the arithmetic of a fold. rules.h defines it.
#pragma once

#include <strew/dtype.h>

#include <cstdint>

#include "core/dtypes.h"

namespace strew {

/// Float sums and products fold in runs of this length. It is part of the result, not a tuning.
inline constexpr std::int64_t kRunLength = 256;

enum class Reduction : std::uint8_t {
  kAdd,
  kSub,
  kMul,
  kMax,
  kMin,
  kUpdate,       ///< The last contribution wins. A gather is an update with one each.
  kWeightedAdd,  ///< Of real floats.
  kAddAsInt64,   ///< Of bool or integers under 64 bits.
  kAddAsDouble,  ///< Of bool or integers.
  kMulAsInt64,   ///< Of bool or integers under 64 bits.
};

/// A dot product adds column j into partial j mod this, and then the upper half of the partials to
/// the lower until one is left. It is part of the result too.
inline constexpr int kDotPartials = 32;

/// What a finished sum is divided by.
enum class Divisor : std::uint8_t {
  kNone,
  kCount,      ///< With weights, sum(w).
  kSqrtCount,  ///< With weights, sqrt(sum(w * w)).
};

/// A reduction of values of one dtype. Folds that give the same bits have one spelling: complex
/// values are pairs of reals, bool scatters are uint8 max and min, and kUpdate and the reductions
/// that wrap around take unsigned integers.
struct Fold {
  Reduction reduction;
  DType dtype;

  constexpr DType out_dtype() const {
    if (reduction == Reduction::kAddAsInt64 || reduction == Reduction::kMulAsInt64) {
      return DType::kUInt64;
    }
    return reduction == Reduction::kAddAsDouble ? DType::kFloat64 : dtype;
  }

  constexpr bool multiplies() const {
    return reduction == Reduction::kMul || reduction == Reduction::kMulAsInt64;
  }

  constexpr bool selects() const {
    return reduction == Reduction::kMax || reduction == Reduction::kMin ||
           reduction == Reduction::kUpdate;
  }

  /// Whether the result depends on where runs are cut. Sums of 8- and 16-bit integers in a double
  /// are exact, so they do not.
  constexpr bool folds_in_runs() const {
    if (reduction == Reduction::kAddAsDouble) return item_size(dtype) > 2;
    return is_real_float(dtype) && !selects();
  }

  /// The type that holds an unfinished result without loss.
  constexpr DType partial_dtype() const {
    return is_half(dtype) && !selects() ? DType::kFloat32 : out_dtype();
  }

  /// The fold that combines unfinished results.
  constexpr Fold join() const {
    const Reduction arithmetic = multiplies() ? Reduction::kMul : Reduction::kAdd;
    return {selects() ? reduction : arithmetic, partial_dtype()};
  }

  friend constexpr bool operator==(Fold, Fold) = default;
};

}  // namespace strew
