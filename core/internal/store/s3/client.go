// Package s3 is the client for s3:// and s3+ddb:// URIs, and for the vendors that speak that protocol.
package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/encoding/httpbinding"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

type client struct {
	sdk    *sdk.Client
	bucket *string
	// endpoint is the bucket's URL, or empty at Amazon.
	endpoint string
	encryption
	checksum types.ChecksumAlgorithm
	// noOverwrite is the vendor's own header for a conditional put, if it has one.
	noOverwrite string
	// versions is nil unless commits go through DynamoDB.
	versions *versionTable
}

func (c *client) Get(ctx context.Context, key string, position, size int64) (io.ReadCloser, int64, error) {
	out, err := c.sdk.GetObject(ctx, &sdk.GetObjectInput{
		Bucket: c.bucket, Key: &key, Range: new(bucket.RangeHeader(position, size)),
		SSECustomerAlgorithm: c.algorithm, SSECustomerKey: c.key, SSECustomerKeyMD5: c.keyMD5,
	})
	if err != nil {
		return nil, 0, err
	}
	return bucket.RangeReply(out.Body, aws.ToString(out.ContentRange), out.ContentLength, position)
}

func (c *client) Head(ctx context.Context, key string) (store.Info, error) {
	out, err := c.sdk.HeadObject(ctx, &sdk.HeadObjectInput{
		Bucket: c.bucket, Key: &key, SSECustomerAlgorithm: c.algorithm, SSECustomerKey: c.key, SSECustomerKeyMD5: c.keyMD5,
	})
	if err != nil {
		return store.Info{}, err
	}
	return store.Info{Size: aws.ToInt64(out.ContentLength), Modified: aws.ToTime(out.LastModified)}, nil
}

func (c *client) List(ctx context.Context, prefix, token string, most int32) (page []store.Info, next string, err error) {
	in := &sdk.ListObjectsV2Input{Bucket: c.bucket, Prefix: &prefix, Delimiter: new("/"), MaxKeys: &most}
	if token != "" {
		in.ContinuationToken = &token
	}
	out, err := c.sdk.ListObjectsV2(ctx, in)
	if err != nil {
		return nil, "", err
	}
	for _, object := range out.Contents {
		page = append(page, store.Info{Name: aws.ToString(object.Key), Size: aws.ToInt64(object.Size), Modified: aws.ToTime(object.LastModified)})
	}
	for _, folder := range out.CommonPrefixes {
		page = append(page, store.Info{Name: aws.ToString(folder.Prefix), IsFolder: true})
	}
	return page, aws.ToString(out.NextContinuationToken), nil
}

func (c *client) Put(ctx context.Context, key string, body *bucket.Body, onlyIfAbsent bool) error {
	in := &sdk.PutObjectInput{
		Bucket: c.bucket, Key: &key, Body: body, ContentLength: new(body.Size()), ChecksumAlgorithm: c.checksum,
		ServerSideEncryption: c.kind, SSEKMSKeyId: c.keyID, BucketKeyEnabled: c.bucketKey,
		SSECustomerAlgorithm: c.algorithm, SSECustomerKey: c.key, SSECustomerKeyMD5: c.keyMD5,
	}
	_, err := c.sdk.PutObject(ctx, in, func(o *sdk.Options) {
		if onlyIfAbsent && c.noOverwrite != "" {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(c.noOverwrite, "true"))
		} else if onlyIfAbsent {
			in.IfNoneMatch = new("*")
		}
	})
	return err
}

func (c *client) Delete(ctx context.Context, key string) error {
	_, err := c.sdk.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: c.bucket, Key: &key})
	return err
}

func (c *client) Begin(ctx context.Context, key string) (string, error) {
	out, err := c.sdk.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{
		Bucket: c.bucket, Key: &key, ChecksumAlgorithm: c.checksum,
		ServerSideEncryption: c.kind, SSEKMSKeyId: c.keyID, BucketKeyEnabled: c.bucketKey,
		SSECustomerAlgorithm: c.algorithm, SSECustomerKey: c.key, SSECustomerKeyMD5: c.keyMD5,
	})
	if err != nil {
		return "", err
	}
	return required(out.UploadId)
}

func required(value *string) (string, error) {
	if aws.ToString(value) == "" {
		return "", errors.New("the server's reply was incomplete")
	}
	return *value, nil
}

// partTag has a line for the ETag, and one for each checksum, which completing the upload must repeat.
func partTag(etag, sha256, crc64 *string) (string, error) {
	tag, err := required(etag)
	return tag + "\n" + aws.ToString(sha256) + "\n" + aws.ToString(crc64), err
}

