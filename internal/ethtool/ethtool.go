// Package ethtool reads a chosen few of an interface's driver statistics,
// which only the SIOCETHTOOL ioctl gives.
package ethtool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/checked"
)

const (
	// MaxStatistics is several times what mlx5 has been seen to list.
	MaxStatistics = 1 << 17

	nameSize  = 32 // ETH_GSTRING_LEN
	valueSize = 8
	statsSet  = 1 // ETH_SS_STATS
	maxTables = 8
	maxTries  = 3
)

// An Ioctl sends the request at the start of a buffer to an interface, and
// returns that buffer, which is valid until the next call.
type Ioctl func(netdev string, request []uint32) ([]byte, error)

// A Client reads statistics. Each call holds the RTNL lock and can block on
// it without limit. It is not safe for concurrent use.
type Client struct {
	ioctl  Ioctl
	wanted func(name string) bool
	// tables are the latest distinct name lists, which interfaces share.
	tables []*Table
}

// New returns a Client for the statistics that wanted accepts.
func New(ioctl Ioctl, wanted func(name string) bool) *Client {
	return &Client{ioctl: ioctl, wanted: wanted}
}

// A Table is an interface's list of names, and where the wanted ones stand.
type Table struct {
	// Names are the wanted names. They are shared and must not be modified.
	Names     []string
	positions []int
	raw       []byte
}

// Read returns the wanted statistics of an interface and their table. last is
// the table of the previous read, or nil.
//
// A change of settings can move the names and keep their count, as with PFC on
// another priority. So values count only between two equal listings, of which
// last is the first.
func (c *Client) Read(netdev string, last *Table) (*Table, []uint64, error) {
	for range maxTries {
		var values []uint64
		if last != nil {
			raw, err := c.array(netdev, valueSize, unix.ETHTOOL_GSTATS, 0)
			if err != nil {
				return nil, nil, err
			}
			values = last.pick(raw)
		}
		raw, err := c.array(netdev, nameSize, unix.ETHTOOL_GSTRINGS, statsSet, 0)
		if err != nil {
			return nil, nil, err
		}
		if values != nil && bytes.Equal(raw, last.raw) {
			return last, values, nil
		}
		last = c.table(raw)
	}
	return nil, nil, fmt.Errorf("ethtool %s: the names changed during each of %d reads", netdev, maxTries)
}

// array makes a request whose last word the kernel replaces with a count, and
// returns the items that follow it.
func (c *Client) array(netdev string, itemSize uint64, request ...uint32) ([]byte, error) {
	reply, err := c.ioctl(netdev, request)
	if errors.Is(err, unix.EFAULT) {
		err = fmt.Errorf("more than %d statistics", MaxStatistics)
	}
	if err != nil {
		return nil, fmt.Errorf("ethtool %s: %w", netdev, err)
	}
	items := reply[4*len(request):]
	count := binary.NativeEndian.Uint32(reply[4*(len(request)-1):])
	size, err := checked.Mul(uint64(count), itemSize)
	if err != nil || size > uint64(len(items)) {
		return nil, fmt.Errorf("ethtool %s: %d statistics do not fit a buffer of %d bytes", netdev, count, len(items))
	}
	return items[:size], nil
}

// pick returns the wanted values, or nil if raw has another count than t.
func (t *Table) pick(raw []byte) []uint64 {
	if len(raw)/valueSize != len(t.raw)/nameSize {
		return nil
	}
	values := make([]uint64, len(t.positions))
	for i, position := range t.positions {
		values[i] = binary.NativeEndian.Uint64(raw[position*valueSize:])
	}
	return values
}

func (c *Client) table(raw []byte) *Table {
	for _, t := range c.tables {
		if bytes.Equal(t.raw, raw) {
			return t
		}
	}
	t := &Table{raw: bytes.Clone(raw)}
	for position := range len(raw) / nameSize {
		// A name that fills its slot has no terminator, and ends with the slot.
		name := unix.ByteSliceToString(raw[position*nameSize:][:nameSize])
		if c.wanted(name) && !slices.Contains(t.Names, name) {
			t.Names = append(t.Names, name)
			t.positions = append(t.positions, position)
		}
	}
	c.tables = append([]*Table{t}, c.tables[:min(len(c.tables), maxTables-1)]...)
	return t
}
