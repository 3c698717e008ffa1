package bucket

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

const (
	// fullPage is the most keys that every vendor gives at once, and firstPage what a listing that may end early starts with.
	fullPage  = 1000
	firstPage = 100
	// leastSorted is how many keys in order show that a server sorts them. S3's directory buckets do not.
	leastSorted = 32
)

// List implements store.Store.
func (b *Store) List(ctx context.Context, folder string) ([]store.Info, error) {
	all, _, err := b.list(ctx, folder, fullPage, func([]store.Info) bool { return false })
	return all, err
}

// ListUntil implements store.PartialLister.
func (b *Store) ListUntil(ctx context.Context, folder string, isLast func(name string) bool) (_ []store.Info, whole bool, _ error) {
	var files []string
	isSorted, isFound := true, false
	return b.list(ctx, folder, firstPage, func(page []store.Info) bool {
		from := max(0, len(files)-1)
		for _, info := range page {
			if !info.IsFolder {
				files, isFound = append(files, info.Name), isFound || isLast(info.Name)
			}
		}
		isSorted = isSorted && slices.IsSorted(files[from:])
		return isFound && isSorted && len(files) >= leastSorted
	})
}

// list asks for pages, the first of them of the given size, until there is none left or one suffices.
func (b *Store) list(ctx context.Context, folder string, size int32, suffices func(page []store.Info) bool) (all []store.Info, whole bool, err error) {
	prefix, err := b.key(folder)
	if err != nil {
		return nil, false, err
	} else if prefix != "" {
		prefix += "/"
	}
	seen := map[string]bool{}
	for token := ""; !seen[token]; size = fullPage {
		seen[token] = true
		var page []store.Info
		var next string
		err := b.do(ctx, request{action: "listing", path: folder, send: func(ctx context.Context, client Client) (err error) {
			page, next, err = client.List(ctx, prefix, token, size)
			return err
		}})
		if statusOf(err) == http.StatusNotFound {
			return nil, false, errs.New(errs.NotFound, "listing %s: the bucket does not exist", b.Location(folder))
		} else if err != nil {
			return nil, false, err
		}
		before := len(all)
		for _, info := range page {
			// Some tools mark a folder with an empty object of its name.
			if info.Name = strings.TrimSuffix(strings.TrimPrefix(info.Name, prefix), "/"); info.Name != "" {
				all = append(all, info)
			}
		}
		if token = next; token == "" || suffices(all[before:]) {
			return all, token == "", nil
		}
	}
	return nil, false, errs.New(errs.IO, "listing %s: the server's pages run in a circle", b.Location(folder))
}
