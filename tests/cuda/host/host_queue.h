// Runs the real kernel bodies on the host, one thread after another in a shuffled order. A body
// that depends on the order of its threads, or on what memory held before, gives wrong results.
#pragma once

#include <functional>
#include <vector>

#include "cuda/queue.h"
#include "support/random.h"

namespace strew::test {

/// The byte that stands for what a GPU leaves undefined.
inline constexpr int kJunk = 0xa5;

/// From 0 up to `count`.
std::vector<std::int64_t> counting(std::int64_t count);

struct Tally {
  int launches = 0;  ///< Other than sorts and searches.
  int sorted_tiles = 0;
  int waits = 0;
};

class HostQueue final : public cuda::Queue {
 public:
  static inline Tally tally;

  /// The fewest multiprocessors that give the sort more than one squad.
  plan::GpuMachine machine() const override { return {.multiprocessors = 9}; }

  void launch(const cuda::UploadProblem& body) override;
  void launch(const cuda::CopyJob& job) override;
  void launch(const cuda::LastUpdatesJob& job) override;
  void launch(const cuda::AtomicsJob& job) override;
  void launch(const cuda::OwnedRowsJob& job) override;
  void launch(const cuda::FoldJob& job) override;
  void launch(const cuda::FullLoadJob& job) override;
  void launch(const cuda::JoinJob& job) override;
  void launch(const cuda::SoftmaxJob& job) override;
  void launch(const cuda::DotJob& job) override;
  void launch(const cuda::MakePairs& body) override;
  void launch(const cuda::FindSpans& body) override;
  void launch(const cuda::SortJob& job) override;
  void launch(const cuda::SurveyGroups& body) override;
  void launch(const cuda::KeepGroups& body) override;

  std::size_t sort_workspace_bytes(const plan::GpuSort& sort, std::int64_t entries) override;
  cuda::Pairs sort(const cuda::GroupJob& job) override;
  std::size_t running_sum_workspace_bytes(std::int64_t count) override;
  void running_sum(std::uint32_t* words, std::int64_t count, void* workspace,
                   std::size_t workspace_bytes) override;

  std::int64_t least(const cuda::FindBadEntry& body,
                     const std::function<void()>& meanwhile) override;
  std::int64_t least(const cuda::FindLargestIndex& body) override;
  void transfer(void* to, const void* from, std::size_t bytes) override;
  void wait() override;

  template <class Body>
  void threads(const Body& body) {
    ++tally.launches;
    shuffled(body.threads(), std::cref(body));
  }

  template <class Body>
  void teams(const Body& body) {
    ++tally.launches;
    run_teams(body.teams(), Body::kPhases, Body::kThreads, body.shared_bytes(), std::cref(body));
  }

 private:
  using TeamBody = std::function<void(int phase, std::int64_t team, int thread, std::byte* shared)>;

  void shuffled(std::int64_t count, const std::function<void(std::int64_t)>& visit);
  void run_teams(std::int64_t teams, int phases, int threads, std::size_t shared_bytes,
                 const TeamBody& body);
  template <class Body>
  std::int64_t least_of(const Body& body);

  Random random_{0};
};

}  // namespace strew::test
