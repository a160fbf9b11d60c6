// Attention over a graph's edges with Groups, and a call in a workspace.
#include <strew/strew.h>

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <memory_resource>
#include <optional>
#include <vector>

#include "print.h"

int main() {
  // Three nodes with two features each, and the edges 0->2, 1->2 and 2->0.
  const std::vector<float> features = {1, 0, 0, 1, 2, 2};
  const std::vector<std::int32_t> sources = {0, 1, 2};
  const std::vector<std::int32_t> targets = {2, 2, 0};
  const strew::ConstView nodes(features, {3, 2});
  const strew::Groups by_target(targets, {.num_segments = 3});

  const strew::Tensor scores = strew::gather_dot(nodes, sources, nodes, by_target);
  const strew::Tensor shares = strew::segment_softmax(scores, by_target);
  print("attention", strew::sparse_segment_sum(nodes, sources, by_target, {.weights = shares}));

  std::optional<strew::Tensor> edges;
  strew::segment_max(scores, by_target, {.return_arg = &edges});
  std::cout << "node 0 heeds edge " << edges->values<std::int64_t>()[0] << " most\n";

  std::vector<float> means(6);
  const strew::View out(means, {3, 2});
  const auto average = [&](const strew::Context& context) {
    strew::sparse_segment_mean(nodes, sources, targets, {.out = out}, context);
  };
  std::pmr::monotonic_buffer_resource arena;
  const std::size_t bytes = strew::workspace_bytes(average);
  average({.workspace = std::span(static_cast<std::byte*>(arena.allocate(bytes, 64)), bytes)});
  return std::ranges::equal(means, std::vector<float>{2, 2, 0, 0, 0.5, 0.5}) ? 0 : 1;
}
