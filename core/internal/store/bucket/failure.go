package bucket

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

var (
	errCutShort = errors.New("the reply was cut short")
	// errChanged is an object that is not the size it was.
	errChanged = errors.New("it changed while it was read")
)

type timedOut time.Duration

func (t timedOut) Error() string {
	return fmt.Sprintf("the server did not answer within %s", time.Duration(t))
}

// failure is a request that did not succeed. It keeps none of the SDK's error, whose text may hold a signed URL.
type failure struct {
	action, location, cause string
	// Status is zero if the server did not answer.
	Reply
	attempts int64
	// uncertain says that some attempt may have taken effect.
	uncertain             bool
	cutShort, unreachable bool
}

func (f *failure) Error() string {
	text := fmt.Sprintf("%s %s: %s", f.action, f.location, f.cause)
	if f.attempts > 1 && !f.Taken {
		text += fmt.Sprintf(", after %d attempts", f.attempts)
	}
	return text
}

func (f *failure) Is(target error) bool {
	switch target {
	case fs.ErrNotExist:
		return f.Status == http.StatusNotFound && !f.NoBucket
	case fs.ErrExist:
		return f.Taken
	case store.ErrUncertain:
		return f.uncertain
	}
	return false
}

func (f *failure) withKind() error {
	if f.NoBucket {
		return errs.New(errs.NotFound, "%w", f)
	}
	return f
}

// unsent passes on an error that kept a request from being sent, or sent again.
func (f *failure) unsent(err error) error {
	if f.uncertain && !errors.Is(err, store.ErrUncertain) {
		return uncertainError{err}
	}
	return err
}

type uncertainError struct{ error }

func (u uncertainError) Unwrap() []error { return []error{u.error, store.ErrUncertain} }

func statusOf(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.Status
	}
	return 0
}

func (f *failure) throttled() bool {
	return f.Status == http.StatusTooManyRequests || f.Status == http.StatusServiceUnavailable
}

// retries is how many such a failure deserves.
func (f *failure) retries(p policy) int64 {
	switch {
	case f.Taken:
		return 0
	case f.cutShort:
		return max(p.retries, p.downloadMore)
	case f.unreachable:
		return p.dialRetries
	case f.Transient, f.throttled(), f.Status == http.StatusRequestTimeout, f.Status >= 500 && f.Status != http.StatusNotImplemented:
		return p.retries
	}
	return 0
}

func (f *failure) explain(s *session, err error) {
	if reply := s.Reply(err); reply != nil && reply.Status >= 300 {
		f.Reply, f.uncertain = *reply, f.uncertain || reply.Status >= 500
		message, _, _ := strings.Cut(s.scrub(reply.Message), "\n")
		detail := strings.TrimSpace(fmt.Sprintf("HTTP %d %.80s", f.Status, s.scrub(f.Code)))
		if message != "" {
			detail += fmt.Sprintf(": %.200s", strings.TrimSpace(message))
		}
		f.cause = fmt.Sprintf("%s (%s)", f.meaning(), detail)
		return
	}
	// A url.Error quotes the whole URL.
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	network, isNetwork := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	f.cause, f.cutShort = s.scrub(err.Error()), errors.Is(err, errCutShort)
	switch {
	case untrusted, errors.Is(err, errChanged):
	case isNetwork && (network.Op == "dial" || network.Op == "proxyconnect"):
		f.cause, f.unreachable = "the server cannot be reached: "+f.cause, true
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		f.cause, f.Transient, f.uncertain = "the server closed the connection", true, true
	default:
		f.Transient, f.uncertain = true, true
	}
}

func (f *failure) meaning() string {
	switch {
	case f.NoBucket:
		return "the bucket does not exist"
	case f.Taken:
		return "it exists already"
	case f.Status == http.StatusNotFound:
		return "it does not exist"
	case f.Status == http.StatusUnauthorized, f.Status == http.StatusForbidden:
		return "access was denied: check the credentials and what they allow"
	case f.throttled():
		return "the server is throttling requests or is unavailable"
	case f.Status < 400:
		return "the server sent a redirect: check the region and the endpoint"
	case f.Status < 500:
		return "the server refused the request"
	}
	return "the server failed"
}

var (
	signedQuery = regexp.MustCompile(`(?i)\b(sig|signature|x-amz-signature|x-amz-security-token|access_token)=[^&\s"']+`)
	userInfo    = regexp.MustCompile(`://[^/\s]*@`)
)

// scrub removes secrets from what a server or an SDK said.
func (s *session) scrub(text string) string {
	for _, secret := range s.secrets {
		// Anything shorter would garble the text, and so give itself away.
		if len(secret) >= 6 {
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***").Replace(text)
		}
	}
	return userInfo.ReplaceAllString(signedQuery.ReplaceAllString(text, "$1=***"), "://***@")
}
