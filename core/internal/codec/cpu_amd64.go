package codec

import "golang.org/x/sys/cpu"

// useAVX2 is a variable so that tests can run the portable code too.
var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
