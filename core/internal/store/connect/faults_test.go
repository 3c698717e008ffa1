package connect_test

import (
	"context"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

func (p place) openTable(ctx context.Context) (*core.Dataset, error) {
	return core.Open(ctx, p.uri, core.OpenOptions{StorageOptions: p.options, Environment: noVariables})
}

func assertFails(t *testing.T, err error, kind errs.Kind, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	assert.Equal(t, kind, errs.KindOf(err), err)
	assert.NotContains(t, err.Error(), "hush")
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		_, err := p.openTable(t.Context())
		assertFails(t, err, errs.NotFound, "no Lance table was found at "+p.uri)
		_, err = p.at(p.scheme + "://absent/t").openTable(t.Context())
		assertFails(t, err, errs.NotFound, "absent/t/_versions: the bucket does not exist")
	})
}

func TestWrongCredentialsAreNotRetriedOrShown(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		var requests atomic.Int64
		p = p.with(secretKey[p.scheme], "hushhushhush").through(t, func(e exchange) {
			if requests.Add(1); p.scheme == "gs" {
				// The emulator checks no token.
				e.refuse(http.StatusUnauthorized, "", "bad token: "+e.Request.Header.Get("Authorization"))
			} else {
				e.forward()
			}
		})
		_, err := p.openTable(t.Context())
		assertFails(t, err, errs.IO, "access was denied")
		assert.EqualValues(t, 1, requests.Load())
	})
}

func TestAServerThatIsDownShowsNoSignature(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		p = p.with("client_max_retries", "1", "azure_storage_account_key", "", "sas_token", "?sv=2021-08-06&sig=hush%2Bhush")
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		require.NoError(t, listener.Close())
		_, err = p.with(endpointKey[p.scheme], "http://"+listener.Addr().String()).openTable(t.Context())
		assertFails(t, err, errs.IO, "the server cannot be reached")
		assert.ErrorContains(t, err, "after 2 attempts")

		_, err = p.with("timeout", "100ms").through(t, func(e exchange) { <-e.Context().Done() }).openTable(t.Context())
		assertFails(t, err, errs.IO, "did not answer within 100ms")
		_, err = p.through(t, func(exchange) { panic(http.ErrAbortHandler) }).openTable(t.Context())
		assertFails(t, err, errs.IO, "the server closed the connection")
	})
}

func TestThrottlingIsRetriedWithinBounds(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		var requests atomic.Int64
		p = p.through(t, func(e exchange) {
			if requests.Add(1) <= 3 {
				e.refuse(http.StatusServiceUnavailable, "SlowDown", "slow down")
			} else {
				e.forward()
			}
		})
		for limit, want := range map[[2]string]int64{{"client_max_retries", "2"}: 3, {"client_retry_timeout", "0"}: 1} {
			requests.Store(0)
			_, err := p.with(limit[:]...).openTable(t.Context())
			assertFails(t, err, errs.IO, "throttling")
			assert.Equal(t, want, requests.Load())
		}
		requests.Store(0)
		assert.Empty(t, filesUnder(t, p.open(t), ""))
	})
}

func TestEveryRequestSurvivesOneFailure(t *testing.T) {
	faults := map[string]func(exchange){
		"error": func(e exchange) { e.refuse(http.StatusInternalServerError, "InternalError", "") },
		"lost":  exchange.loseReply,
		"cut": func(e exchange) {
			if e.Method == http.MethodGet {
				e.cutReply()
			}
			e.forward()
		},
	}
	onEach(t, schemes, func(t *testing.T, p place) {
		data := noise(store.MinPartBytes + 9)
		for name, fault := range faults {
			var seen sync.Map
			s := p.at(p.uri+"/"+name).through(t, func(e exchange) {
				_, again := seen.LoadOrStore([3]any{e.Method + e.URL.String(), e.Request.Header.Get("Range"), len(e.body)}, true)
				if again {
					e.forward()
				} else {
					fault(e)
				}
			}).open(t)
			writer, err := writeParts(t.Context(), s, "f", data, store.MinPartBytes)
			require.NoError(t, err, name)
			require.NoError(t, writer.Commit(int64(len(data))), name)
			assertHolds(t, s, "f", data)
			assert.Equal(t, []string{"f"}, filesUnder(t, s, ""), name)
		}
	})
}

