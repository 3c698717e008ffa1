/* Usage: contract CASE TABLE. Checks one promise of the header on a table of 8 fragments of 10 rows. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <lancecompact.h>

static const char *uri;
static lancecompact_error *error;

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == LANCECOMPACT_OK && error == NULL)
#define FAILS(call, status, cause) CHECK(failed(call, LANCECOMPACT_##status, cause))
#define SPEC(more) "{\"column\": \"id\", \"index_type\": \"BTREE\"" more "}"

static void check(int holds, const char *condition, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, lancecompact_error_message(error));
    exit(1);
  }
}

static int failed(lancecompact_status got, lancecompact_status wanted, const char *cause) {
  if (got != wanted || lancecompact_error_status(error) != got || !strstr(lancecompact_error_message(error), cause)) {
    return 0;
  }
  lancecompact_error_free(error);
  return 1;
}

static lancecompact_dataset *open_table(void) {
  lancecompact_dataset *dataset;
  OK(lancecompact_dataset_open(uri, NULL, NULL, &dataset, &error));
  return dataset;
}

static void bad_handles(void) {
  lancecompact_dataset *closed = open_table();
  lancecompact_dataset_close(closed);
  lancecompact_dataset_close(closed);
  lancecompact_dataset *live = open_table();
  lancecompact_job *job;
  OK(lancecompact_job_new(&job, &error));

  uint64_t version;
  lancecompact_dataset *bad[] = {NULL, closed, (lancecompact_dataset *)job, (lancecompact_dataset *)&version};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    FAILS(lancecompact_dataset_version(bad[i], &version, &error), INVALID, "dataset");
    FAILS(lancecompact_dataset_compact(bad[i], NULL, NULL, NULL, &error), INVALID, "dataset");
    lancecompact_dataset_close(bad[i]);
  }
  OK(lancecompact_job_cancel(job, &error));
  FAILS(lancecompact_dataset_compact(live, NULL, (lancecompact_job *)live, NULL, &error), INVALID, "job");
  lancecompact_job_free(job);
  FAILS(lancecompact_job_cancel(job, &error), INVALID, "job");

  lancecompact_error_free(error); /* a second time */
  CHECK(lancecompact_error_status(error) == LANCECOMPACT_INVALID);
  CHECK(strstr(lancecompact_error_message(NULL), "NULL") != NULL);
  lancecompact_error_free(NULL);
  lancecompact_free(NULL);

  for (int i = 0; i < 10000; i++) { /* more releases than are remembered */
    OK(lancecompact_job_new(&job, &error));
    lancecompact_job_free(job);
  }
  OK(lancecompact_dataset_version(live, &version, &error));
  CHECK(version == 1);
}

static void bad_arguments(void) {
  lancecompact_dataset *dataset = open_table(), *out = dataset;
  FAILS(lancecompact_dataset_open(NULL, NULL, NULL, &out, &error), INVALID, "uri");
  CHECK(out == NULL);
  FAILS(lancecompact_dataset_open(uri, NULL, NULL, NULL, &error), INVALID, "dataset");
  lancecompact_open_options future = {.struct_size = sizeof future, .version = 9};
  FAILS(lancecompact_dataset_open(uri, &future, NULL, &out, &error), NOT_FOUND, "9");
  CHECK(lancecompact_dataset_open(uri, &future, NULL, &out, NULL) == LANCECOMPACT_NOT_FOUND);

  const char *misspelt[] = {"target_rows", "5", NULL}, *odd[] = {"num_threads", NULL}, *junk[] = {"{", NULL};
  lancecompact_compaction_metrics metrics = {.struct_size = sizeof metrics, .files_added = 77};
  FAILS(lancecompact_dataset_compact(dataset, misspelt, NULL, &metrics, &error), INVALID, "target_rows");
  FAILS(lancecompact_dataset_compact(dataset, odd, NULL, &metrics, &error), INVALID, "num_threads");
  FAILS(lancecompact_compaction_commit(dataset, junk, NULL, NULL, &metrics, &error), INVALID, "result");
  FAILS(lancecompact_compaction_commit(dataset, NULL, NULL, NULL, &metrics, &error), INVALID, "results");
  CHECK(metrics.files_added == 77);
  metrics.struct_size = 0;
  FAILS(lancecompact_dataset_compact(dataset, NULL, NULL, &metrics, &error), INVALID, "struct_size");

  char *text;
  FAILS(lancecompact_compaction_execute(dataset, NULL, NULL, &text, &error), INVALID, "task");
  FAILS(lancecompact_compaction_plan(dataset, NULL, NULL, NULL, &error), INVALID, "plan");
}

