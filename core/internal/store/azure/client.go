// Package azure is the client for az:// and abfss:// URIs.
package azure

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

type client struct{ *container.Client }

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func (c client) Get(ctx context.Context, key string, position, size int64) (io.ReadCloser, int64, error) {
	out, err := c.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: position, Count: size}})
	if err != nil {
		return nil, 0, err
	}
	return bucket.RangeReply(out.Body, valueOf(out.ContentRange), out.ContentLength, position)
}

func (c client) Head(ctx context.Context, key string) (store.Info, error) {
	out, err := c.NewBlobClient(key).GetProperties(ctx, nil)
	// A hierarchical namespace shows a folder as an empty blob.
	return store.Info{Size: valueOf(out.ContentLength), Modified: valueOf(out.LastModified), IsFolder: valueOf(out.Metadata["Hdi_isfolder"]) == "true"}, err
}

func (c client) List(ctx context.Context, prefix, token string, most int32) (page []store.Info, next string, err error) {
	options := &container.ListBlobsHierarchyOptions{Prefix: &prefix, MaxResults: &most}
	if token != "" {
		options.Marker = &token
	}
	out, err := c.NewListBlobsHierarchyPager("/", options).NextPage(ctx)
	if err != nil {
		return nil, "", err
	}
	segment := valueOf(out.Segment)
	for _, item := range segment.BlobItems {
		properties := valueOf(item.Properties)
		page = append(page, store.Info{Name: valueOf(item.Name), Size: valueOf(properties.ContentLength), Modified: valueOf(properties.LastModified)})
	}
	for _, folder := range segment.BlobPrefixes {
		page = append(page, store.Info{Name: valueOf(folder.Name), IsFolder: true})
	}
	return page, valueOf(out.NextMarker), nil
}

func (c client) Put(ctx context.Context, key string, body *bucket.Body, onlyIfAbsent bool) error {
	options := &blockblob.UploadOptions{}
	if onlyIfAbsent {
		options.AccessConditions = &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}}
	}
	_, err := c.NewBlockBlobClient(key).Upload(ctx, body, options)
	return err
}

func (c client) Delete(ctx context.Context, key string) error {
	_, err := c.NewBlobClient(key).Delete(ctx, nil)
	return err
}

// Begin needs no request: blocks belong to their blob's name, which is ours alone.
func (c client) Begin(context.Context, string) (string, error) { return "block", nil }

func (c client) PutPart(ctx context.Context, upload bucket.Upload, number int, body *bucket.Body) (string, error) {
	id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%07d", upload.ID, number))
	_, err := c.NewBlockBlobClient(upload.Key).StageBlock(ctx, id, body, nil)
	return id, err
}

func (c client) Complete(ctx context.Context, upload bucket.Upload, tags []string) error {
	_, err := c.NewBlockBlobClient(upload.Key).CommitBlockList(ctx, tags, nil)
	return err
}

// Release commits an empty blob and deletes it, which is the only way to drop staged blocks before they expire.
func (c client) Release(ctx context.Context, upload bucket.Upload, _ int, completed bool) error {
	if completed {
		return nil
	}
	if err := c.Complete(ctx, upload, nil); err != nil {
		return err
	}
	return c.Delete(ctx, upload.Key)
}

var (
	takenCodes       = []string{"BlobAlreadyExists", "ConditionNotMet", "PathAlreadyExists"}
	lastingConflicts = []string{
		"DirectoryIsNotEmpty", "DirectoryNotEmpty", "PathConflict", "InvalidBlobType", "BlobArchived", "BlobBeingRehydrated",
		"BlobImmutableDueToPolicy", "BlobImmutableDueToLegalHold", "SnapshotsPresent", "ContainerBeingDeleted", "BlockCountExceedsLimit",
	}
)

func (c client) Reply(err error) *bucket.Reply {
	if signIn, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && signIn.RawResponse != nil {
		return &bucket.Reply{Status: max(signIn.RawResponse.StatusCode, http.StatusUnauthorized), Message: "signing in to Azure failed"}
	}
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return nil
	}
	taken := slices.Contains(takenCodes, refusal.ErrorCode)
	return &bucket.Reply{
		Status: refusal.StatusCode, Code: refusal.ErrorCode, NoBucket: refusal.ErrorCode == "ContainerNotFound",
		Taken: taken, Transient: refusal.StatusCode == http.StatusConflict && !taken && !slices.Contains(lastingConflicts, refusal.ErrorCode),
	}
}
