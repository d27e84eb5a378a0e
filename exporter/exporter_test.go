package exporter

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/demo"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// demoReport has every collector, on the given number of devices.
func demoReport(t testing.TB, devices int) counters.Report {
	host, err := demo.New(counters.Options{Link: true, Files: true, Ethtool: true, Resources: true, Owners: true})
	must(t, err)
	listed, err := host.Devices()
	must(t, err)
	report := counters.Report{NetnsMode: "shared"}
	for i := range devices {
		r, _ := host.ReadInStages(listed[i%len(listed)], counters.Everything)
		r.Device.Name = fmt.Sprint("mlx5_", i)
		ledger := counters.Ledger{Owners: counters.OwnerLimits{Names: []string{"packet_seq_err"}, Max: 8}}
		report.Devices = append(report.Devices, ledger.Apply(&r))
	}
	return report
}

func serving(t testing.TB, config Config, report counters.Report) http.Handler {
	if config.Scrape == nil {
		config.Scrape = func(context.Context) (counters.Report, error) { return report, nil }
	}
	server, err := NewServer(config)
	must(t, err)
	return server.Handler
}

func request(path string, headers ...string) *http.Request {
	req := httptest.NewRequest(http.MethodGet, path, nil)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return req
}

func get(h http.Handler, path string, headers ...string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, request(path, headers...))
	return recorder
}

func parse(t *testing.T, r io.Reader) scraped.Metrics {
	t.Helper()
	m, err := scraped.Parse(r)
	must(t, err)
	return m
}

// counting numbers names from first.
func counting(first uint64, names ...string) counters.Values {
	v := counters.Values{Names: names}
	for i := range names {
		v.Numbers = append(v.Numbers, first+uint64(i))
	}
	return v
}

func portReport(port counters.Port, names, optional []string) counters.Report {
	values := counting(1, slices.Concat(names, optional)...)
	port.Number = 1
	port.Hardware = counters.Hardware{
		Path: counters.PortRead, Layout: validate.Layout{Names: names, Optional: optional}, Enabled: optional,
		Samples: []counters.Values{values}, Dumps: []counters.Dump{{Counters: []counters.Dynamic{{QPs: 1, Values: values}}}},
	}
	reading := counters.Reading{Device: counters.Device{Name: "d", Driver: "mlx5_core"}, Ports: []counters.Port{port}}
	return counters.Report{Devices: []counters.Totals{new(counters.Ledger).Apply(&reading)}}
}

func TestTextIsWhatTheLibraryWrites(t *testing.T) {
	report := demoReport(t, 2)
	report.Devices[0].Reading.Device.Name = "a\\b\"c\nd é"
	report.Devices[0].Reading.Adapter.Sensors = []counters.Sensor{{Label: "cold", Celsius: -1.5, Critical: math.Inf(1)}}
	families := newBuilder(Content{}).build(report, time.Now())
	families[0].Help = new("a\\b\"c\nd")
	for _, family := range families {
		var want strings.Builder
		_, err := expfmt.MetricFamilyToText(&want, family)
		if got := string(appendText(nil, family)); got != want.String() || err != nil {
			t.Errorf("got:\n%swant:\n%serror: %v", got, &want, err)
		}
	}
}

func TestFamiliesPassTheRegistrysChecks(t *testing.T) {
	families, err := prometheus.Gatherers{prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		return newBuilder(Content{Demo: true}).build(demoReport(t, 2), time.Now()), nil
	})}.Gather()
	must(t, err)
	problems, err := promlint.NewWithMetricFamilies(families).Lint()
	must(t, err)
	for _, p := range problems {
		if !strings.HasPrefix(p.Metric, "rdma_phy_") { // rdma_exporter's names, in bits
			t.Errorf("%s: %s", p.Metric, p.Text)
		}
	}
	for _, m := range fixedMetrics {
		i := slices.IndexFunc(families, func(f *dto.MetricFamily) bool { return f.GetName() == m.name })
		if i < 0 {
			continue
		}
		var names []string
		for _, l := range families[i].Metric[0].Label {
			names = append(names, l.GetName())
		}
		if want := slices.Sorted(strings.FieldsSeq(m.labels)); !slices.Equal(names, want) {
			t.Errorf("%s has the labels %q, and is documented with %q", m.name, names, want)
		}
	}
}

