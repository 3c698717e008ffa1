package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// listenAddress takes [HOST:]PORT.
func listenAddress(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if !strings.Contains(text, ":") {
		host, port, err = "", text, nil
	}
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errs.New(errs.Invalid, "the address to listen at must be PORT or HOST:PORT, but is %q", text)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

func serveStatus(text string, status func() core.WatchStatus, log *slog.Logger) (stop func(), _ error) {
	address, err := listenAddress(text)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", pageHandler(status))
	routes.Handle("GET /metrics", metricsHandler(status))
	routes.Handle("GET /healthz", healthHandler(status))
	server := &http.Server{
		Handler: routes, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("listening", "url", "http://"+listener.Addr().String())
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

// healthHandler fails while a root cannot be searched. A failing table is no reason to restart the service.
func healthHandler(status func() core.WatchStatus) http.HandlerFunc {
	return func(response http.ResponseWriter, _ *http.Request) {
		for _, root := range status().Roots {
			if root.Error != "" {
				http.Error(response, oneLine(root.Name+": "+root.Error), http.StatusServiceUnavailable)
				return
			}
		}
		_, _ = fmt.Fprintln(response, "ok")
	}
}
