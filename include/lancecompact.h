/* lancecompact: maintenance for Lance tables. Valid C99 and C++.
 *
 * Errors     A call that can fail returns a status. If it fails and `error` is not NULL, *error is a new error
 *            object for the caller to free; otherwise *error is NULL. A failed call sets the pointers that it
 *            would have returned to NULL, and leaves structs alone, unless its comment says otherwise.
 * Ownership  Arguments are only borrowed for the call. What a call returns through a pointer is the caller's,
 *            and its comment names the function that releases it. Those functions ignore NULL.
 * Handles    A NULL, released or wrong kind of handle gives LANCECOMPACT_INVALID. A release is remembered until
 *            4096 more handles are released; after that the address may name a new handle.
 * Structs    Each starts with struct_size, which the caller sets to its sizeof, so that fields can be appended.
 * Strings    End with NUL. Paths are bytes; all else is UTF-8. A list of strings ends with a NULL entry.
 * Threads    Any function may be called from any thread, on the same handles at once. None may be called from a
 *            signal handler, or in a child that was forked after the library was loaded. Do not unload it.
 */
#ifndef LANCECOMPACT_H
#define LANCECOMPACT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* More values may be added: treat any that is not LANCECOMPACT_OK as a failure. */
typedef int32_t lancecompact_status;
enum {
  LANCECOMPACT_OK = 0,
  LANCECOMPACT_IO = 1,           /* the storage failed */
  LANCECOMPACT_INVALID = 2,      /* a bad argument, handle, option or config value */
  LANCECOMPACT_NOT_FOUND = 3,    /* no such table, version or tag */
  LANCECOMPACT_REFUSED = 4,      /* a well-formed request that this table cannot meet */
  LANCECOMPACT_UNSUPPORTED = 5,  /* a format, flag, type or operation that this library does not know */
  LANCECOMPACT_CORRUPT = 6,      /* a file contradicts itself or the manifest */
  LANCECOMPACT_CONFLICT = 7,     /* another writer got there first; planning again may succeed */
  LANCECOMPACT_CANCELLED = 8,    /* the call's job was cancelled */
  LANCECOMPACT_INTERNAL = 9,     /* a bug in this library */
  LANCECOMPACT_NO_COLUMN = 10,   /* a column that the table does not have */
  LANCECOMPACT_COLUMN_TYPE = 11, /* a column that the index type cannot serve */
  LANCECOMPACT_INDEX_TYPE = 12,  /* an index type that this library does not know, or cannot build */
  LANCECOMPACT_NO_INDEX = 13,    /* an index that the table does not have */
  LANCECOMPACT_EXISTS = 14,      /* an index name or a segment's uuid that is taken */
  LANCECOMPACT_DECLARED = 15     /* a table that a namespace has declared, and nobody has written yet */
};

/* The library's version, such as "1.2.3". The string is static. */
const char *lancecompact_version(void);

/* Releases a string, or a whole list of strings, that this library returned. */
void lancecompact_free(void *memory);

/* ---- Errors ---- */

typedef struct lancecompact_error lancecompact_error;

lancecompact_status lancecompact_error_status(const lancecompact_error *error);

/* Names the cause. Never NULL; valid until the error is freed. */
const char *lancecompact_error_message(const lancecompact_error *error);

/* What a program may act on, as JSON: {"status", "message", "retryable", "outcome_unknown"}. A conflict is retryable if
 * planning the same work again may succeed. If the outcome is unknown, a commit may have happened, and its files were
 * kept. A call that commits in parts adds "report": what it had done. Release *details with lancecompact_free. */
lancecompact_status lancecompact_error_details(const lancecompact_error *cause, char **details,
                                               lancecompact_error **error);

void lancecompact_error_free(lancecompact_error *error);

/* ---- Jobs ----
 * Calls that touch storage block until they are done. Each takes a job, or NULL, through which other threads
 * can watch and cancel it. */

typedef struct lancecompact_job lancecompact_job;

typedef struct lancecompact_progress {
  size_t struct_size;
  uint64_t rows_done; /* live rows */
  uint64_t rows_total;
  uint64_t bytes_written;
  uint64_t tasks_done;
  uint64_t tasks_total;
} lancecompact_progress;

/* Release *job with lancecompact_job_free. */
lancecompact_status lancecompact_job_new(lancecompact_job **job, lancecompact_error **error);

/* Returns at once. Running and later calls with this job remove their files and give LANCECOMPACT_CANCELLED,
 * unless they get to finish first. */
