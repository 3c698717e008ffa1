// Package file reads and writes Lance files of formats 2.0, 2.1 and 2.2, one leaf column at a time.
//
// A Leaf describes a column that holds values. A Cursor decodes a leaf's rows into a Batch, which is levels
// and values in one form for every format. A Writer takes batches, whole pages and spliced rows into ordered
// Segments, from any number of goroutines.
package file
