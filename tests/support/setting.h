// The ways to run one call on the CPU, none of which may change a bit.
#pragma once

#include <strew/context.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "support/random.h"

namespace strew::test {

inline constexpr std::array kWorkerCounts = {1, 2, 3, 7, 64};
inline constexpr std::array kAllStrategies = {Strategy::kFullLoad,      Strategy::kGrid,
                                              Strategy::kSplitByColumn, Strategy::kSplitByIndex,
                                              Strategy::kOwnedRows,     Strategy::kPrivateCopies};

/// With tiny caches, a small call takes the paths that are meant for large ones.
enum class Caches : std::uint8_t { kUsual, kTiny };

struct Setting {
  Strategy strategy = Strategy::kAuto;
  Rules rules = Rules::kMeasured;
  int workers = 1;
  Caches caches = Caches::kUsual;
  Isa isa = widest_isa();
  bool openmp = false;  ///< Otherwise a ShuffledPool runs the tasks.

  /// With the default pool, scratch and results. The machine is a described one, so that a test
  /// meets the same plans everywhere.
  Context context() const;
};

std::string to_string(const Setting& setting);

/// Those that this build has and this CPU can run.
std::vector<Isa> available_isas();

/// The measured rules, the published rules and each forced strategy.
std::vector<Setting> every_planning(int workers, Caches caches = Caches::kUsual);

/// Planning x instruction set x kWorkerCounts, with both kinds of cache.
std::vector<Setting> every_setting();

/// `count` draws, which reach worker counts up to 256.
std::vector<Setting> random_settings(int count, Random& random);

}  // namespace strew::test