static void other_struct_sizes(void) {
  lancecompact_dataset *dataset;
  struct {
    lancecompact_open_options known;
    uint64_t later;
  } newer = {{.struct_size = sizeof newer}, 1};
  FAILS(lancecompact_dataset_open(uri, &newer.known, NULL, &dataset, &error), INVALID, "field");
  newer.later = 0;
  OK(lancecompact_dataset_open(uri, &newer.known, NULL, &dataset, &error));
  lancecompact_open_options older = {
      .struct_size = offsetof(lancecompact_open_options, tag), .version = 1, .tag = "beyond the end"};
  OK(lancecompact_dataset_open(uri, &older, NULL, &dataset, &error));

  const char *pairs[] = {"target_rows_per_fragment", "20", NULL};
  lancecompact_compaction_metrics shorter = {offsetof(lancecompact_compaction_metrics, files_removed), 0, 0, 77, 77, 7};
  OK(lancecompact_dataset_compact(dataset, pairs, NULL, &shorter, &error));
  CHECK(shorter.fragments_removed == 8 && shorter.fragments_added == 4 && shorter.files_removed == 77);
  struct {
    lancecompact_compaction_metrics known;
    uint64_t later;
  } longer = {{.struct_size = sizeof longer}, 77};
  OK(lancecompact_dataset_compact(dataset, NULL, NULL, &longer.known, &error));
  CHECK(longer.known.struct_size == sizeof longer && longer.known.files_added == 1 && longer.later == 0);
}

static void three_steps(void) {
  lancecompact_dataset *dataset = open_table();
  const char *pairs[] = {"target_rows_per_fragment", "20", NULL};
  char *plan, **tasks, *results[5] = {NULL};
  OK(lancecompact_compaction_plan(dataset, pairs, NULL, &plan, &error));
  OK(lancecompact_compaction_tasks(plan, &tasks, &error));
  for (int i = 0; i < 4; i++) {
    OK(lancecompact_compaction_execute(dataset, tasks[i], NULL, &results[i], &error));
  }
  CHECK(tasks[4] == NULL);

  lancecompact_compaction_metrics metrics = {.struct_size = sizeof metrics};
  OK(lancecompact_compaction_commit(dataset, (const char *const *)results, NULL, NULL, &metrics, &error));
  CHECK(metrics.fragments_removed == 8 && metrics.fragments_added == 4);
  for (int i = 0; i < 4; i++) {
    lancecompact_free(results[i]);
  }
  lancecompact_free(tasks);
  lancecompact_free(plan);
}

/* Checks that a returned string has some text in it, and releases it. */
static int has(char *returned, const char *text) {
  int found = strstr(returned, text) != NULL;
  lancecompact_free(returned);
  return found;
}

/* Cuts the next task's text out of a step. Its only escapes are those of quotes. */
static char *task_text(char *step) {
  char *from = strstr(step, "\"text\":\""), *to = step;
  CHECK(from != NULL);
  for (from += strlen("\"text\":\""); *from != '"'; from++) *to++ = *from == '\\' ? *++from : *from;
  *to = '\0';
  return step;
}

