// CUB's device-wide radix sort and scan.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "cuda/device/stream_queue.h"

namespace strew::cuda {
namespace {

/// With no workspace, only sets `bytes`. Returns whether the result is in `second`.
template <class Key>
bool sort_keys_of(void* workspace, std::size_t& bytes, Pairs first, Pairs second,
                  std::int64_t entries, int key_bits, Stream stream) {
  cub::DoubleBuffer<Key> keys(static_cast<Key*>(first.keys.base),
                              static_cast<Key*>(second.keys.base));
  cub::DoubleBuffer<std::uint32_t> payloads(first.payloads, second.payloads);
  check(cub::DeviceRadixSort::SortPairs(workspace, bytes, keys, payloads,
                                        static_cast<Position>(entries), 0, key_bits, stream.handle),
        "sort the indices");
  return keys.selector == 1;
}

auto sorter_for(const plan::GpuSort& sort) {
  return sort.wide_keys ? sort_keys_of<std::uint64_t> : sort_keys_of<std::uint32_t>;
}

/// With no workspace, only sets `bytes`.
void sum_in_place(void* workspace, std::size_t& bytes, std::uint32_t* words, std::int64_t count,
                  Stream stream) {
  check(cub::DeviceScan::InclusiveSum(workspace, bytes, words, words, static_cast<Position>(count),
                                      stream.handle),
        "number the groups");
}

}  // namespace

std::size_t StreamQueue::sort_workspace_bytes(const plan::GpuSort& sort, std::int64_t entries) {
  std::size_t bytes = 0;
  sorter_for(sort)(nullptr, bytes, {}, {}, entries, sort.key_bits, stream_);
  return bytes;
}

Pairs StreamQueue::sort(const GroupJob& job) {
  std::size_t bytes = job.workspace_bytes;
  const bool moved = sorter_for(job.sort)(job.workspace, bytes, job.make.pairs, job.spare,
                                          job.make.entries, job.sort.key_bits, stream_);
  return moved ? job.spare : job.make.pairs;
}

std::size_t StreamQueue::running_sum_workspace_bytes(std::int64_t count) {
  std::size_t bytes = 0;
  sum_in_place(nullptr, bytes, nullptr, count, stream_);
  return bytes;
}

void StreamQueue::running_sum(std::uint32_t* words, std::int64_t count, void* workspace,
                              std::size_t workspace_bytes) {
  sum_in_place(workspace, workspace_bytes, words, count, stream_);
}

}  // namespace strew::cuda
