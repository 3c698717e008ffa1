package budget

import "golang.org/x/sys/unix"

// preferHugePages makes a block one page fault and one disk request, not hundreds of each.
func preferHugePages(block []byte) { _ = unix.Madvise(block, unix.MADV_HUGEPAGE) }
