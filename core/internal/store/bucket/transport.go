package bucket

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http/httpproxy"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// Endpoint checks the URL that an option gives, and returns it without a final slash.
func (s *Settings) Endpoint(name, text string) (string, error) {
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http"):
		return "", errs.New(errs.Invalid, "the storage option %q must be an https:// or http:// URL", name)
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		return "", errs.New(errs.Invalid, "the storage option %q cannot hold a user, a password or a query: credentials have options of their own", name)
	case parsed.Scheme == "http" && !s.Flag("allow_http"):
		return "", errs.New(errs.Invalid, "the endpoint %s is not encrypted: set the storage option allow_http to true to use it", parsed)
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}

// route is all that sets one pool of connections apart from another.
type route struct {
	connectTimeout time.Duration
	unverified     bool
	authority      string
	// connections leaves half of the process's open files to its host.
	connections int
	proxy       httpproxy.Config
}

// Transports lets tables share connections and temporary credentials, since nothing tells us when a table is done with. Its zero value is ready.
type Transports struct{ byRoute, kept sync.Map }

func (s *Settings) httpClient(transports *Transports) (*http.Client, error) {
	for name, value := range s.headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value[0]) {
			return nil, errs.New(errs.Invalid, "the storage option %q is not a valid HTTP header", headerPrefix+name)
		}
	}
	variable := func(name string) string { return cmp.Or(s.Variable(name), s.Variable(strings.ToLower(name))) }
	r := route{
		connectTimeout: s.duration("connect_timeout", 5*time.Second), unverified: s.Flag("allow_invalid_certificates"),
		authority: s.Text("proxy_ca_certificate"), connections: max(2, store.OpenFileLimit()/2),
		proxy: httpproxy.Config{HTTPProxy: variable("HTTP_PROXY"), HTTPSProxy: variable("HTTPS_PROXY"), NoProxy: variable("NO_PROXY")},
	}
	if proxy := s.Text("proxy_url"); proxy != "" {
		if parsed, err := url.Parse(proxy); err != nil || parsed.Host == "" {
			s.reject("proxy_url", "a URL")
		}
		r.proxy = httpproxy.Config{HTTPProxy: proxy, HTTPSProxy: proxy, NoProxy: s.Text("proxy_excludes")}
	}
	transport, known := transports.byRoute.Load(r)
	if !known {
		made, err := r.transport()
		if err != nil {
			return nil, err
		}
		transport, _ = transports.byRoute.LoadOrStore(r, made)
	}
	// A redirect would take credentials to a host that nobody chose.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: closingAfterConditions{transport.(*http.Transport)}, CheckRedirect: stay}, nil
}

// closingAfterConditions does not reuse the connection of a conditional put. MinIO drops it, unannounced, after it refuses
// one, and nobody could tell whether the next put on it had arrived.
type closingAfterConditions struct{ http.RoundTripper }

func (c closingAfterConditions) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Header.Get("If-None-Match") != "" {
		request = request.WithContext(request.Context())
		request.Close = true
	}
	return c.RoundTripper.RoundTrip(request)
}

func (r route) transport() (*http.Transport, error) {
	security := &tls.Config{InsecureSkipVerify: r.unverified}
	if r.authority != "" {
		if security.RootCAs, _ = x509.SystemCertPool(); security.RootCAs == nil {
			security.RootCAs = x509.NewCertPool()
		}
		if !security.RootCAs.AppendCertsFromPEM([]byte(r.authority)) {
			return nil, errs.New(errs.Invalid, `the storage option "proxy_ca_certificate" must be a certificate in PEM`)
		}
	}
	proxyFor := r.proxy.ProxyFunc()
	// This leaves HTTP/2 off, which would squeeze all requests through one connection.
	return &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
		DialContext:         (&net.Dialer{Timeout: r.connectTimeout}).DialContext,
		TLSClientConfig:     security,
		TLSHandshakeTimeout: 2 * r.connectTimeout,
		MaxConnsPerHost:     r.connections,
		MaxIdleConnsPerHost: store.RemoteRequests,
		IdleConnTimeout:     15 * time.Second,
		DisableCompression:  true,
	}, nil
}
