package s3

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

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
	key(bucket.Plain, "unsigned_payload"), key(bucket.Plain, "conditional_put"),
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
		return webIdentity(s, region, client)
	case scheme == "ecs":
		return containerCredentials(s)
	case scheme != "":
		return nil, errs.New(errs.Invalid, `the storage option "aws_provider_scheme" must be token, ecs or irsa`)
	case s.Text("aws_role_arn") != s.Variable("AWS_ROLE_ARN"):
		return nil, errs.New(errs.Invalid, "the storage option aws_role_arn needs aws_web_identity_token_file")
	}
	return defaultChain(ctx, s, region)
}

func webIdentity(s *bucket.Settings, region string, client *http.Client) (aws.CredentialsProvider, error) {
	role, file := s.Text("aws_role_arn"), s.Text("aws_web_identity_token_file")
	if role == "" || file == "" {
		return nil, errs.New(errs.Invalid, "the storage options aws_role_arn and aws_web_identity_token_file are needed together")
	}
	options := sts.Options{Region: region, HTTPClient: client, Retryer: aws.NopRetryer{}}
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
		config.WithDefaultRegion(region), config.WithSharedConfigProfile(cmp.Or(s.Variable("AWS_PROFILE"), s.Variable("AWS_DEFAULT_PROFILE"))),
		config.WithCredentialsCacheOptions(refreshEarly),
	}
	if file := s.Variable("AWS_CONFIG_FILE"); file != "" {
		options = append(options, config.WithSharedConfigFiles([]string{file}))
	}
	if file := s.Variable("AWS_SHARED_CREDENTIALS_FILE"); file != "" {
		options = append(options, config.WithSharedCredentialsFiles([]string{file}))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err == nil {
		_, err = loaded.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("no AWS credentials were found: set aws_access_key_id and aws_secret_access_key, or a profile (%w)", err)
	}
	return loaded.Credentials, nil
}
