package codec

// eachKernel runs body with the portable code, and again with the assembly if the CPU has it.
func eachKernel(body func(kernel string)) {
	available := useAVX2
	defer func() { useAVX2 = available }()
	useAVX2 = false
	body("portable")
	if useAVX2 = available; available {
		body("avx2")
	}
}
