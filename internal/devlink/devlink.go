// Package devlink reads a PCI function's health reporters over generic netlink.
// That needs no privilege and no firmware command.
package devlink

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/nlsocket"
)

// A Reporter is the state of one health reporter.
type Reporter struct {
	Name    string
	Healthy bool
	Errors  uint64
}

// A Client reads one function. It is not safe for concurrent use.
type Client struct {
	address string
	conn    io.ReadWriteCloser
	family  netlink.HeaderType
	// datagram has room for any reply that is asked for here.
	datagram [4096]byte
}

// New returns a Client for a PCI address. It opens its socket at the first read.
func New(address string) *Client { return &Client{address: address} }

// Close closes the socket until the next read.
func (c *Client) Close() {
	if c.conn != nil {
		_ = c.conn.Close() // nothing was written that could be lost
		c.conn = nil
	}
}

// Reporters returns those of the named reporters that the function has. It blocks
// while the card is being reset. They are asked for one by one, because before
// Linux 6.6 a dump would also wait for every other card.
func (c *Client) Reporters(names ...string) (reporters []Reporter, err error) {
	if err = c.connect(); err == nil {
		reporters, err = c.reporters(names)
	}
	if errors.Is(err, unix.ENOENT) { // a kernel without devlink
		return nil, nil
	} else if err != nil {
		c.Close()
		return nil, fmt.Errorf("read devlink's health reporters: %w", err)
	}
	return reporters, nil
}

func (c *Client) connect() (err error) {
	if c.conn == nil {
		if c.conn, err = nlsocket.Dial(unix.NETLINK_GENERIC); err != nil {
			return err
		}
	}
	if c.family != 0 {
		return nil
	}
	reply, err := c.request(unix.GENL_ID_CTRL, unix.CTRL_CMD_GETFAMILY, attribute{unix.CTRL_ATTR_FAMILY_NAME, unix.DEVLINK_GENL_NAME})
	if err != nil {
		return err
	}
	for reply.Next() {
		if reply.Type() == unix.CTRL_ATTR_FAMILY_ID {
			c.family = netlink.HeaderType(reply.Uint16())
		}
	}
	return reply.Err()
}

func (c *Client) reporters(names []string) (reporters []Reporter, _ error) {
	for _, name := range names {
		reply, err := c.request(c.family, unix.DEVLINK_CMD_HEALTH_REPORTER_GET,
			attribute{unix.DEVLINK_ATTR_BUS_NAME, "pci"}, attribute{unix.DEVLINK_ATTR_DEV_NAME, c.address}, attribute{unix.DEVLINK_ATTR_HEALTH_REPORTER_NAME, name})
		if errno, refused := errors.AsType[unix.Errno](err); refused && slices.Contains([]unix.Errno{unix.EINVAL, unix.ENODEV, unix.EOPNOTSUPP}, errno) {
			continue // there is no such reporter, or no such function in this namespace
		} else if err != nil {
			return nil, err
		}
		r := Reporter{Name: name}
		for reply.Next() {
			if reply.Type() == unix.DEVLINK_ATTR_HEALTH_REPORTER {
				reply.Nested(r.decode)
			}
		}
		if err := reply.Err(); err != nil {
			return nil, err
		}
		reporters = append(reporters, r)
	}
	return reporters, nil
}

func (r *Reporter) decode(attributes *netlink.AttributeDecoder) error {
	for attributes.Next() {
		switch attributes.Type() {
		case unix.DEVLINK_ATTR_HEALTH_REPORTER_STATE:
			r.Healthy = attributes.Uint8() == 0
		case unix.DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT:
			r.Errors = attributes.Uint64()
		}
	}
	return nil
}

type attribute struct {
	typ   uint16
	value string
}

// request sends a command, and returns the attributes of its one reply. They are valid
// until the next request.
func (c *Client) request(family netlink.HeaderType, command byte, attributes ...attribute) (*netlink.AttributeDecoder, error) {
	encoder := netlink.NewAttributeEncoder()
	for _, a := range attributes {
		encoder.String(a.typ, a.value)
	}
	data, err := encoder.Encode()
	if err != nil {
		return nil, err
	}
	const version, headers = 1, unix.NLMSG_HDRLEN + unix.GENL_HDRLEN
	request := netlink.Message{Data: append([]byte{command, version, 0, 0}, data...),
		Header: netlink.Header{Length: uint32(headers + len(data)), Type: family, Flags: netlink.Request}}
	if data, err = request.MarshalBinary(); err == nil {
		_, err = c.conn.Write(data)
	}
	if err != nil {
		return nil, err
	}
	n, err := c.conn.Read(c.datagram[:])
	if err != nil {
		return nil, err
	}
	var reply netlink.Message
	if err := reply.UnmarshalBinary(c.datagram[:n]); err != nil || n < headers {
		return nil, errors.New("malformed reply")
	}
	if reply.Header.Type == netlink.Error {
		return nil, unix.Errno(-binary.NativeEndian.Uint32(reply.Data))
	}
	return netlink.NewAttributeDecoder(reply.Data[unix.GENL_HDRLEN:])
}
