package s3

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

var _ bucket.BatchClient = (*client)(nil)

func (c *client) DeleteBatch(ctx context.Context, keys []string) (left []string, err error) {
	objects := make([]types.ObjectIdentifier, len(keys))
	for i := range keys {
		objects[i].Key = &keys[i]
	}
	out, err := c.sdk.DeleteObjects(ctx, &sdk.DeleteObjectsInput{Bucket: c.bucket, Delete: &types.Delete{Objects: objects, Quiet: new(true)}})
	if err != nil {
		return nil, err
	}
	for _, refused := range out.Errors {
		left = append(left, aws.ToString(refused.Key))
	}
	return left, nil
}
