package codec

// SplitBytes writes the first byte of every value to dst, then every second byte, and so on.
func SplitBytes(dst, values []byte, size int) {
	count := len(values) / size
	for b := range size {
		stream := dst[b*count : (b+1)*count]
		for i := range stream {
			stream[i] = values[i*size+b]
		}
	}
}

// JoinBytes reverses SplitBytes, filling values.
func JoinBytes(values, src []byte, size int) {
	count := len(values) / size
	for b := range size {
		for i, part := range src[b*count : (b+1)*count] {
			values[i*size+b] = part
		}
	}
}
