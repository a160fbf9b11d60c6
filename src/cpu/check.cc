// The pass before the first write to an array that the caller can see.

#include <cstring>

#include "cpu/execution.h"
#include "plan/scratch.h"

namespace strew::cpu {
namespace {

using plan::ScratchLayout;

/// Counts entries by a hash of their row. If no count passes a run, no row does.
class Proof {
 public:
  Proof(const Execution& execution, int worker)
      : counts_(execution.piece<std::uint8_t>(&ScratchLayout::proof_counts, worker)),
        buckets_(plan::proof_buckets(execution.problem)) {}

  void clear() { std::memset(counts_, 0, buckets_); }

  /// Returns false if a count overflows.
  template <class Id>
  bool count(const Id* rows, std::int64_t length) {
    const int shift = 32 - std::countr_zero(static_cast<std::uint64_t>(buckets_));
    std::uint8_t* const counts = counts_;
    for (std::int64_t i = 0; i < length; ++i) {
      if (rows[i] == kDropped<Id>) continue;
      if (++counts[static_cast<std::uint32_t>(rows[i] * 0x9e3779b1U) >> shift] == 0) return false;
    }
    return true;
  }

  /// Adds another worker's counts of some buckets. Returns false if one overflows.
  bool absorb(const Proof& other, Range buckets) {
    std::uint8_t* const counts = counts_;
    const std::uint8_t* const others = other.counts_;
    std::uint8_t overflows = 0;
    for (std::int64_t i = buckets.begin; i < buckets.end; ++i) {
      counts[i] += others[i];
      overflows |= counts[i] < others[i];
    }
    return overflows == 0;
  }

  std::int64_t buckets() const { return buckets_; }

 private:
  std::uint8_t* counts_;
  std::int64_t buckets_;
};

template <class Id>
bool ascends(const Id* rows, std::int64_t count) {
  Id descents = 0;
  for (std::int64_t i = 1; i < count; ++i) descents |= rows[i] < rows[i - 1];
  return descents == 0;
}

template <class Id>
Outcome check_share(const Execution& execution, int worker) {
  const auto& [problem, schedule] = std::tie(execution.problem, execution.schedule);
  const Range entries = plan::share(problem.entries, schedule.check_workers, worker);
  const bool proves = schedule.run_guard == plan::RunGuard::kProof;
  if (proves) Proof(execution, worker).clear();

  BlockList<Id> targets;
  BlockList<Id> sources;
  for (std::int64_t first = entries.begin; first < entries.end; first += kBlock) {
    const std::int64_t count = std::min(kBlock, entries.end - first);
    Id* rows = schedule.keeps_rows ? execution.kept_rows<Id>() + first : targets.data();
    const Found found = problem.targets.present && !schedule.uses_groups
                            ? execution.resolve_entries(first, count, rows, sources.data())
                            : execution.find(problem.sources, first, count, rows);
    if (found == Found::kBadIndex) return Outcome::kBadIndex;
    if (schedule.uses_groups && found != Found::kAll) return Outcome::kUnsorted;
    if (schedule.trusts_order &&
        (found != Found::kAll || !ascends(rows, count) ||
         (first > 0 && problem.targets.row(first - 1) > static_cast<std::int64_t>(rows[0])))) {
      return Outcome::kUnsorted;
    }
    if (proves && !Proof(execution, worker).count(rows, count)) return Outcome::kLongRow;
  }
  return Outcome::kDone;
}

}  // namespace

Outcome check_indices(const Execution& execution) {
  const int workers = execution.schedule.check_workers;
  const auto check = plan::needs_wide_ids(execution.problem) ? &check_share<std::uint64_t>
                                                             : &check_share<std::uint32_t>;
  const Outcome found =
      execution.attempt(workers, [&](int worker) { return check(execution, worker); });
  if (found != Outcome::kDone || execution.schedule.run_guard != plan::RunGuard::kProof)
    return found;

  // On a few workers, adding up is quicker than starting them again.
  constexpr int kWorkersPerAdder = 8;
  const auto adders = static_cast<int>(ceil_div(workers, kWorkersPerAdder));
  return execution.attempt(adders, [&](int adder) {
    Proof total(execution, 0);
    const Range buckets = plan::share(total.buckets(), adders, adder);
    for (int worker = 1; worker < workers; ++worker) {
      if (!total.absorb(Proof(execution, worker), buckets)) return Outcome::kLongRow;
    }
    return Outcome::kDone;
  });
}

}  // namespace strew::cpu
