package lab

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

var lastPort atomic.Int32

// Address returns a loopback address that nothing has used.
func Address() string { return fmt.Sprintf("127.0.0.1:%d", 20000+lastPort.Add(1)) }

// A Daemon is a running exporter.
type Daemon struct {
	*Process
	Address string
}

// Serve starts the product as Nobody, with a new state directory.
func Serve(t testing.TB, args ...string) *Daemon {
	t.Helper()
	return ServeIn(t, TempDir(t), args...)
}

// ServeIn is Serve with a given state directory.
func ServeIn(t testing.TB, stateDir string, args ...string) *Daemon {
	t.Helper()
	address := Address()
	return Listening(t, address, Unprivileged(t, "rdmastatd", append(args, "--web.listen-address="+address, "--state.dir="+stateDir)...))
}

// InstallDeb installs a version of the package that make has built. As in an unattended
// upgrade, it fails if dpkg would ask what to do with a configuration file.
func InstallDeb(t testing.TB, version string) {
	t.Helper()
	Run(t, "dpkg", "--no-triggers", "--force-unsafe-io", "--refuse-confold", "--refuse-confdef", "-i", "../../../build/packages/rdmastatd_"+version+"_amd64.deb")
}

// Listening starts a server and waits until it takes connections.
func Listening(t testing.TB, address string, cmd *exec.Cmd) *Daemon {
	t.Helper()
	d := &Daemon{Background(t, cmd), address}
	Eventually(t, cmd.Path+" listens", func() bool { return Accepts(address) })
	return d
}

// Accepts reports whether something listens at an address.
func Accepts(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// Get returns the body at a URL. headers alternate names and values.
func Get(url string, headers ...string) ([]byte, error) {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, resp.Status, body)
	}
	return body, err
}

// URL returns where the metrics are.
func (d *Daemon) URL() string { return "http://" + d.Address + "/metrics" }

// TryScrape is Scrape for a goroutine other than the test's.
func (d *Daemon) TryScrape(headers ...string) (scraped.Metrics, error) {
	body, err := Get(d.URL(), headers...)
	if err != nil {
		return nil, err
	}
	return scraped.Parse(bytes.NewReader(body))
}

// Scrape returns the metrics, which must be valid.
func (d *Daemon) Scrape(headers ...string) scraped.Metrics {
	d.t.Helper()
	m, err := d.TryScrape(headers...)
	Must(d.t, err)
	return m
}
