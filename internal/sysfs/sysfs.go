// Package sysfs reads what RDMA netlink does not have: the list of devices
// with their registrations and parents, and the files of each port.
//
// It calls the kernel directly, because os.Open offers each file to the
// poller, which doubles the system calls of a read.
package sysfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An FS is a mounted sysfs, named by its root.
type FS string

// Host is the usual mount.
const Host FS = "/sys"

func (s FS) class() string { return string(s) + "/class/infiniband" }

// An Entry is a name in a directory.
type Entry struct {
	Name string
	// Inode, for a device, changes with each registration and survives a rename.
	Inode uint64
}

// Devices lists the RDMA devices. A host without RDMA has none.
func (s FS) Devices() ([]Entry, error) { return list(s.class()) }

// Inode returns the inode of the device that has this name now.
func (s FS) Inode(device string) (uint64, error) {
	var stat unix.Stat_t
	path := s.class() + "/" + device
	err := unix.Lstat(path, &stat)
	return stat.Ino, pathError("stat", path, err)
}

var listBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// list returns the entries of a directory, or none if it does not exist.
func list(dir string) ([]Entry, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil, nil
	} else if err != nil {
		return nil, pathError("open", dir, err)
	}
	defer closeFD(fd)
	buffer := listBuffers.Get().(*[16 << 10]byte)
	defer listBuffers.Put(buffer)

	var entries []Entry
	for {
		n, err := unix.Getdents(fd, buffer[:])
		if err != nil || n == 0 {
			return entries, pathError("list", dir, err)
		}
		for b := buffer[:n]; len(b) > 0; {
			size := binary.NativeEndian.Uint16(b[unsafe.Offsetof(unix.Dirent{}.Reclen):])
			name, _, _ := bytes.Cut(b[unsafe.Offsetof(unix.Dirent{}.Name):size], []byte{0})
			if string(name) != "." && string(name) != ".." {
				entries = append(entries, Entry{Name: string(name), Inode: binary.NativeEndian.Uint64(b)})
			}
			b = b[size:]
		}
	}
}

// names returns the sorted names in a directory, or none if it does not exist.
func names(dir string) ([]string, error) {
	entries, err := list(dir)
	var sorted []string
	for _, e := range entries {
		sorted = append(sorted, e.Name)
	}
	slices.Sort(sorted)
	return sorted, err
}

// closeFD closes a descriptor that was only read, which cannot lose data.
func closeFD(fd int) { _ = unix.Close(fd) }

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
