// The version, and the settings of the process.

#include "c_api/arguments.h"
#include "c_api/status.h"

namespace strew::c_api {
extern "C" {

const char* strew_version() { return STREW_VERSION; }

StrewStatus strew_get_num_threads(int32_t* count) {
  return guarded([&] { required(count, {"strew_get_num_threads", "count"}) = get_num_threads(); });
}

StrewStatus strew_set_num_threads(int32_t count) {
  return guarded([&] { set_num_threads(count); });
}

}  // extern "C"
}  // namespace strew::c_api