lancecompact_status lancecompact_job_cancel(lancecompact_job *job, lancecompact_error **error);

/* The latest report of a call with this job; all zero before the first. */
lancecompact_status lancecompact_job_progress(const lancecompact_job *job, lancecompact_progress *progress,
                                              lancecompact_error **error);

/* What the latest compaction, commit, cleanup or maintenance with this job did, whether it then failed or not, as
 * JSON; null before the first. It is what that call returns. For a compaction or a commit it is
 * {"fragments_removed", "fragments_added", "files_removed", "files_added"}, and unless they are empty,
 * "lost_coverage", "conflicted_fragment_ids" and "tasks_left". Release *report with lancecompact_free. */
lancecompact_status lancecompact_job_report(const lancecompact_job *job, char **report, lancecompact_error **error);

/* What the latest compaction that was committed with this job took from indexes, as JSON: a list of
 * {"index", "fragment_ids", "reason"}, usually empty. Queries scan those fragments instead.
 * Release *lost with lancecompact_free. */
lancecompact_status lancecompact_job_lost_coverage(const lancecompact_job *job, char **lost,
                                                   lancecompact_error **error);

/* Trouble that did not fail the calls with this job, such as an unknown storage option or a file that a cleanup
 * could not remove, as a JSON list of messages to show the user. Release *warnings with lancecompact_free. */
lancecompact_status lancecompact_job_warnings(const lancecompact_job *job, char **warnings,
                                              lancecompact_error **error);

/* The stages of index builds since the last call, under stock Lance's names, as JSON: a list of {"event", "stage",
 * "completed", "total", "unit"}. "event" is "start", "progress" or "complete", and an unknown "total" is 0.
 * Release *stages with lancecompact_free. */
lancecompact_status lancecompact_job_take_stages(lancecompact_job *job, char **stages, lancecompact_error **error);

/* What became of each table in the latest call on a database or a root with this job, as JSON: a list of {"table_id",
 * "uri", "metrics", "error"}, with "report" in place of "metrics" after a maintenance. "error" is null, or as
 * lancecompact_error_details gives it. With an error, the other is null unless part of the work was done.
 * Release *outcomes with lancecompact_free. */
lancecompact_status lancecompact_job_outcomes(const lancecompact_job *job, char **outcomes,
                                              lancecompact_error **error);

/* Calls that are running with the job go on. */
void lancecompact_job_free(lancecompact_job *job);

/* ---- Datasets ----
 * A dataset is one version of a table. A call that commits advances it. */

typedef struct lancecompact_dataset lancecompact_dataset;

/* Zero the struct first: a zero field means the default. */
typedef struct lancecompact_open_options {
  size_t struct_size;
  uint64_t version; /* 0 is the latest */
  const char *tag;  /* instead of a version */
  /* Stock Lance's storage_options, as a list of names and values: {"region", "eu-west-1", NULL}. */
  const char *const *storage_options;
  /* Names and values that stand in for the environment variables. The library does not see those that were set
   * after it was loaded. */
  const char *const *environment;
} lancecompact_open_options;

/* Opens a path, or a file://, s3://, gs://, az:// or abfss:// URI. `options` may be NULL.
 * Release *dataset with lancecompact_dataset_close. */
lancecompact_status lancecompact_dataset_open(const char *uri, const lancecompact_open_options *options,
                                              lancecompact_job *job, lancecompact_dataset **dataset,
                                              lancecompact_error **error);

/* Calls that are running on the dataset go on. */
void lancecompact_dataset_close(lancecompact_dataset *dataset);

/* The table's absolute location. Release *uri with lancecompact_free. */
lancecompact_status lancecompact_dataset_uri(const lancecompact_dataset *dataset, char **uri,
                                             lancecompact_error **error);

lancecompact_status lancecompact_dataset_version(const lancecompact_dataset *dataset, uint64_t *version,
                                                 lancecompact_error **error);

/* The ids of the version's fragments, as a JSON list. Release *ids with lancecompact_free. */
lancecompact_status lancecompact_dataset_fragment_ids(const lancecompact_dataset *dataset, char **ids,
                                                      lancecompact_error **error);

/* ---- Compaction ----
 * `options` is NULL, or a list of names and values: {"target_rows_per_fragment", "500000", NULL}. */

