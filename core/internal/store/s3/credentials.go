package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

func key(role bucket.Role, names ...string) bucket.Key {
	return bucket.NewKey(role, []string{"aws_", ""}, names...)
}

// Vendor is Amazon S3, and the servers that speak its protocol.
var Vendor = &bucket.Vendor{Connect: connect, Keys: []bucket.Key{
	key(bucket.Identity, "access_key_id"), key(bucket.Secret, "secret_access_key"), key(bucket.Secret, "session_token", "token"),
	key(bucket.Identity, "skip_signature"), key(bucket.Identity, "provider_scheme"),
	key(bucket.Identity, "web_identity_token_file"), key(bucket.Identity, "role_arn"), key(bucket.Identity, "role_session_name"),
	key(bucket.Identity, "container_credentials_relative_uri"), key(bucket.Identity, "container_credentials_full_uri"),
	key(bucket.Identity, "container_authorization_token_file"), key(bucket.Plain, "endpoint_url_sts"),
	key(bucket.Plain, "region"), key(bucket.Plain, "default_region"),
	key(bucket.Plain, "endpoint", "endpoint_url"), {Names: []string{"aws_endpoint_url_s3"}},
	key(bucket.Plain, "virtual_hosted_style_request"), key(bucket.Plain, "s3_express"), key(bucket.Plain, "request_payer"),
	key(bucket.Plain, "unsigned_payload"), key(bucket.Plain, "conditional_put"), key(bucket.Plain, "checksum_algorithm"),
	{Names: []string{"dynamodb_endpoint"}},
	key(bucket.Plain, "server_side_encryption"), key(bucket.Plain, "sse_kms_key_id"), key(bucket.Plain, "sse_bucket_key_enabled"),
	key(bucket.Secret, "sse_customer_key_base64"),
}}

const (
	// fallbackRegion is what stock Lance signs with when it has an endpoint and no region.
	fallbackRegion = "us-west-2"
	// containerHost is where ECS serves a task's credentials.
	containerHost = "http://169.254.170.2"
)

// credentialsFor takes the source that aws_provider_scheme names, or else the first that is configured.
func credentialsFor(ctx context.Context, s *bucket.Settings, region string, client *http.Client) (aws.CredentialsProvider, error) {
	id, secret, scheme := s.Text("aws_access_key_id"), s.Text("aws_secret_access_key"), strings.ToLower(s.Text("aws_provider_scheme"))
	switch {
	case s.Flag("aws_skip_signature"):
		return aws.AnonymousCredentials{}, nil
	case scheme == "token", scheme == "" && (id != "" || secret != ""):
		if id == "" || secret == "" {
			return nil, errs.New(errs.Invalid, "the storage options aws_access_key_id and aws_secret_access_key are needed together")
		}
		token := s.Text("aws_session_token")
		// A token belongs to the key that it came with.
		if other := s.Variable("AWS_ACCESS_KEY_ID"); other != "" && other != id && token == s.Variable("AWS_SESSION_TOKEN") {
			token = ""
		}
		return credentials.NewStaticCredentialsProvider(id, secret, token), nil
	case scheme == "irsa", scheme == "" && s.Text("aws_web_identity_token_file") != "" && s.Variable("AWS_PROFILE") == "":
		return kept(ctx, s, func() (aws.CredentialsProvider, error) { return webIdentity(s, region, client) })
	case scheme == "ecs":
		return kept(ctx, s, func() (aws.CredentialsProvider, error) { return containerCredentials(s) })
	case scheme != "":
		return nil, errs.New(errs.Invalid, `the storage option "aws_provider_scheme" must be token, ecs or irsa`)
	case !slices.Contains([]string{"", s.Variable("AWS_ROLE_ARN")}, s.Text("aws_role_arn")):
		return nil, errs.New(errs.Invalid, "the storage option aws_role_arn needs aws_web_identity_token_file")
	}
	return kept(ctx, s, func() (aws.CredentialsProvider, error) { return defaultChain(ctx, s, region) })
}

// kept shares temporary credentials among all stores with the same settings, so that a worker's tasks do not each ask for some.
func kept(ctx context.Context, s *bucket.Settings, find func() (aws.CredentialsProvider, error)) (aws.CredentialsProvider, error) {
	key := s.Fingerprint("AWS_")
	if known, isKnown := s.Kept.Load(key); isKnown {
		return known.(aws.CredentialsProvider), nil
	}
	provider, err := find()
	if err != nil {
		return nil, err
	}
	found, err := provider.Retrieve(ctx)
	if err == nil && found.CanExpire {
		s.Kept.Store(key, provider)
	}
	return provider, err
}

