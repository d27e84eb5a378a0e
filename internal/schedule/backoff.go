package schedule

import "time"

// A RetryPolicy makes the wait grow with the age of a failure, not with the
// number of tries, so a short failure ends quickly however often it is scraped.
type RetryPolicy struct {
	Min, Max time.Duration
	// Factor is the wait as a share of the time since the first failure.
	Factor float64
}

// Each refused firmware command writes to the kernel log. A whole port usually
// recovers soon, while a single file or interface usually stays refused.
var (
	RetrySoon   = RetryPolicy{Min: 500 * time.Millisecond, Max: 2 * time.Minute, Factor: 0.5}
	RetryRarely = RetryPolicy{Min: 2 * time.Second, Max: 15 * time.Minute, Factor: 2}
)

// A Backoff remembers a run of failures. Its zero value has none.
type Backoff struct {
	since, until time.Time
	err          error
}

// Try calls f unless a wait is running, and then returns f's last error.
func (b *Backoff) Try(p RetryPolicy, now time.Time, f func() error) error {
	if b.err != nil && now.Before(b.until) {
		return b.err
	}
	if b.err == nil {
		b.since = now
	}
	if b.err = f(); b.err != nil {
		wait := time.Duration(float64(now.Sub(b.since)) * p.Factor)
		b.until = now.Add(min(max(wait, p.Min), p.Max))
	}
	return b.err
}

// Err returns the error of the last try.
func (b *Backoff) Err() error { return b.err }
