package schedule

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestWaitsGrowWithTheFailure(t *testing.T) {
	policy, refused := RetryPolicy{Min: 2 * time.Second, Max: 40 * time.Second, Factor: 2}, errors.New("refused")
	var s Backoff
	var tries []int
	for second := range 140 {
		failing := second < 100 || second >= 135
		err := s.Try(policy, time.Unix(int64(second), 0), func() error {
			if tries = append(tries, second); failing {
				return refused
			}
			return nil
		})
		if (err == nil) != (second == 134) {
			t.Errorf("at %d s the error is %v", second, err)
		}
	}
	if want := []int{0, 2, 6, 18, 54, 94, 134, 135, 137}; !slices.Equal(tries, want) {
		t.Errorf("tries at %v, want %v", tries, want)
	}
}
