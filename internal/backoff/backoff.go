// Package backoff spaces out the retries of something that keeps failing.
package backoff

import "time"

// A Policy makes the wait grow with the age of a failure, not with the number
// of tries, so a short failure ends quickly however often it is scraped.
type Policy struct {
	Min, Max time.Duration
	// Factor is the wait as a share of the time since the first failure.
	Factor float64
}

// A State remembers a run of failures. Its zero value has none.
type State struct {
	since, until time.Time
	err          error
}

// Try calls f unless a wait is running, and then returns f's last error.
func (s *State) Try(p Policy, now time.Time, f func() error) error {
	if s.err != nil && now.Before(s.until) {
		return s.err
	}
	if s.err == nil {
		s.since = now
	}
	if s.err = f(); s.err != nil {
		wait := time.Duration(float64(now.Sub(s.since)) * p.Factor)
		s.until = now.Add(min(max(wait, p.Min), p.Max))
	}
	return s.err
}

// Err returns the error of the last try.
func (s *State) Err() error { return s.err }
