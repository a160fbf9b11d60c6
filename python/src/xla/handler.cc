#include "handler.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "dtypes.h"
#include "pool.h"
#include "request.h"

namespace strew::python::xla {
namespace {

XLA_FFI_Error* make_error(const XLA_FFI_Api& api, XLA_FFI_Error_Code code, const char* message) {
  XLA_FFI_Error_Create_Args args = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, message, code};
  return api.XLA_FFI_Error_Create(&args);
}

XLA_FFI_Error_Code code_of(StrewStatus status) {
  switch (status) {
    case STREW_INDEX_ERROR:
      return XLA_FFI_Error_Code_OUT_OF_RANGE;
    case STREW_VALUE_ERROR:
    case STREW_TYPE_ERROR:
      return XLA_FFI_Error_Code_INVALID_ARGUMENT;
    case STREW_MEMORY_ERROR:
      return XLA_FFI_Error_Code_RESOURCE_EXHAUSTED;
    default:
      return XLA_FFI_Error_Code_INTERNAL;
  }
}

/// XLA refuses a handler that is newer than itself. This one uses nothing that came after version
/// 0.1, so it gives the older of XLA's version and its header's; XLA's C++ wrapper cannot do that.
void describe(const XLA_FFI_Api* api, XLA_FFI_Metadata& metadata) {
  // An XLA of version 0.1 may ask without giving its API.
  const auto xla = api != nullptr
                       ? std::pair(api->api_version.major_version, api->api_version.minor_version)
                       : std::pair(0, 1);
  const auto [major, minor] = std::min(xla, std::pair(XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR));
  metadata.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, major, minor};
  metadata.traits = 0;  // Checking indices waits for the GPU, which a command buffer cannot hold.
}

StrewTensor tensor_of(const void* argument, StrewDevice device) {
  const auto& buffer = *static_cast<const XLA_FFI_Buffer*>(argument);
  const ElementType* type =
      find_element_type([&](const ElementType& each) { return each.xla == buffer.dtype; });
  const StrewDType dtype = type != nullptr ? type->c_dtype() : StrewDType{};
  return {buffer.data, device, static_cast<std::int32_t>(buffer.rank), dtype, buffer.dims,
          nullptr,     0};
}

/// XLA takes large buffers fresh from the system on each run, and faulting them in by the small
/// page can take longer than the operator.
void ask_for_huge_pages(const StrewTensor& buffer) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  std::size_t bytes = buffer.dtype.bits / 8;
  for (const std::int64_t size : std::span(buffer.shape, buffer.ndim)) bytes *= size;
  if (bytes < 2 * kHugePage) return;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(buffer.data) % kHugePage;
  madvise(static_cast<std::byte*>(buffer.data) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
}

bool is_well_formed(const XLA_FFI_CallFrame& frame) {
  if (frame.attrs.size != 1 || frame.attrs.types[0] != XLA_FFI_AttrType_ARRAY) return false;
  const auto& words = *static_cast<const XLA_FFI_Array*>(frame.attrs.attrs[0]);
  return words.dtype == XLA_FFI_DataType_S64 && words.size * 8 == sizeof(Settings) &&
         std::cmp_less_equal(frame.args.size, kMaxInputs) &&
         (frame.rets.size == 2 || frame.rets.size == 3) &&
         static_cast<const XLA_FFI_Buffer*>(frame.rets.rets[frame.rets.size - 1])->rank == 1;
}

XLA_FFI_Error* find_gpu(const XLA_FFI_CallFrame& frame, StrewDevice& device, void*& stream) {
  XLA_FFI_DeviceOrdinal_Get_Args ordinal = {XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, nullptr,
                                            frame.ctx, 0};
  if (XLA_FFI_Error* error = frame.api->XLA_FFI_DeviceOrdinal_Get(&ordinal)) return error;
  device.device_id = ordinal.device_ordinal;
  XLA_FFI_Stream_Get_Args args = {XLA_FFI_Stream_Get_Args_STRUCT_SIZE, nullptr, frame.ctx, nullptr};
  XLA_FFI_Error* error = frame.api->XLA_FFI_Stream_Get(&args);
  stream = args.stream;
  return error;
}

XLA_FFI_Error* handle(XLA_FFI_CallFrame& frame, std::int32_t device_type) {
  if (auto* extension = frame.extension_start;
      extension != nullptr && extension->type == XLA_FFI_Extension_Metadata) {
    describe(frame.api, *reinterpret_cast<XLA_FFI_Metadata_Extension*>(extension)->metadata);
    return nullptr;
  }
  const XLA_FFI_Api& api = *frame.api;
  if (!is_well_formed(frame)) {
    return make_error(api, XLA_FFI_Error_Code_INVALID_ARGUMENT,
                      "strew: this custom call was not made by this version of strew.jax");
  }

  StrewDevice device = {device_type, 0};
  StrewContext context = {};
  context.size = sizeof context;
  if (device_type == STREW_DEVICE_CUDA) {
    if (XLA_FFI_Error* error = find_gpu(frame, device, context.stream)) return error;
  } else {
    context.parallel_for = parallel_for;
    context.pool = &frame;
  }

  std::array<StrewTensor, kMaxInputs> inputs = {};
  std::array<StrewTensor, 3> results = {};
  const auto read = [&](const void* buffer) { return tensor_of(buffer, device); };
  std::transform(frame.args.args, frame.args.args + frame.args.size, inputs.begin(), read);
  std::transform(frame.rets.rets, frame.rets.rets + frame.rets.size, results.begin(), read);

  for (const StrewTensor& result : std::span(results).first(frame.rets.size)) {
    if (device_type == STREW_DEVICE_CPU && result.data != inputs[0].data)
      ask_for_huge_pages(result);
  }

  Request request;
  std::memcpy(&request.settings, static_cast<const XLA_FFI_Array*>(frame.attrs.attrs[0])->data,
              sizeof(Settings));
  request.inputs = std::span(inputs).first(frame.args.size);
  request.out = results.data();
  request.positions = frame.rets.size == 3 ? &results[1] : nullptr;
  const StrewTensor& workspace = results[frame.rets.size - 1];
  context.workers = static_cast<std::int32_t>(request.settings.workers);
  context.workspace = workspace.data;
  context.workspace_bytes = workspace.shape[0];

  const StrewStatus status = run(request, context);
  return status == STREW_OK ? nullptr : make_error(api, code_of(status), strew_last_error());
}

}  // namespace

XLA_FFI_Error* handle_on_cpu(XLA_FFI_CallFrame* frame) noexcept {
  return handle(*frame, STREW_DEVICE_CPU);
}

XLA_FFI_Error* handle_on_cuda(XLA_FFI_CallFrame* frame) noexcept {
  return handle(*frame, STREW_DEVICE_CUDA);
}

}  // namespace strew::python::xla
