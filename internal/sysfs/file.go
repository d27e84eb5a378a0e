package sysfs

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// ErrNotNumber matches the error for a file with text, such as "N/A (no PMA)",
// where a number belongs.
var ErrNotNumber = errors.New("not a number")

// maxValue is more than any attribute read here holds.
const maxValue = 256

// kept counts the files that stay open. They may take three quarters of the
// descriptor limit, so that a large host leaves room for sockets.
var (
	kept    atomic.Uint64
	maxKept = sync.OnceValue(func() uint64 {
		var limit unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // 0 keeps none
		return limit.Cur / 4 * 3
	})
)

// A File is one attribute. Each read asks the kernel anew. An open one pins
// neither the device nor its module. It is not safe for concurrent use.
type File struct {
	path string
	keep bool
	open bool
	fd   int
}

// Text returns the file's contents without surrounding space.
func (f *File) Text() (string, error) {
	var buffer [maxValue]byte
	value, err := f.read(buffer[:])
	return string(value), err
}

// Uint returns the number in the file.
func (f *File) Uint() (uint64, error) {
	var buffer [maxValue]byte
	value, err := f.read(buffer[:])
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(string(value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("read %s: %q is %w of at most 64 bits", f.path, string(value), ErrNotNumber)
	}
	return n, nil
}

func (f *File) read(buffer []byte) ([]byte, error) {
	if !f.open {
		fd, err := unix.Open(f.path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, pathError("open", f.path, err)
		}
		f.fd, f.open = fd, true
		if kept.Add(1) > maxKept() || !f.keep {
			defer f.Close()
		}
	}
	n, err := unix.Pread(f.fd, buffer, 0)
	if err != nil {
		return nil, pathError("read", f.path, err)
	}
	return bytes.TrimSpace(buffer[:n]), nil
}

// Close closes the file until its next read.
func (f *File) Close() {
	if f.open {
		closeFD(f.fd)
		f.open = false
		kept.Add(^uint64(0))
	}
}
