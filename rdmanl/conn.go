package rdmanl

import (
	"io"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/nlsocket"
)

// A Conn carries datagrams to and from the kernel, or a test's stand-in for it.
type Conn = io.ReadWriteCloser

// DialKernel opens a NETLINK_RDMA socket.
func DialKernel() (Conn, error) { return nlsocket.Dial(unix.NETLINK_RDMA) }