func partNumber(number int) *int32 { return new(int32(number + 1)) }

func (c *client) PutPart(ctx context.Context, upload bucket.Upload, number int, body *bucket.Body) (string, error) {
	out, err := c.sdk.UploadPart(ctx, &sdk.UploadPartInput{
		Bucket: c.bucket, Key: &upload.Key, UploadId: &upload.ID, PartNumber: partNumber(number), Body: body, ContentLength: new(body.Size()), ChecksumAlgorithm: c.checksum,
		SSECustomerAlgorithm: c.algorithm, SSECustomerKey: c.key, SSECustomerKeyMD5: c.keyMD5,
	})
	if err != nil {
		return "", err
	}
	return partTag(out.ETag, out.ChecksumSHA256, out.ChecksumCRC64NVME)
}

func (c *client) CopiesFrom(source bucket.Client) bool {
	other, ok := source.(*client)
	// Cloudflare R2 takes only parts of one size, which copied ones are not.
	return ok && *other.bucket == *c.bucket && other.endpoint == c.endpoint && !strings.Contains(c.endpoint, "r2.cloudflarestorage.com")
}

func (c *client) CopyPart(ctx context.Context, upload bucket.Upload, number int, sourceKey string, position, size int64) (string, error) {
	out, err := c.sdk.UploadPartCopy(ctx, &sdk.UploadPartCopyInput{
		Bucket: c.bucket, Key: &upload.Key, UploadId: &upload.ID, PartNumber: partNumber(number),
		CopySource: new(httpbinding.EscapePath(*c.bucket+"/"+sourceKey, false)), CopySourceRange: new(bucket.RangeHeader(position, size)),
		SSECustomerAlgorithm: c.algorithm, SSECustomerKey: c.key, SSECustomerKeyMD5: c.keyMD5,
		CopySourceSSECustomerAlgorithm: c.algorithm, CopySourceSSECustomerKey: c.key, CopySourceSSECustomerKeyMD5: c.keyMD5,
	})
	if err != nil {
		return "", err
	} else if out.CopyPartResult == nil {
		return required(nil)
	}
	return partTag(out.CopyPartResult.ETag, out.CopyPartResult.ChecksumSHA256, out.CopyPartResult.ChecksumCRC64NVME)
}

func (c *client) Complete(ctx context.Context, upload bucket.Upload, tags []string) error {
	parts := make([]types.CompletedPart, len(tags))
	for number := range tags {
		lines := strings.Split(tags[number], "\n")
		parts[number] = types.CompletedPart{PartNumber: partNumber(number), ETag: &lines[0]}
		if c.checksum == types.ChecksumAlgorithmSha256 && lines[1] != "" {
			parts[number].ChecksumSHA256 = &lines[1]
		} else if c.checksum == types.ChecksumAlgorithmCrc64nvme && lines[2] != "" {
			parts[number].ChecksumCRC64NVME = &lines[2]
		}
	}
	_, err := c.sdk.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
		Bucket: c.bucket, Key: &upload.Key, UploadId: &upload.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		SSECustomerAlgorithm: c.algorithm, SSECustomerKey: c.key, SSECustomerKeyMD5: c.keyMD5,
	})
	return err
}

func (c *client) Release(ctx context.Context, upload bucket.Upload, _ int, completed bool) (err error) {
	if !completed {
		_, err = c.sdk.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{Bucket: c.bucket, Key: &upload.Key, UploadId: &upload.ID})
	}
	return err
}

// Besides those of S3, these have the codes of DynamoDB and of the other vendors.
var (
	takenCodes     = []string{"ConditionalCheckFailedException", "FileAlreadyExists", "ObjectAlreadyExists"}
	transientCodes = []string{
		"RequestTimeout", "IncompleteBody", "Throttling", "ThrottlingException", "ProvisionedThroughputExceededException", "RequestLimitExceeded",
	}
)

func (c *client) Reply(err error) *bucket.Reply {
	refusal, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || refusal.Response == nil {
		return nil
	}
	reply := &bucket.Reply{Status: refusal.HTTPStatusCode()}
	if detail, ok := errors.AsType[smithy.APIError](err); ok {
		reply.Code, reply.Message = detail.ErrorCode(), detail.ErrorMessage()
	}
	reply.NoBucket = reply.Code == "NoSuchBucket"
	reply.Taken = reply.Status == http.StatusPreconditionFailed || slices.Contains(takenCodes, reply.Code)
	// A conflict is two conditional puts that met, of which neither need have won.
	reply.Transient = reply.Status == http.StatusConflict || slices.Contains(transientCodes, reply.Code)
	return reply
}
