// Package file is the container of a Lance file: its footer and columns, and the reading, writing and copying of pages.
//
// A Cursor decodes the rows of a leaf's Column into a batch.Batch. A Writer takes batches, whole pages and spliced rows
// through ordered PageWriters, from any number of goroutines. What differs between versions is in Features.
//
// Below it, v20 and v21 know what is inside a page, and pages has what those two share. Nothing else imports these three.
package file
