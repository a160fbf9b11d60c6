// A library of custom operators for ONNX Runtime 1.18 or later, with strew's ScatterND in the
// domain "strew". It runs on the session's own threads and allocator. onnxruntime_rewrite.py points
// a model's nodes at it.
#include <onnxruntime_c_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <strew/strew_c.h>
#include <string.h>

enum { kApiVersion = 18, kData = 0, kIndices = 1, kUpdates = 2, kInputCount = 3 };

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TRY(call)                        \
  do {                                   \
    OrtStatus* failure = (call);         \
    if (failure != NULL) return failure; \
  } while (0)

static const OrtApi* ort;

/// ONNX Runtime takes an operator for each element type.
typedef struct {
  OrtCustomOp base;
  ONNXTensorElementDataType type;
  StrewDType dtype;
} Operator;

/// One node of a model. Runs of a session may share it, so it holds no workspace.
typedef struct {
  StrewDType dtype;
  StrewReduce reduce;
  OrtAllocator* allocator;
} Kernel;

// Running a node.

static OrtStatus* to_ort(StrewStatus status) {
  if (status == STREW_OK) return NULL;
  return ort->CreateStatus(status <= STREW_TYPE_ERROR ? ORT_INVALID_ARGUMENT : ORT_FAIL,
                           strew_last_error());
}

typedef struct {
  StrewTask task;
  void* state;
} Tasks;

static void run_task(void* tasks, size_t index) {
  ((Tasks*)tasks)->task(((Tasks*)tasks)->state, (int)index);
}

static void parallel_for(void* pool, int count, StrewTask task, void* state) {
  Tasks tasks = {task, state};
  // This fails only for a null argument.
  ort->ReleaseStatus(ort->KernelContext_ParallelFor(pool, run_task, (size_t)count, 0, &tasks));
}

/// `shape` has room for STREW_MAX_RANK sizes. strew refuses a higher rank without reading them.
static OrtStatus* describe(const OrtValue* value, StrewDType dtype, int64_t* shape,
                           StrewTensor* tensor) {
  OrtTensorTypeAndShapeInfo* info = NULL;
  TRY(ort->GetTensorTypeAndShape(value, &info));
  size_t rank = 0;
  OrtStatus* status = ort->GetDimensionsCount(info, &rank);
  if (status == NULL && rank <= STREW_MAX_RANK) status = ort->GetDimensions(info, shape, rank);
  ort->ReleaseTensorTypeAndShapeInfo(info);
  TRY(status);
  *tensor = (StrewTensor){NULL, {STREW_DEVICE_CPU, 0}, (int32_t)rank, dtype, shape, NULL, 0};
  return ort->GetTensorMutableData((OrtValue*)value, &tensor->data);
}

static OrtStatus* compute(void* self, OrtKernelContext* node) {
  const Kernel* kernel = self;
  const StrewDType int64 = {STREW_DTYPE_INT, 64, 1};
  int64_t shapes[kInputCount][STREW_MAX_RANK];
  StrewTensor in[kInputCount];
  for (size_t i = 0; i < kInputCount; ++i) {
    const OrtValue* input = NULL;
    TRY(ort->KernelContext_GetInput(node, i, &input));
    TRY(describe(input, i == kIndices ? int64 : kernel->dtype, shapes[i], &in[i]));
  }

  // In ONNX, a negative index counts from the end.
  const StrewOptions options = {.size = sizeof options, .bounds = STREW_BOUNDS_WRAP};
  StrewContext context = {.size = sizeof context, .parallel_for = parallel_for, .pool = node};
  StrewNeeds needs = {.size = sizeof needs};
  TRY(to_ort(strew_scatter_nd_reduce_query(kernel->reduce, &in[kData], &in[kIndices], &in[kUpdates],
                                           NULL, &options, &context, &needs)));

  OrtValue* output = NULL;
  StrewTensor out = in[kData];
  TRY(ort->KernelContext_GetOutput(node, 0, needs.shape, (size_t)needs.ndim, &output));
  TRY(ort->GetTensorMutableData(output, &out.data));

  context.workspace_bytes = needs.workspace_bytes;
  if (needs.workspace_bytes > 0) {
    TRY(ort->AllocatorAlloc(kernel->allocator, needs.workspace_bytes, &context.workspace));
  }
  const StrewStatus status = strew_scatter_nd_reduce(kernel->reduce, &in[kData], &in[kIndices],
                                                     &in[kUpdates], &out, &options, &context);
  if (context.workspace != NULL) TRY(ort->AllocatorFree(kernel->allocator, context.workspace));
  return to_ort(status);
}

// Making a kernel.

static OrtStatus* read_reduction(const OrtKernelInfo* info, StrewReduce* reduce) {
  static const char* const kNames[] = {[STREW_REDUCE_UPDATE] = "none",
                                       [STREW_REDUCE_SUM] = "add",
                                       [STREW_REDUCE_PROD] = "mul",
                                       [STREW_REDUCE_MAX] = "max",
                                       [STREW_REDUCE_MIN] = "min"};
  char name[8] = "none";
  size_t size = 0;
  OrtStatus* is_absent = ort->KernelInfoGetAttribute_string(info, "reduction", NULL, &size);
  if (is_absent != NULL) {
    ort->ReleaseStatus(is_absent);
  } else {
    size = sizeof name;
    TRY(ort->KernelInfoGetAttribute_string(info, "reduction", name, &size));
  }
  for (*reduce = 0; (size_t)*reduce < COUNT(kNames); ++*reduce) {
    if (kNames[*reduce] != NULL && strcmp(name, kNames[*reduce]) == 0) return NULL;
  }
  return ort->CreateStatus(ORT_INVALID_ARGUMENT, "reduction must be none, add, mul, max or min");
}

