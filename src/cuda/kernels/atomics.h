// Maxima and integer sums with no sort. Each team keeps private copies of some rows in shared
// memory: all of a small table, else whichever it meets first, and a hot row is among those.
#pragma once

#include <cmath>

#include "cuda/kernels/index_reader.h"
#include "cuda/kernels/mirror.h"
#include "cuda/kernels/packet.h"
#include "cuda/kernels/table.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

struct AtomicsJob {
  Mirror mirror;
  std::int64_t entries;
  int teams;
  int row_words;
  int cached_rows;
  Table out = {};
  Table source = {};  ///< With no base, entry i contributes i + 1.
  IndexReader targets;
};

template <class Rule>
struct FoldAtomically {
  static constexpr int kThreads = plan::kTeamThreads;
  static constexpr int kPhases = 3;
  static constexpr int kResidentTeams = 4;
  static constexpr bool kAdds = Rule::kReduction == Reduction::kAdd;
  static constexpr int kLanes = sizeof(typename Rule::In) < 4 ? 4 / sizeof(typename Rule::In) : 1;
  static constexpr std::uint32_t kUnclaimed = ~0U;
  using Lanes = Packet<typename Rule::In, kLanes>;
  using Word = typename Lanes::Storage;
  static constexpr bool kIsFloat = RealFloat<typename Rule::In>;
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);

  AtomicsJob job;

  STREW_PORTABLE std::int64_t teams() const { return job.teams; }
  STREW_PORTABLE int cached_words() const { return job.cached_rows * job.row_words; }

  /// The copies, and then the row of each.
  STREW_PORTABLE std::size_t shared_bytes() const {
    return sizeof(Word) * cached_words() + sizeof(std::uint32_t) * job.cached_rows;
  }

  STREW_PORTABLE void operator()(int phase, std::int64_t team, int thread,
                                 std::byte* shared) const {
    auto* copies = reinterpret_cast<Word*>(shared);
    auto* claims = reinterpret_cast<std::uint32_t*>(copies + cached_words());
    if (phase == 0) {
      for (int i = thread; i < cached_words(); i += kThreads) copies[i] = identity();
      for (int i = thread; i < job.cached_rows; i += kThreads) claims[i] = kUnclaimed;
      return;
    }
    // A thread stays with one word of the rows.
    const int word = thread % job.row_words;
    const int rank = thread / job.row_words;
    const int rows_at_once = kThreads / job.row_words;
    if (rank >= rows_at_once) return;
    if (phase == 1) {
      const std::int64_t step = std::int64_t{rows_at_once} * job.teams;
      STREW_NO_UNROLL
      for (std::int64_t first = team * rows_at_once + rank; first < job.entries;
           first += step * kIndexBatch) {
        fold({first, step, job.entries}, word, copies, claims);
      }
      return;
    }
    STREW_NO_UNROLL
    for (int slot = rank; slot < job.cached_rows; slot += rows_at_once) {
      const Word total = copies[slot * job.row_words + word];
      if (total == identity()) continue;
      Word* target = word_of(claims[slot], word);
      merge(target, total, kAdds ? 0 : peek(target));
    }
  }

  STREW_PORTABLE void fold(const Entries& entries, int word, Word* copies,
                           std::uint32_t* claims) const {
    Several<Word, kIndexBatch> values;
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k)
      values[k] = entries.has(k) ? value_of(entries[k], word) : 0;
    IndexBatch rows;
    job.targets.rows(entries, rows);

    Several<Word*, kIndexBatch> targets;
    Several<Word, kIndexBatch> seen;
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      targets[k] = nullptr;
      seen[k] = 0;
      if (rows[k] == kNoRow) continue;
      const auto row = static_cast<std::uint32_t>(rows[k]);
      const int slot = row & (job.cached_rows - 1);
      if (claim(claims + slot, row)) {
        Word* copy = copies + slot * job.row_words + word;
        merge(copy, values[k], kAdds ? 0 : peek(copy));
      } else {
        targets[k] = word_of(row, word);
        if (!kAdds) seen[k] = peek(targets[k]);
      }
    }
    STREW_UNROLL
    for (int k = 0; k < kIndexBatch; ++k) {
      if (targets[k] != nullptr) merge(targets[k], values[k], seen[k]);
    }
  }

  /// Whether the slot is, or has now become, that of the row.
  STREW_PORTABLE static bool claim(std::uint32_t* slot, std::uint32_t row) {
    std::uint32_t holder = peek(slot);
    if (holder == kUnclaimed) holder = compare_and_swap(slot, std::uint32_t{kUnclaimed}, row);
    return holder == row || holder == kUnclaimed;
  }

  STREW_PORTABLE Word* word_of(std::uint32_t row, int word) const {
    return reinterpret_cast<Word*>(job.out.at(row, word * kLanes));
  }

  STREW_PORTABLE Word value_of(std::int64_t entry, int word) const {
    if (job.source.base == nullptr) return static_cast<Word>(entry + 1);
    const Word value = read_input<Word>(job.source.at(entry, word * kLanes));
    if constexpr (std::floating_point<typename Rule::In>) {
      // See extend().
      if (std::isnan(Lanes{value}[0])) return (value & ~kSign) | (job.mirror.total_mask & kSign);
    }
    return kAdds && job.mirror.total_mask != 0 ? 0 - value : value;
  }

  STREW_PORTABLE Word identity() const {
    if (kAdds) return 0;
    Lanes lanes = {};
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) lanes.set(lane, Rule::narrow(Rule::identity()));
    return (lanes ^ job.mirror.total_mask).storage;
  }

  STREW_PORTABLE Word larger(Word a, Word b) const {
    const std::uint64_t mask = job.mirror.total_mask;
    Lanes lanes = {};
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      lanes.set(lane, Rule::narrow(Rule::join(Rule::widen((Lanes{a} ^ mask)[lane]),
                                              Rule::widen((Lanes{b} ^ mask)[lane]))));
    }
    return (lanes ^ mask).storage;
  }

  /// An atomic that the thread need not wait for. Floats are in the order of signed integers if
  /// positive, and in the reverse order of unsigned ones if negative. A NaN of the losing sign is
  /// not, but no contribution is one, and merge() never replaces one.
  STREW_PORTABLE void extend(Word* target, Word value) const {
    const bool flips_sign = (job.mirror.total_mask & kSign) != 0;
    const bool flips_rest = (job.mirror.total_mask & 1) != 0;
    const bool is_signed = kIsFloat ? (value & kSign) == 0 : flips_sign != flips_rest;
    const bool lowers = kIsFloat ? flips_sign == is_signed : flips_rest;
    if (!is_signed) return extend_atomically(target, value, lowers);
    using Signed = std::make_signed_t<Word>;
    extend_atomically(reinterpret_cast<Signed*>(target), static_cast<Signed>(value), lowers);
  }

  /// A maximum only grows, so a value that does not beat what was `seen` needs no atomic at all.
  STREW_PORTABLE void merge(Word* target, Word value, Word seen) const {
    if constexpr (kAdds) {
      add_atomically(target, value);
    } else if constexpr (kLanes == 1) {
      if (larger(seen, value) != seen) extend(target, value);
    } else {
      for (Word wanted = larger(seen, value); wanted != seen; wanted = larger(seen, value)) {
        const Word found = compare_and_swap(target, seen, wanted);
        seen = found == seen ? wanted : found;
      }
    }
  }
};

template <class Launcher>
void dispatch(const AtomicsJob& job, Launcher& launcher) {
  visit_mirrored_rule<Reduction::kAdd, Reduction::kMax>(job.mirror.fold, [&]<class Rule>(Rule) {
    using T = typename Rule::In;
    if constexpr (Rule::kReduction == Reduction::kMax || (std::integral<T> && sizeof(T) >= 4)) {
      launcher.teams(FoldAtomically<Rule>{job});
    }
  });
}

}  // namespace strew::cuda
