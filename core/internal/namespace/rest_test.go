package namespace

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
)

const token = "s3cr3t-t0ken"

func connectTo(t *testing.T, uri string, more map[string]string) *Namespace {
	t.Helper()
	properties := merged(map[string]string{"uri": uri, "header.Authorization": "Bearer " + token}, more)
	n, err := Connect("rest", Config{Properties: properties, Storage: connect.Config{Environment: map[string]string{}}})
	require.NoError(t, err)
	return n
}

func serve(t *testing.T, handler http.HandlerFunc) *Namespace {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connectTo(t, server.URL+"/base/", nil)
}

func answer(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func TestListingFollowsPagesThroughThrottling(t *testing.T) {
	var requests atomic.Int32
	n := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/base/v1/namespace/a%2Fb%24c%20%25/table/list", r.URL.EscapedPath())
		assert.Equal(t, "Bearer "+token, r.Header.Get("Authorization"))
		if requests.Add(1)%2 == 1 {
			answer(w, http.StatusTooManyRequests, "")
			return
		}
		answer(w, http.StatusOK, map[string]string{
			"":    `{"tables": ["z"], "page_token": "a&b"}`,
			"a&b": `{"tables": [], "page_token": "c"}`,
			"c":   `{"tables": ["y", "z"], "page_token": null}`,
		}[r.URL.Query().Get("page_token")])
	})
	ids, err := n.Tables(t.Context(), []string{"a/b", "c %"})
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"a/b", "c %", "y"}, {"a/b", "c %", "z"}}, ids)
}

func TestFailuresAreBoundedAndKeepSecrets(t *testing.T) {
	for message, c := range map[string]struct {
		status   int
		body     string
		kind     errs.Kind
		requests int32
	}{
		"not accepted (HTTP 401: bad [hidden])": {401, `{"error": "bad ` + token + `"}`, errs.IO, 1},
		"denied (HTTP 403)":                     {403, "<p>" + token, errs.IO, 1},
		"the namespace was not found":           {404, `{"error": "x", "code": 1}`, errs.NotFound, 1},
		"it failed (HTTP 404)":                  {404, "", errs.IO, 1},
		"it failed (HTTP 307)":                  {307, "", errs.IO, 1},
		"throttling":                            {429, "", errs.IO, attempts},
		"unavailable":                           {503, "", errs.IO, attempts},
		"not the JSON":                          {200, token, errs.IO, 1},
		"a page token twice":                    {200, `{"page_token": "again"}`, errs.IO, 2},
	} {
		t.Run(message, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			_, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				w.Header().Set("Location", "/elsewhere")
				answer(w, c.status, c.body)
			}).Tables(t.Context(), nil)
			require.ErrorContains(t, err, message)
			assert.NotContains(t, err.Error(), token)
			assert.Equal(t, c.kind, errs.KindOf(err))
			assert.Equal(t, c.requests, requests.Load())
		})
	}
}

func TestAServerThatIsDown(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(nil)
	server.Close()
	_, err := connectTo(t, strings.Replace(server.URL, "//", "//user:pass-word@", 1), nil).Tables(t.Context(), nil)
	require.ErrorContains(t, err, server.URL+" could not list tables []: it is unavailable")
	assert.NotContains(t, err.Error(), "pass-word")
}

func TestAServerThatHangs(t *testing.T) {
	t.Parallel()
	n := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := n.Tables(ctx, nil)
	assert.Equal(t, errs.Cancelled, errs.KindOf(err))

	n.catalog.(*service).transport.(*rest).client.Timeout = 10 * time.Millisecond
	_, err = n.Tables(t.Context(), nil)
	require.ErrorContains(t, err, "it is unavailable")
	assert.Equal(t, errs.IO, errs.KindOf(err))
}

func TestCertificatesAreVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, "{}") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	otherName := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	for _, c := range []struct {
		uri, authority, checksName string
		trusted                    bool
	}{
		{server.URL, authority, "true", true},
		{server.URL, "", "true", false},
		{otherName, authority, "true", false},
		{otherName, authority, "false", true},
		{otherName, "", "false", false},
	} {
		properties := map[string]string{"tls.ssl_ca_cert": c.authority, "tls.assert_hostname": c.checksName}
		if _, err := connectTo(t, c.uri, properties).Tables(t.Context(), nil); c.trusted {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, "certificate", c)
		}
	}
}

func TestBadPropertiesAreNamedWithoutTheirValues(t *testing.T) {
	for name, value := range map[string]string{
		"uri": "http://127.0.0.1/?key=" + token, "header.Key": token + "\n", "tls.key_file": token, "tls.assert_hostname": token,
		"credential_vendor.": token,
	} {
		_, err := Connect("rest", Config{Properties: merged(map[string]string{"uri": "http://127.0.0.1"}, map[string]string{name: value})})
		require.ErrorContains(t, err, strings.TrimPrefix(name, "header."))
		assert.NotContains(t, err.Error(), token)
	}
}

func FuzzTheServerSplitsAnIDAsItWasGiven(f *testing.F) {
	f.Add("$", "a$|", "}b")
	f.Add("::", "a:", ":b")
	f.Fuzz(func(t *testing.T, delimiter, parent, name string) {
		id := []string{parent, name}
		if delimiter == "" || checkNames(id) != nil {
			return
		}
		sent, err := (&rest{base: "http://127.0.0.1", delimiter: delimiter}).newRequest(t.Context(), describeTable, request{ID: id})
		require.NoError(t, err)
		require.Equal(t, 4, strings.Count(sent.URL.EscapedPath(), "/"))
		joined := strings.TrimSuffix(strings.TrimPrefix(sent.URL.Path, "/v1/table/"), "/describe")
		assert.Equal(t, id, strings.Split(joined, sent.URL.Query().Get("delimiter")))
	})
}

func FuzzAnswersAboutVersions(f *testing.F) {
	f.Add(`{"versions": [{"version": 2, "manifest_path": "t/_versions/2.manifest"}]}`)
	f.Add(`{"versions": [{"version": 2, "manifest_path": "t/_versions/../../other"}]}`)
	f.Add(`{"error": "` + token + `", "code": 11}`)
	f.Fuzz(func(t *testing.T, response string) {
		client := Client(func(context.Context, string, []byte) ([]byte, error) { return json.RawMessage(response), nil })
		version, manifest, err := (&versions{service: &service{transport: client, secrets: secrets{token}}}).Latest(t.Context())
		assert.NotContains(t, fmt.Sprint(err), token)
		if err == nil && version > 0 {
			assert.Regexp(t, `^_versions/[^/]+$`, manifest)
		}
	})
}

func TestABare404MeansThatTheNamespaceIsMissing(t *testing.T) {
	_, err := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/exists") {
			w.WriteHeader(http.StatusNotFound)
		} else {
			answer(w, http.StatusOK, `{"tables": []}`)
		}
	}).Tables(t.Context(), []string{"typo"})
	require.ErrorContains(t, err, "the namespace was not found")
	assert.Equal(t, errs.NotFound, errs.KindOf(err))
}
