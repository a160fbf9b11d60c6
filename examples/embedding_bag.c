// Pools rows of an embedding table from C: a query, a run, an error, and Groups.
#include <stdio.h>
#include <stdlib.h>
#include <strew/strew_c.h>

static void check(StrewStatus status) {
  if (status == STREW_OK) return;
  fprintf(stderr, "%s\n", strew_last_error());
  exit(EXIT_FAILURE);
}

static void print(const char* name, const StrewTensor* matrix) {
  printf("%s (%d, %d):", name, (int)matrix->shape[0], (int)matrix->shape[1]);
  for (int64_t i = 0; i < matrix->shape[0] * matrix->shape[1]; ++i) {
    printf(" %g", ((const float*)matrix->data)[i]);
  }
  printf("\n");
}

int main(void) {
  const StrewDevice cpu = {STREW_DEVICE_CPU, 0};
  const StrewDType float32 = {STREW_DTYPE_FLOAT, 32, 1};
  const StrewDType int32 = {STREW_DTYPE_INT, 32, 1};

  // Four words of two features each. Bag 0 has words 0 and 3, and bag 1 has word 2.
  float features[] = {1, 2, 3, 4, 5, 6, 7, 8};
  int32_t word_ids[] = {0, 3, 2};
  int32_t bag_ids[] = {0, 0, 1};
  const StrewTensor table = {features, cpu, 2, float32, (int64_t[]){4, 2}, NULL, 0};
  const StrewTensor words = {word_ids, cpu, 1, int32, (int64_t[]){3}, NULL, 0};
  const StrewTensor bags = {bag_ids, cpu, 1, int32, (int64_t[]){3}, NULL, 0};

  // Once for these shapes: what does the call need?
  StrewContext context = {.size = sizeof context, .workers = 2};
  StrewNeeds needs = {.size = sizeof needs};
  check(strew_sparse_segment_reduce_query(STREW_REDUCE_MEAN, &table, &words, &bags, 2, NULL, NULL,
                                          &context, &needs));
  float* means = malloc(needs.shape[0] * needs.shape[1] * sizeof *means);
  const StrewTensor out = {means, cpu, needs.ndim, needs.dtype, needs.shape, NULL, 0};
  context.workspace = malloc(needs.workspace_bytes);
  context.workspace_bytes = needs.workspace_bytes;

  // Any number of times, with any indices.
  check(strew_sparse_segment_reduce(STREW_REDUCE_MEAN, &table, &words, &bags, 2, &out, NULL,
                                    &context));
  print("mean", &out);

  word_ids[1] = 9;
  if (strew_sparse_segment_reduce(STREW_REDUCE_MEAN, &table, &words, &bags, 2, &out, NULL,
                                  &context) == STREW_INDEX_ERROR) {
    printf("%s\n", strew_last_error());
  }
  free(context.workspace);

  // The same bags from offsets, without the word that is out of bounds.
  int32_t starts[] = {0, 2, 3};
  const StrewTensor offsets = {starts, cpu, 1, int32, (int64_t[]){3}, NULL, 0};
  StrewGroups* groups = NULL;
  check(strew_groups_from_offsets(&offsets, NULL, &groups));
  const StrewTensor* grouped = strew_groups_as_indices(groups);
  const StrewOptions options = {.size = sizeof options, .bounds = STREW_BOUNDS_DROP};

  check(strew_sparse_segment_reduce_query(STREW_REDUCE_SUM, &table, &words, grouped, 2, &out,
                                          &options, &context, &needs));
  context.workspace = malloc(needs.workspace_bytes);
  context.workspace_bytes = needs.workspace_bytes;
  check(strew_sparse_segment_reduce(STREW_REDUCE_SUM, &table, &words, grouped, 2, &out, &options,
                                    &context));
  print("sum", &out);
  strew_groups_destroy(groups);

  free(context.workspace);
  free(means);
  return EXIT_SUCCESS;
}
