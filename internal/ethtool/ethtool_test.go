package ethtool_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/ethtool"
	fake "github.com/rdmastatd/rdmastatd/internal/fakekernel"
)

const (
	crc, discards, pause = "rx_crc_errors_phy", "rx_discards_phy", "rx_prio3_pause"
	traffic, noBuffer    = "rx_vport_rdma_unicast_bytes", "rx_out_of_buffer"
	stalled              = "outbound_pci_stalled_rd"
)

type numbers = map[string]uint64

// A rig is one interface of a fake kernel.
type rig struct {
	*fake.Kernel
	t        *testing.T
	reader   *ethtool.Interface
	evidence ethtool.Evidence

	confirmErrors bool
}

func newRig(t *testing.T, names ...string) *rig {
	r := &rig{Kernel: fake.New(t), t: t}
	r.reader = ethtool.New(r.Ethtool).Interface("eth0", nil)
	r.evidence.QueryTraffic = func() (counted, refused bool) { return false, false }
	r.list(names...)
	return r
}

func (r *rig) list(names ...string) {
	r.Statistics["eth0"] = nil
	for _, name := range names {
		r.Statistics["eth0"] = append(r.Statistics["eth0"], fake.Statistic{Name: name})
	}
}

func (r *rig) set(values ...uint64) {
	for i, value := range values {
		r.Statistics["eth0"][i].Value = value
	}
}

// answers sets the values before each of the next reads of them. The last stay.
func (r *rig) answers(lists ...[]uint64) {
	r.Before = func(request fake.Request) {
		if request.Op == fake.Ethtool && len(lists) > 0 {
			r.set(lists[0]...)
			lists = lists[1:]
		}
	}
}

// want wants a read to give these values, after asking for them so many times.
func (r *rig) want(want numbers, reads int, inDoubt bool) {
	r.t.Helper()
	names, values, err := r.reader.Read(r.confirmErrors, r.evidence)
	got := numbers{}
	for i, name := range names {
		got[name] = values[i]
	}
	made := len(slices.DeleteFunc(r.Requests(), func(request fake.Request) bool { return request.Op != fake.Ethtool }))
	if !maps.Equal(got, want) || made != reads || errors.Is(err, ethtool.ErrInDoubt) != inDoubt || err != nil && !inDoubt {
		r.t.Errorf("%v after %d reads, with error %v; want %v after %d", got, made, err, want, reads)
	}
}

func TestReadsTwiceOnlyAtFirstAndAfterAFall(t *testing.T) {
	r := newRig(t, crc, stalled, strings.Repeat("x", 32))
	r.set(5, 30, 1)
	r.want(numbers{crc: 5, stalled: 30}, 2, false)
	r.set(6, 0, 2)
	r.want(numbers{crc: 6, stalled: 0}, 1, false)
	r.set(0)
	r.want(numbers{crc: 0, stalled: 0}, 2, false)
}

func TestConfirmsARiseOfErrors(t *testing.T) {
	r := newRig(t, crc, traffic)
	r.confirmErrors = true
	r.set(5, 100)
	r.want(numbers{crc: 5, traffic: 100}, 2, false)
	r.set(5, 200)
	r.want(numbers{crc: 5, traffic: 200}, 1, false)
	r.set(6)
	r.want(numbers{crc: 6, traffic: 200}, 2, false)
}

func TestGoesOnFromAnotherReader(t *testing.T) {
	good, shifted := []uint64{1, 0, 9}, []uint64{1, 9, 0}
	r := newRig(t, crc, pause, "ch0_events")
	restart := func() { r.reader = ethtool.New(r.Ethtool).Interface("eth0", slices.Clone(r.reader.Last())) }
	r.set(good...)
	r.want(numbers{crc: 1, pause: 0}, 2, false)
	restart()
	r.want(numbers{crc: 1, pause: 0}, 1, false)
	restart()
	r.answers(shifted, good)
	r.want(numbers{crc: 1, pause: 0}, 3, false)

	// Values for a longer list say nothing of this one.
	restart()
	r.list(crc)
	r.set(1)
	r.want(numbers{crc: 1}, 2, false)
}

