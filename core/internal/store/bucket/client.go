// Package bucket makes a store.Store of an object store. What the vendors share is here, once: options, retries,
// errors, read-ahead and uploads. Each vendor's package adds a Client.
package bucket

import (
	"context"
	"io"
	"net/http"

	"github.com/lancecompact/lancecompact/core/internal/store"
)

// Vendor is one kind of object store.
type Vendor struct {
	// Keys are the options that it has besides the common ones.
	Keys []Key
	// Connect makes a client for one bucket. It runs again whenever vended credentials change.
	Connect func(ctx context.Context, address store.Address, settings *Settings, client *http.Client) (Client, error)
}

// Client sends single requests about the keys of one bucket. It never retries.
type Client interface {
	// Get starts to read a range, which may run past the object's end, and returns the object's size.
	Get(ctx context.Context, key string, position, size int64) (body io.ReadCloser, total int64, err error)
	Head(ctx context.Context, key string) (store.Info, error)
	// List returns one page of the keys and the folders directly under a prefix, by their full names.
	List(ctx context.Context, prefix, token string, most int32) (page []store.Info, next string, err error)
	Put(ctx context.Context, key string, body *Body, onlyIfAbsent bool) error
	Delete(ctx context.Context, key string) error

	// Begin starts an upload in parts, and returns its ID.
	Begin(ctx context.Context, key string) (string, error)
	// PutPart returns a tag for Complete.
	PutPart(ctx context.Context, upload Upload, number int, body *Body) (string, error)
	Complete(ctx context.Context, upload Upload, tags []string) error
	// Release removes what an upload holds besides the finished object.
	Release(ctx context.Context, upload Upload, parts int, completed bool) error

	// Reply returns the server's answer that one of the client's errors holds, or nil.
	Reply(err error) *Reply
}

// PartCopier is a Client whose server copies ranges between the keys of its bucket.
type PartCopier interface {
	// CopiesFrom says whether another client reaches the same bucket.
	CopiesFrom(source Client) bool
	CopyPart(ctx context.Context, upload Upload, number int, sourceKey string, position, size int64) (string, error)
}

// Upload is an object that is being written in parts.
type Upload struct{ Key, ID string }

// Reply is a server's refusal.
type Reply struct {
	Status        int
	Code, Message string
	// NoBucket tells a missing bucket from a missing key.
	NoBucket bool
	// Taken is the answer to a conditional put whose key exists.
	Taken bool
	// Transient marks a failure that is worth retrying, although its status does not say so.
	Transient bool
}