static void a_run(void) {
  lancecompact_dataset *dataset = open_table();
  const char *options[] = {"target_rows_per_fragment", "40", NULL};
  lancecompact_run *run;
  char *text, *outcome;
  FAILS(lancecompact_run_start(dataset, options, "{\"keep_on\": true}", NULL, &run, &error), INVALID, "keep_on");
  OK(lancecompact_run_start(dataset, options, "{\"keep_going\": true}", NULL, &run, &error));
  OK(lancecompact_run_next(run, "{\"slots\": 1}", &text, &error));
  CHECK(strstr(text, "\"waiting\":1,\"due\":false,\"over\":false") != NULL);
  OK(lancecompact_run_execute(dataset, task_text(text), 0, NULL, &outcome, &error));
  OK(lancecompact_run_done(run, outcome, &error));
  FAILS(lancecompact_run_done(run, outcome, &error), INVALID, "no task 0");
  lancecompact_free(text);
  OK(lancecompact_run_next(run, NULL, &text, &error));
  CHECK(has(text, "\"id\":1"));
  OK(lancecompact_run_failed(run, 1, &error));
  OK(lancecompact_run_tick(run, NULL, &error));
  FAILS(lancecompact_run_discard(dataset, outcome, NULL, &error), REFUSED, "already committed");
  OK(lancecompact_run_next(run, NULL, &text, &error));
  CHECK(has(text, "\"over\":true"));
  OK(lancecompact_run_finish(run, NULL, &text, &error));
  CHECK(has(text, "\"fragments_removed\":4"));
  lancecompact_run_free(run);
  FAILS(lancecompact_run_tick(run, NULL, &error), INVALID, "run");
}

static void error_details(void) {
  lancecompact_dataset *stale = open_table();
  const char *options[] = {"max_replans", "0", NULL};
  char *text;
  OK(lancecompact_dataset_compact(open_table(), NULL, NULL, NULL, &error));
  CHECK(lancecompact_dataset_compact(stale, options, NULL, NULL, &error) == LANCECOMPACT_CONFLICT);
  CHECK(lancecompact_error_details(error, &text, NULL) == LANCECOMPACT_OK);
  CHECK(has(text, "\"retryable\":true,\"outcome_unknown\":false,\"report\":{\"fragments_removed\":0"));
  FAILS(lancecompact_error_details(NULL, &text, &error), INVALID, "error");
}

static void indexes(void) {
  lancecompact_dataset *dataset = open_table();
  const char *resources[] = {"memory_limit", "16MiB", NULL};
  char *text, *parts[3] = {NULL}, *merged[2] = {NULL};
  OK(lancecompact_index_describe(dataset, NULL, &text, &error));
  CHECK(has(text, "[]"));
  OK(lancecompact_index_build_segment(dataset, SPEC(", \"fragment_ids\": [0, 1]"), resources, NULL, &parts[0], &error));
  OK(lancecompact_index_build_segment(dataset, SPEC(", \"fragment_ids\": [2]"), NULL, NULL, &parts[1], &error));
  OK(lancecompact_index_merge_segments(dataset, (const char *const *)parts, NULL, NULL, &merged[0], &error));
  OK(lancecompact_index_commit_segments(dataset, "ix", "id", (const char *const *)merged, NULL, NULL, &error));
  OK(lancecompact_index_discard_segments(dataset, (const char *const *)parts, NULL, &error));
  OK(lancecompact_index_statistics(dataset, "ix", NULL, &text, &error));
  CHECK(has(text, "\"num_unindexed_rows\":50"));
  OK(lancecompact_optimize_plan(dataset, "{\"num_indices_to_merge\": 1}", NULL, NULL, &text, &error));
  char *results[2] = {NULL};
  OK(lancecompact_optimize_execute(dataset, task_text(strstr(text, "\"merges\"")), NULL, NULL, NULL, results, &error));
  lancecompact_free(text);
  FAILS(lancecompact_optimize_execute(dataset, results[0], NULL, NULL, NULL, &text, &error), INVALID, "not a task");
  OK(lancecompact_optimize_commit(dataset, (const char *const *)results, NULL, NULL, &text, &error));
  lancecompact_free(results[0]);
  CHECK(has(text, "\"changed\":[\"ix\"]"));
  OK(lancecompact_index_optimize(dataset, NULL, NULL, NULL, NULL, &error));
  OK(lancecompact_index_describe(dataset, NULL, &text, &error));
  CHECK(has(text, "\"segment_seq\":2"));

  const char *defer[] = {"defer_index_remap", "true", NULL};
  OK(lancecompact_dataset_compact(dataset, defer, NULL, NULL, &error));
  OK(lancecompact_index_remap(dataset, resources, NULL, &text, &error));
  CHECK(has(text, "\"changed\":[\"ix\"]"));

  uint64_t numbered = 77;
  int32_t repaired = 77;
  OK(lancecompact_segment_seq_backfill(dataset, NULL, &numbered, &error));
  OK(lancecompact_segment_seq_repair(dataset, NULL, &repaired, &error));
  CHECK(numbered == 0 && repaired == 0);
  OK(lancecompact_segment_seq_backfill(dataset, NULL, NULL, &error));
  OK(lancecompact_segment_seq_enforce(dataset, 0, NULL, &error));
  OK(lancecompact_index_drop(dataset, "ix", NULL, &error));
  lancecompact_free(parts[0]);
  lancecompact_free(parts[1]);
  lancecompact_free(merged[0]);
}

