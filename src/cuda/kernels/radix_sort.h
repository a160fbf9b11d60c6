// Groups entries in one launch: a stable radix sort that is skipped if the keys are in order
// already. Each team has one stretch of the entries in every pass.
//
// It is written over a Grid and a Team, which hold all that only a GPU can do:
//
//   grid.first(step), grid.then(step)  call step(team) for each team; `then`, once all have
//   finished
//                                      the last step. It returns what they all return
//   team.each(f), team.any(f)          call f(thread) for each thread, and end with a barrier
//   team.rank(keys, digit, ranks, firsts)  ranks a tile stably by digit, and gives thread d the
//                                      first rank of digit d
//   team.exclusive_sum(values)         sums over the threads before each
//   Team::PerThread<T>                 has a T for each thread
//
// rank and exclusive_sum overwrite team.pairs(), and need a barrier before that is used again.
#pragma once

#include <algorithm>

#include "cuda/kernels/grouping.h"

#ifdef __CUDACC__
#define STREW_COLLECTIVE __device__ __forceinline__
#else
#define STREW_COLLECTIVE inline
#endif

namespace strew::cuda {

struct SortLayout {
  static constexpr int kMostDigitBits = 9;
  /// Thread d of a team keeps the books for digit d.
  static constexpr int kThreads = 1 << kMostDigitBits;
  static constexpr int kItems = 8;
  static constexpr int kTile = kThreads * kItems;
  static constexpr int kResidentTeams = 2;
  /// Digit counts are also summed per squad of teams, so that no team has to read those of all.
  static constexpr int kSquadTeams = 16;
  static constexpr int kMostSquads = 18;

  int teams;
  int squads;
  int passes;
  int digit_bits;
  std::int64_t team_entries;
  /// The host tells the next kernel where the result is before it is known whether any pass runs.
  /// So if their number is odd, the less likely case ends with a copy.
  bool ends_in_spare;

  SortLayout(const plan::GpuSort& sort, std::int64_t entries, const plan::GpuMachine& machine) {
    // Teams wait for each other, so all must be resident at once.
    const int most_teams =
        std::min(kResidentTeams * machine.multiprocessors, kMostSquads * kSquadTeams);
    // Making pairs waits on memory, so a small call spreads that over more teams than it has tiles.
    const std::int64_t share = ceil_div(entries, most_teams);
    team_entries = round_up(share, entries <= kTile || share > kTile ? kTile : sort.team_step);
    teams = static_cast<int>(ceil_div(entries, team_entries));
    squads = static_cast<int>(ceil_div(teams, kSquadTeams));
    passes = static_cast<int>(ceil_div(sort.key_bits, kMostDigitBits));
    digit_bits = static_cast<int>(ceil_div(sort.key_bits, passes));
    ends_in_spare = passes % 2 == 1 && !sort.expects_order;
  }

  /// The workspace has counts per pass and squad, counts per team, and a flag per team.
  STREW_PORTABLE int squad_words() const { return passes * squads * kThreads; }
  STREW_PORTABLE int team_words() const { return teams * kThreads; }
  std::size_t workspace_bytes() const {
    return sizeof(Position) * (squad_words() + team_words() + teams);
  }

  /// Where an item lies in its tile. Each warp has one stretch, as CUB's ranking wants.
  STREW_PORTABLE static Position place_in_tile(unsigned thread, int item) {
    return (thread / 32 * kItems + item) * 32 + thread % 32;
  }
};

struct DigitOf {
  int shift;
  std::uint32_t mask;

  // NOLINTNEXTLINE(readability-identifier-naming): CUB asks for this name.
  STREW_PORTABLE std::uint32_t Digit(std::uint32_t key) const { return key >> shift & mask; }
};

struct alignas(8) Pair {
  std::uint32_t key;
  std::uint32_t payload;
};

template <class T>
using Items = Several<T, SortLayout::kItems>;

/// A team's shared memory, besides a Pair for each item of a tile.
struct DigitBooks {
  Several<Position, SortLayout::kThreads + 1> counts;
  Several<Position, SortLayout::kThreads> offsets;
};

class SortJob {
 public:
  SortJob(const GroupJob& job, const plan::GpuMachine& machine)
      : layout_(job.sort, job.make.entries, machine), job_(job) {
    job_.find.groups.keys = sorted().keys;
  }

  int teams() const { return layout_.teams; }
  Pairs sorted() const { return buffer(layout_.ends_in_spare ? 1 : 0); }

  template <class Grid>
  STREW_COLLECTIVE void run(Grid& grid) const {
    grid.first([&](auto& team) { make_pairs(team); });
    int pass = 0;
    STREW_NO_UNROLL
    for (; pass < layout_.passes; ++pass) {
      const bool sorts = grid.then([&](auto& team) {
        if (pass == 0 && is_in_order(team)) return false;
        if (layout_.teams > 1) count_digits(team, pass);
        return true;
      });
      if (!sorts) break;
      grid.then([&](auto& team) { move_pairs(team, pass); });
    }
    if ((pass % 2 == 1) != layout_.ends_in_spare) {
      grid.then([&](auto& team) { copy_pairs(team, pass); });
    } else if (pass == 0) {
      // No pair has moved since the last wait.
      return grid.first([&](auto& team) { find_spans(team); });
    }
    grid.then([&](auto& team) { find_spans(team); });
  }

