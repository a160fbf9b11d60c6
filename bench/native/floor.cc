// The memory floor: reads a byte of each cache line that a call must read, and does nothing else.
#include <algorithm>
#include <cstdint>

namespace {

constexpr std::int64_t kLine = 64;
// The hardware follows a row that is longer than this by itself.
constexpr std::int64_t kMaxPrefetchBytes = 8 * kLine;

struct Job {
  const volatile char* table;
  std::int64_t row_bytes;
  const std::int64_t* rows;
  std::int64_t count;
  const volatile char* stream;
  std::int64_t stream_bytes;
  std::int64_t ahead;
};

void touch(const volatile char* byte) { [[maybe_unused]] const char value = *byte; }

void prefetch(const volatile char* byte) {
  __builtin_prefetch(const_cast<const char*>(byte));
  // Without this the compiler finds that a loop of prefetches does nothing, and removes it.
  asm volatile("");
}

// Visits each line of a row, which need not start on one.
template <bool kOneLine, class Visit>
void each_line(const volatile char* row, std::int64_t bytes, Visit visit) {
  visit(row);
  if constexpr (!kOneLine) {
    for (std::int64_t offset = kLine; offset < bytes; offset += kLine) visit(row + offset);
    visit(row + bytes - 1);
  }
}

template <bool kOneLine, bool kPrefetch>
void touch_entries(const Job job, std::int64_t begin, std::int64_t end) {
  const std::int64_t prefetch_bytes = std::min(job.row_bytes, kMaxPrefetchBytes);
#pragma GCC unroll 4
  for (std::int64_t entry = begin; entry < end; ++entry) {
    if (kPrefetch && entry + job.ahead < job.count) {
      const std::int64_t later = job.rows[entry + job.ahead];
      each_line<kOneLine>(job.table + later * job.row_bytes, prefetch_bytes, prefetch);
    }
    each_line<kOneLine>(job.table + job.rows[entry] * job.row_bytes, job.row_bytes, touch);
    each_line<kOneLine>(job.stream + entry * job.stream_bytes, job.stream_bytes, touch);
  }
}

}  // namespace

// Entry i reads row rows[i] of the table, and the next `stream_bytes` of the stream.
extern "C" void touch_rows(const char* table, std::int64_t row_bytes, const std::int64_t* rows,
                           std::int64_t count, const char* stream, std::int64_t stream_bytes,
                           std::int64_t ahead, int threads) {
  const Job job{table, row_bytes, rows, count, stream, stream_bytes, ahead};
  const bool one_line = kLine % row_bytes == 0;
  const auto plain = one_line ? touch_entries<true, false> : touch_entries<false, false>;
  const auto prefetching = one_line ? touch_entries<true, true> : touch_entries<false, true>;
  const auto loop = ahead == 0 ? plain : prefetching;
#pragma omp parallel for num_threads(threads) if (threads > 1)
  for (int part = 0; part < threads; ++part) {
    loop(job, count * part / threads, count * (part + 1) / threads);
  }
}
