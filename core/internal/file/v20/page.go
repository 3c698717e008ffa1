// Package v20 reads, writes and splices the pages of file format 2.0. Each holds an Arrow array, and every list and
// struct has a column of its own.
package v20

import "github.com/lancecompact/lancecompact/core/internal/file/pages"

// URL names the message that describes a page.
const URL = "/lance.encodings.ArrayEncoding"

// TraitsOf takes a page whose Array is set. Only wide, uncompressed strings splice, and all such pages fit together.
func TraitsOf(page *pages.Page) pages.Traits {
	binary := page.Array.GetBinary()
	return pages.Traits{
		Splices: binary != nil && binary.Data.GetFlat().GetCompression() == nil && page.Bytes() >= pages.NarrowBytes*int64(page.Rows),
	}
}
