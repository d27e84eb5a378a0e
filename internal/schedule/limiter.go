package schedule

import (
	"io"
	"time"
)

// slowRead is when a read stops counting against a Limiter, so that hung
// devices do not starve the others.
const slowRead = 100 * time.Millisecond

// A Limiter admits a few reads at a time, and lends each a socket. A finished
// read hands its socket to a waiting one or closes it, so none stays open
// between reads.
type Limiter[S io.Closer] struct {
	open     func() S
	admitted chan struct{}
	handover chan S
}

// NewLimiter returns a Limiter for n reads at a time.
func NewLimiter[S io.Closer](n int, open func() S) Limiter[S] {
	return Limiter[S]{open: open, admitted: make(chan struct{}, n), handover: make(chan S)}
}

// Do waits for its turn and calls read.
func (l Limiter[S]) Do(read func(S)) {
	var socket S
	select {
	case socket = <-l.handover:
	case l.admitted <- struct{}{}:
		socket = l.open()
	}
	slow := time.AfterFunc(slowRead, func() { <-l.admitted })
	read(socket)
	if slow.Stop() {
		select {
		case l.handover <- socket:
			return
		default:
			<-l.admitted
		}
	}
	_ = socket.Close() // nothing was written that could be lost
}
