package rdmanl

import (
	"errors"
	"io"
	"os"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// A Conn carries datagrams to and from the kernel, or a test's stand-in for it.
type Conn = io.ReadWriteCloser

// A socket is a descriptor that Go's poller does not watch. The kernel queues
// each reply during the system call before, so there is never anything to wait
// for, and the poller would wake a thread for every one.
//
// It also spares netlink.Conn's way of draining a dump that its caller leaves:
// an endless dump never drains.
type socket int

// DialKernel opens a NETLINK_RDMA socket.
func DialKernel() (Conn, error) {
	conn, err := netlink.Dial(unix.NETLINK_RDMA, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }() // the duplicate keeps the socket open
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	var duplicate int
	closed := raw.Control(func(fd uintptr) { duplicate, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err = errors.Join(closed, os.NewSyscallError("fcntl", err)); err != nil {
		return nil, err
	}
	return socket(duplicate), nil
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