typedef struct lancecompact_compaction_metrics {
  size_t struct_size;
  uint64_t fragments_removed;
  uint64_t fragments_added;
  uint64_t files_removed; /* data files and deletion files */
  uint64_t files_added;
  uint64_t indexes_weakened; /* those that serve fewer rows than before: see lancecompact_job_lost_coverage */
} lancecompact_compaction_metrics;

/* Lists the options as JSON: [{"name", "type", "default", "help", "in_config"}].
 * Release *description with lancecompact_free. */
lancecompact_status lancecompact_compaction_describe_options(char **description, lancecompact_error **error);

/* Fails as a call with these options would, whatever the table. */
lancecompact_status lancecompact_compaction_check_options(const char *const *options, lancecompact_error **error);

/* Plans, executes and commits. With nothing to do, it writes nothing. A long job commits as it goes: if it fails
 * after a commit, `metrics` is filled all the same. It may be NULL. */
lancecompact_status lancecompact_dataset_compact(lancecompact_dataset *dataset, const char *const *options,
                                                 lancecompact_job *job, lancecompact_compaction_metrics *metrics,
                                                 lancecompact_error **error);

/* The same in three steps. Plans, tasks and results are strings that can go to another process or machine.
 * Release each, and the list of tasks, with lancecompact_free. */

/* Chooses the work. It reads no rows and writes nothing. */
lancecompact_status lancecompact_compaction_plan(const lancecompact_dataset *dataset, const char *const *options,
                                                 lancecompact_job *job, char **plan, lancecompact_error **error);

/* Lists a plan's tasks, which can run in any order. The list is one allocation: do not free its entries. */
lancecompact_status lancecompact_compaction_tasks(const char *plan, char ***tasks, lancecompact_error **error);

/* Writes one task's new files and commits nothing. `dataset` may be at any version of the planned table. */
lancecompact_status lancecompact_compaction_execute(const lancecompact_dataset *dataset, const char *task,
                                                    lancecompact_job *job, char **result,
                                                    lancecompact_error **error);

/* Publishes a list of any of a plan's results. They carry the plan's options, so `options` is usually NULL.
 * A result that another writer conflicts with loses its files, and lancecompact_job_report lists its sources in
 * "conflicted_fragment_ids". If all conflict, the status is LANCECOMPACT_CONFLICT. `metrics` may be NULL. */
lancecompact_status lancecompact_compaction_commit(lancecompact_dataset *dataset, const char *const *results,
                                                   const char *const *options, lancecompact_job *job,
                                                   lancecompact_compaction_metrics *metrics,
                                                   lancecompact_error **error);

/* Removes the files of a list of results that nobody is committing, or ever will. Results that were committed give
 * LANCECOMPACT_REFUSED. If the table's history cannot show that they were not, the files stay for a cleanup. */
lancecompact_status lancecompact_compaction_discard(const lancecompact_dataset *dataset, const char *const *results,
                                                    lancecompact_job *job, lancecompact_error **error);

/* Each of these checks its argument and describes it as a JSON object, which may gain keys. "json" is the
 * argument in its normal form, in which equal values are equal strings. A fragment is {"id", "physical_rows",
 * "deleted_rows", "files", "bytes"}. Release *description with lancecompact_free. */

/* {"json", "read_version"} */
lancecompact_status lancecompact_compaction_describe_plan(const char *plan, char **description,
                                                          lancecompact_error **error);

/* {"json", "read_version", "fragments"} */
lancecompact_status lancecompact_compaction_describe_task(const char *task, char **description,
                                                          lancecompact_error **error);

/* {"json", "read_version", "metrics", "original_fragments", "new_fragments"} */
lancecompact_status lancecompact_compaction_describe_result(const char *result, char **description,
                                                            lancecompact_error **error);

/* ---- The command ---- */

/* Runs the command lancecompact with a list of arguments, and returns its exit code. It is for a launcher: it writes to
 * standard output and standard error, and takes over SIGINT, SIGTERM and SIGHUP. */
int32_t lancecompact_main(const char *const *arguments);

/* ---- Runs ----
 * A run is a compaction whose tasks, remaps included, the caller has executed elsewhere. It decides when to commit, what
 * to plan again, when to stop and when to clean up. The caller repeats lancecompact_run_next until the run is over.
 * Only start, tick and finish block. Release each returned string with lancecompact_free. */

typedef struct lancecompact_run lancecompact_run;

