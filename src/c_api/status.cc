#include "c_api/status.h"

#include <strew/error.h>

#include <array>
#include <cstdio>
#include <new>

namespace strew::c_api {
namespace {

// Of a fixed size, because it must also take the message of a failed allocation.
thread_local std::array<char, 1024> last_error;

StrewStatus report(StrewStatus status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace

StrewStatus status_of_exception() noexcept {
  try {
    throw;
  } catch (const IndexError& error) {
    return report(STREW_INDEX_ERROR, error.what());
  } catch (const ValueError& error) {
    return report(STREW_VALUE_ERROR, error.what());
  } catch (const TypeError& error) {
    return report(STREW_TYPE_ERROR, error.what());
  } catch (const DeviceError& error) {
    return report(STREW_DEVICE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return report(STREW_MEMORY_ERROR, "out of memory");
  } catch (const std::exception& error) {
    return report(STREW_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(STREW_INTERNAL_ERROR, "an exception of an unknown type");
  }
}

}  // namespace strew::c_api

const char* strew_last_error() { return strew::c_api::last_error.data(); }
