// Remembers a value for each device.
#pragma once

#include <map>
#include <mutex>

namespace strew::cuda {

/// The result of the first make() that succeeded for this device. Each lambda has its own values.
template <class Make>
auto once_per_device(int device, Make make) {
  static std::mutex mutex;
  // Never destroyed: a thread may still be in a call when the process exits.
  static auto& values = *new std::map<int, decltype(make())>;
  const std::lock_guard guard(mutex);
  auto found = values.find(device);
  if (found == values.end()) found = values.emplace(device, make()).first;
  return found->second;
}

}  // namespace strew::cuda