func TestAConflictIsRetried(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		var conflicts atomic.Int64
		s := p.through(t, func(e exchange) {
			if e.writes("version") && conflicts.Add(1) == 1 {
				e.refuse(http.StatusConflict, "ConditionalRequestConflict", "")
			} else {
				e.forward()
			}
		}).open(t)
		require.NoError(t, s.PutNew(t.Context(), "version", []byte("ours")))
		assert.EqualValues(t, 2, conflicts.Load())
		assertHolds(t, s, "version", []byte("ours"))
	})
}

func TestALostReplyLeavesAPutUncertain(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		var puts atomic.Int64
		err := p.through(t, func(e exchange) {
			if e.writes("version") && puts.Add(1) == 1 {
				e.loseReply()
			}
			e.forward()
		}).open(t).PutNew(t.Context(), "version", []byte("ours"))
		assert.ErrorIs(t, err, fs.ErrExist)
		assert.ErrorIs(t, err, store.ErrUncertain)
	})
}

func TestAStoreThatIgnoresTheConditionIsRefused(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		s := p.through(t, func(e exchange) {
			if e.writes("probe") {
				e.WriteHeader(map[string]int{"az": http.StatusCreated, "gs": http.StatusOK, "s3": http.StatusOK}[p.scheme])
				_, _ = e.ResponseWriter.Write([]byte("{}"))
			} else {
				e.forward()
			}
		}).open(t)
		_, err := s.Create(t.Context(), "f", 0)
		for _, err := range []error{err, s.Put(t.Context(), "f", nil), s.PutNew(t.Context(), "f", nil)} {
			assertFails(t, err, errs.Unsupported, "does not honour conditional puts")
		}
		assert.Empty(t, filesUnder(t, s, ""))
	})
}

// uploads counts S3's multipart uploads that were begun, and those that were aborted.
type uploads struct{ begun, aborted atomic.Int64 }

func (u *uploads) forward(e exchange) {
	reply := httptest.NewRecorder()
	if query := e.URL.Query(); e.Method == http.MethodDelete && query.Has("uploadId") {
		if e.forwardTo(reply); reply.Code == http.StatusNoContent {
			u.aborted.Add(1)
		}
		e.WriteHeader(reply.Code)
		return
	} else if query.Has("uploads") {
		u.begun.Add(1)
	}
	e.forward()
}

func TestAnUploadThatCannotCompleteLeavesNothing(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		var counts uploads
		s := p.through(t, func(e exchange) {
			if e.completesUpload() && (p.scheme != "az" || strings.Contains(string(e.body), "Latest")) {
				e.refuse(http.StatusForbidden, "AccessDenied", "")
			} else {
				counts.forward(e)
			}
		}).open(t)
		data := noise(store.MinPartBytes + 1)
		writer, err := writeParts(t.Context(), s, "f", data, store.MinPartBytes)
		require.NoError(t, err)
		assertFails(t, writer.Commit(int64(len(data))), errs.IO, "access was denied")
		assert.Empty(t, filesUnder(t, s, ""))
		assert.Equal(t, counts.begun.Load(), counts.aborted.Load())
	})
}

func TestAServerThatIgnoresRangesIsNotBelieved(t *testing.T) {
	onEach(t, []string{"gs"}, func(t *testing.T, p place) {
		require.NoError(t, p.open(t).Put(t.Context(), "f", noise(5<<20)))
		_, err := p.with("client_max_retries", "0").through(t, func(e exchange) {
			e.Request.Header.Del("Range")
			e.forward()
		}).open(t).ReadAll(t.Context(), "f")
		assertFails(t, err, errs.IO, "ignored a range")
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		_, err := p.through(t, func(e exchange) {
			http.Redirect(e.ResponseWriter, e.Request, (&url.URL{Path: "/elsewhere"}).String(), http.StatusTemporaryRedirect)
		}).openTable(t.Context())
		assertFails(t, err, errs.IO, "check the region and the endpoint")
	})
}
