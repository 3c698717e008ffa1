package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"google.golang.org/api/option"
	sdk "google.golang.org/api/storage/v1"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

func key(role bucket.Role, names ...string) bucket.Key {
	return bucket.NewKey(role, []string{"google_", ""}, names...)
}

// Vendor is Google Cloud Storage.
var Vendor = &bucket.Vendor{Connect: connect, Keys: []bucket.Key{
	key(bucket.Identity, "service_account", "service_account_path"), key(bucket.Secret, "service_account_key"),
	key(bucket.Identity, "application_credentials"), key(bucket.Identity, "skip_signature"), key(bucket.Plain, "base_url"),
	{Names: []string{"google_storage_token", "google_bearer_token", "bearer_token"}, Role: bucket.Secret},
}}

const defaultURL = "https://storage.googleapis.com"

// account is a file of credentials. Stock Lance lets one name an emulator.
type account struct {
	Type       string `json:"type"`
	PrivateKey string `json:"private_key"`
	BaseURL    string `json:"gcs_base_url"`
	NoOAuth    bool   `json:"disable_oauth"`
	text       []byte
}

func readAccount(s *bucket.Settings) (a account, err error) {
	a.text = []byte(s.Text("google_service_account_key"))
	if file := cmp.Or(s.Text("google_service_account"), s.Text("google_application_credentials")); len(a.text) == 0 && file != "" {
		if a.text, err = os.ReadFile(file); err != nil {
			// The key itself is often given here by mistake, so the name is not shown.
			return a, errs.New(errs.Invalid, "the file that google_service_account or google_application_credentials names cannot be read: %w", errors.Unwrap(err))
		}
	}
	if len(a.text) > 0 && json.Unmarshal(a.text, &a) != nil {
		return a, errs.New(errs.Invalid, "the Google credentials are not the JSON of a key")
	}
	s.Hide(a.PrivateKey)
	return a, nil
}

func connect(ctx context.Context, address store.Address, s *bucket.Settings, httpClient *http.Client) (bucket.Client, error) {
	a, err := readAccount(s)
	if err != nil {
		return nil, err
	}
	endpoint, err := s.Endpoint("google_base_url", cmp.Or(s.Text("google_base_url"), a.BaseURL, defaultURL))
	if err != nil {
		return nil, err
	}
	signer := &signer{next: httpClient.Transport, headers: s.Headers()}
	if signer.tokens, err = a.tokens(ctx, s, httpClient); err != nil {
		return nil, err
	}
	signed := *httpClient
	signed.Transport = signer
	service, err := sdk.NewService(ctx, option.WithHTTPClient(&signed), option.WithEndpoint(endpoint+"/storage/v1/"))
	if err != nil {
		return nil, err
	}
	return client{service.Objects, address.Bucket}, nil
}

// tokens returns nil if requests go unsigned.
func (a account) tokens(ctx context.Context, s *bucket.Settings, httpClient *http.Client) (_ auth.TokenProvider, err error) {
	switch token := s.Text("google_storage_token"); {
	case s.Flag("google_skip_signature"):
		return nil, nil
	case token != "":
		return fixedToken(token), nil
	case a.NoOAuth:
		return nil, nil
	}
	options := &credentials.DetectOptions{Scopes: []string{sdk.DevstorageReadWriteScope}, Client: httpClient, UseSelfSignedJWT: true}
	var found *auth.Credentials
	if len(a.text) > 0 {
		found, err = credentials.NewCredentialsFromJSON(credentials.CredType(a.Type), a.text, options)
	} else {
		found, err = credentials.DetectDefault(options)
	}
	if err == nil {
		_, err = found.Token(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("no Google credentials work: set google_service_account or google_storage_token (%w)", err)
	}
	return found, nil
}

type fixedToken string

func (t fixedToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: string(t)}, nil
}

type signer struct {
	next    http.RoundTripper
	headers http.Header
	tokens  auth.TokenProvider
}

func (s *signer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, s.headers)
	if s.tokens != nil {
		token, err := s.tokens.Token(request.Context())
		if err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token.Value)
	}
	return s.next.RoundTrip(request)
}