static void bad_index_calls(void) {
  lancecompact_dataset *dataset = open_table();
  const char *junk[] = {"{", NULL}, *hollow[] = {"{}", NULL}, *other[] = {"batch_size", "5", NULL};
  char *text;
  OK(lancecompact_index_create(dataset, SPEC(""), NULL, NULL, &error));
  FAILS(lancecompact_index_create(dataset, SPEC(", \"replace\": false"), NULL, NULL, &error), EXISTS, "id_idx");
  FAILS(lancecompact_index_create(dataset, SPEC(", \"column\": \"x\""), NULL, NULL, &error), NO_COLUMN, "x");
  FAILS(lancecompact_index_create(dataset, SPEC(", \"index_type\": \"KD\""), NULL, NULL, &error), INDEX_TYPE, "KD");
  FAILS(lancecompact_index_create(dataset, SPEC(", \"nmae\": \"x\""), NULL, NULL, &error), INVALID, "nmae");
  FAILS(lancecompact_index_create(dataset, SPEC("") "}", NULL, NULL, &error), INVALID, "after");
  FAILS(lancecompact_index_create(dataset, NULL, NULL, NULL, &error), INVALID, "spec");
  FAILS(lancecompact_index_create(dataset, SPEC(""), other, NULL, &error), INVALID, "batch_size");
  FAILS(lancecompact_index_build_segment(dataset, SPEC(""), NULL, NULL, NULL, &error), INVALID, "segment");
  FAILS(lancecompact_index_merge_segments(dataset, NULL, NULL, NULL, &text, &error), INVALID, "segments");
  FAILS(lancecompact_index_commit_segments(dataset, "ix", "id", junk, NULL, NULL, &error), INVALID, "segment 0");
  FAILS(lancecompact_index_commit_segments(dataset, "ix", "id", hollow, NULL, NULL, &error), INVALID, "uuid");
  FAILS(lancecompact_index_statistics(dataset, "nothing", NULL, &text, &error), NO_INDEX, "nothing");
  CHECK(text == NULL);
  FAILS(lancecompact_index_drop(dataset, NULL, NULL, &error), INVALID, "name");
  FAILS(lancecompact_index_remap(NULL, NULL, NULL, NULL, &error), INVALID, "dataset");
}

