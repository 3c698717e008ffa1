package connect_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
)

// selfSigned returns what starts servers with a new certificate, and that certificate as PEM.
func selfSigned(t *testing.T, names ...string) (func(http.Handler) *httptest.Server, string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: names}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	return func(handler http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: private}}}
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		return server
	}, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
}

func assertWrites(t *testing.T, s store.Store) {
	t.Helper()
	data := noise(store.MinPartBytes + 1)
	writer, err := writeParts(t.Context(), s, "f", data, store.MinPartBytes)
	require.NoError(t, err)
	require.NoError(t, writer.Commit(int64(len(data))))
	assertHolds(t, s, "f", data)
	assert.ErrorIs(t, s.PutNew(t.Context(), "f", []byte("late")), fs.ErrExist)
}

func TestACertificateMustBeTrusted(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		start, certificate := selfSigned(t)
		p = p.with("allow_http", "").behind(t, start, exchange.forward)
		_, err := p.openTable(t.Context())
		assertFails(t, err, errs.IO, "certificate")
		assert.NotContains(t, err.Error(), "attempts")
		assertWrites(t, p.with("proxy_ca_certificate", certificate).open(t))
		assert.Equal(t, []string{"f"}, filesUnder(t, p.with("allow_invalid_certificates", "true").open(t), ""))
	})
}

func TestASharedAccessSignatureAllowsWhatItSays(t *testing.T) {
	onEach(t, []string{"az"}, func(t *testing.T, p place) {
		key, err := azblob.NewSharedKeyCredential(p.options["azure_storage_account_name"], p.options["azure_storage_account_key"])
		require.NoError(t, err)
		allowing := func(permissions string) store.Store {
			values := sas.BlobSignatureValues{Version: "2021-08-06", ContainerName: "bucket", Permissions: permissions, ExpiryTime: time.Now().UTC().Add(time.Hour)}
			signed, err := values.SignWithSharedKey(key)
			require.NoError(t, err)
			return p.with("azure_storage_account_key", "", "sas_token", "?"+signed.Encode()).open(t)
		}
		assertWrites(t, allowing("rcwdl"))
		assert.Equal(t, []string{"f"}, filesUnder(t, allowing("rl"), ""))
		assertFails(t, allowing("rl").Put(t.Context(), "g", nil), errs.IO, "access was denied")
	})
}

func TestEveryWriteHasTheChecksumThatWasAskedFor(t *testing.T) {
	for _, algorithm := range []string{"sha256", "crc64nvme"} {
		var checked atomic.Int64
		assertWrites(t, newPlace(t, "s3").with("aws_checksum_algorithm", algorithm).through(t, func(e exchange) {
			if e.Method == http.MethodPut {
				assert.NotEmpty(t, e.Request.Header.Get("x-amz-checksum-"+algorithm), e.URL)
				checked.Add(1)
			}
			e.forward()
		}).open(t))
		assert.EqualValues(t, 5, checked.Load())
	}
}

func TestThrottledCredentialsAreAskedForAgainAndThenKept(t *testing.T) {
	p, calls := newPlace(t, "s3"), atomic.Int64{}
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			http.Error(w, "<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>", http.StatusBadRequest)
			return
		}
		_, _ = fmt.Fprintf(w, `<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
<SessionToken></SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></R>`,
			p.options["aws_access_key_id"], p.options["aws_secret_access_key"])
	}))
	defer sts.Close()
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("token"), 0o600))
	assuming := p.with("aws_access_key_id", "", "aws_secret_access_key", "", "role_arn", "role", "web_identity_token_file", token, "endpoint_url_sts", sts.URL)
	for range 3 {
		_, err := assuming.openTable(t.Context())
		assertFails(t, err, errs.NotFound, "no Lance table")
	}
	assert.EqualValues(t, 2, calls.Load())
}

