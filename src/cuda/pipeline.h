// Turns a plan into launches.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "core/problem.h"
#include "cuda/arena.h"
#include "cuda/operands.h"
#include "cuda/queue.h"
#include "cuda/sorter.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

class Pipeline {
 public:
  Pipeline(const Problem& problem, const plan::GpuPlan& plan, Queue& queue);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  std::size_t scratch_bytes() const { return scratch_.bytes(); }

  // These queue the work, and wait for none.

  /// Writes to the scratch alone.
  void prepare(void* scratch);
  void write();

  /// Whether write() drops the entries that are out of bounds. If not, there must be none.
  bool drops_bad_entries() const {
    return !plan_.is_grouped || plan_.sorts || !problem_.sources.may_fail();
  }

 private:
  Cut runs() const;
  void reserve_for_groups();
  Slots totals(Cut cut, int level) const;
  Copier row_copier() const;
  AtomicsJob atomics(const Mirror& mirror, const Table& out, int row_words) const;

  void group();
  void find_winners();

  void write_start_values();
  void overwrite(const Matrix& matrix, const Table& table, int item_bytes, WideUnit fill,
                 bool copies_data);
  void gather();
  void dot();
  void run_owned_rows();
  void fold_atomically();
  void copy_winners();
  void copy_last_grouped();
  FoldJob fold_job() const;
  void fold_grouped();
  void softmax();
  void join(Reduction reduction, const FoldJob& folded, Slots results = {});

  const Problem& problem_;
  const plan::GpuPlan& plan_;
  Queue& queue_;
  Mirror mirror_;
  bool updates_;
  std::int64_t out_rows_;
  std::int64_t out_columns_;

  Arena scratch_;
  Operands operands_;
  std::optional<Sorter> sorter_;
  Region winners_;
  Region source_rows_;
  Region maxima_;
  std::array<Region, 4> totals_;  ///< For each level of the run rule.

  RowGroups groups_;
  Order payloads_;  ///< In sorted order.
  Order listed_sources_;
};

}  // namespace strew::cuda
