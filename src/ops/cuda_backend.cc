// The back end for arrays on an NVIDIA GPU.

#include "cuda/device/memory.h"
#include "cuda/device/stream_lock.h"
#include "cuda/device/stream_queue.h"
#include "ops/gpu_backend.h"

namespace strew::ops {
namespace {

cuda::Stream stream_of(Device device, const Context& context) {
  return {device.index, static_cast<cudaStream_t>(context.stream)};
}

class CudaBackend final : public GpuBackend {
 public:
  std::optional<BadIndex> run(const Problem& problem, const Context& context) override {
    cuda::StreamQueue queue(stream_of(problem.device, context));
    return run_on(queue, problem, context);
  }

  GroupingOrFault group(const Problem& problem, bool compact, const Context& context) override {
    const cuda::Stream stream = stream_of(problem.device, context);
    cuda::StreamQueue queue(stream);
    cuda::refuse_capture(stream, "making Groups waits for the device. Make them beforehand");
    return group_on(queue, problem, compact, context);
  }

  void transfer(void* to, const void* from, std::size_t bytes, Device device,
                const Context& context) override {
    cuda::StreamQueue(stream_of(device, context)).transfer(to, from, bytes);
  }

  std::int64_t largest_index(const IndexArray& indices, std::int64_t count, Device device,
                             const Context& context) override {
    cuda::StreamQueue queue(stream_of(device, context));
    return largest_index_on(queue, indices, count);
  }

  std::shared_ptr<void> allocate(std::size_t bytes, bool /*zeroed*/, Device device,
                                 const Context& context) override {
    return cuda::allocate_result(bytes, stream_of(device, context));
  }

  std::shared_ptr<void> lock(Device device, const Extent& out, const Extent& data,
                             const Context& context) override {
    return std::make_shared<cuda::StreamLock>(stream_of(device, context), out, data);
  }

 private:
  std::shared_ptr<void> lasting_memory(std::size_t bytes, Device device) override {
    return cuda::allocate_lasting(bytes, device.index);
  }

  std::shared_ptr<void> own_scratch(std::size_t bytes, Device device,
                                    const Context& context) override {
    return cuda::allocate_scratch(bytes, stream_of(device, context));
  }
};

}  // namespace

Backend& cuda_backend() {
  static CudaBackend backend;
  return backend;
}

}  // namespace strew::ops
