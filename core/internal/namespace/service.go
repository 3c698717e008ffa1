package namespace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
)

// The operations of the Lance Namespace specification that we use.
const (
	namespaceExists      = "namespace_exists"
	listNamespaces       = "list_namespaces"
	listTables           = "list_tables"
	describeTable        = "describe_table"
	listTableVersions    = "list_table_versions"
	describeTableVersion = "describe_table_version"
	createTableVersion   = "create_table_version"
)

// Its error codes.
const (
	codeUnsupported      = 0
	codeNoNamespace      = 1
	codeNoTable          = 4
	codeNoVersion        = 11
	codeInvalid          = 13
	codeConcurrentChange = 14
	codeDenied           = 15
	codeUnauthenticated  = 16
	codeUnavailable      = 17
	codeInternal         = 18
	codeThrottled        = 21
)

const (
	pageSize       = 500
	longestMessage = 500
)

// request has the fields of all those operations.
type request struct {
	ID              []string `json:"id"`
	PageToken       string   `json:"page_token,omitempty"`
	Limit           int      `json:"limit,omitempty"`
	Descending      bool     `json:"descending,omitempty"`
	CheckDeclared   bool     `json:"check_declared,omitempty"`
	VendCredentials bool     `json:"vend_credentials,omitempty"`
	Version         uint64   `json:"version,omitempty"`
	ManifestPath    string   `json:"manifest_path,omitempty"`
	ManifestSize    int      `json:"manifest_size,omitempty"`
	NamingScheme    string   `json:"naming_scheme,omitempty"`
}

// failure is an operation that did not succeed.
type failure struct {
	Message string `json:"error"`
	Code    int    `json:"code"`
	// mayHaveRun is false if the operation surely had no effect.
	mayHaveRun bool
}

func (f *failure) Error() string { return f.Message }

func (f *failure) meaning() (errs.Kind, string) {
	switch f.Code {
	case codeUnsupported:
		return errs.Unsupported, "it does not support that"
	case codeNoNamespace:
		return errs.NotFound, "the namespace was not found"
	case codeNoTable:
		return errs.NotFound, "the table was not found"
	case codeNoVersion:
		return errs.NotFound, "the version was not found"
	case codeInvalid:
		return errs.Invalid, "the request is invalid"
	case codeDenied:
		return errs.IO, "permission was denied"
	case codeUnauthenticated:
		return errs.IO, "the credentials were not accepted"
	case codeUnavailable:
		return errs.IO, "it is unavailable"
	case codeThrottled:
		return errs.IO, "it is throttling requests"
	}
	return errs.IO, "it failed"
}

// transport carries an operation to a namespace, and returns the JSON of its answer.
type transport interface {
	send(ctx context.Context, operation string, r request) ([]byte, *failure)
}

// Client answers an operation of the Lance Namespace specification, such as "describe_table". Request and response
// are that operation's JSON. A response for an operation that failed is {"error": text, "code": number}.
type Client func(ctx context.Context, operation string, request []byte) (response []byte, err error)

func (c Client) send(ctx context.Context, operation string, r request) ([]byte, *failure) {
	encoded, _ := json.Marshal(r) // plain data cannot fail
	response, err := c(ctx, operation, encoded)
	failed := &failure{Code: codeInternal}
	if err != nil {
		failed.Message = err.Error()
	} else if json.Unmarshal(response, failed) != nil || failed.Message == "" {
		return response, nil
	}
	failed.mayHaveRun = failed.Code == codeInternal || failed.Code == codeUnavailable
	return nil, failed
}

// service is a namespace that answers requests.
type service struct {
	transport transport
	// name is for messages.
	name    string
	secrets secrets
}

// call fills response, unless that is nil.
func (s *service) call(ctx context.Context, operation string, r request, response any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r.ID = append([]string{}, r.ID...) // the root is [], never null
	answer, failed := s.transport.send(ctx, operation, r)
	if failed == nil && response != nil && json.Unmarshal(answer, response) != nil {
		failed = &failure{Message: "its answer is not the JSON that was expected", Code: codeInternal, mayHaveRun: true}
	}
	if failed == nil {
		return nil
	} else if err := ctx.Err(); err != nil {
		return err
	}
	failed.Message = fmt.Sprintf("%.*s", longestMessage, strings.Join(strings.Fields(s.secrets.hide(failed.Message)), " "))
	kind, meaning := failed.meaning()
	return errs.New(kind, "%s could not %s %s: %s (%w)", s.name, strings.ReplaceAll(operation, "_", " "), Quote(r.ID), meaning, failed)
}