func TestNoNameLosesItsValue(t *testing.T) {
	own := map[string]string{
		"packet_seq_err": "rdma_packet_seq_err_total", "ip4InOctets": "rdma_ip4inoctets_total", "9lives": "rdma_9lives_total",
		"active_qps": "rdma_active_qps", "active_x_total": "rdma_active_x_total_total", "active_x": "rdma_active_x",
		"foo": "rdma_foo_total", "qp_free": "rdma_qp_free_total",
	}
	labelled := []string{"Foo", "SDMAIdInt1,32", "Pio Reserved 30", "a:b", "é", `q"\x0a`, "", "hw_counter", "port_xmit_bytes",
		"phy_rx_crc_errors", "qp_foo", "owner_foo", "qp_named", "symbol_error", "vl15_dropped"}
	names := slices.Clone(labelled)
	for name := range own {
		names = append(names, name)
	}
	port := counters.Port{Files: counting(100, "symbol_error", "odd file"), Refused: []string{"VL15_dropped"}}
	m := parse(t, get(serving(t, Config{}, portReport(port, names, nil)), "/metrics").Body)

	for i, name := range names {
		if metric, ok := own[name]; ok {
			m.Want(t, float64(i+1), metric)
		} else {
			m.Want(t, float64(i+1), "rdma_hw_counter_total", "name", name)
		}
	}
	m.Want(t, 100, "rdma_symbol_error_total")
	m.Want(t, 101, "rdma_hw_counter_total", "name", "counters/odd file")
	sums := 0
	for _, series := range m {
		for _, s := range series {
			if s.Labels["qp_type"] == "any" {
				sums++
			}
		}
	}
	if sums != len(names) {
		t.Errorf("%d sums for %d names", sums, len(names))
	}
}

func TestOptionalCounters(t *testing.T) {
	report := portReport(counters.Port{}, []string{"a"}, []string{"rdma_rx_bytes", "cc_rx_ce_pkts"})
	m := parse(t, get(serving(t, Config{}, report), "/metrics").Body)
	m.Want(t, 2, "rdma_optional_rx_bytes_total")
	m.Want(t, 2, "rdma_qp_rx_bytes_total")
	m.Want(t, 3, "rdma_cc_rx_ce_pkts_total")

	m = parse(t, get(serving(t, Config{Content: Content{NoOptional: true, NoSums: true}}, report), "/metrics").Body)
	m.Want(t, 1, "rdma_a_total")
	for _, name := range []string{"rdma_optional_rx_bytes_total", "rdma_optional_counter_enabled", "rdma_qp_a_total"} {
		m.WantNone(t, name)
	}
}

func TestQPScrapeStatus(t *testing.T) {
	samples := []counters.Values{counting(1, "a")}
	for name, c := range map[string]struct {
		hardware   counters.Hardware
		unreadable int
		content    Content
		want       string // the result that is 1, or "" for no series
	}{
		"read":               {hardware: counters.Hardware{Mask: rdmanl.ByType, Samples: samples}, want: "ok"},
		"unreadable counter": {hardware: counters.Hardware{Mask: rdmanl.ByType, Samples: samples}, unreadable: 1, want: "overflow"},
		"failed":             {hardware: counters.Hardware{Mask: rdmanl.ByType, Error: "refused"}, want: "error"},
		"failed after dump":  {hardware: counters.Hardware{Mask: rdmanl.ByType, Error: "refused"}, unreadable: 1, want: "error"},
		"another mode":       {hardware: counters.Hardware{Mask: rdmanl.ByType | rdmanl.ByPID, Error: "refused"}},
		"sums are off":       {hardware: counters.Hardware{Mask: rdmanl.ByType, Error: "refused"}, content: Content{NoSums: true}},
	} {
		t.Run(name, func(t *testing.T) {
			port := counters.PortTotals{Port: &counters.Port{Hardware: c.hardware}, Dynamic: counters.Census{Unreadable: c.unreadable}}
			report := counters.Report{Devices: []counters.Totals{{Reading: &counters.Reading{}, Ports: []counters.PortTotals{port}}}}
			m := parse(t, get(serving(t, Config{Content: c.content}, report), "/metrics").Body)
			if c.want == "" {
				m.WantNone(t, "rdma_qp_scrape_status")
				return
			}
			for _, result := range []string{"ok", "overflow", "error"} {
				m.Want(t, oneIf(result == c.want), "rdma_qp_scrape_status", "result", result)
			}
		})
	}
}

