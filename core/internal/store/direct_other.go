//go:build !linux

package store

import "os"

func openDirect(string, int64) *os.File { return nil }
