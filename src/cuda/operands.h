// The arrays of a problem, in the forms that kernels take.
#pragma once

#include "core/problem.h"
#include "cuda/arena.h"
#include "cuda/queue.h"

namespace strew::cuda {

class Operands {
 public:
  Operands(const Problem& problem, Arena& scratch);

  /// Puts in the scratch those strides that do not fit a Table.
  void upload(Queue& queue) const;

  Table out() const { return table(&Problem::out, problem_.out_item_bytes()); }
  Table source() const { return table(&Problem::source, problem_.source_item_bytes()); }
  Table data() const { return table(&Problem::data, problem_.out_item_bytes()); }
  Table positions() const { return table(&Problem::positions, sizeof(std::int64_t)); }
  EntryReader indices() const;

  /// `ids_are_entries` if it takes Problem::sources to get from an id to its row.
  Input input(bool ids_are_entries) const;
  Output output() const;

 private:
  Table table(Matrix Problem::*matrix, std::int64_t item_bytes) const;

  const Problem& problem_;
  const Arena& scratch_;
  Region uploaded_;
};

}  // namespace strew::cuda
