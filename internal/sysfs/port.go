package sysfs

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Port is the directory of one port, under the name that its device had.
type Port struct {
	dir  string
	keep bool
}

// Ports returns the numbers of a device's ports, in order.
func (s FS) Ports(device string) ([]uint32, error) {
	entries, err := list(s.class() + "/" + device + "/ports")
	var numbers []uint32
	for _, e := range entries {
		if n, err := strconv.ParseUint(e.Name, 10, 32); err == nil {
			numbers = append(numbers, uint32(n))
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// Port returns a port's directory. With keep, its files stay open between reads.
func (s FS) Port(device string, port uint32, keep bool) Port {
	return Port{dir: s.class() + "/" + device + "/ports/" + strconv.Itoa(int(port)) + "/", keep: keep}
}

// Names lists a subdirectory, which may be absent, without reading a value.
func (p Port) Names(subdirectory string) ([]string, error) { return names(p.dir + subdirectory) }

// File returns the file at a path within the port.
func (p Port) File(path string) *File { return &File{path: p.dir + path, keep: p.keep} }

// ParseRate reads a rate file's "400 Gb/sec (4X NDR)". It returns the text
// before the bracket and its bytes per second, which are 0 if it gives none.
func ParseRate(text string) (speed string, bytesPerSecond float64) {
	speed, _, _ = strings.Cut(text, " (")
	number, _ := strings.CutSuffix(speed, " Gb/sec")
	gigabits, err := strconv.ParseFloat(number, 64)
	if err != nil || !(gigabits > 0 && gigabits < math.MaxUint32) {
		return speed, 0
	}
	return speed, gigabits * 1e9 / 8
}
