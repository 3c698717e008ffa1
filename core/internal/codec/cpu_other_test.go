//go:build !amd64 && !arm64

package codec

func eachKernel(body func(kernel string)) { body("portable") }
