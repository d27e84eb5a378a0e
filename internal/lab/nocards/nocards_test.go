//go:build lab

// Package nocards runs in a lab with no card (vm -n 0). The model cannot be
// unloaded, so only there can ib_core be.
package nocards

import (
	"os"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

// unload removes a module, after those that use it.
func unload(t *testing.T, module string) {
	holders, err := os.ReadDir("/sys/module/" + module + "/holders")
	if os.IsNotExist(err) { // it went with another holder
		return
	}
	lab.Must(t, err)
	for _, holder := range holders {
		unload(t, holder.Name())
	}
	lab.Run(t, "rmmod", module)
}

// An upgrade of the RDMA stack unloads ib_core. A netlink socket that stayed
// open would stop that, and a new one would load the old module again.
func TestUnloadingIBCore(t *testing.T) {
	remove := lab.SoftRoCE(t)
	d := lab.Serve(t, "--poll.interval=1h")
	d.Scrape().Want(t, 0, "rdma_sent_pkts_total", "device", "rxe0")

	remove()
	unload(t, "ib_core")
	for range 2 {
		d.Scrape().Want(t, 0, "rdma_devices")
	}
	lab.Eventually(t, "the log says so", func() bool { return strings.Contains(d.Log(), "no RDMA device") })
	if out, code := lab.Rdmastatd(t, "check"); code != 2 || !strings.HasPrefix(out, "UNKNOWN: no RDMA device") {
		t.Errorf("check exited %d:\n%s", code, out)
	}
	if _, err := os.Stat("/sys/module/ib_core"); err == nil {
		t.Error("ib_core was loaded again")
	}
	if n := strings.Count(d.Log(), "no RDMA device"); n != 1 {
		t.Errorf("the log says %d times that there is no device", n)
	}

	lab.SoftRoCE(t) // under the same name and index
	m := d.Scrape()
	m.Want(t, 0, "rdma_sent_pkts_total", "device", "rxe0")
	m.Want(t, 1, "rdma_collector_success", "device", "rxe0", "collector", "hw")
}
