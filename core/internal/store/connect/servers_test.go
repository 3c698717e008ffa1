package connect_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
)

var (
	schemes     = []string{"s3", "az", "gs"}
	endpointKey = map[string]string{"s3": "aws_endpoint", "az": "azure_storage_endpoint", "gs": "google_base_url", "ddb": "dynamodb_endpoint"}
	secretKey   = map[string]string{"s3": "aws_secret_access_key", "az": "azure_storage_account_key", "gs": "google_storage_token"}
	// noVariables keeps the user's own credentials and endpoints out of the tests.
	noVariables = map[string]string{}

	servers = map[string]func() (map[string]string, error){}
	stops   = make(chan func(), len(schemes)+1)
)

func TestMain(m *testing.M) {
	// Stock Lance inherits the environment.
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if vendor, _, _ := strings.Cut(name, "_"); vendor == "AWS" || vendor == "AZURE" || vendor == "GOOGLE" {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for _, scheme := range append(schemes, "ddb") {
		servers[scheme] = sync.OnceValues(func() (map[string]string, error) { return startServer(scheme) })
	}
	m.Run()
	close(stops)
	for stop := range stops {
		stop()
	}
}

func startServer(scheme string) (options map[string]string, err error) {
	command := exec.Command(stocktest.Python(), "../../../../tests/tools/servers.py", "run", scheme)
	command.Stderr = os.Stderr
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		return nil, err
	}
	stops <- func() {
		_ = input.Close()
		_ = command.Wait()
	}
	err = json.NewDecoder(output).Decode(&options)
	return options, err
}

// place is an unused prefix on a server, and the options that reach it.
type place struct {
	scheme, uri string
	options     map[string]string
}

func newPlace(t *testing.T, scheme string) place {
	t.Helper()
	if scheme == "local" {
		return place{scheme, t.TempDir(), map[string]string{}}
	}
	options, err := servers[scheme]()
	require.NoError(t, err, "the %s server did not start (`make servers` installs it)", scheme)
	return place{scheme, scheme + "://bucket/" + uuid.NewString(), options}
}

// onEach runs a test on each of some stores, side by side.
func onEach(t *testing.T, schemes []string, test func(*testing.T, place)) {
	t.Parallel()
	for _, scheme := range schemes {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			test(t, newPlace(t, scheme))
		})
	}
}

// with sets options from pairs of a name and a value. An empty value removes one.
func (p place) with(pairs ...string) place {
	p.options = maps.Clone(p.options)
	for i := 0; i < len(pairs); i += 2 {
		if p.options[pairs[i]] = pairs[i+1]; pairs[i+1] == "" {
			delete(p.options, pairs[i])
		}
	}
	return p
}

func (p place) at(uri string) place {
	p.uri = uri
	return p
}

func (p place) open(t *testing.T) store.Store {
	t.Helper()
	return openWith(t, p.uri, connect.Config{Options: p.options, Environment: noVariables})
}

func openWith(t *testing.T, uri string, config connect.Config) store.Store {
	t.Helper()
	stores, err := connect.New(config)
	require.NoError(t, err)
	opened, err := stores.Open(uri)
	require.NoError(t, err)
	return opened
}

// stock runs a script with uri and options defined.
func (p place) stock(t *testing.T, script string, args ...string) string {
	t.Helper()
	if p.scheme == "gs" {
		p = p.through(t, translateXML)
	}
	options, err := json.Marshal(p.options)
	require.NoError(t, err)
	return stocktest.Run(t, "uri, options, args = args[0], json.loads(args[1]), args[2:]\n"+script, append([]string{p.uri, string(options)}, args...)...)
}

// exchange is a request that has reached the proxy.
type exchange struct {
	*http.Request
	http.ResponseWriter
	body   []byte
	server http.Handler
}

func (e exchange) forwardTo(w http.ResponseWriter) {
	e.Body = io.NopCloser(bytes.NewReader(e.body))
	e.server.ServeHTTP(w, e.Request)
}

func (e exchange) forward() { e.forwardTo(e.ResponseWriter) }

// loseReply lets the request take effect, and then breaks the connection.
func (e exchange) loseReply() {
	e.forwardTo(httptest.NewRecorder())
	panic(http.ErrAbortHandler)
}

// cutReply breaks the connection halfway through the reply.
func (e exchange) cutReply() {
	reply := httptest.NewRecorder()
	e.forwardTo(reply)
	maps.Copy(e.ResponseWriter.Header(), reply.Header())
	e.WriteHeader(reply.Code)
	_, _ = e.ResponseWriter.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
	_ = http.NewResponseController(e.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

func (e exchange) refuse(status int, code, message string) {
	e.ResponseWriter.Header().Set("x-ms-error-code", code)
	e.WriteHeader(status)
	if strings.Contains(e.URL.Path, "/storage/v1/") {
		_, _ = fmt.Fprintf(e.ResponseWriter, `{"error": {"code": %d, "message": %q}}`, status, message)
	} else {
		_, _ = fmt.Fprintf(e.ResponseWriter, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
	}
}

// writes says whether the request writes a key that has some text in it. Google's JSON API has the key in the body.
func (e exchange) writes(text string) bool {
	if e.URL.Query().Has("uploadType") {
		head, _, _ := bytes.Cut(e.body, []byte("}"))
		return bytes.Contains(head, []byte(text))
	}
	return e.Method == http.MethodPut && strings.Contains(e.URL.Path, text)
}

func (e exchange) completesUpload() bool {
	query := e.URL.Query()
	return (e.Method == http.MethodPost && query.Has("uploadId")) || query.Get("comp") == "blocklist" || strings.HasSuffix(e.URL.Path, "/compose")
}

// through puts a proxy on loopback before the server. handle sees each request, from any goroutine.
func (p place) through(t *testing.T, handle func(exchange)) place {
	t.Helper()
	return p.behind(t, httptest.NewServer, handle)
}

func (p place) behind(t *testing.T, start func(http.Handler) *httptest.Server, handle func(exchange)) place {
	t.Helper()
	target, err := url.Parse(p.options[endpointKey[p.scheme]])
	require.NoError(t, err)
	transport := &http.Transport{MaxIdleConnsPerHost: store.RemoteRequests, DisableCompression: true}
	server := &httputil.ReverseProxy{
		Transport:    transport,
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	proxy := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			handle(exchange{r, w, body, server})
		}
	}))
	t.Cleanup(proxy.Close)
	t.Cleanup(transport.CloseIdleConnections)
	return p.with(endpointKey[p.scheme], proxy.URL+target.Path)
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// filesUnder lists every file below a folder.
func filesUnder(t *testing.T, s store.Store, folder string) (paths []string) {
	t.Helper()
	listed, err := s.List(t.Context(), folder)
	require.NoError(t, err)
	for _, info := range listed {
		if path := strings.TrimPrefix(folder+"/"+info.Name, "/"); info.IsFolder {
			paths = append(paths, filesUnder(t, s, path)...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}
