package rdmanl

import (
	"errors"
	"os"
	"syscall"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// A Conn carries requests to the kernel, or to a test's stand-in for it.
type Conn interface {
	// Send sends a request and returns it with its sequence number.
	Send(netlink.Message) (netlink.Message, error)
	// Read reads one datagram.
	Read(datagram []byte) (int, error)
	Close() error
}

// socket reads datagrams itself because netlink.Conn drains a dump that its
// caller leaves, and an endless dump never drains.
type socket struct {
	*netlink.Conn
	raw syscall.RawConn
}

// DialKernel opens a NETLINK_RDMA socket.
func DialKernel() (Conn, error) {
	conn, err := netlink.Dial(unix.NETLINK_RDMA, nil)
	if err != nil {
		return nil, err
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return socket{conn, raw}, nil
}

// Read never waits for readiness: the kernel queues each datagram during the
// system call before, so one that is not there will not come.
func (s socket) Read(datagram []byte) (n int, err error) {
	if closed := s.raw.Control(func(fd uintptr) { n, err = unix.Read(int(fd), datagram) }); closed != nil {
		return 0, closed
	}
	return n, os.NewSyscallError("read", err)
}
