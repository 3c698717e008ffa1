//go:build !linux

package budget

func preferHugePages([]byte) {}
