#include "cpu/sort.h"

#include "plan/scratch.h"
#include "plan/tuning.h"

namespace strew::cpu {
namespace {

using plan::ScratchLayout;

template <class Id>
class Sorter {
  using Entry = SortedEntry<Id>;

 public:
  explicit Sorter(const Execution& execution)
      : execution_(execution),
        workers_(execution.schedule.sort_workers),
        digit_bits_(execution.schedule.digit_bits),
        digits_(1 << digit_bits_),
        size_(execution.problem.entries),
        from_(execution.piece<Entry>(&ScratchLayout::pairs, 0)) {}

  std::optional<std::span<const Entry>> sort() {
    if (execution_.attempt(workers_, [&](int worker) { return read_share(worker); }) !=
        Outcome::kDone) {
      return std::nullopt;
    }
    if (digit_bits_ == 0) return sort_by_insertion();
    if (execution_.stats.sorted && is_in_order()) return std::span(from_, size_);

    Entry* to = execution_.piece<Entry>(&ScratchLayout::pairs, 1);
    for (int shift = 0;;) {
      const std::int64_t kept = turn_counts_into_offsets();
      parallel_for(execution_.context, workers_,
                   [&](int worker) { distribute(worker, shift, to); });
      std::swap(from_, to);
      size_ = kept;
      shift += digit_bits_;
      if (shift >= plan::key_bits(execution_.problem)) return std::span(from_, size_);
      parallel_for(execution_.context, workers_, [&](int worker) {
        held(worker) = plan::share(size_, workers_, worker).size();
        std::fill_n(counts(worker), digits_, 0);
        count(worker, entries_of(worker), shift);
      });
    }
  }

 private:
  std::int64_t* counts(int worker) const {
    return execution_.piece<std::int64_t>(&ScratchLayout::digit_counts, worker);
  }
  /// How many entries of its share a worker has: at first, dropped ones leave a gap.
  std::int64_t& held(int worker) const { return counts(worker)[digits_]; }
  std::span<Entry> entries_of(int worker) const {
    return std::span(from_ + plan::share(size_, workers_, worker).begin, held(worker));
  }

  Outcome read_share(int worker) {
    const Problem& problem = execution_.problem;
    const bool keeps_sources = !plan::needs_positions(problem);
    const Range share = plan::share(size_, workers_, worker);
    std::fill_n(counts(worker), digits_, 0);
    BlockList<Id> rows;
    BlockList<Id> sources;
    Entry* next = from_ + share.begin;
    for (std::int64_t first = share.begin; first < share.end; first += kBlock) {
      std::int64_t length = std::min(kBlock, share.end - first);
      const Found found = execution_.resolve_entries(first, length, rows.data(), sources.data());
      if (found == Found::kBadIndex) return Outcome::kBadIndex;
      if (!keeps_sources)
        std::iota(sources.data(), sources.data() + length, static_cast<Id>(first));
      for (std::int64_t i = 0; i < length; ++i) next[i] = {rows[i], sources[i]};
      if (found == Found::kSomeDropped) {
        length = std::remove_if(next, next + length,
                                [](Entry entry) { return entry.row == kDropped<Id>; }) -
                 next;
      }
      if (digit_bits_ > 0) count(worker, std::span(next, length), 0);
      next += length;
    }
    held(worker) = next - (from_ + share.begin);
    return Outcome::kDone;
  }

  bool is_in_order() const {
    return execution_.attempt(workers_, [&](int worker) {
      const Range share = plan::share(size_, workers_, worker);
      // A share with a gap spoils the order for its neighbour too.
      if (held(worker) < share.size() ||
          (worker > 0 && held(worker - 1) < plan::share(size_, workers_, worker - 1).size())) {
        return Outcome::kUnsorted;
      }
      Id descents = 0;
      for (std::int64_t i = std::max<std::int64_t>(share.begin, 1); i < share.end; ++i) {
        descents |= from_[i].row < from_[i - 1].row;
      }
      return descents == 0 ? Outcome::kDone : Outcome::kUnsorted;
    }) == Outcome::kDone;
  }

  void count(int worker, std::span<const Entry> entries, int shift) {
    std::int64_t* const tally = counts(worker);
    const Id mask = digits_ - 1;
    for (const Entry& entry : entries) ++tally[entry.row >> shift & mask];
  }

  /// Digit by digit, and within a digit worker by worker: that is what makes the sort stable.
  std::int64_t turn_counts_into_offsets() {
    std::int64_t* const first = counts(0);
    if (workers_ == 1) {
      const std::int64_t last = first[digits_ - 1];
      std::exclusive_scan(first, first + digits_, first, std::int64_t{0});
      return first[digits_ - 1] + last;
    }
    const std::int64_t step = counts(1) - first;
    std::int64_t total = 0;
    for (int digit = 0; digit < digits_; ++digit) {
      for (int worker = 0; worker < workers_; ++worker) {
        total += std::exchange(first[worker * step + digit], total);
      }
    }
    return total;
  }

  void distribute(int worker, int shift, Entry* to) {
    std::int64_t* const offsets = counts(worker);
    const Id mask = digits_ - 1;
    const auto move_all = [&](auto fetches) {
      for (const Entry& entry : entries_of(worker)) {
        Entry* const place = to + offsets[entry.row >> shift & mask]++;
        std::memcpy(place, &entry, sizeof(Entry));
        if (fetches)
          __builtin_prefetch(reinterpret_cast<const std::byte*>(place) + plan::kCacheLine);
      }
    };
    digit_bits_ > plan::kTuning.most_unfetched_digit_bits ? move_all(std::true_type())
                                                          : move_all(std::false_type());
  }

  std::span<const Entry> sort_by_insertion() {
    const std::span<Entry> entries = entries_of(0);
    for (std::size_t sorted = 1; sorted < entries.size(); ++sorted) {
      const Entry entry = entries[sorted];
      std::size_t place = sorted;
      for (; place > 0 && entries[place - 1].row > entry.row; --place)
        entries[place] = entries[place - 1];
      entries[place] = entry;
    }
    return entries;
  }

  const Execution& execution_;
  int workers_;
  int digit_bits_;
  int digits_;
  std::int64_t size_;
  Entry* from_;
};

}  // namespace

template <class Id>
std::optional<std::span<const SortedEntry<Id>>> sort_entries(const Execution& execution) {
  return Sorter<Id>(execution).sort();
}

template std::optional<std::span<const SortedEntry<std::uint32_t>>> sort_entries(const Execution&);
template std::optional<std::span<const SortedEntry<std::uint64_t>>> sort_entries(const Execution&);

}  // namespace strew::cpu
