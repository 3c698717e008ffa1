package s3

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/auth"
	endpoints "github.com/aws/smithy-go/endpoints"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

func connect(ctx context.Context, address store.Address, s *bucket.Settings, httpClient *http.Client) (_ bucket.Client, err error) {
	if mode := strings.ToLower(s.Text("aws_conditional_put")); mode != "" && mode != "etag" {
		return nil, bucket.Unsafe("aws_conditional_put")
	}
	if address.CommitTable == "" && !s.IsOfBase && s.Text("dynamodb_endpoint") != s.Variable("DYNAMODB_ENDPOINT") {
		return nil, errs.New(errs.Invalid, "the storage option dynamodb_endpoint needs an s3+ddb:// URI: a commit past DynamoDB could be lost")
	}
	c := &client{bucket: &address.Bucket}
	if c.encryption, err = encryptionFor(s); err != nil {
		return nil, err
	}
	if c.checksum, err = checksumFor(s); err != nil {
		return nil, err
	}
	options := baseOptions(httpClient, everyRequest(s))
	if err := c.locate(ctx, s, &options); err != nil {
		return nil, err
	}
	if options.Credentials, err = credentialsFor(ctx, s, options.Region, httpClient); err != nil {
		return nil, err
	}
	if c.sdk = sdk.New(options); address.CommitTable != "" {
		c.versions, err = newVersionTable(address.CommitTable, s, options)
	}
	return c, err
}

func baseOptions(httpClient *http.Client, steps []func(*middleware.Stack) error) sdk.Options {
	return sdk.Options{
		HTTPClient: httpClient, Retryer: aws.NopRetryer{}, APIOptions: steps,
		// Many servers reject the checksums that the SDK adds unasked. TLS or the signature covers the body.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
		// Waiting for leave to send a part costs a round trip.
		ContinueHeaderThresholdBytes: -1,
	}
}

func checksumFor(s *bucket.Settings) (types.ChecksumAlgorithm, error) {
	switch algorithm := types.ChecksumAlgorithm(strings.ToUpper(s.Text("aws_checksum_algorithm"))); algorithm {
	case "", types.ChecksumAlgorithmSha256, types.ChecksumAlgorithmCrc64nvme:
		return algorithm, nil
	}
	return "", errs.New(errs.Invalid, `the storage option "aws_checksum_algorithm" must be sha256 or crc64nvme`)
}

func everyRequest(s *bucket.Settings) (steps []func(*middleware.Stack) error) {
	headers := s.Headers()
	if payer := s.Text("aws_request_payer"); strings.EqualFold(payer, "requester") || s.Flag("aws_request_payer") {
		headers.Set("x-amz-request-payer", "requester")
	}
	steps = append(steps, withHeaders(headers))
	if s.Flag("aws_unsigned_payload") {
		steps = append(steps, signer.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)
	}
	return steps
}

func withHeaders(headers http.Header) func(*middleware.Stack) error {
	set := middleware.BuildMiddlewareFunc("StorageOptionHeaders", func(
		ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler,
	) (middleware.BuildOutput, middleware.Metadata, error) {
		maps.Copy(in.Request.(*smithyhttp.Request).Header, headers.Clone())
		return next.HandleBuild(ctx, in)
	})
	return func(stack *middleware.Stack) error { return stack.Build.Add(set, middleware.After) }
}

// fixedEndpoint is a bucket's URL, which saves running the SDK's rules for each request.
type fixedEndpoint struct{ url url.URL }

// ResolveEndpoint makes its answer anew each time, since the SDK writes to it.
func (e fixedEndpoint) ResolveEndpoint(_ context.Context, parameters sdk.EndpointParameters) (endpoints.Endpoint, error) {
	signing := &auth.Option{SchemeID: auth.SchemeIDSigV4}
	smithyhttp.SetSigV4SigningName(&signing.SignerProperties, "s3")
	smithyhttp.SetSigV4SigningRegion(&signing.SignerProperties, aws.ToString(parameters.Region))
	smithyhttp.SetDisableDoubleEncoding(&signing.SignerProperties, true)
	resolved := endpoints.Endpoint{URI: e.url}
	auth.SetAuthOptions(&resolved.Properties, []*auth.Option{signing})
	return resolved, nil
}

