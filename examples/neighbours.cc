// Aggregates the features of each node's neighbours in a small graph.
#include <strew/strew.h>

#include <cstdint>
#include <iostream>
#include <vector>

#include "print.h"

int main() {
  // Three nodes with two features each, and the edges 0->2, 1->2 and 2->0.
  const std::vector<float> features = {1, 2, 3, 4, 5, 6};
  const std::vector<std::int32_t> sources = {0, 1, 2};
  const std::vector<std::int32_t> targets = {2, 2, 0};
  const strew::ConstView nodes(features, {3, 2});

  const strew::Tensor mean = strew::sparse_segment_mean(nodes, sources, targets);
  print("mean", mean);

  // In place: `out` is `data`.
  std::vector<float> largest(6, 0);
  const strew::View table(largest, {3, 2});
  const strew::Tensor messages = strew::gather_nd(nodes, {sources, {3, 1}});
  strew::scatter_nd_max(table, {targets, {3, 1}}, messages, {.out = table});
  print("max", table);

  try {
    strew::sparse_segment_sum(nodes, sources, targets, {.num_segments = 2});
  } catch (const strew::IndexError& error) {
    std::cout << error.what() << '\n';
  }
}