 private:
  static constexpr int kThreads = SortLayout::kThreads;
  static constexpr int kItems = SortLayout::kItems;
  static constexpr int kTile = SortLayout::kTile;
  static constexpr int kSquadTeams = SortLayout::kSquadTeams;

  STREW_PORTABLE Pairs buffer(int turn) const {
    return turn % 2 == 0 ? job_.make.pairs : job_.spare;
  }
  STREW_PORTABLE std::uint32_t* keys_in(int turn) const {
    return static_cast<std::uint32_t*>(buffer(turn).keys.base);
  }

  STREW_PORTABLE Span stretch_of(unsigned team) const {
    const std::int64_t begin = team * layout_.team_entries;
    const std::int64_t end = lesser(begin + layout_.team_entries, job_.make.entries);
    return {static_cast<Position>(begin), static_cast<Position>(end)};
  }

  STREW_PORTABLE DigitOf digit_of(int pass) const {
    return {pass * layout_.digit_bits, (1U << layout_.digit_bits) - 1};
  }

  STREW_PORTABLE Position* squad_counts(int pass) const {
    return static_cast<Position*>(job_.workspace) + pass * layout_.squads * kThreads;
  }
  STREW_PORTABLE Position* team_counts() const { return squad_counts(layout_.passes); }
  STREW_PORTABLE Position* disorder_flags() const { return team_counts() + layout_.team_words(); }

  /// Pads with ones, which rank last.
  STREW_PORTABLE static void read_tile(const std::uint32_t* words, Position tile, Position end,
                                       unsigned thread, Items<std::uint32_t>& items) {
    STREW_UNROLL
    for (int item = 0; item < kItems; ++item) {
      const Position position = tile + SortLayout::place_in_tile(thread, item);
      items[item] = position < end ? words[position] : ~0U;
    }
  }

  template <class Team>
  STREW_COLLECTIVE void make_pairs(Team& team) const {
    const Span stretch = stretch_of(team.index());
    const std::int64_t first = stretch.begin / kIndexBatch;
    const std::int64_t last = first + Entries::threads_for(stretch.size());
    team.each([&](unsigned thread) {
      STREW_NO_UNROLL
      for (std::int64_t maker = first + thread; maker < last; maker += kThreads) job_.make(maker);
      for (int word = team.index() * kThreads + thread; word < layout_.squad_words();
           word += layout_.team_words()) {
        squad_counts(0)[word] = 0;
      }
    });
    const bool disorder = team.any([&](unsigned thread) {
      bool found = false;
      STREW_NO_UNROLL
      for (Position tile = stretch.begin; tile < stretch.end && !found; tile += kTile) {
        Items<std::uint32_t> keys;
        Items<std::uint32_t> next_keys;
        read_tile(keys_in(0), tile, stretch.end, thread, keys);
        read_tile(keys_in(0), tile + 1, stretch.end, thread, next_keys);
        STREW_UNROLL
        for (int item = 0; item < kItems; ++item) found |= keys[item] > next_keys[item];
      }
      return found;
    });
    team.each([&](unsigned thread) {
      if (thread == 0) disorder_flags()[team.index()] = disorder;
    });
  }

  template <class Team>
  STREW_COLLECTIVE bool is_in_order(Team& team) const {
    static_assert(SortLayout::kMostSquads * kSquadTeams <= kThreads);
    return !team.any([&](int other) {
      if (other >= layout_.teams) return false;
      const std::uint32_t* border = keys_in(0) + stretch_of(other).begin;
      const bool steps_down = other > 0 && border[-1] > border[0];
      return disorder_flags()[other] != 0 || steps_down;
    });
  }

  template <class Team>
  STREW_COLLECTIVE void count_digits(Team& team, int pass) const {
    const Span stretch = stretch_of(team.index());
    const DigitOf digits = digit_of(pass);
    Position* counts = team.books().counts;
    team.each([&](unsigned digit) { counts[digit] = 0; });
    team.each([&](unsigned thread) {
      for (Position tile = stretch.begin; tile < stretch.end; tile += kTile) {
        Items<std::uint32_t> keys;
        read_tile(keys_in(pass), tile, stretch.end, thread, keys);
        STREW_UNROLL
        for (int item = 0; item < kItems; ++item) {
          if (tile + SortLayout::place_in_tile(thread, item) >= stretch.end) continue;
          add_atomically(counts + digits.Digit(keys[item]), 1U);
        }
      }
    });
    team.each([&](unsigned digit) {
      if (digit > digits.mask) return;
      team_counts()[team.index() * kThreads + digit] = counts[digit];
      add_atomically(squad_counts(pass) + team.index() / kSquadTeams * kThreads + digit,
                     counts[digit]);
    });
  }

