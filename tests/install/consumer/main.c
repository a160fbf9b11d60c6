#include <stdio.h>
#include <strew/strew_c.h>

int main(void) {
  int32_t ids[] = {2, 0, 2};
  const int64_t count = 3;
  const StrewTensor tensor = {ids, {STREW_DEVICE_CPU, 0}, 1, {STREW_DTYPE_INT, 32, 1}, &count, 0,
                              0};
  StrewGroups* groups = NULL;
  int64_t counts[3] = {0};
  if (strew_groups_create(&tensor, 2, NULL, NULL, &groups) != STREW_INDEX_ERROR ||
      strew_groups_create(&tensor, 3, NULL, NULL, &groups) != STREW_OK ||
      strew_groups_counts(groups, counts, NULL) != STREW_OK) {
    return 1;
  }
  strew_groups_destroy(groups);
  printf("%s: %d\n", strew_version(), (int)counts[2]);
  return 0;
}