func TestAProfileGivesTheRegionAndTheEndpoint(t *testing.T) {
	p, last := lastRequest(t, newPlace(t, "s3"))
	file := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(file, []byte("[profile mine]\nregion = eu-north-1\nendpoint_url = "+p.options["aws_endpoint"]+"\n"), 0o600))
	// Should the profile be ignored, no request leaves the machine.
	options := p.with("aws_region", "", "aws_endpoint", "", "proxy_url", "http://127.0.0.1:1", "s3_express", "true").options
	filesUnder(t, openWith(t, p.uri, connect.Config{Options: options, Environment: map[string]string{"AWS_PROFILE": "mine", "AWS_CONFIG_FILE": file}}), "")
	assert.Contains(t, last.Load().Get("Authorization"), "/eu-north-1/s3/")
}

// hostsAsked sends every request through a proxy on loopback that answers for any host, and returns what it saw.
func hostsAsked(t *testing.T, uri string, options, variables map[string]string) (seen []string) {
	start, _ := selfSigned(t)
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scope := regexp.MustCompile(`/[^/]+/s3/`).FindString(r.Header.Get("Authorization"))
		seen = append(seen, r.Host+scope)
		w.Header().Set("x-amz-bucket-region", "ap-south-1")
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		client, _, _ := http.NewResponseController(w).Hijack()
		inner, err := net.Dial("tcp", server.Listener.Addr().String())
		if assert.NoError(t, err) {
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(inner, client) }()
			go func() { _, _ = io.Copy(client, inner) }()
		}
	}))
	defer proxy.Close()
	options["proxy_url"], options["allow_invalid_certificates"] = proxy.URL, "true"
	_, err := openWith(t, uri, connect.Config{Options: options, Environment: variables}).List(t.Context(), "")
	assertFails(t, err, errs.IO, "access was denied")
	return seen
}

func TestEachVendorsHostAndRegion(t *testing.T) {
	keys := map[string]string{
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_DEFAULT_REGION": "us-west-1", "OSS_ACCESS_KEY_ID": "id", "OSS_ACCESS_KEY_SECRET": "key",
		"TENCENTCLOUD_SECRET_ID": "id", "COS_SECRET_KEY": "key", "VOLCENGINE_ACCESS_KEY_ID": "id", "TOS_SECRET_ACCESS_KEY": "key",
		"OSS_ENDPOINT": "oss-cn-hangzhou.aliyuncs.com", "COS_ENDPOINT": "https://cos.ap-beijing.myqcloud.com", "TOS_ENDPOINT": "https://tos-cn-beijing.volces.com",
	}
	for scheme, want := range map[string][]string{
		"s3":  {"lake.s3.us-east-1.amazonaws.com", "s3.ap-south-1.amazonaws.com/ap-south-1/s3/"},
		"oss": {"lake.oss-cn-hangzhou.aliyuncs.com/cn-hangzhou/s3/"},
		"cos": {"lake.cos.ap-beijing.myqcloud.com/ap-beijing/s3/"},
		"tos": {"lake.tos-s3-cn-beijing.volces.com/cn-beijing/s3/"},
	} {
		assert.Equal(t, want, hostsAsked(t, scheme+"://lake/t", map[string]string{}, keys))
	}
}

func TestAVendorsOwnConditionIsUsedIfItHolds(t *testing.T) {
	for scheme, names := range map[string][2]string{"oss": {"access_key_id", "secret_access_key"}, "cos": {"secret_id", "secret_key"}} {
		for _, keepsVersions := range []bool{false, true} {
			var written sync.Map
			p := newPlace(t, "s3").through(t, func(e exchange) {
				assert.Empty(t, e.Request.Header.Get("If-None-Match"))
				if e.Method == http.MethodPut {
					if _, exists := written.LoadOrStore(e.URL.Path, true); exists && !keepsVersions && e.Request.Header.Get("x-"+scheme+"-forbid-overwrite") == "true" {
						e.refuse(http.StatusConflict, "FileAlreadyExists", "")
						return
					}
				}
				e.forward()
			})
			s := place{scheme, scheme + p.uri[len("s3"):], map[string]string{
				"allow_http": "true", scheme + "_endpoint": p.options["aws_endpoint"],
				scheme + "_" + names[0]: p.options["aws_access_key_id"], scheme + "_" + names[1]: p.options["aws_secret_access_key"],
			}}.open(t)
			if keepsVersions {
				assertFails(t, s.PutNew(t.Context(), "f", nil), errs.Unsupported, "does not honour conditional puts")
			} else {
				assertWrites(t, s)
			}
		}
	}
}
