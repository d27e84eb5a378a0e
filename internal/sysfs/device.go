package sysfs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Function is the bus function behind a device. A software device has none.
type Function struct {
	// Address is the function's name on its bus: for PCI, "0000:1a:00.1".
	Address string
	// Parent is the address of the physical function behind a virtual function or
	// subfunction, if this host has it.
	Parent string
	// Virtual marks a virtual function or subfunction, also inside a guest.
	Virtual bool
	// Physical marks a function that can have virtual ones.
	Physical bool
}

const mellanox = "0x15b3"

// SubfunctionPrefix begins the address of an mlx5 subfunction.
const SubfunctionPrefix = "mlx5_core.sf."

// mlx5VFs are the PCI device ids of mlx5's virtual functions. Inside a guest
// nothing else tells one from a physical function.
var mlx5VFs = []string{"0x1012", "0x1014", "0x1016", "0x1018", "0x101a", "0x101c", "0x101e", "0xa2d3"}

// Function describes the function behind a device without touching the device.
func (s FS) Function(device string) Function {
	dir := s.class() + "/" + device + "/device"
	f := Function{Address: linkName(dir), Parent: linkName(dir + "/physfn")}
	if strings.HasPrefix(f.Address, SubfunctionPrefix) {
		path, _ := filepath.EvalSymlinks(dir)
		f.Parent = filepath.Base(filepath.Dir(path))
	}
	f.Virtual = f.Parent != "" || attribute(dir+"/vendor") == mellanox && slices.Contains(mlx5VFs, attribute(dir+"/device"))
	f.Physical = !f.Virtual && exists(dir+"/sriov_totalvfs")
	return f
}

// Driver returns the name of the driver of a device's function, if it has one.
func (s FS) Driver(device string) string {
	return linkName(s.class() + "/" + device + "/device/driver")
}

// BoardID returns a device's board id, which only some drivers give.
func (s FS) BoardID(device string) string { return attribute(s.class() + "/" + device + "/board_id") }

func exists(path string) bool { return unix.Access(path, unix.F_OK) == nil }

// linkName returns the last element of a link's target, or "" without a link.
func linkName(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

// attribute returns the text of a file that not every device has.
func attribute(path string) string {
	value, _ := (&File{path: path}).Text()
	return value
}
