package s3

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

// These are reached through their S3 protocol, with stock Lance's names for the options. Their conditional puts are
// void in a bucket that keeps versions, which the probe before the first write finds.
var (
	// Alibaba is for oss:// URIs.
	Alibaba = compatible{
		prefixes: []string{"oss_", "alibaba_cloud_"}, id: "access_key_id", secrets: []string{"secret_access_key", "access_key_secret"},
		noOverwrite: "x-oss-forbid-overwrite", regionInHost: regexp.MustCompile(`^(?:s3\.)?oss-(.+?)(?:-internal)?\.aliyuncs\.com$`),
	}.vendor()
	// Tencent is for cos:// URIs.
	Tencent = compatible{
		prefixes: []string{"cos_", "tencentcloud_"}, id: "secret_id", secrets: []string{"secret_key"},
		noOverwrite: "x-cos-forbid-overwrite", regionInHost: regexp.MustCompile(`^cos\.(.+)\.myqcloud\.com$`),
	}.vendor()
	// Volcengine is for tos:// URIs.
	Volcengine = compatible{
		prefixes: []string{"tos_", "volcengine_"}, id: "access_key_id", secrets: []string{"secret_access_key"},
		regionInHost: regexp.MustCompile(`^tos-(?:s3-)?(.+)\.i?volces\.com$`), s3Host: "tos-s3-",
	}.vendor()
)

type compatible struct {
	// prefixes start the names of its options, of which id and secrets are the two parts of a key.
	prefixes     []string
	id           string
	secrets      []string
	noOverwrite  string
	regionInHost *regexp.Regexp
	// s3Host is what comes before the region in the host of the S3 protocol, if that has a host of its own.
	s3Host string
}

func (v compatible) vendor() *bucket.Vendor {
	return &bucket.Vendor{Connect: v.connect, Keys: []bucket.Key{
		bucket.NewKey(bucket.Plain, v.prefixes, "endpoint"), bucket.NewKey(bucket.Plain, v.prefixes, "region"),
		bucket.NewKey(bucket.Identity, v.prefixes, v.id), bucket.NewKey(bucket.Secret, v.prefixes, v.secrets...),
		bucket.NewKey(bucket.Secret, v.prefixes, "security_token", "session_token", "token"),
		bucket.NewKey(bucket.Plain, v.prefixes, "enable_versioning"),
	}}
}

func (v compatible) connect(_ context.Context, address store.Address, s *bucket.Settings, httpClient *http.Client) (bucket.Client, error) {
	prefix := v.prefixes[0]
	text, id, secret := s.Text(prefix+"endpoint"), s.Text(prefix+v.id), s.Text(prefix+v.secrets[0])
	if text == "" || id == "" || secret == "" {
		return nil, errs.New(errs.Invalid, "the storage options %[1]sendpoint, %[1]s%[2]s and %[1]s%[3]s are needed", prefix, v.id, v.secrets[0])
	} else if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	text, err := s.Endpoint(prefix+"endpoint", text)
	if err != nil {
		return nil, err
	}
	c, options := &client{bucket: &address.Bucket, noOverwrite: v.noOverwrite}, baseOptions(httpClient, []func(*middleware.Stack) error{withHeaders(s.Headers())})
	c.endpoint, options.Region = v.locate(text, address.Bucket)
	options.Region = cmp.Or(s.Text(prefix+"region"), options.Region, fallbackRegion)
	options.Credentials = credentials.NewStaticCredentialsProvider(id, secret, s.Text(prefix+"security_token"))
	if err := c.useEndpoint(&options); err != nil {
		return nil, err
	}
	c.sdk = sdk.New(options)
	return c, nil
}

// locate returns a bucket's URL, and any region that the endpoint names. The bucket goes in the host, unless that is an IP address.
func (v compatible) locate(endpoint, name string) (bucketURL, region string) {
	scheme, host, _ := strings.Cut(endpoint, "://")
	if parsed, err := url.Parse(endpoint); err != nil || net.ParseIP(parsed.Hostname()) != nil {
		return endpoint + "/" + name, ""
	}
	if match := v.regionInHost.FindStringSubmatchIndex(host); match != nil {
		if region = host[match[2]:match[3]]; v.s3Host != "" {
			host = v.s3Host + host[match[2]:]
		}
	}
	return scheme + "://" + name + "." + host, region
}
