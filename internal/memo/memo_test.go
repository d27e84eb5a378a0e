package memo

import "testing"

func TestKeepsOnlyTheLatest(t *testing.T) {
	var cache Cache[int]
	created := 0
	get := func(key int) {
		if got := cache.Get(func(v int) bool { return v == key }, func() int { created++; return key }); got != key {
			t.Errorf("Get(%d) = %d", key, got)
		}
	}
	for key := range size + 1 {
		get(key)
	}
	get(1) // the oldest that is kept
	get(0)
	if created != size+2 {
		t.Errorf("%d values were created, want %d", created, size+2)
	}
}
