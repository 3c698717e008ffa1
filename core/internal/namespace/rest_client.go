package namespace

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const (
	connectTimeout = 5 * time.Second
	// idleTimeout closes the connections of a namespace that is no longer used.
	idleTimeout = 10 * time.Second
)

func newHTTPClient(given *properties, environment map[string]string) *http.Client {
	return &http.Client{
		Timeout: attemptTimeout,
		// A redirect would take the headers to a server that the caller did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               proxyOf(environment),
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     tlsOf(given),
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     idleTimeout,
			ForceAttemptHTTP2:   true,
		},
	}
}

func proxyOf(environment map[string]string) func(*http.Request) (*url.URL, error) {
	if environment == nil {
		return http.ProxyFromEnvironment
	}
	variable := func(name string) string { return cmp.Or(environment[name], environment[strings.ToLower(name)]) }
	config := httpproxy.Config{HTTPProxy: variable("HTTP_PROXY"), HTTPSProxy: variable("HTTPS_PROXY"), NoProxy: variable("NO_PROXY")}
	choose := config.ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return choose(r.URL) }
}

func tlsOf(given *properties) *tls.Config {
	config := new(tls.Config)
	if certificate, key := given.text("tls.cert_file"), given.text("tls.key_file"); certificate != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			given.fail(errs.Invalid, "cannot load a certificate and its key from the files tls.cert_file and tls.key_file")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if path := given.text("tls.ssl_ca_cert"); path != "" {
		if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		if authorities, err := os.ReadFile(path); err != nil || !config.RootCAs.AppendCertsFromPEM(authorities) {
			given.fail(errs.Invalid, "cannot load a PEM certificate from the file tls.ssl_ca_cert")
		}
	}
	if !given.flag("tls.assert_hostname", true) {
		// The chain is still verified, here instead.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	return config
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{Err: err}
	}
	return nil
}

func isUntrusted(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}
