package main

import (
	"os"
	"time"

	"golang.org/x/term"

	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/internal/top"
)

func showTop(c *config.Config) error {
	read := c.Read.ForComparing()
	// Values that fall are still confirmed. Doing so for errors too would slow every
	// refresh while a link is bad.
	read.Repeated, read.ConfirmEthtool = true, false
	interactive := term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb"
	// The owners are behind a key, and it is the user's own terminal.
	read.Owners = read.Owners || interactive
	p, err := probe.Start(read)
	if err != nil {
		return err
	}
	defer p.Close()

	// After the first read the timeout is short, so that a hung device delays the table
	// only a little. It grows with the host, because ethtool reads one device at a time.
	const timePerDevice = 30 * time.Millisecond
	timeout := read.Timeout
	feed := top.Feed{Interval: c.Top.Interval, MaxOwners: read.Limits().Max, Expect: c.Check.Expect, Read: func() (snapshot.Snapshot, error) {
		s, err := p.Read(time.Now().Add(timeout))
		timeout = min(read.Timeout, max(c.Top.Interval, time.Second+time.Duration(len(s.Readings))*timePerDevice))
		return s, err
	}}
	if interactive {
		return top.Show(feed)
	}
	return top.Print(os.Stdout, feed, c.Top.Count)
}
