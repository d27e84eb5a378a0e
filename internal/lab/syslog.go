package lab

import (
	"io"
	"net"
	"os"
	"regexp"
	"testing"
)

// A SystemLog collects what programs send to /dev/log.
type SystemLog struct {
	t   testing.TB
	log lockedBuffer
}

// Syslog is the guest's syslog daemon until the test ends.
func Syslog(t testing.TB) *SystemLog {
	const path = "/dev/log"
	conn, err := net.ListenPacket("unixgram", path)
	Must(t, err)
	t.Cleanup(func() { _, _ = conn.Close(), os.Remove(path) })
	s := &SystemLog{t: t}
	go func() {
		for message := make([]byte, 1<<16); ; {
			n, _, err := conn.ReadFrom(message)
			if err != nil {
				return
			}
			_, _ = io.WriteString(&s.log, string(message[:n])+"\n")
		}
	}()
	return s
}

// Await waits for a message that matches a regular expression.
func (s *SystemLog) Await(pattern string) {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	Eventually(s.t, "syslog has "+pattern, func() bool {
		s.log.mu.Lock()
		defer s.log.mu.Unlock()
		return wanted.Match(s.log.buffer.Bytes())
	})
}
