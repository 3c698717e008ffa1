package azure

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

func key(role bucket.Role, names ...string) bucket.Key {
	return bucket.NewKey(role, []string{"azure_storage_", "azure_", ""}, names...)
}

// Vendor is Azure Blob Storage, with or without a hierarchical namespace.
var Vendor = &bucket.Vendor{Connect: connect, Keys: []bucket.Key{
	key(bucket.Plain, "account_name"), key(bucket.Plain, "endpoint"), key(bucket.Plain, "use_emulator"), key(bucket.Plain, "use_fabric_endpoint"),
	key(bucket.Secret, "account_key", "access_key", "master_key"), key(bucket.Secret, "sas_key", "sas_token"),
	key(bucket.Secret, "token", "bearer_token"), key(bucket.Secret, "client_secret"), key(bucket.Secret, "encryption_key"),
	key(bucket.Identity, "client_id"), key(bucket.Identity, "tenant_id", "authority_id"), key(bucket.Identity, "authority_host"),
	key(bucket.Identity, "federated_token_file"), key(bucket.Identity, "use_azure_cli"), key(bucket.Identity, "skip_signature"),
	key(bucket.Identity, "object_id"), key(bucket.Identity, "msi_resource_id"), key(bucket.Identity, "msi_endpoint", "identity_endpoint"),
}}

// What Microsoft publishes for its emulator.
const (
	emulatorURL     = "http://127.0.0.1:10000"
	emulatorAccount = "devstoreaccount1"
	emulatorKey     = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
)

func option(s *bucket.Settings, name string) string { return s.Text("azure_storage_" + name) }
func flag(s *bucket.Settings, name string) bool     { return s.Flag("azure_storage_" + name) }

// locate returns the account's name and URL.
func locate(address store.Address, s *bucket.Settings) (account, endpoint string, err error) {
	account, domain, _ := strings.Cut(address.Host, ".")
	account = cmp.Or(account, option(s, "account_name"))
	switch {
	case flag(s, "use_emulator"):
		account = cmp.Or(account, emulatorAccount)
		return account, strings.TrimRight(cmp.Or(s.Variable("AZURITE_BLOB_STORAGE_URL"), emulatorURL), "/") + "/" + url.PathEscape(account), nil
	case account == "" || strings.ContainsAny(account, "/@:?#. "):
		return "", "", errs.New(errs.Invalid, "the storage option azure_storage_account_name must name an account")
	case option(s, "endpoint") != "":
		endpoint, err = s.Endpoint("azure_storage_endpoint", option(s, "endpoint"))
		return account, endpoint, err
	case flag(s, "use_fabric_endpoint") || strings.HasSuffix(domain, "fabric.microsoft.com"):
		return account, "https://" + account + ".blob.fabric.microsoft.com", nil
	}
	return account, "https://" + account + ".blob.core.windows.net", nil
}

func connect(_ context.Context, address store.Address, s *bucket.Settings, httpClient *http.Client) (bucket.Client, error) {
	if option(s, "encryption_key") != "" {
		return nil, bucket.Unsafe("azure_storage_encryption_key")
	}
	account, endpoint, err := locate(address, s)
	if err != nil {
		return nil, err
	}
	made, err := authorize(s, account, endpoint+"/"+address.Bucket, &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: httpClient, Retry: policy.RetryOptions{MaxRetries: -1}, PerCallPolicies: []policy.Policy{headers{s}},
		InsecureAllowCredentialWithHTTP: strings.HasPrefix(endpoint, "http:"),
	}})
	return client{made}, err
}

// authorize takes the first credentials that are configured, in the order of stock Lance.
func authorize(s *bucket.Settings, account, location string, options *container.ClientOptions) (*container.Client, error) {
	accountKey, signature := option(s, "account_key"), strings.TrimPrefix(option(s, "sas_key"), "?")
	if flag(s, "use_emulator") && signature == "" {
		accountKey = cmp.Or(accountKey, emulatorKey)
	}
	application := option(s, "client_id") != "" && option(s, "tenant_id") != "" &&
		(option(s, "federated_token_file") != "" || option(s, "client_secret") != "")
	switch {
	case flag(s, "skip_signature"):
		return container.NewClientWithNoCredential(location, options)
	case option(s, "token") != "":
		return container.NewClient(location, fixedToken(option(s, "token")), options)
	case accountKey != "":
		credential, err := container.NewSharedKeyCredential(account, accountKey)
		if err != nil {
			return nil, errs.New(errs.Invalid, "the storage option azure_storage_account_key must be base64")
		}
		return container.NewClientWithSharedKeyCredential(location, credential, options)
	case signature != "" && !application:
		// A plus sign in a signature is itself, not a space.
		query, err := url.ParseQuery(strings.ReplaceAll(signature, "+", "%2B"))
		if err != nil {
			return nil, errs.New(errs.Invalid, "the storage option azure_storage_sas_key must be a URL's query")
		}
		s.Hide(query.Get("sig"))
		return container.NewClientWithNoCredential(location+"?"+query.Encode(), options)
	}
	credential, err := identity(s, application, options.Transport)
	if err != nil {
		return nil, err
	}
	return container.NewClient(location, credential, options)
}

func identity(s *bucket.Settings, application bool, transport policy.Transporter) (azcore.TokenCredential, error) {
	tenant, id := option(s, "tenant_id"), option(s, "client_id")
	options := azcore.ClientOptions{Transport: transport, Cloud: cloud.Configuration{ActiveDirectoryAuthorityHost: option(s, "authority_host")}}
	switch {
	case application && option(s, "federated_token_file") != "":
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options, ClientID: id, TenantID: tenant, TokenFilePath: option(s, "federated_token_file"),
		})
	case application:
		return azidentity.NewClientSecretCredential(tenant, id, option(s, "client_secret"), &azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	case flag(s, "use_azure_cli"):
		return azidentity.NewAzureCLICredential(nil)
	case option(s, "msi_endpoint") != cmp.Or(s.Variable("MSI_ENDPOINT"), s.Variable("IDENTITY_ENDPOINT")):
		// The SDK takes it from those variables alone, and would sign in as some other identity.
		return nil, bucket.Unsafe("azure_msi_endpoint")
	}
	managed := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: azcore.ClientOptions{Retry: policy.RetryOptions{MaxRetries: -1}}}
	switch {
	case option(s, "msi_resource_id") != "":
		managed.ID = azidentity.ResourceID(option(s, "msi_resource_id"))
	case option(s, "object_id") != "":
		managed.ID = azidentity.ObjectID(option(s, "object_id"))
	case id != "":
		managed.ID = azidentity.ClientID(id)
	}
	return azidentity.NewManagedIdentityCredential(managed)
}

type fixedToken string

func (t fixedToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

type headers struct{ *bucket.Settings }

func (h headers) Do(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	for name, value := range h.Headers() {
		// The SDK keeps its own headers in lower case.
		delete(raw.Header, strings.ToLower(name))
		raw.Header[name] = value
	}
	// The SDK escapes the slashes in a blob's name, which stock Lance does not.
	raw.URL.RawPath = strings.ReplaceAll(raw.URL.EscapedPath(), "%2F", "/")
	return request.Next()
}
