// What strew throws, besides std::bad_alloc. A call that throws has changed none of its arguments.
#pragma once

#include <stdexcept>

namespace strew {

/// An index or segment id is out of bounds.
class IndexError : public std::out_of_range {
 public:
  using std::out_of_range::out_of_range;
};

/// A shape, rank, size, layout, device or option is not valid.
class ValueError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A dtype is not valid for the operator, or differs from that of another argument.
class TypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The device, its driver or its runtime reported a failure.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace strew