static void upkeep(void) {
  lancecompact_dataset *dataset = open_table();
  const char *newest[] = {"retain_versions", "1", NULL}, *pairs[] = {"target_rows_per_fragment", "20", NULL};
  char *text;
  OK(lancecompact_cleanup_describe_options(&text, &error));
  CHECK(has(text, "\"name\":\"older_than\",\"type\":\"duration\""));
  OK(lancecompact_maintain_describe_options(&text, &error));
  CHECK(has(text, "skip_cleanup"));
  OK(lancecompact_dataset_inspect(dataset, pairs, NULL, &text, &error));
  CHECK(has(text, "\"tasks\":4"));
  OK(lancecompact_dataset_compact(dataset, pairs, NULL, NULL, &error));
  OK(lancecompact_dataset_explain_cleanup(dataset, newest, NULL, &text, &error));
  CHECK(has(text, "\"data_files_removed\":8"));
  OK(lancecompact_dataset_cleanup(dataset, newest, NULL, &text, &error));
  CHECK(has(text, "\"data_files_removed\":8"));
  OK(lancecompact_dataset_cleanup(dataset, NULL, NULL, NULL, &error));
  OK(lancecompact_dataset_maintain(dataset, newest, NULL, &text, &error));
  CHECK(has(text, "\"data_files_removed\":4"));
  OK(lancecompact_dataset_maintain(dataset, NULL, NULL, NULL, &error));
  OK(lancecompact_dataset_verify(dataset, "{\"deep\": true}", NULL, NULL, &text, &error));
  CHECK(has(text, "\"ok\":true"));
}

static void bad_upkeep_calls(void) {
  lancecompact_dataset *dataset = open_table();
  const char *soon[] = {"older_than", "soon", NULL}, *other[] = {"batch_size", "5", NULL};
  char *text = (char *)uri;
  FAILS(lancecompact_dataset_cleanup(dataset, soon, NULL, &text, &error), INVALID, "older_than");
  CHECK(text == NULL);
  FAILS(lancecompact_dataset_cleanup(NULL, NULL, NULL, NULL, &error), INVALID, "dataset");
  FAILS(lancecompact_dataset_explain_cleanup(dataset, other, NULL, &text, &error), INVALID, "batch_size");
  FAILS(lancecompact_dataset_explain_cleanup(dataset, NULL, NULL, NULL, &error), INVALID, "explanation");
  FAILS(lancecompact_dataset_maintain(dataset, soon, NULL, NULL, &error), INVALID, "older_than");
  FAILS(lancecompact_dataset_inspect(dataset, soon, NULL, &text, &error), INVALID, "older_than");
  FAILS(lancecompact_dataset_verify(dataset, "{\"depe\": true}", NULL, NULL, &text, &error), INVALID, "depe");
  FAILS(lancecompact_job_report(NULL, &text, &error), INVALID, "job");
}

/* This one needs the file of the last fragment damaged. */
static void partial_work(void) {
  lancecompact_dataset *dataset = open_table();
  lancecompact_job *job;
  char *text, expected[64];
  OK(lancecompact_job_new(&job, &error));
  OK(lancecompact_job_report(job, &text, &error));
  CHECK(has(text, "null"));
  const char *in_turns[] = {"target_rows_per_fragment", "20", "num_threads", "1", "commit_interval", "0s", NULL};
  lancecompact_compaction_metrics metrics = {.struct_size = sizeof metrics};
  FAILS(lancecompact_dataset_compact(dataset, in_turns, job, &metrics, &error), CORRUPT, "committed");
  snprintf(expected, sizeof expected, "\"fragments_removed\":%d,", (int)metrics.fragments_removed);
  OK(lancecompact_job_report(job, &text, &error));
  CHECK(metrics.fragments_removed > 0 && has(text, expected));

  FAILS(lancecompact_dataset_maintain(dataset, NULL, job, &text, &error), CORRUPT, ".lance");
  OK(lancecompact_job_report(job, &text, &error));
  CHECK(has(text, "\"status\":\"failed\""));
  OK(lancecompact_dataset_verify(dataset, NULL, NULL, job, &text, &error));
  CHECK(has(text, "\"ok\":false"));
}