/* Plans on the dataset's version, which the run then advances. `policy` is NULL, or an object with any of:
 *   "keep_going"     commit the other tasks when one fails; otherwise that ends the run
 *   "queued"         a task may wait for a worker, so it carries the time at which max_duration ends
 *   "task_cpus"      the threads of a task, unless num_threads is set
 *   "executor_cpus"  what fewer tasks than that may divide among them
 *   "cluster_cpus"   what all tasks together may use, if each reserves its "threads"; few tasks then divide that, up
 *                    to "executor_cpus" each
 *   "workers"        how many tasks can run at once; large index work is divided among them
 *   "range_bytes"    the least of a segment that one task of a divided remap takes; by default 512 MiB
 *   "hold_to_cpus"   a task keeps to its CPUs, whatever num_threads says
 *   "driver_cpus"    the threads of a commit, unless num_threads is set
 * End *run with lancecompact_run_finish, and release it with lancecompact_run_free. */
lancecompact_status lancecompact_run_start(lancecompact_dataset *dataset, const char *const *options,
                                           const char *policy, lancecompact_job *job, lancecompact_run **run,
                                           lancecompact_error **error);

/* lancecompact_index_optimize as a run, which commits all indexes or none. `resources` is for each task. */
lancecompact_status lancecompact_run_start_optimize(lancecompact_dataset *dataset, const char *options,
                                                    const char *policy, const char *const *resources,
                                                    lancecompact_job *job, lancecompact_run **run,
                                                    lancecompact_error **error);

/* Gives {"tasks": [{"id", "read_version", "threads", "text"}], "waiting", "due", "over"}: tasks to start now, how many
 * more wait for a slot, whether to call lancecompact_run_tick, and whether only lancecompact_run_finish is left.
 * `request` is NULL, or an object with any of "slots" (the most tasks to take) and "elapsed_seconds" (stands in for the
 * time since the start, from this call on). */
lancecompact_status lancecompact_run_next(lancecompact_run *run, const char *request, char **step,
                                          lancecompact_error **error);

/* Does the work in a task's "text" on any machine, and commits nothing. `dataset` may be at any version of the table.
 * Unless `repeated` is 0, an earlier attempt may have begun, so that this one is never too late to. */
lancecompact_status lancecompact_run_execute(const lancecompact_dataset *dataset, const char *task, int32_t repeated,
                                             lancecompact_job *job, char **outcome, lancecompact_error **error);

/* Removes the files of an outcome that will never reach lancecompact_run_done. */
lancecompact_status lancecompact_run_discard(const lancecompact_dataset *dataset, const char *outcome,
                                             lancecompact_job *job, lancecompact_error **error);

/* Each task comes back once, through one of these. The run does not report a failed task again. */
lancecompact_status lancecompact_run_done(lancecompact_run *run, const char *outcome, lancecompact_error **error);
lancecompact_status lancecompact_run_failed(lancecompact_run *run, int64_t id, lancecompact_error **error);

/* Commits the finished tasks and plans again what other writers changed, if either is due. After a failure, finish. */
lancecompact_status lancecompact_run_tick(lancecompact_run *run, lancecompact_job *job, lancecompact_error **error);

/* Ends the run. If all went well, the table's automatic cleanup follows. If not, the tasks that await a commit lose
 * their files. *metrics is what was committed, as lancecompact_job_report gives it. `metrics` may be NULL. */
lancecompact_status lancecompact_run_finish(lancecompact_run *run, lancecompact_job *job, char **metrics,
                                            lancecompact_error **error);

void lancecompact_run_free(lancecompact_run *run);

/* ---- Indexes ----
 * An index is a name and its segments. Structured values are JSON. Objects that the library returns may gain keys;
 * in a spec or options, a key that it does not know is LANCECOMPACT_INVALID.
 * Release each returned string with lancecompact_free.
 *
 * `resources` is NULL, or a list of names and values with "num_threads" or "memory_limit", as for a compaction.
 *
 * A spec is {"column", "index_type"} and any of:
 *   "name"          by default <column>_idx
 *   "replace"       allows a name that is taken; by default true for an index and false for a segment
 *   "train"         if false, the index starts empty
 *   "fragment_ids"  what a segment covers; a whole index takes none
 *   "index_uuid"    by default random
 *   "parameters"    an object of the type's own, such as {"rows_per_zone": 4096}
 *
 * The parameters of vector and text types have the names of pylance's keywords. "ivf_centroids" and "pq_codebook"
 * are nested lists, or {"dtype": "float32", "shape": [...], "data": the little-endian values in base64}.
 *
 * A segment is {"uuid", "name", "fields", "dataset_version", "fragment_ids", "index_version", "created_at_ms",
 * "base_id", "files", "index_details", "covering_fields"}. It can go to another process or machine.
 *
 * A report is {"changed": [name], "skipped": [{"index", "reason"}],
 * "lost_coverage": [{"index", "fragment_ids", "reason"}]}. Pass NULL to go without. */

