package exporter

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/rdmastatd/rdmastatd/counters"
)

// A renderer encodes Reports into memory, one at a time. The response is sent
// after its lock is released, so a slow client does not delay other scrapes.
type renderer struct {
	encode http.Handler

	// mu guards the rest.
	mu      sync.Mutex
	builder *builder
	report  counters.Report
	gzip    *gzip.Writer
}

func newRenderer(content Content, withProcess bool) *renderer {
	r := &renderer{builder: newBuilder(content)}
	gatherers := []prometheus.TransactionalGatherer{r}
	if withProcess {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		gatherers = append(gatherers, prometheus.ToTransactionalGatherer(registry))
	}
	// render does the compression, at the fastest level. promhttp has no option for
	// the level, and its default takes 2.5 times the CPU time to encode a scrape of
	// 8 NICs. That adds nearly a third to the scrape, to save 2 KiB.
	r.encode = promhttp.HandlerForTransactional(prometheus.NewMultiTRegistry(gatherers...), promhttp.HandlerOpts{DisableCompression: true})
	return r
}

// Gather implements [prometheus.TransactionalGatherer]. promhttp calls it from
// within render, which holds mu and has set the report.
func (r *renderer) Gather() ([]*dto.MetricFamily, func(), error) {
	return r.builder.build(r.report, time.Now()), func() {}, nil
}

// A response is an [http.ResponseWriter] whose body goes to memory.
type response struct {
	io.Writer
	header http.Header
	status int
}

func (r *response) Header() http.Header    { return r.header }
func (r *response) WriteHeader(status int) { r.status = status }

// render fills body in the format that req asks for, and returns the status.
func (r *renderer) render(report counters.Report, req *http.Request, header http.Header, body *bytes.Buffer) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report = report
	out := &response{Writer: body, header: header, status: http.StatusOK}
	compress := acceptsGzip(req.Header)
	if compress {
		if r.gzip == nil {
			r.gzip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for a bad level
		}
		r.gzip.Reset(body)
		out.Writer = r.gzip
	}
	r.encode.ServeHTTP(out, req)
	r.report = counters.Report{}
	if compress {
		_ = r.gzip.Close() // writing to a bytes.Buffer cannot fail
		header.Set("Content-Encoding", "gzip")
	}
	header.Add("Vary", "Accept-Encoding")
	header.Set("Content-Length", strconv.Itoa(body.Len()))
	return out.status
}

// acceptsGzip reports whether Accept-Encoding lists gzip with a weight above 0.
func acceptsGzip(header http.Header) bool {
	for offer := range strings.SplitSeq(header.Get("Accept-Encoding"), ",") {
		coding, weight, weighted := strings.Cut(strings.ReplaceAll(offer, " ", ""), ";q=")
		if strings.EqualFold(coding, "gzip") {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
