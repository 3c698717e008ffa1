package namespace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const (
	attempts     = 6
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
	// attemptTimeout bounds one request, and callTimeout all the attempts at an operation.
	attemptTimeout = 30 * time.Second
	callTimeout    = 60 * time.Second
	largestAnswer  = 64 << 20
)

// routes has the part of each operation's path before the id, and the part after it.
var routes = map[string][2]string{
	namespaceExists:      {"namespace", "exists"},
	listNamespaces:       {"namespace", "list"},
	listTables:           {"namespace", "table/list"},
	describeTable:        {"table", "describe"},
	listTableVersions:    {"table", "version/list"},
	describeTableVersion: {"table", "version/describe"},
	createTableVersion:   {"table", "version/create"},
}

// rest is the transport of the rest namespace.
type rest struct {
	client    *http.Client
	base      string
	delimiter string
	headers   http.Header
}

func newREST(config Config) (*service, error) {
	given := readProperties("rest", config)
	base, err := url.Parse(given.required("uri"))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.RawQuery != "" || base.Fragment != "" {
		given.fail(errs.Invalid, `needs an http:// or https:// URL without a query for the property "uri"`)
	}
	r := &rest{delimiter: cmp.Or(given.text("delimiter"), separator), headers: http.Header{"Content-Type": {"application/json"}}}
	for name, value := range merged(given.under("header."), given.under("headers.")) {
		if !httpguts.ValidHeaderFieldName(name) {
			given.fail(errs.Invalid, "was given a header whose name HTTP does not allow")
		} else if !httpguts.ValidHeaderFieldValue(value) {
			given.fail(errs.Invalid, "was given a value for the header %q that HTTP does not allow", name)
		}
		r.headers.Set(name, value)
	}
	r.client = newHTTPClient(given, config.Storage.Environment)
	if err := given.finish(config.Storage.Warn); err != nil {
		return nil, err
	}
	r.base = strings.TrimRight(base.String(), "/")
	base.User = nil
	return &service{transport: r, name: "the namespace at " + base.String(), secrets: secretsOf(config)}, nil
}

// send repeats even the creating of a version: only one attempt can succeed, and the table then finds its manifest.
func (r *rest) send(ctx context.Context, operation string, body request) ([]byte, *failure) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	mayHaveRun := false
	for attempt := 1; ; attempt++ {
		answer, failed, pause := r.attempt(ctx, operation, body)
		if failed == nil {
			return answer, nil
		}
		mayHaveRun = mayHaveRun || failed.mayHaveRun
		if failed.mayHaveRun = mayHaveRun; pause == never || attempt == attempts {
			return nil, failed
		}
		backoff := firstPause << (attempt - 1)
		select {
		case <-ctx.Done():
			return nil, failed
		case <-time.After(max(pause, backoff/2+rand.N(backoff/2))):
		}
	}
}

// never is the pause after a failure that trying again would not mend.
const never time.Duration = -1

func (r *rest) attempt(ctx context.Context, operation string, body request) (_ []byte, _ *failure, pause time.Duration) {
	outgoing, err := r.newRequest(ctx, operation, body)
	if err != nil {
		return nil, &failure{Message: "no URL can be made of that id", Code: codeInvalid}, never
	}
	response, err := r.client.Do(outgoing)
	if err != nil {
		failed, pause := networkFailure(err)
		return nil, failed, pause
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	if err != nil {
		failed, pause := networkFailure(err)
		return nil, failed, pause
	} else if response.StatusCode/100 == 2 {
		return answer, nil, 0
	}
	failed, pause := statusFailure(operation, response, answer)
	return nil, failed, pause
}

func (r *rest) newRequest(ctx context.Context, operation string, body request) (*http.Request, error) {
	delimiter := r.delimiterFor(body.ID)
	query := url.Values{"delimiter": {delimiter}}
	for name, value := range map[string]any{
		"page_token": body.PageToken, "limit": body.Limit, "descending": body.Descending, "check_declared": body.CheckDeclared,
	} {
		if value != "" && value != 0 && value != false {
			query.Set(name, fmt.Sprint(value))
		}
	}
	// Dots are escaped too, or a proxy would take a table named ".." for a step up.
	id := strings.NewReplacer("+", "%20", ".", "%2E").Replace(url.QueryEscape(cmp.Or(strings.Join(body.ID, delimiter), delimiter)))
	address := fmt.Sprintf("%s/v1/%s/%s/%s?%s", r.base, routes[operation][0], id, routes[operation][1], query.Encode())
	method, content := http.MethodGet, []byte(nil)
	if operation != listTables && operation != listNamespaces {
		method = http.MethodPost
		content, _ = json.Marshal(body) // plain data cannot fail
	}
	outgoing, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(content))
	if err == nil {
		outgoing.Header, outgoing.Host = r.headers.Clone(), cmp.Or(r.headers.Get("Host"), outgoing.Host)
	}
	return outgoing, err
}

// delimiterFor returns one that the server will not find inside a name. Each request says which it uses.
func (r *rest) delimiterFor(id []string) string {
	delimiter := r.delimiter
	for next := '|'; len(id) > 0 && !slices.Equal(strings.Split(strings.Join(id, delimiter), delimiter), id); next++ {
		delimiter = string(next)
	}
	return delimiter
}

func networkFailure(err error) (_ *failure, pause time.Duration) {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	failed := &failure{Message: err.Error(), Code: codeUnavailable, mayHaveRun: true}
	if cause, ok := errors.AsType[*net.OpError](err); ok && cause.Op == "dial" {
		failed.mayHaveRun = false
	}
	if isUntrusted(err) {
		failed.mayHaveRun, pause = false, never
	}
	return failed, pause
}

var codeOfStatus = map[int]int{
	http.StatusBadRequest:         codeInvalid,
	http.StatusUnauthorized:       codeUnauthenticated,
	http.StatusForbidden:          codeDenied,
	http.StatusConflict:           codeConcurrentChange,
	http.StatusTooManyRequests:    codeThrottled,
	http.StatusNotImplemented:     codeUnsupported,
	http.StatusBadGateway:         codeUnavailable,
	http.StatusServiceUnavailable: codeUnavailable,
	http.StatusGatewayTimeout:     codeUnavailable,
}

func statusFailure(operation string, response *http.Response, answer []byte) (_ *failure, pause time.Duration) {
	status := response.StatusCode
	code, known := codeOfStatus[status]
	if status == http.StatusNotFound && operation == namespaceExists {
		code = codeNoNamespace
	} else if !known {
		code = codeInternal
	}
	failed := &failure{Code: code}
	// Only the message of a well-formed error is shown: any other page may repeat the request's headers.
	if json.Unmarshal(answer, failed) != nil {
		failed.Code = code
	}
	if status == http.StatusConflict && operation == createTableVersion {
		failed.Code = codeConcurrentChange
	}
	failed.Message = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, failed.Message), ": ")
	failed.mayHaveRun = status >= http.StatusInternalServerError && failed.Code != codeUnsupported && failed.Code != codeThrottled
	if !failed.mayHaveRun && failed.Code != codeThrottled && status != http.StatusRequestTimeout {
		return failed, never
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return failed, min(time.Duration(seconds)*time.Second, longestPause)
}
