package exporter

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxIdleConnections limits the connections with no request in progress. Each
// takes about 20 KiB.
const maxIdleConnections = 256

// idleConnections closes the oldest idle connection when there are too many.
// Refusing new ones instead would let idle clients lock Prometheus out.
type idleConnections struct {
	mu          sync.Mutex
	oldestFirst []net.Conn
}

// track is an [http.Server.ConnState].
func (c *idleConnections) track(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // closing a TLS connection can block on the client
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.oldestFirst, conn); i >= 0 {
		c.oldestFirst = slices.Delete(c.oldestFirst, i, i+1)
	}
	if state == http.StateNew || state == http.StateIdle {
		c.oldestFirst = append(c.oldestFirst, conn)
	}
	if len(c.oldestFirst) > maxIdleConnections {
		_ = c.oldestFirst[0].Close()
		c.oldestFirst = slices.Delete(c.oldestFirst, 0, 1)
	}
}