func TestShiftedValuesAreNotShown(t *testing.T) {
	// No known value falls: only that of the unknown name gives the shift away.
	good, shifted := []uint64{0, 0, 9}, []uint64{0, 9, 0}
	r := newRig(t, pause, discards, "ch0_events")
	r.answers(good, shifted, good)
	r.want(numbers{pause: 0, discards: 0}, 4, false)
	r.answers(shifted, good)
	r.want(numbers{pause: 0, discards: 0}, 3, false)
	r.answers(slices.Repeat([][]uint64{shifted, good}, 4)...)
	r.reader = ethtool.New(r.Ethtool).Interface("eth0", nil)
	r.want(numbers{}, 6, true)
}

func TestShiftedNamesAreNotUsed(t *testing.T) {
	r := newRig(t, discards, "", "", "", "", "")
	r.want(numbers{}, 0, true)
}

func TestValuesKeepTheirNames(t *testing.T) {
	// The names move, and keep their count, before each call of a read in turn.
	for moveAt := range 2 {
		r := newRig(t, crc, discards)
		r.set(1, 1)
		r.want(numbers{crc: 1, discards: 1}, 2, false)
		calls := 0
		r.Before = func(fake.Request) {
			if calls++; calls > moveAt {
				r.list(discards, pause)
				r.set(1, 3)
			}
		}
		r.want(numbers{discards: 1, pause: 3}, 3, false)
	}
}

func TestZerosOfARefusal(t *testing.T) {
	r := newRig(t, traffic, noBuffer, crc)
	r.set(4e6, 7, 1)
	r.want(numbers{traffic: 4e6, noBuffer: 7, crc: 1}, 2, false)
	r.evidence.QueryTraffic = func() (counted, refused bool) { return true, false }
	r.set(0, 0)
	for range 2 {
		r.want(numbers{crc: 1}, 2, true)
	}
	r.set(5e6, 3) // the second has wrapped
	r.want(numbers{traffic: 5e6, noBuffer: 3, crc: 1}, 2, false)
	r.set(0, 0, 0) // cleared
	r.want(numbers{traffic: 0, noBuffer: 0, crc: 0}, 2, false)

	r.evidence = ethtool.Evidence{QueuesRefused: true, TrafficRefused: true, QueryTraffic: func() (counted, refused bool) { return false, true }}
	r.want(numbers{crc: 0}, 1, true)
	r.want(numbers{crc: 0}, 2, true)
}

func TestTrafficAloneIsCleared(t *testing.T) {
	r := newRig(t, traffic)
	r.set(4e6)
	r.want(numbers{traffic: 4e6}, 2, false)
	r.set(0)
	r.want(numbers{traffic: 0}, 2, false)
}

func TestNoCallFollowsOneThatTimedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, crc)
		r.Before = func(fake.Request) { time.Sleep(time.Minute) }
		if _, _, err := r.reader.Read(false, r.evidence); !errors.Is(err, unix.ETIMEDOUT) || len(r.Requests()) != 1 {
			t.Errorf("error %v", err)
		}
	})
}

func TestCountsPastTheBuffer(t *testing.T) {
	for cause, ioctl := range map[string]ethtool.Ioctl{
		"4294967295 statistics do not fit": func(string, []uint32) ([]byte, error) {
			return binary.NativeEndian.AppendUint32(make([]byte, 8), 1<<32-1), nil
		},
		"more than 131072 statistics": func(string, []uint32) ([]byte, error) { return nil, unix.EFAULT },
	} {
		if _, _, err := ethtool.New(ioctl).Interface("eth0", nil).Read(false, ethtool.Evidence{}); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("error %v, want %q", err, cause)
		}
	}
}
