// Package ethtool reads the driver statistics that the catalogue knows, which
// only the SIOCETHTOOL ioctl gives.
//
// mlx5 answers that ioctl with about 43 firmware commands, and reports success
// whatever becomes of them. When one is refused, the values are old, or zero, or
// five places away from their names. An [Interface] detects the last two.
package ethtool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/memo"
	"github.com/rdmastatd/rdmastatd/internal/schedule"
)

const (
	// Commands is about how many firmware commands a read takes on mlx5.
	Commands = 43
	// maxStatistics is several times what mlx5 has been seen to list.
	maxStatistics = 1 << 17

	nameSize  = 32 // ETH_GSTRING_LEN
	valueSize = 8
	statsSet  = 1 // ETH_SS_STATS
)

// An Ioctl sends the request at the start of a buffer to an interface, and
// returns that buffer, which is valid until the next call.
type Ioctl func(netdev string, request []uint32) ([]byte, error)

// A Client makes ethtool calls. Each holds the RTNL lock and can block on it
// without limit. It is not safe for concurrent use.
type Client struct {
	ioctl Ioctl
	// tables are shared between interfaces.
	tables memo.Cache[*table]
}

// New returns a Client.
func New(ioctl Ioctl) *Client { return &Client{ioctl: ioctl} }

// AwaitLock makes a call that needs the RTNL lock and no firmware. After it, a
// slow call can be blamed on the card and not on another holder of the lock.
func (c *Client) AwaitLock(netdev string) {
	_, _ = c.ioctl(netdev, []uint32{unix.ETHTOOL_GMSGLVL, 0}) // the next call reports any failure
}

// Speed returns an interface's speed in Mb/s, or 0 if it is unknown. The sysfs
// file with the same value spins for as long as the RTNL lock is held.
func (c *Client) Speed(netdev string) (uint32, error) {
	// These are the size of struct ethtool_cmd, and the places of its speed's halves.
	const words, lowAt, highAt = 11, 12, 28
	reply, err := c.call(netdev, append([]uint32{unix.ETHTOOL_GSET}, make([]uint32, words-1)...))
	if err != nil {
		return 0, err
	}
	speed := uint32(binary.NativeEndian.Uint16(reply[highAt:]))<<16 | uint32(binary.NativeEndian.Uint16(reply[lowAt:]))
	if int32(speed) == unix.SPEED_UNKNOWN {
		return 0, nil
	}
	return speed, nil
}

func (c *Client) call(netdev string, request []uint32) ([]byte, error) {
	began := time.Now()
	reply, err := c.ioctl(netdev, request)
	switch {
	case errors.Is(err, unix.EFAULT):
		err = fmt.Errorf("more than %d statistics", maxStatistics)
	case err == nil && time.Since(began) > schedule.TimedOutAfter:
		// The reply cannot be trusted, and a further call would time out as well.
		err = unix.ETIMEDOUT
	}
	if err != nil {
		return nil, fmt.Errorf("ethtool %s: %w", netdev, err)
	}
	return reply, nil
}

// array makes a request whose last word the kernel replaces with a count, and
// returns the items that follow it.
func (c *Client) array(netdev string, itemSize uint64, request ...uint32) ([]byte, error) {
	reply, err := c.call(netdev, request)
	if err != nil {
		return nil, err
	}
	items := reply[4*len(request):]
	count := binary.NativeEndian.Uint32(reply[4*(len(request)-1):])
	size := uint64(count) * itemSize
	if size > uint64(len(items)) {
		return nil, fmt.Errorf("ethtool %s: %d statistics do not fit a buffer of %d bytes", netdev, count, len(items))
	}
	return items[:size], nil
}

// values returns all of an interface's statistics, in the space of buffer.
func (c *Client) values(netdev string, buffer []uint64) ([]uint64, error) {
	raw, err := c.array(netdev, valueSize, unix.ETHTOOL_GSTATS, 0)
	values := slices.Grow(buffer[:0], len(raw)/valueSize)
	for ; len(raw) > 0; raw = raw[valueSize:] {
		values = append(values, binary.NativeEndian.Uint64(raw))
	}
	return values, err
}

// A table is an interface's list of names, and where the known ones stand.
type table struct {
	raw []byte
	// names are the known names, and positions their places in the list.
	names     []string
	positions []int
	// gauges are the positions of the values that can fall, and errorCounts of those
	// that count errors.
	gauges, errorCounts []int
}

func (t *table) size() int { return len(t.raw) / nameSize }

// names lists an interface's statistics. Equal lists give the same table.
func (c *Client) names(netdev string) (*table, error) {
	raw, err := c.array(netdev, nameSize, unix.ETHTOOL_GSTRINGS, statsSet, 0)
	if err != nil {
		return nil, err
	}
	return c.tables.Get(func(t *table) bool { return bytes.Equal(t.raw, raw) }, func() *table { return newTable(raw) }), nil
}

func newTable(raw []byte) *table {
	t := &table{raw: bytes.Clone(raw)}
	for position := range t.size() {
		// A name that fills its slot has no terminator, and ends with the slot.
		name := unix.ByteSliceToString(raw[position*nameSize:][:nameSize])
		if s, known := catalog.LookupEthtool(name); known && !slices.Contains(t.names, name) {
			t.names, t.positions = append(t.names, name), append(t.positions, position)
			if s.Gauge {
				t.gauges = append(t.gauges, position)
			} else if s.Class.IsError() {
				t.errorCounts = append(t.errorCounts, position)
			}
		}
	}
	return t
}

// isShifted reports whether the driver left out a priority's pause counters
// after it had counted them, so that the list ends in that many blank names.
func (t *table) isShifted() bool {
	const pauseCounters = 5
	blank := (len(t.raw) - len(bytes.TrimRight(t.raw, "\x00"))) / nameSize
	return blank > 0 && blank%pauseCounters == 0
}
