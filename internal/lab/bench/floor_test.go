//go:build lab

package bench

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/sysfs"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// A call is the part of a scrape that one device's kernel calls make up.
type call func() error

// bareRead is the least that a checked read takes: one dump, one port read,
// the port's state and its counters/ files.
func bareRead(t *testing.T, d *lab.Device) call {
	client, err := rdmanl.Dial()
	lab.Must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	listed, err := client.Devices()
	lab.Must(t, err)
	id := rdmanl.PortID{Device: listed[slices.IndexFunc(listed, func(l rdmanl.Device) bool { return l.Name == d.Name })].Index, Port: 1}

	dir := sysfs.Host.Port(d.Name, 1, true)
	names, err := dir.Names("counters")
	lab.Must(t, err)
	files := []*sysfs.File{dir.File("rate")}
	for _, name := range names {
		files = append(files, dir.File("counters/"+name))
	}
	for _, f := range files {
		t.Cleanup(f.Close)
	}
	return func() error {
		_, dumpErr := client.DynamicCounters(id)
		_, readErr := client.PortCounters(id)
		_, err := client.Port(id)
		for _, f := range files {
			_, fileErr := f.Text()
			err = errors.Join(err, fileErr)
		}
		return errors.Join(dumpErr, readErr, err)
	}
}

func bareIoctl(request ...uint32) func(*testing.T, *lab.Device) call {
	ioctl := ethtool.Kernel()
	return func(t *testing.T, d *lab.Device) call {
		netdev := lab.ReadFile(t, "/sys/class/infiniband/"+d.Name+"/ports/1/gid_attrs/ndevs/0")
		return func() error { _, err := ioctl(netdev, request); return err }
	}
}

func threadCPU() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

// measureBare counts only the CPU time of the threads that make the calls.
func measureBare(t *testing.T, devices []*lab.Device, calls []call, atOnce int) cost {
	var group errgroup.Group
	group.SetLimit(atOnce)
	var cpu atomic.Int64
	commandsBefore, began := commands(devices), time.Now()
	for _, c := range calls {
		group.Go(func() error {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			before := threadCPU()
			defer func() { cpu.Add(int64(threadCPU() - before)) }()
			return c()
		})
	}
	lab.Must(t, group.Wait())
	return cost{wall: time.Since(began), cpu: time.Duration(cpu.Load()), commands: commands(devices) - commandsBefore}
}

// TestFloor gives the cost of the kernel's calls with no exporter around them.
func TestFloor(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(counters.ParallelReads + 2)) // as in the daemon
	fmt.Println("| Calls alone | Wall | CPU | Commands |\n|---|---|---|---|")
	for _, row := range []struct {
		host
		prepare func(*testing.T, *lab.Device) call
		atOnce  int
	}{
		{host{name: "8 NICs", nics: 8}, bareRead, counters.ParallelReads},
		{host{name: "8 NICs, 8 processes each", nics: 8, processes: 8}, bareRead, counters.ParallelReads},
		{host{name: "ethtool's values", nics: 8}, bareIoctl(unix.ETHTOOL_GSTATS, 0), 1},
		{host{name: "ethtool's names", nics: 8}, bareIoctl(unix.ETHTOOL_GSTRINGS, 1, 0), 1},
	} {
		t.Run(row.name, func(t *testing.T) {
			devices := row.build(t)
			var calls []call
			for _, d := range devices {
				calls = append(calls, row.prepare(t, d))
			}
			var costs []cost
			for range warmUps + *rounds {
				costs = append(costs, measureBare(t, devices, calls, row.atOnce))
				time.Sleep(settle)
			}
			c := median(costs[warmUps:])
			fmt.Printf("| %s | %.1f ms | %.1f ms | %d |\n", row.name, c.wall.Seconds()*1e3, c.cpu.Seconds()*1e3, c.commands)
		})
	}
}
