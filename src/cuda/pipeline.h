// Turns a plan into launches.
#pragma once

#include <array>
#include <cstddef>

#include "core/problem.h"
#include "cuda/queue.h"
#include "plan/gpu_plan.h"

namespace strew::cuda {

class Pipeline {
 public:
  Pipeline(const Problem& problem, const plan::GpuPlan& plan, Queue& queue);

  std::size_t scratch_bytes() const { return scratch_bytes_; }

  // These queue the work, and wait for none. Entries that are out of bounds are dropped.

  /// Writes to the scratch alone.
  void prepare(std::byte* scratch);
  void write();

 private:
  /// A part of the scratch memory.
  struct Region {
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  Region reserve(std::int64_t bytes);
  void reserve_for_sort();
  template <class T>
  T* at(Region region) const;

  Table table(Matrix Problem::*matrix, std::int64_t item_bytes) const;
  Table out_table() const;
  Table source_table() const;
  Copier copier(const Table& source, int unit_bytes) const;
  Input input() const;
  Output output() const;
  EntryReader indices() const;
  AtomicsJob atomics(const Mirror& mirror, const Table& out, int row_words) const;

  void group();
  void find_winners();

  void write_start_values();
  void gather();
  void run_owned_rows();
  void fold_atomically();
  void copy_winners();
  void copy_last_sorted();
  void fold_sorted();
  void join(const FoldJob& folded);

  const Problem& problem_;
  const plan::GpuPlan& plan_;
  Queue& queue_;
  Mirror mirror_;
  bool updates_;
  bool weighs_;

  std::byte* scratch_ = nullptr;
  std::size_t scratch_bytes_ = 0;
  Region uploaded_problem_;
  Region winners_;
  std::array<Region, 2> keys_;
  std::array<Region, 2> payloads_;
  Region sort_workspace_;
  Region spans_;
  std::array<Region, 2> totals_;  ///< The levels of the run rule take turns.

  Groups groups_;
  std::uint32_t* sorted_payloads_ = nullptr;
};

}  // namespace strew::cuda
