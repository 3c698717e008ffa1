// Package gcs is the client for gs:// URIs. It uses the JSON API, whose library is much the lighter of Google's two.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/auth"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/googleapi"
	sdk "google.golang.org/api/storage/v1"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/bucket"
)

const (
	contentType = "application/octet-stream"
	// composeSources is the most objects that one request joins.
	composeSources = 32
	atOnce         = 16
)

type client struct {
	objects *sdk.ObjectsService
	bucket  string
}

func (c client) Get(ctx context.Context, key string, position, size int64) (io.ReadCloser, int64, error) {
	call := c.objects.Get(c.bucket, key).Context(ctx)
	call.Header().Set("Range", bucket.RangeHeader(position, size))
	out, err := call.Download()
	if err != nil {
		return nil, 0, err
	}
	return bucket.RangeReply(out.Body, out.Header.Get("Content-Range"), &out.ContentLength, position)
}

func describe(object *sdk.Object) store.Info {
	modified, _ := time.Parse(time.RFC3339, object.Updated)
	return store.Info{Name: object.Name, Size: int64(object.Size), Modified: modified}
}

func (c client) Head(ctx context.Context, key string) (store.Info, error) {
	object, err := c.objects.Get(c.bucket, key).Context(ctx).Do()
	if err != nil {
		return store.Info{}, err
	}
	return describe(object), nil
}

func (c client) List(ctx context.Context, prefix, token string, most int32) (page []store.Info, next string, err error) {
	out, err := c.objects.List(c.bucket).Prefix(prefix).Delimiter("/").PageToken(token).MaxResults(int64(most)).
		Fields("items(name,size,updated)", "prefixes", "nextPageToken").Context(ctx).Do()
	if err != nil {
		return nil, "", err
	}
	for _, object := range out.Items {
		page = append(page, describe(object))
	}
	for _, folder := range out.Prefixes {
		page = append(page, store.Info{Name: folder, IsFolder: true})
	}
	return page, out.NextPageToken, nil
}

func (c client) Put(ctx context.Context, key string, body *bucket.Body, onlyIfAbsent bool) error {
	call := c.objects.Insert(c.bucket, &sdk.Object{Name: key}).Media(body, googleapi.ChunkSize(0), googleapi.ContentType(contentType))
	if onlyIfAbsent {
		call.IfGenerationMatch(0)
	}
	_, err := call.Context(ctx).Do()
	return err
}

func (c client) Delete(ctx context.Context, key string) error {
	return c.objects.Delete(c.bucket, key).Context(ctx).Do()
}

// Begin needs no request. This API's uploads take their parts one by one, so each part is an object of its own,
// and they are composed at the end.
func (c client) Begin(context.Context, string) (string, error) { return "part", nil }

// partKey keeps the file's extension, so that a cleanup sweeps the parts that a crash leaves.
func partKey(upload bucket.Upload, level, number int) string {
	return fmt.Sprintf("%s.%s-%d-%d%s", upload.Key, upload.ID, level, number, path.Ext(upload.Key))
}

func (c client) PutPart(ctx context.Context, upload bucket.Upload, number int, body *bucket.Body) (string, error) {
	key := partKey(upload, 0, number)
	return key, c.Put(ctx, key, body, false)
}

// levels lists an upload's parts, then the objects that join those, and so on until one request can join the rest.
func levels(upload bucket.Upload, parts int) (keys [][]string) {
	for level := 0; ; level, parts = level+1, (parts+composeSources-1)/composeSources {
		keys = append(keys, make([]string, parts))
		for number := range parts {
			keys[level][number] = partKey(upload, level, number)
		}
		if parts <= composeSources {
			return keys
		}
	}
}

func each(keys []string, do func(i int, key string) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, key := range keys {
		group.Go(func() (err error) {
			defer errs.Recover(&err)
			return do(i, key)
		})
	}
	return group.Wait()
}

func (c client) Complete(ctx context.Context, upload bucket.Upload, tags []string) error {
	keys := append(levels(upload, len(tags)), []string{upload.Key})
	for level, sources := range keys[:len(keys)-1] {
		err := each(keys[level+1], func(i int, key string) error {
			request := &sdk.ComposeRequest{Destination: &sdk.Object{ContentType: contentType}}
			for _, source := range sources[i*composeSources : min(len(sources), (i+1)*composeSources)] {
				request.SourceObjects = append(request.SourceObjects, &sdk.ComposeRequestSourceObjects{Name: source})
			}
			_, err := c.objects.Compose(c.bucket, key, request).Context(ctx).Do()
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c client) Release(ctx context.Context, upload bucket.Upload, parts int, _ bool) error {
	return each(slices.Concat(levels(upload, parts)...), func(_ int, key string) error {
		err := c.Delete(ctx, key)
		if reply := c.Reply(err); reply != nil && reply.Status == http.StatusNotFound {
			return nil
		}
		return err
	})
}

func (c client) Reply(err error) *bucket.Reply {
	if signIn, ok := errors.AsType[*auth.Error](err); ok && signIn.Response != nil {
		return &bucket.Reply{Status: max(signIn.Response.StatusCode, http.StatusUnauthorized), Message: "signing in to Google failed"}
	}
	refusal, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return nil
	}
	return &bucket.Reply{
		Status: refusal.Code, Message: refusal.Message,
		NoBucket: refusal.Code == http.StatusNotFound && strings.Contains(refusal.Message+refusal.Body, "bucket does not exist"),
		Taken:    refusal.Code == http.StatusPreconditionFailed, Transient: refusal.Code == http.StatusConflict,
	}
}
