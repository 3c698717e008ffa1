package connect_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
)

func TestURIs(t *testing.T) {
	for uri, want := range map[string]string{
		"s3://b":                                   "s3://b",
		"S3://b/a b/?sig=hush#x":                   "s3://b/a%20b",
		"gs://b/50%/%25/%3f/./c":                   "gs://b/50%25/%25/%3F/c",
		"s3+ddb://b/t/?ddbTableName=log":           "s3+ddb://b/t?ddbTableName=log",
		"az://c/x/../é":                            "az://c/é",
		"abfss://c@account.dfs.core.windows.net/t": "abfss://c@account.dfs.core.windows.net/t",
	} {
		address, err := store.ParseAddress(uri)
		require.NoError(t, err)
		assert.Equal(t, want, address.String())
	}
	for uri, text := range map[string]string{
		"s3://key:hush@b/t": "storage options", "s3://key:hush/hush@b/t": "storage options", "s3:///t": "s3://BUCKET/",
		"abfss://c:hush@a.dfs.core.windows.net/t": "storage options", "az://hush@other.example/t": "CONTAINER@ACCOUNT",
		"s3+ddb://b/t": "ddbTableName", "s3+ddb://b/t?ddbTableName=log&key=hush": "no other query", "oss://key:hush@b": "storage options",
		"s3://b/a//hush": "empty segment", "s3://b/%00": "control", "s3://b/%ff": "UTF-8", "s3://b/%2E%2E%2Fx": "segment",
	} {
		_, err := store.ParseAddress(uri)
		assertFails(t, err, errs.Invalid, text)
	}
	_, err := store.ParseAddress("hdfs://key:hush@b")
	assertFails(t, err, errs.Unsupported, `"hdfs"`)
}

func FuzzAnAddressParsesBackFromItsString(f *testing.F) {
	for _, seed := range []string{"s3://b/a b/%25", "abfss://c@a.dfs.core.windows.net/é/", "gs://b/./x/..", "az://c/%3f%20"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, uri string) {
		if address, err := store.ParseAddress(uri); err == nil && !address.IsLocal() {
			again, err := store.ParseAddress(address.String())
			require.NoError(t, err)
			assert.Equal(t, address, again)
		}
	})
}

