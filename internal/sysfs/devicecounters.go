package sysfs

import (
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// Lifespan outlasts the 10 ms, rounded up to clock ticks, for which the files in
// hw_counters/ repeat the values of any reader's last query.
const Lifespan = 20 * time.Millisecond

// mlx5 queries all its counters for any of these files, but the kernel keeps the
// answers only if it was the first counter's file.
const (
	firstCounter = "rx_write_requests"
	// keptFor is the least time for which it keeps them.
	keptFor = 7 * time.Millisecond
)

// DeviceCounters are the hardware counters that a device has as a whole, which
// mlx5 does in switchdev mode. They are not safe for concurrent use.
//
// Reading them crashes some kernels. See the caller for when it is safe.
type DeviceCounters struct {
	// Names are escaped, and sorted by [catalog.SortByPart].
	Names  []string
	files  []*File
	readAt time.Time
}

// DeviceCounters lists a device's own counters, without reading a value.
func (s FS) DeviceCounters(device string, keep bool) (*DeviceCounters, error) {
	dir := s.class() + "/" + device + "/hw_counters/"
	files, err := names(dir)
	files = slices.DeleteFunc(files, catalog.IsSetting)
	if i := slices.Index(files, firstCounter); i > 0 {
		files[0], files[i] = files[i], files[0]
	}
	catalog.SortByPart(files)
	c := &DeviceCounters{Names: text.EscapeNames(files)}
	for _, name := range files {
		c.files = append(c.files, &File{path: dir + name, keep: keep})
	}
	return c, err
}

// Read returns the value of each name.
func (c *DeviceCounters) Read() (values []uint64, err error) {
	time.Sleep(time.Until(c.readAt.Add(Lifespan)))
	defer func() { c.readAt = time.Now() }()
	began := time.Now()
	values = make([]uint64, len(c.files))
	for i, file := range c.files {
		// Once the answers have expired, each further file would query again. The
		// first counter's file renews them, and costs nothing before then.
		if i > 0 && time.Since(began) > keptFor {
			if _, err := c.files[0].Uint(); err != nil {
				return nil, err
			}
		}
		if values[i], err = file.Uint(); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Close closes the files that are kept open.
func (c *DeviceCounters) Close() {
	for _, file := range c.files {
		file.Close()
	}
}
