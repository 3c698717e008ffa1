/* Usage: compact TABLE [OPTION VALUE]... */
#include <inttypes.h>
#include <stdio.h>

#include <lancecompact.h>

int main(int argc, char **argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s TABLE [OPTION VALUE]...\n", argv[0]);
    return 2;
  }
  const char *const *options = (const char *const *)argv + 2; /* argv ends with NULL, as options must */
  lancecompact_compaction_metrics metrics = {.struct_size = sizeof metrics};
  lancecompact_dataset *dataset;
  lancecompact_error *error;

  lancecompact_status status = lancecompact_dataset_open(argv[1], NULL, NULL, &dataset, &error);
  if (status == LANCECOMPACT_OK) {
    status = lancecompact_dataset_compact(dataset, options, NULL, &metrics, &error);
    lancecompact_dataset_close(dataset);
  }
  if (status != LANCECOMPACT_OK) {
    fprintf(stderr, "%s\n", lancecompact_error_message(error));
    lancecompact_error_free(error);
    return 1;
  }
  printf("%" PRIu64 " fragments rewritten as %" PRIu64 "\n", metrics.fragments_removed, metrics.fragments_added);
  return 0;
}
