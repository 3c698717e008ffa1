/* lancecompact: maintenance for Lance tables. Valid C99 and C++.
 *
 * Errors     A call that can fail returns a status. If it fails and `error` is not NULL, *error is a new error
 *            object for the caller to free; otherwise *error is NULL. A failed call sets the pointers that it
 *            would have returned to NULL, and leaves structs alone.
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
  LANCECOMPACT_IO = 1,          /* the storage failed */
  LANCECOMPACT_INVALID = 2,     /* a bad argument, handle, option or config value */
  LANCECOMPACT_NOT_FOUND = 3,   /* no such table, version or tag */
  LANCECOMPACT_REFUSED = 4,     /* a well-formed request that this table cannot meet */
  LANCECOMPACT_UNSUPPORTED = 5, /* a format, flag, type or operation that this library does not know */
  LANCECOMPACT_CORRUPT = 6,     /* a file contradicts itself or the manifest */
  LANCECOMPACT_CONFLICT = 7,    /* another writer got there first; planning again may succeed */
  LANCECOMPACT_CANCELLED = 8,   /* the call's job was cancelled */
  LANCECOMPACT_INTERNAL = 9     /* a bug in this library */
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
} lancecompact_open_options;

/* Opens a path or a file:// URI. `options` may be NULL. Release *dataset with lancecompact_dataset_close. */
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

/* ---- Compaction ----
 * `options` is NULL, or a list of names and values: {"target_rows_per_fragment", "500000", NULL}. */

typedef struct lancecompact_compaction_metrics {
  size_t struct_size;
  uint64_t fragments_removed;
  uint64_t fragments_added;
  uint64_t files_removed; /* data files and deletion files */
  uint64_t files_added;
} lancecompact_compaction_metrics;

/* Lists the options as JSON: [{"name", "type", "default", "help", "in_config"}].
 * Release *description with lancecompact_free. */
lancecompact_status lancecompact_compaction_describe_options(char **description, lancecompact_error **error);

/* Plans, executes and commits. With nothing to do, it writes nothing. `metrics` may be NULL. */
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

/* Publishes a list of any of a plan's results, all or none. They carry the plan's options, so `options` is
 * usually NULL. After LANCECOMPACT_CONFLICT their files are gone. `metrics` may be NULL. */
lancecompact_status lancecompact_compaction_commit(lancecompact_dataset *dataset, const char *const *results,
                                                   const char *const *options, lancecompact_job *job,
                                                   lancecompact_compaction_metrics *metrics,
                                                   lancecompact_error **error);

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

#ifdef __cplusplus
}
#endif

#endif
