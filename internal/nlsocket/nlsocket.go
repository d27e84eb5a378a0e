// Package nlsocket is a netlink socket that Go's poller does not watch. The kernel
// queues each reply during the system call before, so there is never anything to
// wait for, and the poller would wake a thread for every one.
//
// netlink.Conn also reads the rest of any dump that its caller abandons, which
// would take for ever on a dump that never ends.
package nlsocket

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

type socket int

// Dial opens a socket for a netlink protocol. Each Read returns one datagram, and
// fails if there is none.
func Dial(protocol int) (io.ReadWriteCloser, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	return socket(fd), nil
}

func (s socket) Write(request []byte) (int, error) {
	n, err := unix.Write(int(s), request)
	return max(n, 0), os.NewSyscallError("write", err)
}

func (s socket) Read(datagram []byte) (int, error) {
	n, err := unix.Read(int(s), datagram)
	return max(n, 0), os.NewSyscallError("read", err)
}

func (s socket) Close() error { return os.NewSyscallError("close", unix.Close(int(s))) }
