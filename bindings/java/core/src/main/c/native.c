/* The methods of org.lancecompact.internal.Native. Each is one function of lancecompact.h. */
#include "call.h"
#include "org_lancecompact_internal_Native.h"

#define METHOD(type, name, ...) \
  JNIEXPORT type JNICALL Java_org_lancecompact_internal_Native_##name(JNIEnv *env, jclass native, ##__VA_ARGS__)
#define BEGIN call c = {.env = env, .native = native}
#define HANDLE(address) ((void *)(intptr_t)(address))
#define TEXT(string) call_text(&c, string)
#define LIST(strings) call_list(&c, strings)

/* Calls the library unless an argument failed to convert. So arguments must be converted before, not in it. */
#define CALL(function, ...)                                                          \
  do {                                                                               \
    if (!(*env)->ExceptionCheck(env)) lancecompact_##function(__VA_ARGS__, &c.error); \
    call_end(&c);                                                                    \
  } while (0)

#define RETURN_STRING(function, ...)       \
  char *out = NULL;                        \
  CALL(function, __VA_ARGS__, &out);       \
  jstring string = call_string(&c, out);   \
  lancecompact_free(out);                  \
  return string

#define RETURN_STRINGS(function, ...)           \
  char **out = NULL;                            \
  CALL(function, __VA_ARGS__, &out);            \
  jobjectArray strings = call_strings(&c, out); \
  lancecompact_free(out);                       \
  return strings

METHOD(jlong, jobNew) {
  BEGIN;
  lancecompact_job *job = NULL;
  CALL(job_new, &job);
  return (intptr_t)job;
}

METHOD(void, jobCancel, jlong job) {
  BEGIN;
  CALL(job_cancel, HANDLE(job));
}

METHOD(jlongArray, jobProgress, jlong job) {
  BEGIN;
  lancecompact_progress p = {.struct_size = sizeof p};
  CALL(job_progress, HANDLE(job), &p);
  jlong values[] = {p.rows_done, p.rows_total, p.bytes_written, p.tasks_done, p.tasks_total};
  return call_longs(&c, values, sizeof values / sizeof *values);
}

METHOD(jstring, jobReport, jlong job) {
  BEGIN;
  RETURN_STRING(job_report, HANDLE(job));
}

METHOD(jstring, jobLostCoverage, jlong job) {
  BEGIN;
  RETURN_STRING(job_lost_coverage, HANDLE(job));
}

METHOD(jstring, jobWarnings, jlong job) {
  BEGIN;
  RETURN_STRING(job_warnings, HANDLE(job));
}

METHOD(void, jobFree, jlong job) { lancecompact_job_free(HANDLE(job)); }

METHOD(jlong, namespaceConnect, jstring impl, jobjectArray properties, jobjectArray storage, jobjectArray environment,
       jlong job) {
  BEGIN;
  const char *name = TEXT(impl);
  lancecompact_namespace_options options = {.struct_size = sizeof options,
                                            .properties = LIST(properties),
                                            .storage_options = LIST(storage),
                                            .environment = LIST(environment)};
  lancecompact_namespace *catalog = NULL;
  CALL(namespace_connect, name, &options, HANDLE(job), &catalog);
  return (intptr_t)catalog;
}

METHOD(jstring, namespaceTables, jlong catalog, jobjectArray database, jlong job) {
  BEGIN;
  const char *const *id = LIST(database);
  RETURN_STRING(namespace_tables, HANDLE(catalog), id, HANDLE(job));
}

METHOD(void, namespaceClose, jlong catalog) { lancecompact_namespace_close(HANDLE(catalog)); }

static lancecompact_open_options open_options(call *c, jlong version, jstring tag, jobjectArray storage,
                                              jobjectArray environment) {
  return (lancecompact_open_options){.struct_size = sizeof(lancecompact_open_options),
                                     .version = version,
                                     .tag = call_text(c, tag),
                                     .storage_options = call_list(c, storage),
                                     .environment = call_list(c, environment)};
}

