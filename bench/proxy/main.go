// Proxy stands between a benchmark and its S3 server. It delays each request, and counts requests and their bytes.
// It prints its URL, answers each line of its input with the counts since the last, and ends with that input.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

type countedBody struct {
	io.ReadCloser
	total *atomic.Int64
}

func (c countedBody) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.total.Add(int64(n))
	return n, err
}

// buffers are large, so that the proxy takes little of the CPU that it shares with both ends.
type buffers struct{ pool sync.Pool }

const bufferBytes = 256 << 10

func (b *buffers) Get() []byte       { return b.pool.Get().(*[bufferBytes]byte)[:] }
func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferBytes]byte)(buffer)) }

func main() {
	port := flag.Int("port", 0, "the server's port on 127.0.0.1")
	delay := flag.Duration("delay", 0, "the time added to each request")
	flag.Parse()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	var requests, down, up atomic.Int64
	proxy := &httputil.ReverseProxy{
		// The Host header stays, since it is signed.
		Rewrite: func(r *httputil.ProxyRequest) {
			requests.Add(1)
			up.Add(max(0, r.In.ContentLength))
			r.Out.URL.Scheme, r.Out.URL.Host = "http", fmt.Sprintf("127.0.0.1:%d", *port)
			time.Sleep(*delay)
		},
		ModifyResponse: func(reply *http.Response) error {
			reply.Body = countedBody{reply.Body, &down}
			return nil
		},
		Transport:  &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true},
		BufferPool: &buffers{sync.Pool{New: func() any { return new([bufferBytes]byte) }}},
	}
	go func() { log.Fatal(http.Serve(listener, proxy)) }()
	fmt.Printf("http://%s\n", listener.Addr())
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		fmt.Println(requests.Swap(0), down.Swap(0), up.Swap(0))
	}
}