static void vector_and_text(void) {
  lancecompact_dataset *dataset = open_table();
  const char *vector = "{\"column\": \"vector\", \"index_type\": \"IVF_FLAT\", \"parameters\": {\"num_partitions\": 2}}";
  const char *words = "{\"column\": \"text\", \"index_type\": \"FTS\", \"parameters\": {\"with_position\": true}}";
  char *plan, *parts[2] = {NULL};
  OK(lancecompact_index_create(dataset, words, NULL, NULL, &error));
  OK(lancecompact_index_plan_segments(dataset, vector, 1, NULL, NULL, &plan, &error));
  CHECK(strstr(plan, "ivf_centroids") != NULL);
  /* The one segment's spec is the plan's, with its fragments. */
  char spec[4096], *fragments = strstr(plan, "},\"fragment_ids\":[[");
  CHECK(fragments != NULL && strlen(plan) < sizeof spec);
  *strrchr(fragments, ']') = 0;
  *fragments = 0;
  snprintf(spec, sizeof spec, "%s,\"fragment_ids\":%s}", strchr(plan + 1, '{'), strchr(fragments + 1, '[') + 1);
  OK(lancecompact_index_build_segment(dataset, spec, NULL, NULL, &parts[0], &error));
  OK(lancecompact_index_commit_segments(dataset, "ix", "vector", (const char *const *)parts, NULL, NULL, &error));
  lancecompact_free(parts[0]);
  lancecompact_free(plan);
}

/* This one needs an index named "fm" that cannot be remapped. */
static void lost_coverage(void) {
  lancecompact_dataset *dataset = open_table();
  lancecompact_job *job;
  char *lost;
  OK(lancecompact_job_new(&job, &error));
  OK(lancecompact_job_lost_coverage(job, &lost, &error));
  CHECK(has(lost, "[]"));
  const char *anyway[] = {"allow_index_coverage_loss", "true", NULL};
  lancecompact_compaction_metrics metrics = {.struct_size = sizeof metrics};
  OK(lancecompact_dataset_compact(dataset, anyway, job, &metrics, &error));
  OK(lancecompact_job_lost_coverage(job, &lost, &error));
  CHECK(metrics.indexes_weakened == 1 && has(lost, "\"index\":\"later\""));
}

static void *cancel_once_busy(void *job) {
  lancecompact_progress progress = {.struct_size = sizeof progress};
  while (progress.rows_done == 0) {
    CHECK(lancecompact_job_progress(job, &progress, NULL) == LANCECOMPACT_OK);
    sched_yield();
  }
  CHECK(progress.rows_done < progress.rows_total && progress.tasks_done < progress.tasks_total);
  CHECK(lancecompact_job_cancel(job, NULL) == LANCECOMPACT_OK);
  return NULL;
}

/* This one needs a table that takes long. */
static void cancel(void) {
  lancecompact_dataset *dataset = open_table();
  lancecompact_job *job;
  OK(lancecompact_job_new(&job, &error));
  pthread_t watcher;
  CHECK(pthread_create(&watcher, NULL, cancel_once_busy, job) == 0);
  const char *slow[] = {"compaction_mode", "reencode", "num_threads", "1", NULL};
  FAILS(lancecompact_dataset_compact(dataset, slow, job, NULL, &error), CANCELLED, "cancel");
  CHECK(pthread_join(watcher, NULL) == 0);
  FAILS(lancecompact_dataset_compact(dataset, slow, job, NULL, &error), CANCELLED, "cancel");
}

/* A namespace that lists two tables, and knows where one of them is. */
static char *answer(void *location, const char *operation, const char *request) {
  char response[4096] = "{\"error\": \"it is gone\", \"code\": 4}";
  if (strcmp(operation, "list_tables") == 0) {
    return strdup("{\"tables\": [\"here\", \"gone\"]}");
  }
  if (strstr(request, "here")) {
    snprintf(response, sizeof response, "{\"location\": \"%s\"}", (const char *)location);
  }
  return strdup(response);
}

