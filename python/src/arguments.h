// Matches a vectorcall's arguments to parameters, and reads those that are not arrays.
#pragma once

#include "common.h"

#include <array>
#include <optional>
#include <string_view>

namespace strew::python {

inline constexpr int kMaxParameters = 8;

/// One per parameter, in order; null where the caller gave none.
using Arguments = std::array<nb::handle, kMaxParameters>;

class Signature {
 public:
  Signature() = default;

  /// `parameters` is written as in Python: "data, indices, *, out=None".
  Signature(const char* function, std::string_view parameters);

  /// Throws TypeError where a Python function would.
  Arguments bind(PyObject* const* values, Py_ssize_t positional, PyObject* keywords) const;

 private:
  int find(PyObject* keyword) const;
  [[noreturn]] void refuse(const std::string& complaint) const;

  const char* function_ = nullptr;
  std::array<PyObject*, kMaxParameters> names_{};  // Interned, and never freed.
  int count_ = 0;
  int required_ = 0;
  int most_positional_ = 0;
};

/// Whether an optional argument is present and not None.
inline bool given(nb::handle value) { return value.is_valid() && !value.is_none(); }

/// Both throw ValueError for an integer that does not fit.
std::int64_t to_integer(nb::handle value, Label label);
int to_int(nb::handle value, Label label);

/// 0 if absent.
int to_axis(nb::handle value, Label label);

/// Nothing if absent or None.
std::optional<std::int64_t> to_count(nb::handle value, Label label);

/// From a sequence of integers, or a single one.
Dims to_shape(nb::handle value, Label label);

/// Bounds::kRaise if absent.
Bounds to_bounds(nb::handle value, Label label);

/// Reduce::kUpdate if absent.
Reduce to_reduce(nb::handle value, Label label);

/// False if absent.
bool to_flag(nb::handle value);

}  // namespace strew::python