METHOD(jlong, namespaceOpenTable, jlong catalog, jobjectArray id, jlong version, jstring tag, jobjectArray storage,
       jobjectArray environment, jlong job) {
  BEGIN;
  const char *const *names = LIST(id);
  lancecompact_open_options options = open_options(&c, version, tag, storage, environment);
  lancecompact_dataset *dataset = NULL;
  CALL(namespace_open_table, HANDLE(catalog), names, &options, HANDLE(job), &dataset);
  return (intptr_t)dataset;
}

METHOD(jlong, datasetOpen, jstring uri, jlong version, jstring tag, jobjectArray storage, jobjectArray environment,
       jlong job) {
  BEGIN;
  const char *location = TEXT(uri);
  lancecompact_open_options options = open_options(&c, version, tag, storage, environment);
  lancecompact_dataset *dataset = NULL;
  CALL(dataset_open, location, &options, HANDLE(job), &dataset);
  return (intptr_t)dataset;
}

METHOD(void, datasetClose, jlong dataset) { lancecompact_dataset_close(HANDLE(dataset)); }

METHOD(jstring, datasetUri, jlong dataset) {
  BEGIN;
  RETURN_STRING(dataset_uri, HANDLE(dataset));
}

METHOD(jlong, datasetVersion, jlong dataset) {
  BEGIN;
  uint64_t version = 0;
  CALL(dataset_version, HANDLE(dataset), &version);
  return version;
}

METHOD(jstring, datasetFragmentIds, jlong dataset) {
  BEGIN;
  RETURN_STRING(dataset_fragment_ids, HANDLE(dataset));
}

METHOD(void, datasetCompact, jlong dataset, jobjectArray options, jlong job) {
  BEGIN;
  const char *const *pairs = LIST(options);
  CALL(dataset_compact, HANDLE(dataset), pairs, HANDLE(job), NULL);
}

METHOD(void, compactionCheckOptions, jobjectArray options) {
  BEGIN;
  const char *const *pairs = LIST(options);
  CALL(compaction_check_options, pairs);
}

METHOD(jstring, compactionPlan, jlong dataset, jobjectArray options, jlong job) {
  BEGIN;
  const char *const *pairs = LIST(options);
  RETURN_STRING(compaction_plan, HANDLE(dataset), pairs, HANDLE(job));
}

METHOD(jobjectArray, compactionTasks, jstring plan) {
  BEGIN;
  const char *text = TEXT(plan);
  RETURN_STRINGS(compaction_tasks, text);
}

METHOD(jstring, compactionExecute, jlong dataset, jstring task, jlong job) {
  BEGIN;
  const char *text = TEXT(task);
  RETURN_STRING(compaction_execute, HANDLE(dataset), text, HANDLE(job));
}

METHOD(void, compactionCommit, jlong dataset, jobjectArray results, jobjectArray options, jlong job) {
  BEGIN;
  const char *const *texts = LIST(results), *const *pairs = LIST(options);
  CALL(compaction_commit, HANDLE(dataset), texts, pairs, HANDLE(job), NULL);
}

METHOD(void, compactionDiscard, jlong dataset, jobjectArray results, jlong job) {
  BEGIN;
  const char *const *texts = LIST(results);
  CALL(compaction_discard, HANDLE(dataset), texts, HANDLE(job));
}

METHOD(jstring, indexDescribeType, jstring name) {
  BEGIN;
  const char *text = TEXT(name);
  RETURN_STRING(index_describe_type, text);
}

METHOD(jstring, compactionDescribePlan, jstring plan) {
  BEGIN;
  const char *text = TEXT(plan);
  RETURN_STRING(compaction_describe_plan, text);
}

METHOD(jstring, compactionDescribeTask, jstring task) {
  BEGIN;
  const char *text = TEXT(task);
  RETURN_STRING(compaction_describe_task, text);
}

