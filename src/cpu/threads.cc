#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "core/float_mode.h"
#include "cpu/system_file.h"

namespace strew {
namespace {

/// Whether this process was forked, and has not called exec since.
bool was_forked() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  const auto line = cpu::read_system_file("/proc/self/stat");
  // The fields follow the program's name, which may itself hold spaces and brackets.
  const char* fields = std::strrchr(line.data(), ')');
  unsigned flags = 0;
  if (fields != nullptr) std::sscanf(fields, ") %*c %*d %*d %*d %*d %*d %u", &flags);
  return (flags & kForkedWithoutExec) != 0;
}

/// GNU OpenMP hangs in a forked child once anyone in the parent has used it.
std::atomic<bool>& openmp_is_unsafe() {
  static std::atomic<bool> unsafe = [] {
    pthread_atfork(nullptr, nullptr, [] { openmp_is_unsafe() = true; });
    return was_forked();
  }();
  return unsafe;
}

int cpu_count() {
  static const int count = omp_get_num_procs();
  return count;
}

int initial_thread_count() {
  for (const char* variable : {"STREW_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* text = std::getenv(variable);
    if (text == nullptr || *text == '\0') continue;
    char* rest = nullptr;
    const auto count = std::strtol(text, &rest, 10);
    // OMP_NUM_THREADS may go on with counts for nested teams, and OpenMP judges its form.
    const bool is_ours = variable[0] == 'S';
    if (count >= 1 && count <= INT32_MAX && (!is_ours || *rest == '\0'))
      return static_cast<int>(count);
    if (is_ours) {
      throw ValueError("STREW_NUM_THREADS is '" + std::string(text) +
                       "', but must be a positive integer");
    }
  }
  return cpu_count();
}

std::atomic<int> chosen_thread_count = 0;

/// The same for every parallel_for, because OpenMP ends the threads that a smaller team leaves out.
/// It also ends the process if it cannot start one, so tasks share threads well past the CPU count.
int team_size(int tasks) {
  constexpr int kLeastCap = 8;
  return std::min(std::max(get_num_threads(), std::min(tasks, cpu_count())),
                  std::max(cpu_count(), kLeastCap));
}

struct Tasks {
  ThreadPool::Task task;
  void* state;

  static void run(void* self, int index) {
    const DefaultFloatMode float_mode;
    static_cast<Tasks*>(self)->task(static_cast<Tasks*>(self)->state, index);
  }
};

/// Not inline: Clang starts OpenMP on entry to any function with a parallel region, and a call on
/// the caller's pool should not.
[[gnu::noinline]] void run_on_openmp(Tasks& tasks, int count) {
  // A task goes to the same thread in every pass and call, and finds its data in that cache.
#pragma omp parallel num_threads(team_size(count))
  for (int index = omp_get_thread_num(); index < count; index += omp_get_num_threads()) {
    Tasks::run(&tasks, index);
  }
}

}  // namespace

int get_num_threads() {
  if (const int chosen = chosen_thread_count.load(std::memory_order_relaxed)) return chosen;
  static const int initial = initial_thread_count();
  return initial;
}

void set_num_threads(int count) {
  if (count < 1) {
    throw ValueError("set_num_threads: the count is " + std::to_string(count) +
                     ", but must be positive");
  }
  chosen_thread_count = count;
}

void cpu::run_tasks(const Context& context, int count, ThreadPool::Task task, void* state) {
  Tasks tasks = {task, state};
  if (context.pool) return context.pool->parallel_for(count, &Tasks::run, &tasks);
  if (openmp_is_unsafe()) {
    for (int index = 0; index < count; ++index) task(state, index);
    return;
  }
  run_on_openmp(tasks, count);
}

}  // namespace strew