static void namespaces(void) {
  const char *database[] = {"db", NULL}, *odd[] = {"colour", NULL}, *unknown[] = {"colour", "red", NULL};
  lancecompact_namespace_options options = {.struct_size = sizeof options, .storage_options = odd};
  lancecompact_namespace *catalog;
  lancecompact_dataset *dataset;
  lancecompact_job *job;
  char *text;
  OK(lancecompact_job_new(&job, &error));
  FAILS(lancecompact_namespace_connect("mine", NULL, job, &catalog, &error), UNSUPPORTED, "mine");
  FAILS(lancecompact_namespace_connect("dir", &options, job, &catalog, &error), INVALID, "without a value");
  options.storage_options = unknown;
  options.client = answer;
  options.client_context = (void *)uri;
  OK(lancecompact_namespace_connect("mine", &options, job, &catalog, &error));
  OK(lancecompact_job_warnings(job, &text, &error));
  CHECK(strstr(text, "colour") != NULL);
  lancecompact_free(text);

  FAILS(lancecompact_namespace_open_table(catalog, NULL, NULL, job, &dataset, &error), INVALID, "id");
  FAILS(lancecompact_namespace_compact_database(catalog, database, NULL, job, &error), NOT_FOUND, "1 of the 2 tables");
  OK(lancecompact_job_outcomes(job, &text, &error));
  CHECK(strstr(text, "it is gone") && strstr(text, "\"fragments_removed\":8"));
  lancecompact_free(text);
  const char *newest[] = {"retain_versions", "1", NULL};
  FAILS(lancecompact_namespace_maintain_database(catalog, database, newest, job, &error), NOT_FOUND, "1 of the 2");
  OK(lancecompact_job_outcomes(job, &text, &error));
  CHECK(strstr(text, "\"report\":null") && has(text, "\"data_files_removed\":8"));
  lancecompact_namespace_close(catalog);
  FAILS(lancecompact_namespace_tables(catalog, database, job, &text, &error), INVALID, "namespace");
}

static void a_root(void) {
  const char *unsafe[] = {"delete_unverified", "true", NULL}, *often[] = {"interval", "10ms", NULL};
  const char *dry[] = {"dry_run", "true", NULL};
  lancecompact_root *root;
  lancecompact_watch *watch;
  lancecompact_job *job;
  char *text;
  OK(lancecompact_job_new(&job, &error));
  FAILS(lancecompact_root_open(uri, NULL, "{\"exclud\": []}", job, &root, &error), INVALID, "exclud");
  FAILS(lancecompact_root_maintain(NULL, NULL, job, &error), INVALID, "root");
  OK(lancecompact_root_open(uri, NULL, NULL, job, &root, &error));
  OK(lancecompact_root_maintain(root, dry, job, &error));
  OK(lancecompact_job_outcomes(job, &text, &error));
  CHECK(strstr(text, "\"table_id\":[]") && has(text, "\"fragments_removed\":8"));
  FAILS(lancecompact_watch_start(root, unsafe, &watch, &error), INVALID, "delete_unverified");
  OK(lancecompact_watch_start(root, often, &watch, &error));
  lancecompact_root_close(root);
  do {
    OK(lancecompact_watch_next_event(watch, &text, &error));
  } while (!has(text, "\"maintained\""));
  OK(lancecompact_watch_stop(watch, &error));
  OK(lancecompact_watch_status(watch, &text, &error));
  CHECK(has(text, "\"runs\":1"));
  OK(lancecompact_watch_next_event(watch, &text, &error));
  CHECK(has(text, "\"stopped\""));
  OK(lancecompact_watch_next_event(watch, &text, &error));
  CHECK(text == NULL);
  lancecompact_watch_free(watch);
  FAILS(lancecompact_watch_stop(watch, &error), INVALID, "watch");
}

#define CASE(name) {#name, name}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {CASE(bad_handles), CASE(bad_arguments), CASE(other_struct_sizes), CASE(three_steps), CASE(cancel),
               CASE(indexes), CASE(bad_index_calls), CASE(lost_coverage), CASE(namespaces), CASE(upkeep),
               CASE(bad_upkeep_calls), CASE(partial_work), CASE(vector_and_text), CASE(a_run), CASE(error_details),
               CASE(a_root)};
  CHECK(argc == 3);
  uri = argv[2];
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(argv[1], cases[i].name) == 0) {
      cases[i].run();
      puts(lancecompact_version());
      return 0;
    }
  }
  return 2;
}
