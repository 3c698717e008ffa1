//go:build !amd64 && !arm64

package kernel

func detect() *set { return portable }

func prefetch([]byte) {}

func prefetchRows([]uint32, []byte, int, int) {}