static void destroy_kernel(void* kernel) {
  ort->ReleaseAllocator(((Kernel*)kernel)->allocator);
  free(kernel);
}

static OrtStatus* create_kernel(const OrtCustomOp* op, const OrtApi* api, const OrtKernelInfo* info,
                                void** result) {
  Kernel kernel = {.dtype = ((const Operator*)op)->dtype};
  TRY(read_reduction(info, &kernel.reduce));
  TRY(api->KernelInfoGetAllocator(info, OrtMemTypeDefault, &kernel.allocator));
  *result = malloc(sizeof kernel);
  if (*result == NULL) {
    api->ReleaseAllocator(kernel.allocator);
    return api->CreateStatus(ORT_FAIL, "out of memory");
  }
  memcpy(*result, &kernel, sizeof kernel);
  return NULL;
}

// Describing the operator. ONNX Runtime fixes these signatures.
#pragma GCC diagnostic ignored "-Wunused-parameter"

static const char* name(const OrtCustomOp* op) { return "ScatterND"; }
static const char* provider(const OrtCustomOp* op) { return "CPUExecutionProvider"; }
static size_t input_count(const OrtCustomOp* op) { return kInputCount; }
static size_t output_count(const OrtCustomOp* op) { return 1; }
static int first_version(const OrtCustomOp* op) { return 1; }
static int last_version(const OrtCustomOp* op) { return INT32_MAX; }
static OrtMemType memory_type(const OrtCustomOp* op, size_t index) { return OrtMemTypeDefault; }

static OrtCustomOpInputOutputCharacteristic required(const OrtCustomOp* op, size_t index) {
  return INPUT_OUTPUT_REQUIRED;
}

/// The one output is like input 0.
static ONNXTensorElementDataType element_type(const OrtCustomOp* op, size_t index) {
  return index == kIndices ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 : ((const Operator*)op)->type;
}

static const OrtCustomOp kScatterNd = {
    .version = kApiVersion,
    .GetName = name,
    .GetExecutionProviderType = provider,
    .GetStartVersion = first_version,
    .GetEndVersion = last_version,
    .GetInputTypeCount = input_count,
    .GetInputType = element_type,
    .GetInputCharacteristic = required,
    .GetInputMemoryType = memory_type,
    .GetOutputTypeCount = output_count,
    .GetOutputType = element_type,
    .GetOutputCharacteristic = required,
    .CreateKernelV2 = create_kernel,
    .KernelComputeV2 = compute,
    .KernelDestroy = destroy_kernel,
};

#define FOR_TYPE(onnx_type, code, bits)                                                         \
  {                                                                                             \
    .type = ONNX_TENSOR_ELEMENT_DATA_TYPE_##onnx_type, .dtype = { STREW_DTYPE_##code, bits, 1 } \
  }

static Operator operators[] = {
    FOR_TYPE(FLOAT, FLOAT, 32),     FOR_TYPE(DOUBLE, FLOAT, 64), FOR_TYPE(FLOAT16, FLOAT, 16),
    FOR_TYPE(BFLOAT16, BFLOAT, 16), FOR_TYPE(INT8, INT, 8),      FOR_TYPE(INT16, INT, 16),
    FOR_TYPE(INT32, INT, 32),       FOR_TYPE(INT64, INT, 64),    FOR_TYPE(UINT8, UINT, 8),
    FOR_TYPE(UINT16, UINT, 16),     FOR_TYPE(UINT32, UINT, 32),  FOR_TYPE(UINT64, UINT, 64),
    FOR_TYPE(BOOL, BOOL, 8)};

/// It must outlive every session, so it is made once and kept.
static OrtCustomOpDomain* domain;

static OrtStatus* make_domain(const OrtApi* api) {
  ort = api;
  OrtCustomOpDomain* made = NULL;
  OrtStatus* status = ort->CreateCustomOpDomain("strew", &made);
  for (size_t i = 0; status == NULL && i < COUNT(operators); ++i) {
    operators[i].base = kScatterNd;
    status = ort->CustomOpDomain_Add(made, &operators[i].base);
  }
  if (status == NULL) {
    domain = made;
  } else {
    ort->ReleaseCustomOpDomain(made);
  }
  return status;
}

// NOLINTNEXTLINE(readability-identifier-naming): the name that ONNX Runtime looks for
OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const OrtApi* api = base->GetApi(kApiVersion);
  if (api == NULL) return base->GetApi(1)->CreateStatus(ORT_FAIL, "strew needs ONNX Runtime 1.18");
  pthread_mutex_lock(&mutex);
  OrtStatus* status = domain == NULL ? make_domain(api) : NULL;
  pthread_mutex_unlock(&mutex);
  TRY(status);
  return api->AddCustomOpDomain(options, domain);
}