METHOD(jstring, compactionDescribeResult, jstring result) {
  BEGIN;
  const char *text = TEXT(result);
  RETURN_STRING(compaction_describe_result, text);
}

METHOD(jlong, runStart, jlong dataset, jobjectArray options, jstring policy, jlong job) {
  BEGIN;
  const char *text = TEXT(policy), *const *pairs = LIST(options);
  lancecompact_run *run = NULL;
  CALL(run_start, HANDLE(dataset), pairs, text, HANDLE(job), &run);
  return (intptr_t)run;
}

METHOD(jlong, runStartOptimize, jlong dataset, jstring options, jstring policy, jobjectArray resources, jlong job) {
  BEGIN;
  const char *asked = TEXT(options), *text = TEXT(policy), *const *pairs = LIST(resources);
  lancecompact_run *run = NULL;
  CALL(run_start_optimize, HANDLE(dataset), asked, text, pairs, HANDLE(job), &run);
  return (intptr_t)run;
}

METHOD(jstring, runNext, jlong run, jstring request) {
  BEGIN;
  const char *text = TEXT(request);
  RETURN_STRING(run_next, HANDLE(run), text);
}

METHOD(jstring, runExecute, jlong dataset, jstring task, jboolean repeated, jlong job) {
  BEGIN;
  const char *text = TEXT(task);
  RETURN_STRING(run_execute, HANDLE(dataset), text, repeated, HANDLE(job));
}

METHOD(void, runDiscard, jlong dataset, jstring outcome, jlong job) {
  BEGIN;
  const char *text = TEXT(outcome);
  CALL(run_discard, HANDLE(dataset), text, HANDLE(job));
}

METHOD(void, runDone, jlong run, jstring outcome) {
  BEGIN;
  const char *text = TEXT(outcome);
  CALL(run_done, HANDLE(run), text);
}

METHOD(void, runTick, jlong run, jlong job) {
  BEGIN;
  CALL(run_tick, HANDLE(run), HANDLE(job));
}

METHOD(void, runFinish, jlong run, jlong job) {
  BEGIN;
  CALL(run_finish, HANDLE(run), HANDLE(job), NULL);
}

METHOD(void, runFree, jlong run) { lancecompact_run_free(HANDLE(run)); }

METHOD(jstring, datasetCleanup, jlong dataset, jobjectArray options, jlong job) {
  BEGIN;
  const char *const *pairs = LIST(options);
  RETURN_STRING(dataset_cleanup, HANDLE(dataset), pairs, HANDLE(job));
}

METHOD(jstring, datasetExplainCleanup, jlong dataset, jobjectArray options, jlong job) {
  BEGIN;
  const char *const *pairs = LIST(options);
  RETURN_STRING(dataset_explain_cleanup, HANDLE(dataset), pairs, HANDLE(job));
}

METHOD(jstring, datasetMaintain, jlong dataset, jobjectArray options, jlong job) {
  BEGIN;
  const char *const *pairs = LIST(options);
  RETURN_STRING(dataset_maintain, HANDLE(dataset), pairs, HANDLE(job));
}

METHOD(jstring, indexDescribe, jlong dataset, jlong job) {
  BEGIN;
  RETURN_STRING(index_describe, HANDLE(dataset), HANDLE(job));
}

METHOD(jstring, indexListSegments, jlong dataset, jlong job) {
  BEGIN;
  RETURN_STRING(index_list_segments, HANDLE(dataset), HANDLE(job));
}

METHOD(jstring, indexStatistics, jlong dataset, jstring name, jlong job) {
  BEGIN;
  const char *index = TEXT(name);
  RETURN_STRING(index_statistics, HANDLE(dataset), index, HANDLE(job));
}

METHOD(void, indexDrop, jlong dataset, jstring name, jlong job) {
  BEGIN;
  const char *index = TEXT(name);
  CALL(index_drop, HANDLE(dataset), index, HANDLE(job));
}

