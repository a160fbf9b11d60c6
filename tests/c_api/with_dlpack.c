// Passes real DLTensors. This is built as C and as C++, with dlpack.h before and after strew's.
#ifdef DLPACK_FIRST
#include <dlpack/dlpack.h>
#endif
#include <strew/strew_c.h>
#ifndef DLPACK_FIRST
#include <dlpack/dlpack.h>
#endif

#include <stdio.h>

static int failures = 0;

static void check(int holds, const char* claim) {
  if (!holds) fprintf(stderr, "not so: %s\n", claim);
  failures += !holds;
}

#define CHECK(claim) check(claim, #claim)
#define CHECK_FIELD(field)                                           \
  CHECK(offsetof(DLTensor, field) == offsetof(StrewTensor, field) && \
        sizeof(((DLTensor*)0)->field) == sizeof(((StrewTensor*)0)->field))
#define CHECK_CODE(theirs, ours) CHECK((int)(theirs) == (int)(ours))

int main(void) {
  float values[] = {10, 20, 30};
  int32_t positions[] = {2, 0};
  float result[2] = {0};
  int64_t three = 3;
  int64_t two = 2;
  DLTensor data = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &three, NULL, 0};
  const DLTensor indices = {positions, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &two, NULL, 0};
  DLTensor out = {result, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &two, NULL, 0};
  CHECK(strew_gather(STREW_DLTENSOR(&data), STREW_DLTENSOR(&indices), STREW_DLTENSOR(&out), NULL,
                     NULL) == STREW_OK);
  CHECK(result[0] == 30 && result[1] == 10);

  CHECK(sizeof(DLTensor) == sizeof(StrewTensor));
  CHECK_FIELD(data);
  CHECK_FIELD(device.device_type);
  CHECK_FIELD(device.device_id);
  CHECK_FIELD(ndim);
  CHECK_FIELD(dtype.code);
  CHECK_FIELD(dtype.bits);
  CHECK_FIELD(dtype.lanes);
  CHECK_FIELD(shape);
  CHECK_FIELD(strides);
  CHECK_FIELD(byte_offset);
  CHECK_CODE(kDLCUDA, STREW_DEVICE_CUDA);
  CHECK_CODE(kDLCUDAHost, STREW_DEVICE_CUDA_HOST);
  CHECK_CODE(kDLCUDAManaged, STREW_DEVICE_CUDA_MANAGED);
  CHECK_CODE(kDLUInt, STREW_DTYPE_UINT);
  CHECK_CODE(kDLBfloat, STREW_DTYPE_BFLOAT);
  CHECK_CODE(kDLComplex, STREW_DTYPE_COMPLEX);
  return failures;
}
