#include "c_api/groups.h"

#include <memory>

#include "c_api/arguments.h"
#include "c_api/status.h"

namespace strew::c_api {
namespace {

/// DLPack's kDLOpaqueHandle, which no argument but indices will pass for.
constexpr StrewDType kOpaque = {3, 64, 1};

/// Stores a new handle for what make(context) returns.
template <class Make>
StrewStatus create(const char* function, const StrewContext* context, StrewGroups** result,
                   Make make) {
  return guarded([&] {
    required(result, {function, "groups"});
    const Groups groups = make(function, Resources(context, function).context);
    auto* handle = new StrewGroups{groups, describe(groups.ids()), describe(groups.ids()),
                                   groups.keys() ? describe(*groups.keys()) : StrewTensor{}};
    handle->as_indices.data = handle;
    handle->as_indices.dtype = kOpaque;
    handle->as_indices.strides = &groups_mark;
    *result = handle;
  });
}

GroupsOptions read_options(const StrewGroupsOptions* given, const char* function,
                           std::optional<std::int64_t> num_segments) {
  const StrewGroupsOptions& options = or_defaults(given, {function, "options"});
  return {num_segments, options.compact != 0, read_bounds(options.bounds, function)};
}

}  // namespace

extern "C" {

StrewStatus strew_groups_create(const StrewTensor* ids, int64_t num_segments,
                                const StrewGroupsOptions* options, const StrewContext* context,
                                StrewGroups** groups) {
  return create(__func__, context, groups, [&](const char* function, const Context& resources) {
    return Groups(read_array(ids, {function, "ids"}), read_options(options, function, num_segments),
                  resources);
  });
}

StrewStatus strew_groups_from_offsets(const StrewTensor* offsets, const StrewContext* context,
                                      StrewGroups** groups) {
  return create(__func__, context, groups, [&](const char* function, const Context& resources) {
    return Groups::from_offsets(read_array(offsets, {function, "offsets"}), resources);
  });
}

StrewStatus strew_groups_from_coords(const StrewTensor* indices, int32_t ndim, const int64_t* shape,
                                     const StrewGroupsOptions* options, const StrewContext* context,
                                     StrewGroups** groups) {
  return create(__func__, context, groups, [&](const char* function, const Context& resources) {
    return Groups::from_coords(read_array(indices, {function, "indices"}),
                               Dims(read_shape(ndim, shape, {function, "the grid"})),
                               read_options(options, function, std::nullopt), resources);
  });
}

StrewStatus strew_groups_from_parts(const StrewTensor* ids, int32_t ndim, const int64_t* shape,
                                    const StrewTensor* keys, const StrewContext* context,
                                    StrewGroups** groups) {
  return create(__func__, context, groups, [&](const char* function, const Context& resources) {
    return Groups::from_parts(
        read_array(ids, {function, "ids"}), Dims(read_shape(ndim, shape, {function, "the grid"})),
        keys ? std::optional(read_array(keys, {function, "keys"})) : std::nullopt, resources);
  });
}

StrewStatus strew_groups_to(const StrewGroups* source, StrewDevice device,
                            const StrewContext* context, StrewGroups** groups) {
  return create(__func__, context, groups, [&](const char* function, const Context& resources) {
    return required(source, {function, "source"})
        .groups.to(decode(device, {function, "device"}), resources);
  });
}

void strew_groups_destroy(StrewGroups* groups) { delete groups; }

const StrewTensor* strew_groups_as_indices(const StrewGroups* groups) {
  return groups ? &groups->as_indices : nullptr;
}

StrewStatus strew_groups_info(const StrewGroups* groups, StrewGroupsInfo* info) {
  const char* function = __func__;
  return guarded([&] {
    const StrewGroups& handle = required(groups, {function, "groups"});
    const Dims& shape = handle.groups.shape();
    *info = {.size = sized(info, {function, "info"}).size,
             .ndim = shape.size(),
             .shape = shape.begin(),
             .num_segments = handle.groups.num_segments(),
             .ids = &handle.ids,
             .keys = handle.groups.keys() ? &handle.keys : nullptr};
  });
}

StrewStatus strew_groups_counts(const StrewGroups* groups, int64_t* counts,
                                const StrewContext* context) {
  const char* function = __func__;
  return guarded([&] {
    const Groups& source = required(groups, {function, "groups"}).groups;
    if (source.num_segments() > 0) required(counts, {function, "counts"});
    const Resources resources(context, function);
    // A gather without coordinates is a copy, on any device.
    gather_nd(source.counts(resources.context),
              ConstView(nullptr, DType::kInt64, {0}, source.device()),
              {.out = View(counts, source.shape(), source.device())}, resources.context);
  });
}

}  // extern "C"
}  // namespace strew::c_api
