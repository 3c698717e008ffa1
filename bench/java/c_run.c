/* Compacts each table whose path is a line of the input, and answers "done". */
#include <lancecompact.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  for (char path[4096]; fgets(path, sizeof path, stdin);) {
    lancecompact_dataset *dataset;
    lancecompact_error *error;
    path[strcspn(path, "\n")] = 0;
    if (lancecompact_dataset_open(path, NULL, NULL, &dataset, &error) != LANCECOMPACT_OK ||
        lancecompact_dataset_compact(dataset, NULL, NULL, NULL, &error) != LANCECOMPACT_OK) {
      fprintf(stderr, "%s\n", lancecompact_error_message(error));
      return 1;
    }
    lancecompact_dataset_close(dataset);
    puts("done");
    fflush(stdout);
  }
  return 0;
}
