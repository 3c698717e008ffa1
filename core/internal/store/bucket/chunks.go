package bucket

import (
	"slices"
	"sync"
)

const (
	chunkBytes  = 1 << 20
	cacheChunks = 24
	chunksAhead = 4
)

// chunkCache serves the small reads that nobody planned: those of index files and blobs, mostly.
// All the readers of a store share it, so its size does not grow with theirs.
type chunkCache struct {
	mu sync.Mutex
	// chunks ends with the one used last.
	chunks []*chunk
}

type chunk struct {
	reader *reader
	index  int64
	// wait returns the bytes, once they have come.
	wait func() ([]byte, error)
}

func (c *chunkCache) read(r *reader, into []byte, position int64) error {
	for len(into) > 0 {
		found := c.use(r, position/chunkBytes)
		data, err := found.wait()
		if err != nil {
			c.drop(r)
			return err
		}
		n := copy(into, data[position%chunkBytes:])
		into, position = into[n:], position+int64(n)
	}
	return nil
}

func (c *chunkCache) find(r *reader, index int64) int {
	return slices.IndexFunc(c.chunks, func(k *chunk) bool { return k.reader == r && k.index == index })
}

// use returns a chunk. If the one before it was read too, it starts on the next few.
func (c *chunkCache) use(r *reader, index int64) (found *chunk) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := c.find(r, index); at >= 0 {
		found = c.chunks[at]
		c.chunks = append(slices.Delete(c.chunks, at, at+1), found)
	} else {
		found = c.add(r.newChunk(index))
	}
	if c.find(r, index-1) >= 0 {
		for next := index + 1; next <= index+chunksAhead && next*chunkBytes < r.size; next++ {
			if c.find(r, next) < 0 {
				ahead := c.add(r.newChunk(next))
				go func() { _, _ = ahead.wait() }()
			}
		}
	}
	return found
}

func (r *reader) newChunk(index int64) *chunk {
	return &chunk{r, index, sync.OnceValues(func() ([]byte, error) {
		data := make([]byte, min(chunkBytes, r.size-index*chunkBytes))
		return data, r.Fetch(r.ctx, data, index*chunkBytes)
	})}
}

func (c *chunkCache) add(added *chunk) *chunk {
	if len(c.chunks) == cacheChunks {
		c.chunks = slices.Delete(c.chunks, 0, 1)
	}
	c.chunks = append(c.chunks, added)
	return added
}

func (c *chunkCache) seed(r *reader, first []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(&chunk{r, 0, func() ([]byte, error) { return first, nil }})
}

// drop forgets a reader's chunks.
func (c *chunkCache) drop(r *reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.chunks = slices.DeleteFunc(c.chunks, func(k *chunk) bool { return k.reader == r })
}
