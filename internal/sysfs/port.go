package sysfs

import (
	"slices"
	"strconv"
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

// Has reports whether there is something at a path within the port.
func (p Port) Has(path string) bool { return exists(p.dir + path) }