// patient retries the calls that get credentials, which are throttled when many workers start at once.
func patient() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.MaxBackoff, o.RateLimiter = 10, 2*time.Second, ratelimit.None
	})
}

func webIdentity(s *bucket.Settings, region string, client *http.Client) (aws.CredentialsProvider, error) {
	role, file := s.Text("aws_role_arn"), s.Text("aws_web_identity_token_file")
	if role == "" || file == "" {
		return nil, errs.New(errs.Invalid, "the storage options aws_role_arn and aws_web_identity_token_file are needed together")
	}
	options := sts.Options{Region: region, HTTPClient: client, Retryer: patient()}
	if text := s.Text("aws_endpoint_url_sts"); text != "" {
		endpoint, err := s.Endpoint("aws_endpoint_url_sts", text)
		if err != nil {
			return nil, err
		}
		options.BaseEndpoint = &endpoint
	}
	return cached(stscreds.NewWebIdentityRoleProvider(sts.New(options), role, stscreds.IdentityTokenFile(file),
		func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = s.Text("aws_role_session_name") })), nil
}

func containerCredentials(s *bucket.Settings) (aws.CredentialsProvider, error) {
	endpoint := s.Text("aws_container_credentials_full_uri")
	if relative := s.Text("aws_container_credentials_relative_uri"); relative != "" {
		endpoint = containerHost + "/" + strings.TrimPrefix(relative, "/")
	}
	if endpoint == "" {
		return nil, errs.New(errs.Invalid, "aws_provider_scheme=ecs needs aws_container_credentials_relative_uri or aws_container_credentials_full_uri")
	}
	return cached(endpointcreds.New(endpoint, func(o *endpointcreds.Options) {
		o.AuthorizationToken = s.Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")
		if file := s.Text("aws_container_authorization_token_file"); file != "" {
			o.AuthorizationTokenProvider = endpointcreds.TokenProviderFunc(func() (string, error) {
				token, err := os.ReadFile(file)
				return strings.TrimSpace(string(token)), err
			})
		}
	})), nil
}

func refreshEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }

func cached(provider aws.CredentialsProvider) aws.CredentialsProvider {
	return aws.NewCredentialsCache(provider, refreshEarly)
}

// defaultChain is the SDK's: a profile, single sign-on, a container's role or an instance's.
func defaultChain(ctx context.Context, s *bucket.Settings, region string) (aws.CredentialsProvider, error) {
	options := []func(*config.LoadOptions) error{
		config.WithDefaultRegion(region), config.WithSharedConfigProfile(profileName(s)),
		config.WithCredentialsCacheOptions(refreshEarly), config.WithRetryer(patient),
	}
	if file := s.Variable("AWS_CONFIG_FILE"); file != "" {
		options = append(options, config.WithSharedConfigFiles([]string{file}))
	}
	if file := s.Variable("AWS_SHARED_CREDENTIALS_FILE"); file != "" {
		options = append(options, config.WithSharedCredentialsFiles([]string{file}))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	var found aws.Credentials
	if err == nil {
		found, err = loaded.Credentials.Retrieve(ctx)
	}
	if found.Source == config.CredentialsSourceName && s.IsMasked("aws_access_key_id") {
		err = errors.New("the empty option hides the variable AWS_ACCESS_KEY_ID")
	}
	if err != nil {
		return nil, fmt.Errorf("no AWS credentials were found: set aws_access_key_id and aws_secret_access_key, or a profile (%w)", err)
	}
	return loaded.Credentials, nil
}

func profileName(s *bucket.Settings) string {
	return cmp.Or(s.Variable("AWS_PROFILE"), s.Variable("AWS_DEFAULT_PROFILE"))
}

// profileLocation returns the region of the profile, and its endpoint if it was chosen by name. Either may be empty.
func profileLocation(ctx context.Context, s *bucket.Settings) (region, endpoint string) {
	file := s.Variable("AWS_CONFIG_FILE")
	if home := s.Variable("HOME"); file == "" && home != "" {
		file = filepath.Join(home, ".aws", "config")
	}
	// A profile that cannot be read is reported by the search for credentials, if that needs it.
	profile, err := config.LoadSharedConfigProfile(ctx, cmp.Or(profileName(s), "default"), func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles, o.CredentialsFiles = []string{file}, []string{}
	})
	if err != nil || profileName(s) == "" {
		return profile.Region, ""
	}
	endpoint, _, _ = profile.GetServiceBaseEndpoint(ctx, "S3")
	return profile.Region, cmp.Or(endpoint, profile.BaseEndpoint)
}
