package text

import "fmt"

// Count returns a number with its noun: "1 port", "2 ports".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Bytes returns a size in decimal units: "512 B", "1.50 GB".
func Bytes(n uint64) string {
	size, prefixes := float64(n), "kMGTPE"
	if size < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	for size /= 1000; size >= 999.995; size /= 1000 {
		prefixes = prefixes[1:]
	}
	return fmt.Sprintf("%.2f %cB", size, prefixes[0])
}

// Percent writes a share as a percentage, without the sign.
func Percent(share float64) string { return fmt.Sprintf("%.1f", 100*share) }

// Compact writes a number in at most 6 characters: "0", "12.0", "1.5k".
func Compact(n float64) string {
	prefix := ""
	for _, next := range []string{"k", "M", "G", "T", "P", "E"} {
		if n >= 999.95 {
			n, prefix = n/1000, next
		}
	}
	if n == 0 {
		return "0"
	}
	return fmt.Sprintf("%.1f%s", n, prefix)
}
