package extsort

import "unsafe"

// bytesOf views numbers or entries as their bytes, without a copy.
func bytesOf[T uint64 | entry](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(*new(T))))
}

// view is the reverse of bytesOf.
func view[W word](data []byte) []W {
	return unsafe.Slice((*W)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(W(0))))
}
