package counters

import (
	"time"

	"github.com/rdmastatd/rdmastatd/rdmanl"
)

const (
	// ParallelReads is how many devices of a Host are read at once, which bounds
	// its threads and sockets.
	ParallelReads = 8
	// slowRead is when a read stops counting against ParallelReads, so that
	// hung devices do not starve the others.
	slowRead = 100 * time.Millisecond
)

// turns admits a few reads at a time. A finished read hands its socket to a
// waiting one or closes it, so none stays open between reads.
type turns struct {
	dial     func() (rdmanl.Conn, error)
	taken    chan struct{}
	handover chan *rdmanl.Client
}

func newTurns(dial func() (rdmanl.Conn, error)) turns {
	return turns{dial: dial, taken: make(chan struct{}, ParallelReads), handover: make(chan *rdmanl.Client)}
}

func (t turns) do(read func(*rdmanl.Client)) {
	var client *rdmanl.Client
	select {
	case client = <-t.handover:
	case t.taken <- struct{}{}:
		client = rdmanl.New(t.dial)
	}
	slow := time.AfterFunc(slowRead, func() { <-t.taken })
	read(client)
	if slow.Stop() {
		select {
		case t.handover <- client:
			return
		default:
			<-t.taken
		}
	}
	_ = client.Close() // nothing was written that could be lost
}
