//go:build !linux

package store

func openDirect(string, int64) *descriptor { return nil }