  /// For each digit, where the team's first key with that digit goes.
  template <class Team, class Places>
  STREW_COLLECTIVE void find_places(Team& team, int pass, Places& places) const {
    const int squad = team.index() / kSquadTeams;
    Places lower_digits;
    team.each([&](unsigned digit) {
      Position before = 0;
      Position total = 0;
      if (digit <= digit_of(pass).mask) {
        const Position* members = team_counts() + squad * kSquadTeams * kThreads + digit;
        STREW_UNROLL
        for (unsigned member = 0; member < kSquadTeams - 1; ++member) {
          before += member < team.index() % kSquadTeams ? members[member * kThreads] : 0;
        }
        const Position* squads = squad_counts(pass) + digit;
        STREW_UNROLL
        for (int other = 0; other < SortLayout::kMostSquads; ++other) {
          const Position count = other < layout_.squads ? squads[other * kThreads] : 0;
          total += count;
          before += other < squad ? count : 0;
        }
      }
      places[digit] = before;
      lower_digits[digit] = total;
    });
    team.exclusive_sum(lower_digits);
    team.each([&](unsigned digit) { places[digit] += lower_digits[digit]; });
  }

  template <class Team>
  STREW_COLLECTIVE void move_pairs(Team& team, int pass) const {
    const Span stretch = stretch_of(team.index());
    const DigitOf digits = digit_of(pass);
    DigitBooks& books = team.books();
    typename Team::template PerThread<Position> places;
    typename Team::template PerThread<Items<std::uint32_t>> keys;
    if (layout_.teams > 1) find_places(team, pass, places);

    STREW_NO_UNROLL
    for (Position tile = stretch.begin; tile < stretch.end; tile += kTile) {
      team.each([&](unsigned thread) {
        read_tile(keys_in(pass), tile, stretch.end, thread, keys[thread]);
        // Ranking leaves no registers for what is read next. A thread fetches 32 bytes of that.
        const Position ahead = tile + thread * kItems;
        if (ahead < stretch.end) prefetch(buffer(pass).payloads + ahead);
        if (ahead + kTile < stretch.end) prefetch(keys_in(pass) + ahead + kTile);
      });
      typename Team::template PerThread<Items<int>> ranks;
      typename Team::template PerThread<int> firsts;
      typename Team::template PerThread<Items<std::uint32_t>> payloads;
      team.rank(keys, digits, ranks, firsts);
      team.each([&](unsigned thread) {
        read_tile(buffer(pass).payloads, tile, stretch.end, thread, payloads[thread]);
        books.counts[thread] = firsts[thread];
        if (thread == 0) books.counts[kThreads] = kTile;
        // A single team has a single tile, whose ranks are places already.
        if (layout_.teams == 1) places[thread] = firsts[thread];
        books.offsets[thread] = places[thread] - firsts[thread];
      });
      team.each([&](unsigned thread) {
        places[thread] += books.counts[thread + 1] - firsts[thread];
        STREW_UNROLL
        for (int item = 0; item < kItems; ++item) {
          team.pairs()[ranks[thread][item]] = {keys[thread][item], payloads[thread][item]};
        }
      });
      // In the order of their ranks, neighbouring threads write to neighbouring places.
      team.each([&](unsigned thread) {
        STREW_UNROLL
        for (int item = 0; item < kItems; ++item) {
          const Position rank = item * kThreads + thread;
          if (tile + rank >= stretch.end) break;
          const Pair pair = team.pairs()[rank];
          const Position place = books.offsets[digits.Digit(pair.key)] + rank;
          keys_in(pass + 1)[place] = pair.key;
          buffer(pass + 1).payloads[place] = pair.payload;
        }
      });
    }
  }

  template <class Team>
  STREW_COLLECTIVE void copy_pairs(Team& team, int turn) const {
    const Span stretch = stretch_of(team.index());
    team.each([&](unsigned thread) {
      STREW_NO_UNROLL
      for (Position tile = stretch.begin; tile < stretch.end; tile += kTile) {
        Items<std::uint32_t> keys;
        Items<std::uint32_t> payloads;
        read_tile(keys_in(turn), tile, stretch.end, thread, keys);
        read_tile(buffer(turn).payloads, tile, stretch.end, thread, payloads);
        STREW_UNROLL
        for (int item = 0; item < kItems; ++item) {
          const Position position = tile + SortLayout::place_in_tile(thread, item);
          if (position >= stretch.end) break;
          keys_in(turn + 1)[position] = keys[item];
          buffer(turn + 1).payloads[position] = payloads[item];
        }
      }
    });
  }

  template <class Team>
  STREW_COLLECTIVE void find_spans(Team& team) const {
    team.each([&](unsigned thread) {
      for (std::int64_t finder = team.index() * kThreads + thread; finder < job_.find.threads();
           finder += layout_.team_words()) {
        job_.find(finder);
      }
    });
  }

  SortLayout layout_;
  GroupJob job_;
};

}  // namespace strew::cuda
