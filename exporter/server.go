package exporter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rdmastatd/rdmastatd/counters"
)

const (
	// maxScrapes limits the scrapes in flight. Further ones get status 503.
	maxScrapes = 64
	// maxUnsent limits the total bytes of the responses that are still being sent,
	// so that slow clients cannot use up memory.
	maxUnsent = 64 << 20
	// maxTimeoutMargin limits the part of Prometheus's scrape timeout that is set
	// aside for encoding and sending the response. That part is otherwise a quarter.
	maxTimeoutMargin = time.Second
	sendTimeout      = 30 * time.Second
)

// Config sets up a server.
type Config struct {
	Content
	// Scrape reads the host, and returns by the deadline of its context.
	Scrape func(context.Context) (counters.Report, error)
	// ScrapeOnly, if it is set, takes the place of Scrape for a request that names
	// its collectors. Collectors are the names that it may have.
	ScrapeOnly func(context.Context, []counters.Collector) (counters.Report, error)
	Collectors []counters.Collector
	// MetricsPath and HealthPath default to /metrics and /healthz.
	MetricsPath, HealthPath string
	// Process adds client_golang's go_* and process_* metrics.
	Process bool
	// Manual, if it is set, has Markdown pages for the landing page to link to.
	Manual fs.FS
}

// NewServer returns a server for the metrics, a health check and a landing
// page. Give it to exporter-toolkit's web.Serve for TLS and basic authentication.
func NewServer(config Config) (*http.Server, error) {
	h := &handler{
		config: config, renderer: newRenderer(config.Content, config.Process),
		scrapes: semaphore.NewWeighted(maxScrapes), unsent: semaphore.NewWeighted(maxUnsent),
	}
	h.config.MetricsPath, h.config.HealthPath = cmp.Or(config.MetricsPath, "/metrics"), cmp.Or(config.HealthPath, "/healthz")
	return &http.Server{
		Handler:           h,
		ConnState:         new(idleConnections).track,
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      sendTimeout,
		IdleTimeout:       5 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}, nil
}

type handler struct {
	config          Config
	renderer        *renderer
	scrapes, unsent *semaphore.Weighted
}

func (h *handler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	switch {
	case req.ContentLength != 0 || req.Method != http.MethodGet && req.Method != http.MethodHead:
		// Close the connection, or net/http would wait for a request body that may
		// never come.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now())
		w.Header().Set("Connection", "close")
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "only GET and HEAD without a body are served", http.StatusMethodNotAllowed)
	case req.URL.Path == h.config.MetricsPath:
		h.metrics(w, req)
	case req.URL.Path == h.config.HealthPath:
		// This is a liveness check. It ignores the devices, because restarting the
		// daemon would not repair one.
		_, _ = io.WriteString(w, "ok\n")
	case req.URL.Path == "/":
		h.landing(w, req)
	case h.config.Manual != nil && strings.HasPrefix(req.URL.Path, manualPath) && strings.HasSuffix(req.URL.Path, ".md"):
		h.manual(w, req)
	default:
		http.NotFound(w, req)
	}
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (h *handler) metrics(w http.ResponseWriter, req *http.Request) {
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()
	status, err := h.scrape(req, w.Header(), body)

	// The server's WriteTimeout began before the devices were read, so restart it.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sendTimeout))
	size := min(int64(body.Len()), maxUnsent)
	if err == nil && !h.unsent.TryAcquire(size) {
		status, err = http.StatusServiceUnavailable, errors.New("too many responses are waiting for their clients")
	}
	if err != nil {
		w.Header().Del("Content-Encoding")
		http.Error(w, err.Error(), status)
		return
	}
	defer h.unsent.Release(size)
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	_, _ = w.Write(body.Bytes()) // fails only if the client is gone or too slow
}

func (h *handler) scrape(req *http.Request, header http.Header, body *bytes.Buffer) (status int, err error) {
	if err := h.admit(); err != nil {
		return http.StatusServiceUnavailable, err
	}
	defer h.scrapes.Release(1)

	ctx := req.Context()
	if seconds, err := strconv.ParseFloat(req.Header.Get("X-Prometheus-Scrape-Timeout-Seconds"), 64); err == nil && seconds > 0 {
		timeout := time.Duration(min(seconds, time.Hour.Seconds()) * float64(time.Second))
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout-min(timeout/4, maxTimeoutMargin))
		defer cancel()
	}
	var only []counters.Collector
	for _, name := range req.URL.Query()["collect[]"] {
		if only = append(only, counters.Collector(name)); !slices.Contains(h.config.Collectors, counters.Collector(name)) {
			return http.StatusBadRequest, fmt.Errorf("%.40q is no collector, or is off; these are on: %v", name, h.config.Collectors)
		}
	}
	report, err := h.read(ctx, only)
	if err != nil {
		return http.StatusInternalServerError, err
	}
	report.Only = only
	if err := h.renderer.render(report, req, header, body); err != nil {
		return http.StatusInternalServerError, err
	}
	return http.StatusOK, nil
}

// admit takes one of the places in h.scrapes, which the caller must release.
func (h *handler) admit() error {
	if !h.scrapes.TryAcquire(1) {
		return fmt.Errorf("%d scrapes are already in flight", maxScrapes)
	}
	return nil
}

// read returns a Report with at least these collectors, or with all if only is nil.
func (h *handler) read(ctx context.Context, only []counters.Collector) (counters.Report, error) {
	if only != nil && h.config.ScrapeOnly != nil {
		return h.config.ScrapeOnly(ctx, only)
	}
	return h.config.Scrape(ctx)
}