func TestWordsTimesFourDoNotWrap(t *testing.T) {
	port := counters.Port{Files: counters.Values{Names: []string{catalog.XmitData, catalog.RcvData}, Numbers: counters.Numbers{1 << 63, 0}}}
	m := parse(t, get(serving(t, Config{}, portReport(port, nil, nil)), "/metrics").Body)
	m.Want(t, 1<<65, "rdma_port_xmit_bytes_total")
	m.Want(t, 0, "rdma_port_rcv_bytes_total")
}

func TestAScrapeShowsNothingOfTheLast(t *testing.T) {
	report := demoReport(t, 4)
	h := serving(t, Config{Scrape: func(context.Context) (counters.Report, error) { return report, nil }}, report)
	get(h, "/metrics")
	report = counters.Report{}
	if m := parse(t, get(h, "/metrics").Body); len(m) != 2 || !m.Is(0, "rdma_devices") {
		t.Errorf("an empty host gives %v", m)
	}
}

func TestEncodings(t *testing.T) {
	h := serving(t, Config{Process: true}, demoReport(t, 3))
	for offer, zipped := range map[string]bool{"": false, "gzip": true, "zstd, GZIP;q=0.5": true, "gzip; q=0.0": false, "br": false} {
		response := get(h, "/metrics", "Accept-Encoding", offer)
		var body io.Reader = response.Body
		if got := response.Header().Get("Content-Encoding") == "gzip"; got != zipped {
			t.Fatalf("for %q, gzip is %v", offer, got)
		} else if zipped {
			var err error
			body, err = gzip.NewReader(body)
			must(t, err)
		}
		if m := parse(t, body); !m.Is(3, "rdma_devices") || len(m["go_goroutines"]) != 1 {
			t.Errorf("for %q, the scrape is incomplete", offer)
		}
	}

	response := get(h, "/metrics?name[]=rdma_devices", "Accept", string(expfmt.NewFormat(expfmt.TypeProtoDelim)))
	var family dto.MetricFamily
	must(t, expfmt.NewDecoder(response.Body, expfmt.ResponseFormat(response.Header())).Decode(&family))
	if !strings.Contains(response.Header().Get("Content-Type"), "protobuf") || family.Metric[0].Gauge.GetValue() != 3 {
		t.Errorf("protobuf gives %v as %v", &family, response.Header())
	}
}

func TestLandingPage(t *testing.T) {
	report := demoReport(t, 2)
	report.Findings = []counters.Finding{{Device: "<b>", Port: 1, Severity: "fault", Reason: "one"}, {Device: "<b>", Port: 1, Severity: "fault", Reason: "another"}}
	h := serving(t, Config{Manual: fstest.MapFS{"guide.md": {Data: []byte("<script>")}}}, report)
	for _, want := range []string{"fault: &lt;b&gt;/1 another", "<td>mlx5_1/1<td>uplink<td>ACTIVE<td>400 Gb/sec", `href="manual/guide.md"`} {
		if page := get(h, "/").Body.String(); !strings.Contains(page, want) {
			t.Errorf("%q is not in:\n%s", want, page)
		}
	}
	if page := get(h, "/manual/guide.md"); page.Body.String() != "<script>" || !strings.HasPrefix(page.Header().Get("Content-Type"), "text/plain") {
		t.Errorf("the manual is %q as %v", page.Body, page.Header())
	}
	if n := strings.Count(get(h, "/metrics").Body.String(), "\nrdma_finding{"); n != 1 {
		t.Errorf("two findings with the same labels are %d series", n)
	}
}

// Scrapes share reads, so a Report can have more than was asked for.
func TestCollectKeepsToItsCollectors(t *testing.T) {
	h := serving(t, Config{Collectors: []counters.Collector{"hw", "port"}}, demoReport(t, 1))
	body := get(h, "/metrics?collect[]=port").Body.String()
	if !strings.Contains(body, "rdma_port_state{") || strings.Contains(body, "packet_seq_err") || strings.Contains(body, "ethtool") || strings.Contains(body, "rdma_phy_") {
		t.Error(body)
	}
	if code := get(h, "/metrics?collect[]=port&collect[]=ethtool").Code; code != http.StatusBadRequest {
		t.Errorf("a collector that is off gives %d", code)
	}
}

