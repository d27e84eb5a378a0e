//go:build lab

package bench

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"golang.org/x/sync/errgroup"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const wideRounds = 7

// A variant is a way of scraping. Without get, it is Prometheus's.
type variant struct {
	host
	args []string
	get  func(*exporter) ([]byte, error)
}

func with(headers ...string) func(*exporter) ([]byte, error) {
	return func(e *exporter) ([]byte, error) { return lab.Get(e.URL(), headers...) }
}

func fourAtOnce(e *exporter) ([]byte, error) {
	var others errgroup.Group
	for range 3 {
		others.Go(func() error { _, err := e.scrape(); return err })
	}
	body, err := e.scrape()
	return body, errors.Join(err, others.Wait())
}

// withTLS returns the flag and the client for a certificate for the loopback.
func withTLS(t *testing.T) (string, func(*exporter) ([]byte, error)) {
	server := httptest.NewTLSServer(nil)
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	lab.Must(t, err)
	dir := lab.TempDir(t)
	lab.WriteFile(t, dir+"/cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	lab.WriteFile(t, dir+"/key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	lab.WriteFile(t, dir+"/web.yml", "tls_server_config: {cert_file: cert, key_file: key}")
	return "--web.config.file=" + dir + "/web.yml", func(e *exporter) ([]byte, error) {
		resp, err := server.Client().Get("https://" + e.Address + "/metrics")
		if err != nil {
			return nil, err
		}
		defer func() { _ = resp.Body.Close() }()
		return io.ReadAll(resp.Body)
	}
}

// TestWide times scrapes of the hosts and in the forms that TestPeers leaves out.
func TestWide(t *testing.T) {
	tlsFlag, overTLS := withTLS(t)
	fmt.Println("| Scrape | Wall | CPU | Commands | Peak memory |\n|---|---|---|---|---|")
	for _, v := range []variant{
		{host: host{name: "8 NICs, gzip", nics: 8}},
		{host: host{name: "8 NICs, plain", nics: 8}, get: with("Accept-Encoding", "identity")},
		{host: host{name: "8 NICs, protobuf", nics: 8}, get: with("Accept", string(expfmt.NewFormat(expfmt.TypeProtoDelim)))},
		{host: host{name: "8 NICs, TLS", nics: 8}, args: []string{tlsFlag}, get: overTLS},
		{host: host{name: "8 NICs, 4 scrapers at once", nics: 8}, get: fourAtOnce},
		{host: host{name: "8 NICs, InfiniBand", nics: 8, spec: lab.Spec{InfiniBand: true}}},
		{host: host{name: "8 NICs, 8 processes each, owners", nics: 8, processes: 8}, args: []string{"--collector.owners", "--owners.interval=1h"}},
		{host: host{name: "1 NIC, 100 dynamic counters", nics: 1, processes: 100}},
		{host: host{name: "1 NIC, 2000 queue pairs in one", nics: 1, processes: 1, qps: 2000}},
		{host: host{name: "64 NICs, ethtool and owners", nics: 64, ethtool: true}, args: []string{"--collector.owners", "--owners.interval=1h"}},
	} {
		t.Run(v.name, func(t *testing.T) {
			devices := v.build(t)
			e := ours(t, append(v.args, v.ethtoolFlag())...)
			if v.get == nil {
				v.get = (*exporter).scrape
			}
			for range warmUps + wideRounds {
				e.measure(t, devices, func() ([]byte, error) { return v.get(e) })
				time.Sleep(e.costs[len(e.costs)-1].wall) // each device pauses for as long as its read took
			}
			fmt.Printf("| %s | %v |\n", v.name, median(e.costs[warmUps:]))
		})
	}
}

// TestCommands gives the wall time of whole commands, with the default collectors.
func TestCommands(t *testing.T) {
	fmt.Println("| Host | `--version` | start to first scrape | scrape | `check` | first `check --since` | `check --since` | `report -- true` | `top` refresh |\n|---|---|---|---|---|---|---|---|---|")
	for _, h := range []host{
		{name: "1 NIC", nics: 1}, {name: "8 NICs", nics: 8}, {name: "64 NICs", nics: 64}, {name: "128 NICs", nics: 128},
		{name: "1 NIC in switchdev mode, 64 VFs", nics: 1, vfs: 64},
	} {
		t.Run(h.name, func(t *testing.T) {
			h.build(t)
			timed := func(f func()) time.Duration {
				var costs []cost
				for range 3 {
					began := time.Now()
					f()
					costs = append(costs, cost{wall: time.Since(began)})
					time.Sleep(3 * settle)
				}
				return median(costs).wall
			}
			execute := func(args ...string) {
				if out, code := lab.Rdmastatd(t, append([]string{"--read.timeout=60s"}, args...)...); code != 0 {
					t.Fatalf("exit code %d:\n%s", code, out)
				}
			}
			run := func(args ...string) time.Duration { return timed(func() { execute(args...) }) }
			scrape := func(e *exporter) { _, err := e.scrape(); lab.Must(t, err) }

			since := []string{"check", "--advance", "--since=" + lab.TempDir(t) + "/baseline"}
			firstInABoot := func() {
				journals, _ := filepath.Glob("/dev/shm/rdmastatd-*") // fails only for a bad pattern
				for _, dir := range journals {
					lab.Must(t, os.RemoveAll(dir))
				}
				execute(since...)
			}

			times := []time.Duration{run("--version"), timed(func() { e := ours(t); scrape(e); e.Stop(syscall.SIGKILL) })}
			e := ours(t)
			times = append(times, timed(func() { scrape(e) }))
			e.Stop(syscall.SIGKILL)
			times = append(times, run("check"), timed(firstInABoot), run(since...), run("report", "--", "/bin/true"),
				(run("top", "--interval=1ms", "--count=5")-run("top", "--interval=1ms"))/4)
			fmt.Printf("| %s ", h.name)
			for _, took := range times {
				fmt.Printf("| %d ms ", took.Milliseconds())
			}
			fmt.Println("|")
		})
	}
}
