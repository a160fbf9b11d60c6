// Dot products of pairs of rows. Neighbouring threads have the partials of one product, so their
// loads coalesce, and one thread then adds those up.
#pragma once

#include "core/rules.h"
#include "cuda/kernels/index_reader.h"
#include "cuda/kernels/packet.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

/// There is a product for each head of each entry.
struct DotJob {
  DType dtype;
  bool wide;
  int team_products;
  std::int64_t products;
  std::int64_t heads;
  std::int64_t head_columns;
  Table out;
  Table a;  ///< Its rows are the sources, and those of `b` the targets.
  Table b;
  EntryReader indices;
};

template <class T, int kLanes>
struct DotRows {
  static constexpr int kThreads = plan::kMostTeamProducts;
  static constexpr int kPhases = 3;
  static constexpr int kResidentTeams = 4;
  static constexpr int kBatch = 4;
  using Sum = Arithmetic<Reduction::kAdd, T>;
  using Real = typename Sum::Acc;
  using Values = Packet<T, kLanes>;
  using Storage = typename Values::Storage;

  struct Factors {
    std::int64_t a_offset;
    std::int64_t b_offset;
    std::int64_t first_column;
    std::int64_t columns;  ///< 0 if the entry is dropped.
  };

  struct Shared {
    Several<Factors, kThreads> factors;
    /// The odd length puts a product's partials in different banks.
    Several<Several<Real, kThreads + 1>, kDotPartials> partials;
  };

  DotJob job;

  STREW_PORTABLE std::int64_t teams() const { return ceil_div(job.products, job.team_products); }
  STREW_PORTABLE std::size_t shared_bytes() const { return sizeof(Shared); }

  STREW_PORTABLE void operator()(int phase, std::int64_t team, int thread,
                                 std::byte* memory) const {
    Shared& shared = *reinterpret_cast<Shared*>(memory);
    const std::int64_t first = team * job.team_products;
    const auto count =
        static_cast<int>(lesser<std::int64_t>(job.team_products, job.products - first));
    if (phase == 1) {
      const int helpers = used_partials() / kLanes;
      STREW_NO_UNROLL
      for (int item = thread; item < count * helpers; item += kThreads) {
        multiply(item / helpers, item % helpers * kLanes, shared);
      }
      return;
    }
    if (thread >= count) return;
    const std::int64_t entry = (first + thread) / job.heads;
    const std::int64_t head = first + thread - entry * job.heads;
    if (phase == 0) return find_factors(entry, head, shared.factors[thread]);
    const T result = Sum::narrow(halved_to<1>(0, thread, shared));
    job.out.put(job.out.at(entry, head), reinterpret_bits<typename Values::Bits>(result));
  }

  STREW_PORTABLE int used_partials() const {
    return static_cast<int>(lesser<std::int64_t>(job.head_columns, kDotPartials));
  }

  STREW_PORTABLE void find_factors(std::int64_t entry, std::int64_t head, Factors& factors) const {
    IndexBatch to;
    IndexBatch from;
    job.indices.rows({entry, 1, entry + 1}, to, from);
    factors = {};
    if (to[0] == kNoRow) return;
    factors = {job.a.row_offset(from[0]), job.b.row_offset(to[0]), head * job.head_columns,
               job.head_columns};
  }

  /// Works out kLanes partials of a product.
  STREW_PORTABLE void multiply(int product, int partial, Shared& shared) const {
    const Factors factors = shared.factors[product];
    Several<Real, kLanes> sums = {};
    STREW_NO_UNROLL
    for (std::int64_t done = partial; done < factors.columns; done += kBatch * kDotPartials) {
      Several<Values, kBatch> a = {};
      Several<Values, kBatch> b = {};
      STREW_UNROLL
      for (int k = 0; k < kBatch; ++k) {
        if (done + k * kDotPartials >= factors.columns) break;
        const std::int64_t column = factors.first_column + done + k * kDotPartials;
        a[k] = {job.a.get<Storage>(job.a.column_base(column) + factors.a_offset)};
        b[k] = {job.b.get<Storage>(job.b.column_base(column) + factors.b_offset)};
      }
      // A partial begins from +0 and so is never -0: adding the +0 of a missing column is exact.
      STREW_UNROLL
      for (int k = 0; k < kBatch; ++k) {
        STREW_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) {
          sums[lane] += Sum::widen(a[k][lane]) * Sum::widen(b[k][lane]);
        }
      }
    }
    STREW_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) shared.partials[partial + lane][product] = sums[lane];
  }

  /// What a partial holds once halving has left kLeft of them.
  template <int kLeft>
  STREW_PORTABLE Real halved_to(int partial, int product, const Shared& shared) const {
    if constexpr (kLeft == kDotPartials) {
      return partial < used_partials() ? shared.partials[partial][product] : 0;
    } else {
      return halved_to<2 * kLeft>(partial, product, shared) +
             halved_to<2 * kLeft>(partial + kLeft, product, shared);
    }
  }
};

template <class Launcher>
void dispatch(const DotJob& job, Launcher& launcher) {
  visit_float_lanes(job.dtype, job.wide, [&]<class T, int kLanes>(Packet<T, kLanes>) {
    launcher.teams(DotRows<T, kLanes>{job});
  });
}

}  // namespace strew::cuda
