package codec

// eachKernel runs body with the portable code, and again with the assembly.
func eachKernel(body func(kernel string)) {
	defer func() { useNEON = true }()
	useNEON = false
	body("portable")
	useNEON = true
	body("neon")
}
