#include "c_api/c_trial.h"

#include <algorithm>
#include <stdexcept>

#include "support/reference_indices.h"
#include "support/trial.h"

namespace strew::test {
namespace {

ConstView view_of(const StrewTensor& tensor) {
  return {tensor.data, dtype_of(tensor.dtype), shape_of(tensor)};
}

std::string failure(const char* step, StrewStatus status) {
  return step + (" gave status " + std::to_string(status)) + ": " + strew_last_error();
}

/// A refusal is no fault, but any other failure is.
CVerdict refused(const char* step, StrewStatus status, const Snapshot& before) {
  if (!before.is_intact()) return {status, failure(step, status) + " [an array was written]"};
  return {status, status <= STREW_TYPE_ERROR ? "" : failure(step, status)};
}

StrewStatus query_without_data(CCall& call, const StrewContext& context, StrewNeeds& needs) {
  std::vector<void*> data;
  for (CTensor* tensor : call.tensors()) data.push_back(std::exchange(tensor->data, nullptr));
  const StrewStatus status = call.query(&context, &needs);
  for (auto next = data.begin(); CTensor * tensor : call.tensors()) tensor->data = *next++;
  return status;
}

/// Nothing if the reference finds a bad index.
std::optional<Trial> trial_of(const Call& call) {
  try {
    return Trial(call);
  } catch (const std::logic_error&) {
    return std::nullopt;
  }
}

}  // namespace

bool shares_memory(const Call& call) {
  const std::vector<Array> arrays = call.arrays();
  const auto users = [&](const std::optional<Array>& output) {
    return std::ranges::count_if(arrays, [&](const Array& array) {
      return output && array.storage().data() == output->storage().data();
    });
  };
  const bool in_place = is_scatter(call.op) && call.data && call.data->data() == call.out->data() &&
                        call.data->strides() == call.out->strides();
  return users(call.out) > (in_place ? 2 : 1) || users(call.arg_out) > 1;
}

std::string judge_groups(const StrewGroups* groups, const ConstView& array,
                         const Grouped& grouped) {
  const PlainGroups expected = reference_groups(array, grouped);
  auto info = sized<StrewGroupsInfo>();
  if (const StrewStatus status = strew_groups_info(groups, &info)) return failure("info", status);
  if (shape_of(info) != expected.shape || info.num_segments != product(expected.shape)) {
    return "the Groups have shape " + to_string(shape_of(info));
  }
  if (!std::ranges::equal(numbers(view_of(*info.ids)), expected.ids)) return "wrong ids";
  if ((info.keys != nullptr) != expected.keys.has_value()) return "keys are there, or missing";
  if (info.keys && !difference(view_of(*info.keys), *expected.keys).empty()) return "wrong keys";

  std::vector<std::int64_t> counts(info.num_segments, -1);
  if (const StrewStatus status = strew_groups_counts(groups, counts.data(), nullptr)) {
    return failure("counts", status);
  }
  for (const std::int64_t id : expected.ids) {
    if (id != kDropped) --counts[id];
  }
  return std::ranges::count(counts, 0) == info.num_segments ? "" : "wrong counts";
}

CVerdict try_from_c(const Call& call, const CSetting& setting) {
  const Snapshot before(call);
  StrewContext context = c_context(setting.workers, setting.pool);
  CCall c_call(call, &context);
  if (c_call.grouping_status != STREW_OK) return refused("Groups", c_call.grouping_status, before);
  std::string fault;
  if (c_call.index_groups) {
    fault += judge_groups(c_call.index_groups.get(), *call.indices, call.grouped_indices);
  }
  if (c_call.id_groups) {
    fault += judge_groups(c_call.id_groups.get(), *call.segment_ids, call.grouped_ids);
  }
  if (!fault.empty()) return {STREW_OK, fault};

  auto needs = sized<StrewNeeds>();
  if (const StrewStatus status = query_without_data(c_call, context, needs)) {
    if (c_call.run(&context) != status) return {status, "the run disagrees with the query"};
    return refused("the query", status, before);
  }
  if (dtype_of(needs.dtype) != call.out->dtype() || shape_of(needs) != call.out->shape()) {
    return {STREW_OK, "the query gives shape " + to_string(shape_of(needs))};
  }

  // The block ends with the workspace, so that AddressSanitizer sees any access past it.
  context.workspace_bytes =
      static_cast<std::size_t>(needs.workspace_bytes * setting.workspace_share);
  Bytes block(setting.misalignment + context.workspace_bytes, std::byte{0xa7});
  context.workspace = block.data() + setting.misalignment;
  const std::optional<Trial> trial = trial_of(call);
  const StrewStatus status = c_call.run(&context);
  if (status == STREW_OK) return {status, trial ? trial->judge(*call.out) : "a bad index passed"};

  const bool may_be_refused = setting.workspace_share < 1 || shares_memory(call);
  if (status == STREW_INDEX_ERROR ? !trial : status == STREW_VALUE_ERROR && may_be_refused) {
    return refused("the run", status, before);
  }
  return {status, failure("the run", status)};
}

}  // namespace strew::test
