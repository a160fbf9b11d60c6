// The two phases of an operator, and the arguments that all operators have.
#pragma once

#include <bit>

#include "c_api/arguments.h"
#include "c_api/groups.h"
#include "c_api/status.h"

namespace strew::c_api {

/// The fields of StrewOptions that an operator may take, as bits.
enum Option : unsigned {
  kAxis = 1,
  kBatchDims = 2,
  kUseLocking = 4,
  kPositions = 8,
  kWeights = 16,
  kFill = 32,
};

/// Translates arguments for the C++ API.
class Call {
 public:
  Call(const char* function, const StrewTensor* out, const StrewOptions* given,
       const Context& context, std::optional<Tensor>* planned_positions)
      : options(or_defaults(given, {function, "options"})),
        bounds(read_bounds(options.bounds, function)),
        context(context),
        function_(function),
        out_(out),
        planned_positions_(planned_positions) {}

  /// Refuses the options that are set, and not among `taken`.
  void takes(unsigned taken) const {
    if (options.size == 0) return;  // The caller gave none.
    const auto check = [&](Option option, const char* name, bool is_set) {
      if ((taken & option) == 0 && is_set) refuse(label(name), " is set, but does not apply");
    };
    check(kAxis, "axis", options.axis != 0);
    check(kBatchDims, "batch_dims", options.batch_dims != 0);
    check(kUseLocking, "use_locking", options.use_locking != 0);
    check(kPositions, "return_arg", options.return_arg != 0);
    check(kPositions, "arg_out", options.arg_out != nullptr);
    check(kWeights, "weights", options.weights != nullptr);
    check(kFill, "fill", (fill_float_bits() | fill_integer_bits()) != 0);
  }

  Label label(const char* argument) const { return {function_, argument}; }

  ConstView values(const char* argument, const StrewTensor* tensor) const {
    return read_array(tensor, label(argument));
  }

  Indices indices(const char* argument, const StrewTensor* tensor) const {
    if (const Groups* groups = groups_of(required(tensor, label(argument)))) [[unlikely]] {
      return as_indices(*groups);
    }
    return view_as<Indices>(*tensor, label(argument));
  }

  View required_out() const { return view_as<View>(required(out_, label("out")), label("out")); }
  std::optional<View> out() const { return optional<View>("out", out_); }
  std::optional<View> arg_out() const { return optional<View>("arg_out", options.arg_out); }
  std::optional<ConstView> weights() const {
    return optional<ConstView>("weights", options.weights);
  }

  std::optional<Tensor>* return_arg() const {
    if (options.return_arg == 0 || options.arg_out != nullptr) return nullptr;
    if (planned_positions_ == nullptr) refuse(label("return_arg"), " is set, but arg_out is null");
    return planned_positions_;
  }

  Scalar fill() const {
    const StrewScalar& fill = options.fill;
    if ((fill_float_bits() | fill_integer_bits()) == 0) [[likely]]
      return {};
    if (fill_integer_bits() == 0) {
      if (std::bit_cast<std::uint64_t>(fill.imaginary) == 0) return fill.real;
      return std::complex(fill.real, fill.imaginary);
    }
    if (fill_float_bits() != 0 || (fill.integer != 0 && fill.unsigned_integer != 0)) {
      refuse(label("fill"), " is given in more than one form");
    }
    return fill.integer != 0 ? Scalar(fill.integer) : Scalar(fill.unsigned_integer);
  }

  const StrewOptions& options;
  const Bounds bounds;
  const Context& context;

 private:
  [[gnu::noinline]] static Indices as_indices(const Groups& groups) { return groups; }

  template <class Result>
  std::optional<Result> optional(const char* argument, const StrewTensor* tensor) const {
    if (tensor == nullptr) return std::nullopt;
    return view_as<std::optional<Result>>(*tensor, label(argument), std::in_place);
  }

  // Bits, since -0 is a value that is set.
  std::uint64_t fill_float_bits() const {
    return std::bit_cast<std::uint64_t>(options.fill.real) |
           std::bit_cast<std::uint64_t>(options.fill.imaginary);
  }
  std::uint64_t fill_integer_bits() const {
    return options.fill.integer | options.fill.unsigned_integer;
  }

  const char* function_;
  const StrewTensor* out_;
  std::optional<Tensor>* planned_positions_;  ///< Null in a run.
};

/// That of a GPU, which serves the CPU too. A query asks for enough to reach it from any address.
inline constexpr std::size_t kWorkspaceAlignment = 256;

/// What a C function has besides the operator's own inputs.
struct Request {
  const char* function;
  const StrewTensor* out;
  const StrewOptions* options;
  const StrewContext* context;
};

/// Calls kOperator(call, inputs...) in the caller's workspace. In one piece, the translation adds a
/// few nanoseconds to a call, and not thirty.
template <auto kOperator, class... Inputs>
[[gnu::flatten]] StrewStatus run(const Request& request, Inputs... inputs) noexcept {
  return guarded([&] {
    const char* function = request.function;
    required(request.out, {function, "out"});
    Resources resources(request.context, function);
    std::span<std::byte>& workspace = resources.context.workspace.emplace();
    if (const std::size_t bytes = resources.given.workspace_bytes; bytes > 0) {
      auto* memory = static_cast<std::byte*>(resources.given.workspace);
      required(memory, {function, "the workspace"});
      const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % kWorkspaceAlignment;
      if (skipped < bytes) workspace = {memory + skipped, bytes - skipped};
    }
    kOperator(Call(function, request.out, request.options, resources.context, nullptr), inputs...);
  });
}

/// Plans the same call from its shapes.
template <auto kOperator, class... Inputs>
StrewStatus query(const Request& request, StrewNeeds* answer, Inputs... inputs) noexcept {
  return guarded([&] {
    const char* function = request.function;
    StrewNeeds& needs = sized(answer, {function, "needs"});
    std::optional<Tensor> result;
    std::optional<Tensor> positions;
    const std::size_t bytes = workspace_bytes(
        [&](const Context& context) {
          const Call call(function, request.out, request.options, context, &positions);
          result = kOperator(call, inputs...);
        },
        Resources(request.context, function).context);
    needs = {.size = needs.size,
             .dtype = encode(result->dtype()),
             .ndim = result->rank(),
             .shape = {},
             .workspace_bytes = bytes == 0 ? 0 : bytes + kWorkspaceAlignment - 1};
    std::ranges::copy(result->shape(), needs.shape);
  });
}

}  // namespace strew::c_api
