// One call of any operator, as data.
#pragma once

#include <strew/strew.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/array.h"
#include "support/operator.h"

namespace strew::test {

/// What an index argument is: the array itself, or Groups that are made from it.
enum class Form : std::uint8_t { kArray, kIds, kOffsets, kCoords };

struct Grouped {
  Form form = Form::kArray;
  GroupsOptions options = {};
  Dims shape = {};  ///< Of from_coords.

  explicit operator bool() const { return form != Form::kArray; }
};

Groups make_groups(const ConstView& array, const Grouped& grouped, const Context& context = {});

/// An operator ignores the arguments that it does not have. gather_dot takes a, a_indices, b and
/// b_indices from `data`, `indices`, `updates` and `segment_ids`.
struct Call {
  Operator op = Operator::kAdd;
  std::optional<Array> data = std::nullopt;
  std::optional<Array> indices = std::nullopt;
  std::optional<Array> updates = std::nullopt;
  std::optional<Array> segment_ids = std::nullopt;
  std::optional<Array> weights = std::nullopt;
  std::optional<Array> out = std::nullopt;
  std::optional<Array> arg_out = std::nullopt;
  Grouped grouped_indices = {};
  Grouped grouped_ids = {};
  Dims shape = {};  ///< Of scatter_nd.
  std::optional<std::int64_t> num_segments = std::nullopt;
  int batch_dims = 0;
  int axis = 0;
  Reduce reduce = Reduce::kAdd;
  Bounds bounds = Bounds::kRaise;
  double fill = 0;
  bool return_arg = false;
  bool use_locking = false;

  Reduce reduction() const { return reduction_of(op, reduce); }
  bool asks_for_positions() const { return return_arg || arg_out; }

  /// Those that are present. Several may share a block of memory.
  std::vector<Array> arrays() const;
};

/// Calls with default options.
Call scatter_call(Operator op, const Array& data, const Array& indices, const Array& updates);
Call segment_call(Operator op, const Array& data, const Array& segment_ids);
Call sparse_call(Operator op, const Array& data, const Array& indices, const Array& segment_ids);

/// The dtype, shape and strides of each array, a line each.
std::string to_string(const Call& call);

struct Result : Tensor {
  std::optional<Tensor> positions = std::nullopt;  ///< What `return_arg` received.
};

/// Gives the view that the library gets for an array, such as that of a copy on a GPU.
using Placement = std::function<View(const Array&)>;

/// A call whose arrays are placed and whose Groups are made. Invoking it adds no allocation to the
/// library's. It refers to `call`.
class ReadyCall {
 public:
  explicit ReadyCall(const Call& call, const Context& grouping = {},
                     const Placement& place = nullptr);

  Result invoke(const Context& context = {}) const;

  std::optional<View> data, indices, updates, segment_ids, weights, out, arg_out;
  std::optional<Groups> index_groups, id_groups;

 private:
  Tensor call_operator(std::optional<Tensor>* positions, const Context& context) const;

  const Call& call_;
};

/// Makes the Groups and calls the library. The context's scratch serves the operator alone.
Result invoke(const Call& call, const Context& context = {}, const Placement& place = nullptr);

/// explain() of the call.
Plan plan_of(const Call& call, const Context& context = {});

}  // namespace strew::test
