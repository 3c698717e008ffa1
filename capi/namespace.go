package main

/*
#include "exports.h"

static inline char *ask_client(lancecompact_namespace_client client, void *context, const char *operation, const char *request) {
  return client(context, operation, request);
}
*/
import "C"

import (
	"context"
	"errors"
	"unsafe"

	"github.com/lancecompact/lancecompact/core"
)

func namespaceAndJob(handle *C.const_namespace, jobHandle *C.lancecompact_job) (*core.Namespace, *job, error) {
	namespace, err := lookUp[*core.Namespace](unsafe.Pointer(handle), "namespace")
	if err != nil {
		return nil, nil, err
	}
	job, err := optionalJob(jobHandle)
	return namespace, job, err
}

func goClient(client C.lancecompact_namespace_client, clientContext unsafe.Pointer) core.NamespaceClient {
	if client == nil {
		return nil
	}
	return func(_ context.Context, operation string, request []byte) ([]byte, error) {
		name, text := C.CString(operation), C.CString(string(request))
		defer C.free(unsafe.Pointer(name))
		defer C.free(unsafe.Pointer(text))
		response := C.ask_client(client, clientContext, name, text)
		if response == nil {
			return nil, errors.New("the client gave no response")
		}
		defer C.free(unsafe.Pointer(response))
		return []byte(C.GoString(response)), nil
	}
}

func (j *job) namespaceOptions(options *C.const_namespace_options) (read core.NamespaceOptions, err error) {
	given, err := readStruct[C.lancecompact_namespace_options](unsafe.Pointer(options), "options")
	if err != nil {
		return read, err
	}
	var failures [3]error
	read.Properties, failures[0] = goMap(given.properties, "properties")
	read.StorageOptions, failures[1] = goMap(given.storage_options, "storage_options")
	read.Environment, failures[2] = goMap(given.environment, "environment")
	read.Warn, read.Client = j.warn, goClient(given.client, given.client_context)
	return read, errors.Join(failures[:]...)
}

//export lancecompact_namespace_connect
func lancecompact_namespace_connect(
	impl *C.const_char, options *C.const_namespace_options, jobHandle *C.lancecompact_job,
	out **C.lancecompact_namespace, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "catalog", errOut, func() (*C.lancecompact_namespace, error) {
		name, err := goString(impl, "impl")
		if err != nil {
			return nil, err
		}
		job, err := optionalJob(jobHandle)
		if err != nil {
			return nil, err
		}
		given, err := job.namespaceOptions(options)
		if err != nil {
			return nil, err
		}
		namespace, err := core.ConnectNamespace(name, given)
		if err != nil {
			return nil, err
		}
		return (*C.lancecompact_namespace)(newHandle(namespace)), nil
	})
}

//export lancecompact_namespace_close
func lancecompact_namespace_close(handle *C.lancecompact_namespace) {
	release[*core.Namespace](unsafe.Pointer(handle))
}

//export lancecompact_namespace_tables
func lancecompact_namespace_tables(
	handle *C.const_namespace, database *C.const_string, jobHandle *C.lancecompact_job,
	out **C.char, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "ids", errOut, func() (*C.char, error) {
		namespace, job, err := namespaceAndJob(handle, jobHandle)
		if err != nil {
			return nil, err
		}
		return cJSON(namespace.Tables(job.ctx, goStrings(database)))
	})
}

//export lancecompact_namespace_open_table
func lancecompact_namespace_open_table(
	handle *C.const_namespace, id *C.const_string, options *C.const_open_options, jobHandle *C.lancecompact_job,
	out **C.lancecompact_dataset, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return produce(out, "dataset", errOut, func() (*C.lancecompact_dataset, error) {
		namespace, job, err := namespaceAndJob(handle, jobHandle)
		if err != nil {
			return nil, err
		}
		given, err := job.openOptions(options)
		if err != nil {
			return nil, err
		}
		return datasetHandle(namespace.Open(job.ctx, goStrings(id), given))
	})
}

// tableOutcome has "table_id", "uri", "error", and one more key for what was done.
type tableOutcome = map[string]any

// describeOutcomes keeps a value that came with an error only if it is partial.
func describeOutcomes[T any](outcomes []core.TableOutcome[T], key string, partial func(T) bool) []tableOutcome {
	described := make([]tableOutcome, len(outcomes))
	for i, outcome := range outcomes {
		described[i] = tableOutcome{"table_id": outcome.ID, "uri": outcome.URI, key: nil, "error": nil}
		if outcome.Err == nil || partial(outcome.Value) {
			described[i][key] = outcome.Value
		}
		if outcome.Err != nil {
			described[i]["error"] = detailsOf(outcome.Err)
		}
	}
	return described
}

func hasBegun(report core.MaintainReport) bool { return len(report.Steps) > 0 }

// walkDatabase keeps in the job what became of each table.
func walkDatabase[O, T any, P settable[O]](
	handle *C.const_namespace, database, pairs *C.const_string, jobHandle *C.lancecompact_job, key string, partial func(T) bool,
	walk func(*core.Namespace, context.Context, []string, O, core.ProgressFunc) ([]core.TableOutcome[T], error),
) error {
	namespace, job, err := namespaceAndJob(handle, jobHandle)
	if err != nil {
		return err
	}
	job.outcomes.Store(nil)
	var options O
	if err := setPairs(pairs, P(&options).Set); err != nil {
		return err
	}
	outcomes, err := walk(namespace, job.ctx, goStrings(database), options, job.report)
	job.outcomes.Store(new(describeOutcomes(outcomes, key, partial)))
	return err
}

//export lancecompact_namespace_compact_database
func lancecompact_namespace_compact_database(
	handle *C.const_namespace, database, options *C.const_string, job *C.lancecompact_job, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return call(errOut, func() error {
		return walkDatabase(handle, database, options, job, "metrics", core.Metrics.Changed, (*core.Namespace).CompactDatabase)
	})
}

//export lancecompact_namespace_maintain_database
func lancecompact_namespace_maintain_database(
	handle *C.const_namespace, database, options *C.const_string, job *C.lancecompact_job, errOut **C.lancecompact_error,
) C.lancecompact_status {
	return call(errOut, func() error {
		return walkDatabase(handle, database, options, job, "report", hasBegun, (*core.Namespace).MaintainDatabase)
	})
}