// locate settles the endpoint and the region.
func (c *client) locate(ctx context.Context, s *bucket.Settings, options *sdk.Options) (err error) {
	text, virtual := cmp.Or(s.Text("aws_endpoint_url_s3"), s.Text("aws_endpoint")), s.Flag("aws_virtual_hosted_style_request")
	profileRegion, profileEndpoint := profileLocation(ctx, s)
	if !s.IsMasked("aws_endpoint") {
		text = cmp.Or(text, profileEndpoint)
	}
	usual := cmp.Or(s.Text("aws_default_region"), profileRegion)
	if options.Region = s.Text("aws_region"); text != "" {
		options.Region = cmp.Or(options.Region, usual, fallbackRegion)
		// As in stock Lance, a virtual-hosted endpoint names the bucket already.
		if c.endpoint, err = s.Endpoint("aws_endpoint", text); !virtual {
			c.endpoint += "/" + *c.bucket
		}
		return cmp.Or(err, c.useEndpoint(options))
	}
	express := s.Flag("aws_s3_express") || strings.HasSuffix(*c.bucket, "--x-s3")
	if options.UsePathStyle = !virtual && !express; options.Region == "" && express {
		options.Region = usual
	}
	if options.Region == "" {
		if options.Region, err = c.findRegion(ctx, s, *options); usual != "" && err != nil && errs.KindOf(err) == errs.IO {
			options.Region, err = usual, nil
		}
	}
	return err
}

func (c *client) useEndpoint(options *sdk.Options) error {
	parsed, err := url.Parse(c.endpoint)
	if err == nil {
		options.EndpointResolverV2 = fixedEndpoint{*parsed}
	}
	return err
}

// findRegion asks once for each bucket.
func (c *client) findRegion(ctx context.Context, s *bucket.Settings, options sdk.Options) (string, error) {
	key := [2]string{"region", *c.bucket}
	if known, isKnown := s.Kept.Load(key); isKnown {
		return known.(string), nil
	}
	region, err := c.askRegion(ctx, options)
	if err == nil {
		s.Kept.Store(key, region)
	}
	return region, err
}

// askRegion asks Amazon, which names a bucket's region even as it refuses the request.
func (c *client) askRegion(ctx context.Context, options sdk.Options) (string, error) {
	options.Region, options.Credentials, options.UsePathStyle = "us-east-1", aws.AnonymousCredentials{}, false
	found, err := sdk.New(options).HeadBucket(ctx, &sdk.HeadBucketInput{Bucket: c.bucket})
	if err == nil {
		return cmp.Or(aws.ToString(found.BucketRegion), options.Region), nil
	}
	if refusal, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && refusal.Response != nil {
		if region := refusal.Response.Header.Get("x-amz-bucket-region"); region != "" {
			return region, nil
		} else if refusal.HTTPStatusCode() == http.StatusNotFound {
			return "", errs.New(errs.NotFound, "the bucket does not exist")
		}
	}
	return "", errs.New(errs.IO, "the bucket's region could not be found: set the storage option aws_region (%v)", err)
}

// encryption is how the server encrypts new objects.
type encryption struct {
	kind      types.ServerSideEncryption
	keyID     *string
	bucketKey *bool
	// A customer's key goes with every request for an object's bytes.
	algorithm, key, keyMD5 *string
}

func encryptionFor(s *bucket.Settings) (e encryption, _ error) {
	kind, customerKey := s.Text("aws_server_side_encryption"), s.Text("aws_sse_customer_key_base64")
	if id := s.Text("aws_sse_kms_key_id"); id != "" {
		e.keyID = &id
	}
	if s.Text("aws_sse_bucket_key_enabled") != "" {
		e.bucketKey = new(s.Flag("aws_sse_bucket_key_enabled"))
	}
	switch {
	case e.keyID != nil && !strings.HasPrefix(kind, "aws:kms"):
		return e, errs.New(errs.Invalid, "the storage option aws_sse_kms_key_id needs aws_server_side_encryption=aws:kms")
	case kind == "sse-c" || customerKey != "":
		raw, err := base64.StdEncoding.DecodeString(customerKey)
		if kind != "sse-c" || err != nil || len(raw) != 32 {
			return e, errs.New(errs.Invalid, "aws_server_side_encryption=sse-c goes with an aws_sse_customer_key_base64 of 32 bytes")
		}
		digest := md5.Sum(raw)
		e.algorithm, e.key, e.keyMD5 = new("AES256"), &customerKey, new(base64.StdEncoding.EncodeToString(digest[:]))
	case kind == "", kind == "AES256", kind == "aws:kms", kind == "aws:kms:dsse":
		e.kind = types.ServerSideEncryption(kind)
	default:
		return e, errs.New(errs.Invalid, `the storage option "aws_server_side_encryption" must be AES256, aws:kms, aws:kms:dsse or sse-c`)
	}
	return e, nil
}