func TestPages(t *testing.T) {
	h := serving(t, Config{Content: Content{Demo: true}, MetricsPath: "/m<", HealthPath: "/h",
		Scrape: func(context.Context) (counters.Report, error) { return counters.Report{}, errors.New("no listing") }}, counters.Report{})
	for path, want := range map[string]string{"/": "200 .*Demo.*m%3c.*no listing", "/h": "200 .*ok", "/m<": "500 .*no listing", "/metrics": "404 ", "/debug/pprof/": "404 "} {
		response := get(h, path)
		rest := fmt.Sprint(response.Code, " ", response.Body)
		for part := range strings.SplitSeq(want, ".*") {
			var found bool
			if _, rest, found = strings.Cut(rest, part); !found {
				t.Errorf("%s lacks %q: %d %s", path, part, response.Code, response.Body)
			}
		}
	}
	response := httptest.NewRecorder()
	if h.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/h", nil)); response.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST gives %d", response.Code)
	}
}

func TestTimeoutHeader(t *testing.T) {
	for header, want := range map[string]time.Duration{"": 0, "junk": 0, "-1": 0, "NaN": 0, "0.4": 300 * time.Millisecond, "10": 9 * time.Second, "1e300": time.Hour - time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var got time.Duration
			get(serving(t, Config{Scrape: func(ctx context.Context) (counters.Report, error) {
				if deadline, ok := ctx.Deadline(); ok {
					got = time.Until(deadline)
				}
				return counters.Report{}, nil
			}}, counters.Report{}), "/metrics", "X-Prometheus-Scrape-Timeout-Seconds", header)
			if got != want {
				t.Errorf("%q gives %v, want %v", header, got, want)
			}
		})
	}
}

func TestCapOnScrapesInFlight(t *testing.T) {
	var waiting, clients sync.WaitGroup
	release := make(chan struct{})
	h := serving(t, Config{Scrape: func(context.Context) (counters.Report, error) {
		waiting.Done()
		<-release
		return counters.Report{}, nil
	}}, counters.Report{})
	waiting.Add(maxScrapes)
	for range maxScrapes {
		clients.Go(func() { get(h, "/metrics") })
	}
	waiting.Wait()
	if scrape, health := get(h, "/metrics").Code, get(h, "/healthz").Code; scrape != http.StatusServiceUnavailable || health != http.StatusOK {
		t.Errorf("past the cap, a scrape gives %d and the health check %d", scrape, health)
	}
	close(release)
	clients.Wait()
}

// A stalledClient takes no byte until it is released.
type stalledClient struct {
	*httptest.ResponseRecorder
	stalled *sync.WaitGroup
	release chan struct{}
}

func (c stalledClient) Write(p []byte) (int, error) {
	c.stalled.Done()
	<-c.release
	return c.ResponseRecorder.Write(p)
}

func TestSlowClientsHoldUpNobody(t *testing.T) {
	h := serving(t, Config{}, demoReport(t, 1))
	var stalled, clients sync.WaitGroup
	release := make(chan struct{})
	for range maxScrapes + 1 {
		stalled.Add(1)
		clients.Go(func() { h.ServeHTTP(stalledClient{httptest.NewRecorder(), &stalled, release}, request("/metrics")) })
		stalled.Wait()
	}
	parse(t, get(h, "/metrics").Body).Want(t, 1, "rdma_devices")
	close(release)
	clients.Wait()
}

func TestBuildAllocatesNothingForEachSeries(t *testing.T) {
	b, report := newBuilder(Content{}), demoReport(t, 16)
	if allocs := testing.AllocsPerRun(10, func() { b.build(report, time.Time{}) }); allocs > 16 {
		t.Errorf("%v allocations for 16 devices", allocs)
	}
}

func BenchmarkRender(b *testing.B) {
	for name, headers := range map[string][]string{
		"text": nil, "gzip": {"Accept-Encoding", "gzip"}, "protobuf": {"Accept", string(expfmt.NewFormat(expfmt.TypeProtoDelim))},
	} {
		b.Run(name, func(b *testing.B) {
			r, report, req := newRenderer(Content{}, false), demoReport(b, 8), request("/", headers...)
			var body bytes.Buffer
			b.ReportAllocs()
			for b.Loop() {
				body.Reset()
				must(b, r.render(report, req, http.Header{}, &body))
			}
		})
	}
}