func TestUnknownOptionsWarnOrFail(t *testing.T) {
	var warnings []string
	_, err := connect.New(connect.Config{
		Options: map[string]string{"AWS_REGION": "x", "base_2.sas_token": "hush", "headers.x": "hush", "use_opendal": "hush"},
		Warn:    func(message string) { warnings = append(warnings, message) },
	})
	require.NoError(t, err)
	assert.Equal(t, []string{`the storage option "use_opendal" is not supported, and is ignored`}, warnings)
	for _, name := range []string{"google_kms_key_name", "server_side_encryption_customer_key", "assume_role_arn", "base_1.sse_key"} {
		_, err := connect.New(connect.Config{Options: map[string]string{name: "hush"}})
		assertFails(t, err, errs.Unsupported, name)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for _, c := range []struct {
		scheme, name, value, text string
		kind                      errs.Kind
	}{
		{"s3", "allow_http", "false", "allow_http", errs.Invalid},
		{"s3", "allow_http", "hush", "true or false", errs.Invalid},
		{"s3", "timeout", "30", "with a unit", errs.Invalid},
		{"s3", "client_max_retries", "-1", "whole number", errs.Invalid},
		{"s3", "aws_endpoint", "http://me:hush@127.0.0.1:1", "password", errs.Invalid},
		{"s3", "aws_secret_access_key", "", "needed together", errs.Invalid},
		{"s3", "headers.a b", "hush", "HTTP header", errs.Invalid},
		{"s3", "aws_server_side_encryption", "hush", "AES256", errs.Invalid},
		{"s3", "aws_sse_kms_key_id", "key", "aws:kms", errs.Invalid},
		{"s3", "aws_sse_customer_key_base64", "hush", "sse-c", errs.Invalid},
		{"s3", "aws_checksum_algorithm", "hush", "sha256", errs.Invalid},
		{"s3", "dynamodb_endpoint", "http://127.0.0.1:1", "s3+ddb://", errs.Invalid},
		{"s3", "catalog_setting.sse_key", "hush", "unsafe", errs.Unsupported},
		{"s3", "conditional_put", "disabled", "unsafe", errs.Unsupported},
		{"az", "azure_storage_account_key", "hush!", "base64", errs.Invalid},
		{"az", "azure_storage_account_name", "", "account_name", errs.Invalid},
		{"az", "azure_storage_encryption_key", "hush", "unsafe", errs.Unsupported},
		{"gs", "aws_server_side_encryption", "AES256", "unsafe", errs.Unsupported},
		{"gs", "service_account_key", "hush", "not the JSON", errs.Invalid},
		{"gs", "service_account", `{"private_key": "hush"}`, "cannot be read", errs.Invalid},
	} {
		_, err := newPlace(t, c.scheme).with(c.name, c.value).openTable(t.Context())
		assertFails(t, err, c.kind, c.text)
	}
}

// lastRequest returns a place whose proxy keeps the headers of the latest request.
func lastRequest(t *testing.T, p place) (place, *atomic.Pointer[http.Header]) {
	var last atomic.Pointer[http.Header]
	return p.through(t, func(e exchange) {
		last.Store(new(e.Request.Header.Clone()))
		e.forward()
	}), &last
}

func TestAliasesAndVariablesRankAsInStockLance(t *testing.T) {
	aliases := map[string]string{
		"aws_endpoint": "endpoint_url", "aws_region": "Region", "aws_access_key_id": "access_key_id", "aws_secret_access_key": "SECRET_ACCESS_KEY",
		"azure_storage_endpoint": "azure_endpoint", "azure_storage_account_name": "account_name", "azure_storage_account_key": "master_key",
		"google_base_url": "base_url", "google_storage_token": "google_bearer_token", "allow_http": "aws_allow_http",
	}
	onEach(t, schemes, func(t *testing.T, p place) {
		p, last := lastRequest(t, p)
		aliased, variables := map[string]string{"headers.x-team": "blue", "user_agent": "mine"}, map[string]string{}
		for name, value := range p.options {
			aliased[aliases[name]], variables[strings.ToUpper(name)] = value, value
		}
		assert.Empty(t, filesUnder(t, openWith(t, p.uri, connect.Config{Environment: variables}), ""))

		variables[strings.ToUpper(secretKey[p.scheme])] = "hushhush"
		variables["AWS_ACCESS_KEY_ID"], variables["AWS_SESSION_TOKEN"] = "another", "hushhush"
		assert.Empty(t, filesUnder(t, openWith(t, p.uri, connect.Config{Options: aliased, Environment: variables}), ""))
		assert.NotContains(t, fmt.Sprint(last.Load()), "hush")
		assert.Equal(t, []string{"blue", "mine"}, []string{last.Load().Get("x-team"), last.Load().Get("User-Agent")})

		variables["AWS_ALLOW_HTTP"] = "false"
		_, err := openWith(t, p.uri, connect.Config{Options: aliased, Environment: variables}).List(t.Context(), "")
		assertFails(t, err, errs.Invalid, "allow_http")
	})
}

func TestABaseHasOptionsOfItsOwn(t *testing.T) {
	p := newPlace(t, "s3")
	p = p.with("base_3.secret_access_key", p.options["aws_secret_access_key"], "aws_secret_access_key", "hushhush")
	stores, err := connect.New(connect.Config{Options: p.options, Environment: noVariables})
	require.NoError(t, err)
	for _, id := range []*uint32{nil, new(uint32(0)), new(uint32(3))} {
		s, err := stores.OpenAddress(store.Address{Scheme: "s3", Bucket: "bucket", Path: "none"}, id)
		require.NoError(t, err)
		_, err = s.List(t.Context(), "")
		assert.Equal(t, id != nil && *id == 3, err == nil, err)
	}
}

func TestNewObjectsAreEncrypted(t *testing.T) {
	onEach(t, []string{"s3"}, func(t *testing.T, p place) {
		var encrypted atomic.Int64
		opened := p.with("aws_server_side_encryption", "aws:kms", "aws_sse_kms_key_id", "test-key").through(t, func(e exchange) {
			if e.forward(); e.Method == http.MethodHead && e.ResponseWriter.Header().Get("x-amz-server-side-encryption") == "aws:kms" {
				encrypted.Add(1)
			}
		}).open(t)
		for _, size := range []int{1, store.MinPartBytes + 1} {
			writer, err := writeParts(t.Context(), opened, "f", noise(size), store.MinPartBytes)
			require.NoError(t, err)
			require.NoError(t, writer.Commit(int64(size)))
			_, err = opened.Stat(t.Context(), "f")
			require.NoError(t, err)
		}
		assert.Eventually(t, func() bool { return encrypted.Load() == 2 }, time.Minute, time.Millisecond)
	})
}

type vendor func() (map[string]string, error)

func (v vendor) StorageOptions(context.Context) (map[string]string, error) { return v() }

func TestVendedCredentialsAreRefreshedBeforeTheyExpire(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		p, last := lastRequest(t, p)
		calls := 0
		source := vendor(func() (map[string]string, error) {
			vended := maps.Clone(p.options)
			switch calls++; calls {
			case 1:
				return nil, errors.New("the catalog is down")
			case 2:
				vended["expires_at_millis"] = fmt.Sprint(time.Now().UnixMilli())
			default:
				vended["expires_at_millis"] = fmt.Sprint(time.Now().Add(time.Hour).UnixMilli())
			}
			vended["headers.x-call"] = fmt.Sprint(calls)
			return vended, nil
		})
		// The caller's own credentials, of any kind, give way.
		options := map[string]string{secretKey[p.scheme]: "hushhush", "session_token": "hushhush", "bearer_token": "hushhush"}
		s := openWith(t, p.uri, connect.Config{Options: options, Environment: noVariables, Credentials: source})
		_, err := s.List(t.Context(), "")
		assert.ErrorContains(t, err, "the catalog is down")
		for filesUnder(t, s, ""); last.Load().Get("x-call") == "2"; {
			filesUnder(t, s, "")
		}
		filesUnder(t, s, "")
		assert.Equal(t, 3, calls)
	})
}

func TestAnEmptyOptionHidesItsVariable(t *testing.T) {
	p, last := lastRequest(t, newPlace(t, "s3"))
	p.options["session_token"] = ""
	filesUnder(t, openWith(t, p.uri, connect.Config{Options: p.options, Environment: map[string]string{"AWS_SESSION_TOKEN": "hush"}}), "")
	assert.Empty(t, last.Load().Get("X-Amz-Security-Token"))
}

func TestACatalogsSettingsAreOptionsIfAStoreKnowsThem(t *testing.T) {
	p, last := lastRequest(t, newPlace(t, "s3"))
	p = p.with("catalog_setting.user_agent", "mine", "catalog_setting.aws_region", "moon-1", "catalog_setting.root", "/", "catalog_setting.headers.x-key", "hush")
	filesUnder(t, openWith(t, p.uri, connect.Config{Options: p.options, Environment: noVariables, Warn: func(message string) { t.Error(message) }}), "")
	assert.Equal(t, "mine", last.Load().Get("User-Agent"))
	assert.NotRegexp(t, "hush|moon", fmt.Sprint(last.Load()))
}