/* Describes the type that a spec's "index_type" names: {"name", "aliases", "category", "parameters": [{"name",
 * "kind", "default", "help"}], "refuses_unknown_parameters", "searches_many_segments_from"}. */
lancecompact_status lancecompact_index_describe_type(const char *name, char **description, lancecompact_error **error);

/* Lists every index, whatever its type: [{"name", "type_url", "index_type", "num_rows_indexed", "fields",
 * "field_names", "details", "total_size_bytes", "max_segment_seq", "segments": [{"uuid", "segment_seq",
 * "dataset_version_at_last_update", "fragment_ids", "index_version", "created_at_ms", "size_bytes", "base_id",
 * "covering_fields"}]}]. A number that is unknown or was never given is null. */
lancecompact_status lancecompact_index_describe(const lancecompact_dataset *dataset, lancecompact_job *job,
                                                char **descriptions, lancecompact_error **error);

/* Lists every committed segment, each with the further keys "index_type" and "segment_seq". */
lancecompact_status lancecompact_index_list_segments(const lancecompact_dataset *dataset, lancecompact_job *job,
                                                     char **segments, lancecompact_error **error);

/* The object that stock Lance's index_stats returns. */
lancecompact_status lancecompact_index_statistics(const lancecompact_dataset *dataset, const char *name,
                                                  lancecompact_job *job, char **statistics,
                                                  lancecompact_error **error);

/* Removes every segment of an index. The files stay until a cleanup. */
lancecompact_status lancecompact_index_drop(lancecompact_dataset *dataset, const char *name, lancecompact_job *job,
                                            lancecompact_error **error);

/* Catches up with every compaction that deferred its remap, in one commit on the latest version.
 * With nothing to do, it writes nothing. */
lancecompact_status lancecompact_index_remap(lancecompact_dataset *dataset, const char *const *resources,
                                             lancecompact_job *job, char **report, lancecompact_error **error);

/* Builds an index over all rows, and commits it as one segment. With "fragment_ids" and "index_uuid", it writes one
 * piece of an INVERTED index, and commits nothing. */
lancecompact_status lancecompact_index_create(lancecompact_dataset *dataset, const char *spec,
                                              const char *const *resources, lancecompact_job *job,
                                              lancecompact_error **error);

/* Extends indexes over the rows that they lack, in one commit. With nothing to do, it writes nothing.
 * `options` is NULL, or an object with any of "index_names" (by default all), "num_indices_to_merge" (how many of
 * the newest segments are merged with the new rows; by default 1), "retrain" (rebuild as one segment),
 * "tiered" (merge the segments of like size), "max_rows_per_segment" and "max_rows_to_consolidate".
 * Each index that is skipped is also a warning of the job. */
lancecompact_status lancecompact_index_optimize(lancecompact_dataset *dataset, const char *options,
                                                const char *const *resources, lancecompact_job *job, char **report,
                                                lancecompact_error **error);

/* Checks the spec of an index, and divides it into at most `count` segments. The plan has "fragment_ids", a list of
 * them for each segment, and "spec", which lacks only those: it has the index's final "name", and in its "parameters"
 * the model of a vector index, which is trained here. With no rows to index, there are no segments. */
lancecompact_status lancecompact_index_plan_segments(const lancecompact_dataset *dataset, const char *spec,
                                                     uint32_t count, const char *const *resources,
                                                     lancecompact_job *job, char **plan, lancecompact_error **error);

/* Writes a segment over the spec's "fragment_ids", and commits nothing. */
lancecompact_status lancecompact_index_build_segment(const lancecompact_dataset *dataset, const char *spec,
                                                     const char *const *resources, lancecompact_job *job,
                                                     char **segment, lancecompact_error **error);

/* Makes one segment of the pieces that have a uuid, ours or stock Lance's, and commits nothing. */
lancecompact_status lancecompact_index_join_pieces(const lancecompact_dataset *dataset, const char *uuid,
                                                   const char *index_type, const char *const *resources,
                                                   lancecompact_job *job, lancecompact_error **error);

