// A Plan in words.

#include <strew/plan.h>

#include <array>
#include <sstream>

namespace strew {
namespace {

constexpr std::size_t kMostListedTiles = 8;

std::ostream& operator<<(std::ostream& stream, Range range) {
  return stream << range.begin << ':' << range.end;
}

}  // namespace

std::string_view name(Strategy strategy) {
  constexpr std::array<std::string_view, 7> kNames = {
      "auto",           "full_load",  "grid",          "split_by_column",
      "split_by_index", "owned_rows", "private_copies"};
  return kNames.at(static_cast<std::size_t>(strategy));
}

std::string to_string(const Plan& plan) {
  std::ostringstream text;
  text << name(plan.strategy) << " on " << plan.workers
       << (plan.workers == 1 ? " worker" : " workers") << (plan.sorts ? ", after a sort" : "")
       << "\n  rule:    " << plan.rule << "\n  work:    " << plan.entries << " entries into "
       << plan.rows << " rows x " << plan.columns << " columns\n  scratch: " << plan.scratch_bytes
       << " bytes\n  tiles:   " << plan.row_parts << " x " << plan.column_parts;
  for (std::size_t i = 0; i < plan.tiles.size(); ++i) {
    const Tile& tile = plan.tiles[i];
    if (i < kMostListedTiles - 1 || i + 1 == plan.tiles.size()) {
      text << "\n    worker " << tile.worker << ": entries " << tile.entries << ", rows "
           << tile.rows << ", columns " << tile.columns;
    } else if (i == kMostListedTiles - 1) {
      text << "\n    ...";
    }
  }
  return text.str();
}

std::ostream& operator<<(std::ostream& stream, const Plan& plan) {
  return stream << to_string(plan);
}

}  // namespace strew
