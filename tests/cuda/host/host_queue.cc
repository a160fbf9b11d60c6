#include "cuda/host/host_queue.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "cuda/device.h"

namespace strew::test {

std::vector<std::int64_t> counting(std::int64_t count) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

void HostQueue::shuffled(std::int64_t count, const std::function<void(std::int64_t)>& visit) {
  std::vector<std::int64_t> order = counting(count);
  random_.shuffle(order);
  for (const std::int64_t number : order) visit(number);
}

void HostQueue::run_teams(std::int64_t teams, int phases, int threads, std::size_t shared_bytes,
                          const TeamBody& body) {
  if (teams < 1 || std::cmp_greater(shared_bytes, machine().shared_bytes)) {
    throw std::logic_error("a GPU would refuse this launch");
  }
  const std::shared_ptr<std::byte> shared = device_memory(shared_bytes);
  std::vector<std::int64_t> order = counting(threads);
  shuffled(teams, [&](std::int64_t team) {
    std::memset(shared.get(), kJunk, shared_bytes);
    for (int phase = 0; phase < phases; ++phase) {
      random_.shuffle(order);
      for (const std::int64_t thread : order) body(phase, team, thread, shared.get());
    }
  });
}

void HostQueue::launch(const cuda::UploadProblem& body) { threads(body); }
void HostQueue::launch(const cuda::MakePairs& body) { threads(body); }
void HostQueue::launch(const cuda::FindSpans& body) { threads(body); }
void HostQueue::launch(const cuda::SurveyGroups& body) { threads(body); }
void HostQueue::launch(const cuda::KeepGroups& body) { threads(body); }
void HostQueue::launch(const cuda::CopyJob& job) { dispatch(job, *this); }
void HostQueue::launch(const cuda::LastUpdatesJob& job) { dispatch(job, *this); }
void HostQueue::launch(const cuda::AtomicsJob& job) { dispatch(job, *this); }
void HostQueue::launch(const cuda::OwnedRowsJob& job) { dispatch(job, *this); }
void HostQueue::launch(const cuda::FullLoadJob& job) { dispatch(job, *this); }
void HostQueue::launch(const cuda::JoinJob& job) { dispatch(job, *this); }
void HostQueue::launch(const cuda::SoftmaxJob& job) { dispatch(job, *this); }
void HostQueue::launch(const cuda::DotJob& job) { dispatch(job, *this); }

void HostQueue::launch(const cuda::FoldJob& job) {
  cuda::dispatch_sums(job, *this);
  cuda::dispatch_others(job, *this);
  cuda::dispatch_positions(job, *this);
}

std::size_t HostQueue::running_sum_workspace_bytes(std::int64_t /*count*/) { return 0; }

void HostQueue::running_sum(std::uint32_t* words, std::int64_t count, void* /*workspace*/,
                            std::size_t /*workspace_bytes*/) {
  std::partial_sum(words, words + count, words);
}

template <class Body>
std::int64_t HostQueue::least_of(const Body& body) {
  wait();
  std::int64_t least = cuda::kNotFound;
  shuffled(body.threads(), [&](std::int64_t thread) { least = std::min(least, body(thread)); });
  return least;
}

std::int64_t HostQueue::least(const cuda::FindBadEntry& body,
                              const std::function<void()>& meanwhile) {
  const std::int64_t least = least_of(body);
  meanwhile();
  return least;
}

std::int64_t HostQueue::least(const cuda::FindLargestIndex& body) { return least_of(body); }

void HostQueue::transfer(void* to, const void* from, std::size_t bytes) {
  copy_bytes(to, from, bytes);
  wait();
}

void HostQueue::wait() { ++tally.waits; }

}  // namespace strew::test
