// Package devlink reads a PCI function's health reporters over generic netlink.
// That needs no privilege and no firmware command.
package devlink

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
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
	conn    *netlink.Conn
	family  netlink.HeaderType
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
		if c.conn, err = netlink.Dial(unix.NETLINK_GENERIC, nil); err != nil {
			return err
		}
	}
	if c.family != 0 {
		return nil
	}
	reply, err := c.request(unix.GENL_ID_CTRL, unix.CTRL_CMD_GETFAMILY, map[uint16]string{unix.CTRL_ATTR_FAMILY_NAME: unix.DEVLINK_GENL_NAME})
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
		reply, err := c.request(c.family, unix.DEVLINK_CMD_HEALTH_REPORTER_GET, map[uint16]string{
			unix.DEVLINK_ATTR_BUS_NAME: "pci", unix.DEVLINK_ATTR_DEV_NAME: c.address, unix.DEVLINK_ATTR_HEALTH_REPORTER_NAME: name,
		})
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

// request sends a command whose attributes are all strings, and returns the
// attributes of its one reply.
func (c *Client) request(family netlink.HeaderType, command byte, attributes map[uint16]string) (*netlink.AttributeDecoder, error) {
	encoder := netlink.NewAttributeEncoder()
	for typ, value := range attributes {
		encoder.String(typ, value)
	}
	data, err := encoder.Encode()
	if err != nil {
		return nil, err
	}
	const version = 1
	replies, err := c.conn.Execute(netlink.Message{
		Header: netlink.Header{Type: family, Flags: netlink.Request}, Data: append([]byte{command, version, 0, 0}, data...),
	})
	if err != nil {
		return nil, err
	}
	if len(replies) != 1 || len(replies[0].Data) < unix.GENL_HDRLEN {
		return nil, errors.New("malformed reply")
	}
	return netlink.NewAttributeDecoder(replies[0].Data[unix.GENL_HDRLEN:])
}