func hasCode(err error, code int) bool {
	failed, ok := errors.AsType[*failure](err)
	return ok && failed.Code == code
}

func (s *service) String() string { return s.name }

// tableNames lists declared tables too: stock's own test for them also drops tables with % or / in their names.
func (s *service) tableNames(ctx context.Context, database []string) ([]string, error) {
	names, err := s.listAll(ctx, listTables, database)
	if err != nil {
		return nil, err
	}
	return names, s.checkListed(ctx, database, names)
}

// listAll joins the pages of listTables or listNamespaces.
func (s *service) listAll(ctx context.Context, operation string, database []string) (names []string, _ error) {
	next, seen := request{ID: database, Limit: pageSize}, map[string]bool{}
	for !seen[next.PageToken] {
		seen[next.PageToken] = true
		var page struct {
			Tables     []string `json:"tables"`
			Namespaces []string `json:"namespaces"`
			PageToken  string   `json:"page_token"`
		}
		if err := s.call(ctx, operation, next, &page); err != nil {
			return nil, err
		}
		names = append(names, map[string][]string{listTables: page.Tables, listNamespaces: page.Namespaces}[operation]...)
		if next.PageToken = page.PageToken; page.PageToken == "" {
			return names, nil
		}
	}
	return nil, errs.New(errs.IO, "%s lists the %s of %s without end: it gave a page token twice", s.name, strings.TrimPrefix(operation, "list_"), Quote(database))
}

// checkListed tells an empty database from a missing one, which some servers list as empty.
func (s *service) checkListed(ctx context.Context, database, names []string) error {
	if len(names) > 0 || len(database) == 0 {
		return nil
	}
	if err := s.call(ctx, namespaceExists, request{ID: database}, nil); hasCode(err, codeNoNamespace) {
		return err
	}
	return ctx.Err()
}

type description struct {
	Location          string            `json:"location"`
	TableURI          string            `json:"table_uri"`
	StorageOptions    map[string]string `json:"storage_options"`
	ManagedVersioning bool              `json:"managed_versioning"`
	IsOnlyDeclared    bool              `json:"is_only_declared"`
}

func (s *service) find(ctx context.Context, id []string, storage connect.Config) (*entry, error) {
	var described description
	if err := s.call(ctx, describeTable, request{ID: id, VendCredentials: true}, &described); err != nil {
		return nil, err
	}
	found := &entry{location: cmp.Or(described.Location, described.TableURI), storage: storage}
	if found.location == "" {
		return nil, errs.New(errs.IO, "%s gives no location for the table %s", s.name, Quote(id))
	}
	address, err := store.ParseAddress(found.location)
	if err != nil {
		return nil, err
	}
	if len(described.StorageOptions) > 0 {
		source := &vendor{service: s, id: id}
		source.unused.Store(&described.StorageOptions)
		found.storage.Credentials = source
	}
	if described.ManagedVersioning {
		found.committer = &versions{service: s, id: id, root: strings.Trim(address.Path, "/")}
	}
	found.onlyDeclared = func(ctx context.Context) (bool, error) {
		var checked description
		err := s.call(ctx, describeTable, request{ID: id, CheckDeclared: true}, &checked)
		return checked.IsOnlyDeclared, err
	}
	return found, nil
}

// vendor gets a table's storage options. The stores know when to ask again.
type vendor struct {
	*service
	id []string
	// unused came with the table's location, and saves the first request.
	unused atomic.Pointer[map[string]string]
}

func (v *vendor) StorageOptions(ctx context.Context) (map[string]string, error) {
	if options := v.unused.Swap(nil); options != nil {
		return *options, nil
	}
	var described description
	err := v.call(ctx, describeTable, request{ID: v.id, VendCredentials: true}, &described)
	if err == nil && len(described.StorageOptions) == 0 {
		err = errs.New(errs.IO, "%s no longer vends credentials for the table %s", v.name, Quote(v.id))
	}
	return described.StorageOptions, err
}