/* Writes one segment that covers what a list of disjoint segments do, and commits nothing. */
lancecompact_status lancecompact_index_merge_segments(const lancecompact_dataset *dataset,
                                                      const char *const *segments, const char *const *resources,
                                                      lancecompact_job *job, char **segment,
                                                      lancecompact_error **error);

/* Adds a list of disjoint segments to an index, and gives each a segment_seq in that order. They replace the
 * index's segments that they wholly cover. One that the table has moved on from is remapped, trimmed, or refused
 * with LANCECOMPACT_CONFLICT. */
lancecompact_status lancecompact_index_commit_segments(lancecompact_dataset *dataset, const char *name,
                                                       const char *column, const char *const *segments,
                                                       const char *const *resources, lancecompact_job *job,
                                                       lancecompact_error **error);

/* Removes the files of a list of segments that nobody will commit. One that a version has held is
 * LANCECOMPACT_REFUSED. */
lancecompact_status lancecompact_index_discard_segments(const lancecompact_dataset *dataset,
                                                        const char *const *segments, lancecompact_job *job,
                                                        lancecompact_error **error);

/* ---- Optimizing indexes in steps ----
 * Plan, execute the tasks and then the merges on any machines, and commit the results of the merges. */

/* Takes the options of lancecompact_index_optimize, and "max_rows_per_task". It trains any new model, and writes
 * nothing. The plan has "tasks" and "merges", each a list of {"index_name", "group", "fragment_ids", "text"}. */
lancecompact_status lancecompact_optimize_plan(const lancecompact_dataset *dataset, const char *options,
                                               const char *const *resources, lancecompact_job *job, char **plan,
                                               lancecompact_error **error);

/* Does the work in a "text", on any version of the table, and commits nothing. A merge takes a list of the tasks'
 * results, and ignores those of other groups. For a task, that list may be NULL. */
lancecompact_status lancecompact_optimize_execute(const lancecompact_dataset *dataset, const char *step,
                                                  const char *const *results, const char *const *resources,
                                                  lancecompact_job *job, char **result, lancecompact_error **error);

/* Publishes a list of the results of merges in one version, and removes what their tasks wrote. */
lancecompact_status lancecompact_optimize_commit(lancecompact_dataset *dataset, const char *const *results,
                                                 const char *const *resources, lancecompact_job *job, char **report,
                                                 lancecompact_error **error);

/* ---- Segment numbers ----
 * segment_seq orders the segments of one name, and is never used twice. Each of these calls writes nothing if
 * it has nothing to change. */

/* Numbers the segments that have none, oldest first. `numbered` may be NULL. */
lancecompact_status lancecompact_segment_seq_backfill(lancecompact_dataset *dataset, lancecompact_job *job,
                                                      uint64_t *numbered, lancecompact_error **error);

/* Rebuilds a damaged ledger of numbers. *repaired is 1 if it was damaged, else 0. `repaired` may be NULL. */
lancecompact_status lancecompact_segment_seq_repair(lancecompact_dataset *dataset, lancecompact_job *job,
                                                    int32_t *repaired, lancecompact_error **error);

/* While `enforce` is not 0, a table with numbers carries a flag that locks out the writers who would drop them,
 * stock Lance among them. Readers are not affected. */
lancecompact_status lancecompact_segment_seq_enforce(lancecompact_dataset *dataset, int32_t enforce,
                                                     lancecompact_job *job, lancecompact_error **error);

/* ---- Cleanup and maintenance ----
 * `options` is NULL, or a list of names and values: {"older_than", "7d", NULL}. Release each returned string with
 * lancecompact_free. After a failure, lancecompact_job_report says what had been done.
 *
 * An "older_than" with no unit means seconds, and gives the job a warning unless it is 0. {"keep_one", "1d"} thins
 * old versions to one a day. "policy" takes the JSON of the table's config key lance.auto_cleanup.policy. */

/* Each lists its call's options, as lancecompact_compaction_describe_options does. */
lancecompact_status lancecompact_cleanup_describe_options(char **description, lancecompact_error **error);
lancecompact_status lancecompact_maintain_describe_options(char **description, lancecompact_error **error);

/* Removes old versions, by default those over 14 days old, and the files that no kept version, tag or branch needs.
 * It keeps the dataset's version and all later ones. A selected version with a tag gives LANCECOMPACT_REFUSED.
 * *stats is {"bytes_removed", "old_versions", "data_files_removed", "transaction_files_removed",
 * "index_files_removed", "deletion_files_removed", "failed_deletes"}. `stats` may be NULL. */