METHOD(jstring, indexRemap, jlong dataset, jlong job) {
  BEGIN;
  RETURN_STRING(index_remap, HANDLE(dataset), NULL, HANDLE(job));
}

METHOD(void, indexCreate, jlong dataset, jstring spec, jobjectArray resources, jlong job) {
  BEGIN;
  const char *text = TEXT(spec), *const *pairs = LIST(resources);
  CALL(index_create, HANDLE(dataset), text, pairs, HANDLE(job));
}

METHOD(jstring, indexOptimize, jlong dataset, jstring options, jlong job) {
  BEGIN;
  const char *text = TEXT(options);
  RETURN_STRING(index_optimize, HANDLE(dataset), text, NULL, HANDLE(job));
}

METHOD(jstring, indexPlanSegments, jlong dataset, jstring spec, jint count, jobjectArray resources, jlong job) {
  BEGIN;
  const char *text = TEXT(spec), *const *pairs = LIST(resources);
  RETURN_STRING(index_plan_segments, HANDLE(dataset), text, count, pairs, HANDLE(job));
}

METHOD(jstring, indexBuildSegment, jlong dataset, jstring spec, jobjectArray resources, jlong job) {
  BEGIN;
  const char *text = TEXT(spec), *const *pairs = LIST(resources);
  RETURN_STRING(index_build_segment, HANDLE(dataset), text, pairs, HANDLE(job));
}

METHOD(jstring, indexMergeSegments, jlong dataset, jobjectArray segments, jlong job) {
  BEGIN;
  const char *const *texts = LIST(segments);
  RETURN_STRING(index_merge_segments, HANDLE(dataset), texts, NULL, HANDLE(job));
}

METHOD(void, indexCommitSegments, jlong dataset, jstring name, jstring column, jobjectArray segments, jlong job) {
  BEGIN;
  const char *index = TEXT(name), *path = TEXT(column), *const *texts = LIST(segments);
  CALL(index_commit_segments, HANDLE(dataset), index, path, texts, NULL, HANDLE(job));
}

METHOD(void, indexDiscardSegments, jlong dataset, jobjectArray segments, jlong job) {
  BEGIN;
  const char *const *texts = LIST(segments);
  CALL(index_discard_segments, HANDLE(dataset), texts, HANDLE(job));
}

METHOD(jstring, optimizePlan, jlong dataset, jstring options, jlong job) {
  BEGIN;
  const char *text = TEXT(options);
  RETURN_STRING(optimize_plan, HANDLE(dataset), text, NULL, HANDLE(job));
}

METHOD(jstring, optimizeExecute, jlong dataset, jstring step, jobjectArray results, jlong job) {
  BEGIN;
  const char *text = TEXT(step), *const *texts = LIST(results);
  RETURN_STRING(optimize_execute, HANDLE(dataset), text, texts, NULL, HANDLE(job));
}

METHOD(jstring, optimizeCommit, jlong dataset, jobjectArray results, jlong job) {
  BEGIN;
  const char *const *texts = LIST(results);
  RETURN_STRING(optimize_commit, HANDLE(dataset), texts, NULL, HANDLE(job));
}

METHOD(jlong, segmentSeqBackfill, jlong dataset, jlong job) {
  BEGIN;
  uint64_t numbered = 0;
  CALL(segment_seq_backfill, HANDLE(dataset), HANDLE(job), &numbered);
  return numbered;
}

METHOD(jboolean, segmentSeqRepair, jlong dataset, jlong job) {
  BEGIN;
  int32_t repaired = 0;
  CALL(segment_seq_repair, HANDLE(dataset), HANDLE(job), &repaired);
  return repaired != 0;
}

METHOD(void, segmentSeqEnforce, jlong dataset, jboolean enforce, jlong job) {
  BEGIN;
  CALL(segment_seq_enforce, HANDLE(dataset), enforce, HANDLE(job));
}
