// Prints the nanoseconds that a call takes from C++ and from C, as a JSON object. The argument is
// the number of indices; by default 8.
#include <strew/strew.h>
#include <strew/strew_c.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr std::int64_t kWidth = 16;

void check(StrewStatus status) {
  if (status != STREW_OK) throw std::runtime_error(strew_last_error());
}

/// A row-major array of two axes, or of one, as each language describes it.
template <class T>
struct Array {
  Array(std::vector<T>& values, const strew::Dims& shape)
      : view(values, shape),
        tensor{values.data(),
               {STREW_DEVICE_CPU, 0},
               view.rank(),
               {std::integral<T> ? STREW_DTYPE_INT : STREW_DTYPE_FLOAT, sizeof(T) * 8, 1},
               view.shape().begin(),
               nullptr,
               0} {}

  strew::View view;
  StrewTensor tensor;
};

template <class Call>
double nanoseconds(std::int64_t repeats, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat) call();
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::nano>(elapsed).count() / repeats;
}

/// The two languages take turns, so that a busy machine slows both alike. `run` and `query` are the
/// C functions, whose arguments up to `out` are `arguments`.
template <class Call, class Run, class Query, class... Arguments>
void race(const char* name, std::int64_t count, Call from_cpp, Run run, Query query,
          Arguments... arguments) {
  StrewNeeds needs = {};
  needs.size = sizeof needs;
  check(query(arguments..., nullptr, nullptr, &needs));
  std::vector<std::byte> workspace(needs.workspace_bytes);
  const StrewContext context = {sizeof context, 0, workspace.data(), workspace.size(), {}, {}, {}};

  const std::int64_t repeats = std::max<std::int64_t>(8000 / count, 1);
  std::array<std::array<double, 151>, 2> samples{};
  for (std::size_t turn = 0; turn < samples[0].size(); ++turn) {
    samples[0][turn] = nanoseconds(repeats, from_cpp);
    samples[1][turn] = nanoseconds(repeats, [&] { check(run(arguments..., nullptr, &context)); });
  }
  for (auto& each : samples) std::ranges::sort(each);
  const std::size_t median = samples[0].size() / 2;
  std::cout << '"' << name << R"(": {"C++": )" << samples[0][median] << R"(, "C": )"
            << samples[1][median] << '}';
}

}  // namespace

int main(int argc, char** argv) try {
  const std::int64_t count = argc > 1 ? std::max(std::stoll(argv[1]), 2LL) : 8;
  const std::int64_t height = std::max<std::int64_t>(count, 100);
  const std::int64_t segments = count / 2;
  std::vector<float> table(height * kWidth, 1.0F);
  std::vector<float> rows(count * kWidth, 0.5F);
  std::vector<float> gathered(count * kWidth);
  std::vector<float> means(segments * kWidth);
  std::vector<std::int64_t> named(count);
  std::vector<std::int64_t> owners(count);
  std::mt19937 random(0);
  for (std::int64_t& row : named) row = random() % height;
  for (std::int64_t& segment : owners) segment = random() % segments;
  std::ranges::sort(owners);

  const Array data(table, {height, kWidth});
  const Array updates(rows, {count, kWidth});
  const Array slices(gathered, {count, kWidth});
  const Array out(means, {segments, kWidth});
  const Array ids(named, {count});
  const Array coordinates(named, {count, 1});
  const Array segment_ids(owners, {count});

  const auto scatter = [&](const char* name, auto function, StrewReduce reduce) {
    race(
        name, count,
        [&] { function(data.view, coordinates.view, updates.view, {.out = data.view}, {}); },
        strew_scatter_nd_reduce, strew_scatter_nd_reduce_query, reduce, &data.tensor,
        &coordinates.tensor, &updates.tensor, &data.tensor);
  };
  std::cout << '{';
  scatter("scatter_nd_add", strew::scatter_nd_add, STREW_REDUCE_SUM);
  std::cout << ", ";
  scatter("scatter_nd_max", strew::scatter_nd_max, STREW_REDUCE_MAX);
  std::cout << ", ";
  race(
      "sparse_segment_mean", count,
      [&] { strew::sparse_segment_mean(data.view, ids.view, segment_ids.view, {.out = out.view}); },
      strew_sparse_segment_reduce, strew_sparse_segment_reduce_query, STREW_REDUCE_MEAN,
      &data.tensor, &ids.tensor, &segment_ids.tensor, segments, &out.tensor);
  std::cout << ", ";
  race(
      "gather_nd", count,
      [&] { strew::gather_nd(data.view, coordinates.view, {.out = slices.view}); }, strew_gather_nd,
      strew_gather_nd_query, &data.tensor, &coordinates.tensor, &slices.tensor);
  std::cout << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
