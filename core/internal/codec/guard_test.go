package codec

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// guarded copies content to just before an unreadable page, so assembly that goes too far crashes.
func guarded(t testing.TB, content []byte) []byte {
	t.Helper()
	page := os.Getpagesize()
	end := (len(content)/page + 1) * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(memory)) })
	require.NoError(t, unix.Mprotect(memory[end:], unix.PROT_NONE))
	return append(memory[end-len(content):end-len(content):end], content...)
}

// dirty is a guarded destination that starts out with content.
func dirty(t testing.TB, size int) []byte { return guarded(t, randomBytes(seeded(), size)) }

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func randomBytes(random *rand.Rand, size int) []byte {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(random.Uint32())
	}
	return content
}

func forEachKernel(t *testing.T, test func(t *testing.T)) {
	eachKernel(func(kernel string) { t.Run(kernel, test) })
}

func requireCorrupt(t testing.TB, err error, cause string) {
	t.Helper()
	require.ErrorContains(t, err, cause)
	require.Equal(t, errs.Corrupt, errs.KindOf(err))
}
