#include "cuda/operands.h"

#include <algorithm>

namespace strew::cuda {
namespace {

constexpr int kTableColumnAxes = 2;

bool fits_table(const Matrix* matrix) {
  return matrix->rows.is_linear() && matrix->columns.rank <= kTableColumnAxes;
}

}  // namespace

Operands::Operands(const Problem& problem, Arena& scratch) : problem_(problem), scratch_(scratch) {
  const auto matrices = {&problem.out, &problem.source, &problem.data, &problem.weights,
                         &problem.positions};
  if (!std::ranges::all_of(matrices, fits_table)) uploaded_ = scratch.reserve(1, sizeof(Problem));
}

void Operands::upload(Queue& queue) const {
  if (auto* place = scratch_.at<Problem>(uploaded_)) queue.launch(UploadProblem{place, problem_});
}

Table Operands::table(Matrix Problem::*matrix, std::int64_t item_bytes) const {
  const Matrix& host = problem_.*matrix;
  Table table = {.base = host.base,
                 .row_stride = host.rows.stride(),
                 .column_stride = host.columns.stride(),
                 .aligned = plan::piece_bytes(host, static_cast<int>(item_bytes)) >= item_bytes};
  const Problem* uploaded = scratch_.at<Problem>(uploaded_);
  if (!host.rows.is_linear()) table.row_axes = &(uploaded->*matrix).rows;
  if (host.columns.rank > kTableColumnAxes) table.column_axes = &(uploaded->*matrix).columns;
  if (host.columns.rank == kTableColumnAxes) {
    table.batch_columns = host.columns.sizes[1];
    table.batch_stride = host.columns.strides[0];
  }
  return table;
}

EntryReader Operands::indices() const {
  return {IndexReader(problem_.targets), IndexReader(problem_.sources)};
}

Input Operands::input(bool ids_are_entries) const {
  Input input = {.source = source(), .mask = mirror_of(problem_.fold).value_mask};
  input.batches = input.source.is_regular();
  const IndexArray& sources = problem_.sources;
  if (sources.present && ids_are_entries) {
    input.lookup = {sources.base, sources.entries.stride(), problem_.source_rows,
                    item_size(sources.dtype), is_signed_integer(sources.dtype)};
    input.batches &= plan::weighs(problem_) && IndexReader(sources).is_regular() &&
                     problem_.source_rows <= INT32_MAX;
  }
  if (plan::weighs(problem_)) {
    input.weights = table(&Problem::weights, item_size(problem_.weight_dtype));
    input.accumulator_weights = problem_.weight_dtype != problem_.fold.dtype;
    input.batches &= input.weights.is_regular();
  }
  return input;
}

Output Operands::output() const {
  Output output = {
      .out = out(),
      .fill = load<std::uint64_t>(problem_.fill.data()),
      .starts_from_identity = problem_.start == Start::kIdentity,
      .mask = mirror_of(problem_.fold).total_mask,
      .divisor = problem_.divisor,
      .columns = problem_.columns,
      .columns_per_head = plan::weighs(problem_) ? problem_.columns / problem_.heads : 0,
      .entry_shape = problem_.entry_shape};
  if (problem_.start == Start::kInPlace) output.start = output.out;
  if (problem_.start == Start::kData) output.start = data();
  if (problem_.finds_positions) output.positions = positions();
  return output;
}

}  // namespace strew::cuda