lancecompact_status lancecompact_dataset_cleanup(const lancecompact_dataset *dataset, const char *const *options,
                                                 lancecompact_job *job, char **stats, lancecompact_error **error);

/* Says what that would remove, and changes nothing: {"read_version", "stats", "candidate_files": [{"path", "kind",
 * "unverified", "size_bytes"}], "candidate_files_truncated", "candidate_file_limit", "referenced_branches":
 * [{"name", "referenced_version", "cleanup_candidate"}], "warnings"}. */
lancecompact_status lancecompact_dataset_explain_cleanup(const lancecompact_dataset *dataset,
                                                         const char *const *options, lancecompact_job *job,
                                                         char **explanation, lancecompact_error **error);

/* Compacts the latest version, brings its indexes up to date and cleans up. A step that fails does not stop the
 * others: the error comes at the end, with the status of the first. *report is {"version", "steps": [{"name",
 * "status"}]}, and a step may have "error", and "metrics", "indices" or "stats". `report` may be NULL.
 * It merges only fragments and segments of like size, unless "full" is set. With "dry_run", *report has a "plan".
 * Unless an option selects versions, the table's lance.auto_cleanup.* config does. If that has a key or a value that
 * is not understood, the cleanup is skipped, and the job gets a warning. */
lancecompact_status lancecompact_dataset_maintain(lancecompact_dataset *dataset, const char *const *options,
                                                  lancecompact_job *job, char **report, lancecompact_error **error);

/* ---- Health ----
 * Neither call writes. Release what each returns with lancecompact_free. */

/* Reports the version's health as JSON, from metadata alone: {"version", "fragments", "rows", "deleted_rows",
 * "bytes", "histogram", "dropped_columns", "old_versions", "indexes", "compaction", "unavailable"} and more.
 * "compaction" is what one with these `options` would gain, and "upkeep" what the next maintenance would write. */
lancecompact_status lancecompact_dataset_inspect(const lancecompact_dataset *dataset, const char *const *options,
                                                 lancecompact_job *job, char **inspection, lancecompact_error **error);

/* Checks that the manifest, files, row counts, row ids and indexes agree. A fault is no failure: it is in the JSON,
 * {"version", "ok", "faults", "fault_count", "unchecked", "unchecked_count"} and more. `options` is NULL, or an
 * object with any of "deep" (decode every value too) and "max_findings". `resources` is as for indexes. */
lancecompact_status lancecompact_dataset_verify(const lancecompact_dataset *dataset, const char *options,
                                                const char *const *resources, lancecompact_job *job,
                                                char **verification, lancecompact_error **error);

/* ---- Namespaces ----
 * A namespace is a catalog of tables. An id is a list of names: {"my_db", "events", NULL}. The root's is empty. */

typedef struct lancecompact_namespace lancecompact_namespace;

/* Answers one operation of the Lance Namespace specification: "namespace_exists", "list_namespaces", "list_tables",
 * "describe_table", "list_table_versions", "describe_table_version" or "create_table_version". `request` and the
 * response are that operation's JSON, and the response to one that failed is {"error": text, "code": number}. The
 * response comes from malloc, and the library frees it. Any thread may make the call, and several at once. */
typedef char *(*lancecompact_namespace_client)(void *context, const char *operation, const char *request);

/* Zero the struct first. The lists hold names and values. */
typedef struct lancecompact_namespace_options {
  size_t struct_size;
  const char *const *properties; /* stock Lance's, such as "root" for "dir" and "uri" for "rest" */
  const char *const *storage_options;
  const char *const *environment;
  /* Stands in for an implementation that is not built in. It and its context must stay valid until the namespace
   * and all its datasets are closed, and their calls have returned. */
  lancecompact_namespace_client client;
  void *client_context;
} lancecompact_namespace_options;

/* `impl` is "dir" or "rest", or any name for a client. This sends no request.
 * Release *catalog with lancecompact_namespace_close. */
lancecompact_status lancecompact_namespace_connect(const char *impl, const lancecompact_namespace_options *options,
                                                   lancecompact_job *job, lancecompact_namespace **catalog,
                                                   lancecompact_error **error);

/* Its datasets stay open. */
void lancecompact_namespace_close(lancecompact_namespace *catalog);

