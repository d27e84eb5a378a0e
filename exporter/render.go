package exporter

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/rdmastatd/rdmastatd/counters"
)

// A renderer encodes Reports into memory, one at a time. The response is sent
// after its lock is released, so a slow client does not delay other scrapes.
type renderer struct {
	// process has the go_* and process_* metrics, if they are wanted.
	process *prometheus.Registry

	// mu guards the rest.
	mu      sync.Mutex
	builder *builder
	gzip    *gzip.Writer
	// text is the space for one family.
	text []byte
}

func newRenderer(content Content, withProcess bool) *renderer {
	r := &renderer{builder: newBuilder(content)}
	if withProcess {
		r.process = prometheus.NewRegistry()
		r.process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	return r
}

// render fills body with the metrics that req asks for, in the format that it asks for.
func (r *renderer) render(report counters.Report, req *http.Request, header http.Header, body *bytes.Buffer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	format, names := expfmt.NegotiateAccept(req.Header, expfmt.DefaultAcceptedFormats()...), req.URL.Query()["name[]"]
	header.Set("Content-Type", string(format))
	header.Set("Vary", "Accept-Encoding")
	if !acceptsGzip(req.Header) {
		return r.encode(body, report, format, names)
	}
	// promhttp has no option for the level. Its default would add nearly a third to
	// a scrape of 8 NICs, to save 2 KiB.
	if r.gzip == nil {
		r.gzip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for a bad level
	}
	r.gzip.Reset(body)
	header.Set("Content-Encoding", "gzip")
	return cmp.Or(r.encode(r.gzip, report, format, names), r.gzip.Close())
}

// encode writes the metrics with these names, or all if there is no name.
func (r *renderer) encode(w io.Writer, report counters.Report, format expfmt.Format, names []string) (err error) {
	var families []*dto.MetricFamily
	if r.process != nil {
		if families, err = r.process.Gather(); err != nil {
			return err
		}
	}
	firstOwn, encoder, isText := len(families), expfmt.NewEncoder(w, format), format.FormatType() == expfmt.TypeTextPlain
	for i, family := range append(families, r.builder.build(report, time.Now())...) {
		switch {
		case names != nil && !slices.Contains(names, family.GetName()):
		case i >= firstOwn && isText:
			r.text = appendText(r.text[:0], family)
			_, err = w.Write(r.text)
		default:
			err = encoder.Encode(family)
		}
		if err != nil {
			return err
		}
	}
	return nil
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