/* The full ids of a database's own tables, as a JSON list of lists. Opening one that is only declared gives
 * LANCECOMPACT_DECLARED. Release *ids with lancecompact_free. */
lancecompact_status lancecompact_namespace_tables(const lancecompact_namespace *catalog, const char *const *database,
                                                  lancecompact_job *job, char **ids, lancecompact_error **error);

/* As lancecompact_dataset_open. The dataset renews the credentials that the namespace vends, and commits through
 * the namespace if that manages its versions. */
lancecompact_status lancecompact_namespace_open_table(const lancecompact_namespace *catalog, const char *const *id,
                                                      const lancecompact_open_options *options,
                                                      lancecompact_job *job, lancecompact_dataset **dataset,
                                                      lancecompact_error **error);

/* Compacts a database's tables in turn, but for those that are only declared. One that fails does not stop the
 * others: the error comes at the end, with the status of the first. See lancecompact_job_outcomes. */
lancecompact_status lancecompact_namespace_compact_database(const lancecompact_namespace *catalog,
                                                            const char *const *database, const char *const *options,
                                                            lancecompact_job *job, lancecompact_error **error);

/* lancecompact_root_maintain, for a database and its child namespaces. */
lancecompact_status lancecompact_namespace_maintain_database(const lancecompact_namespace *catalog,
                                                             const char *const *database, const char *const *options,
                                                             lancecompact_job *job, lancecompact_error **error);

/* ---- Many tables ----
 * A root is a folder, a prefix of a bucket or a database of a catalog, with all that is nested in it, or one table.
 * `filter` is NULL, or an object with "include" or "exclude": lists of patterns, as in .gitignore.
 * Making a root sends no request. Release it with lancecompact_root_close. */

typedef struct lancecompact_root lancecompact_root;
typedef struct lancecompact_watch lancecompact_watch;

/* `options` has no version or tag. */
lancecompact_status lancecompact_root_open(const char *uri, const lancecompact_open_options *options,
                                           const char *filter, lancecompact_job *job, lancecompact_root **root,
                                           lancecompact_error **error);
lancecompact_status lancecompact_namespace_root(const lancecompact_namespace *catalog, const char *const *database,
                                                const char *filter, lancecompact_root **root,
                                                lancecompact_error **error);
lancecompact_status lancecompact_dataset_root(const lancecompact_dataset *dataset, lancecompact_root **root,
                                              lancecompact_error **error);
void lancecompact_root_close(lancecompact_root *root);

/* Runs lancecompact_dataset_maintain on each table, several at once and the neediest first. "num_threads",
 * "memory_limit" and "max_duration" bound them together, and a table's own longer retention wins. One that fails does
 * not stop the others: the error comes at the end. See lancecompact_job_outcomes, where "table_id" is empty if the
 * root itself is the table. */
lancecompact_status lancecompact_root_maintain(const lancecompact_root *root, const char *const *options,
                                               lancecompact_job *job, lancecompact_error **error);

/* For a caller with workers of its own: {"tables": [{"table_id", "uri", "need", "error"}], "max_seconds"}, in the
 * order that a maintenance with these `options` would take. Release *tables with lancecompact_free. */
lancecompact_status lancecompact_root_tables(const lancecompact_root *root, const char *const *options,
                                             lancecompact_job *job, char **tables, lancecompact_error **error);

/* Maintains the tables as they change, on the library's own threads. `options` has those of a maintenance, and
 * "interval". The root may be closed meanwhile. */
lancecompact_status lancecompact_watch_start(const lancecompact_root *root, const char *const *options,
                                             lancecompact_watch **watch, lancecompact_error **error);

/* Waits for an event: {"time", "level", "msg"} and more. *event is NULL once the watch has stopped and none is left.
 * Only the newest 4096 are kept. Release *event with lancecompact_free. */
lancecompact_status lancecompact_watch_next_event(lancecompact_watch *watch, char **event, lancecompact_error **error);

/* {"roots", "tables", "totals"}. Release *status with lancecompact_free. */
lancecompact_status lancecompact_watch_status(lancecompact_watch *watch, char **status, lancecompact_error **error);

/* Cancels the running jobs, and returns once they have removed their uncommitted files. Freeing a watch stops it too. */
lancecompact_status lancecompact_watch_stop(lancecompact_watch *watch, lancecompact_error **error);
void lancecompact_watch_free(lancecompact_watch *watch);

#ifdef __cplusplus
}
#endif

#endif
