package sysfs

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rdmastatd/rdmastatd/internal/release"
)

// A Rate is the content of a port's rate file, such as "400 Gb/sec (4X NDR)".
type Rate struct {
	// Speed is the text before the bracket, and BytesPerSecond its value. That is
	// 0 if the text gives none.
	Speed          string
	BytesPerSecond float64
	// Width is the number of lanes, as "4X", and Lane the name of their speed.
	Width, Lane string
}

// ParseRate parses a rate file.
func ParseRate(text string) (r Rate) {
	var mode string
	r.Speed, mode, _ = strings.Cut(text, " (")
	r.Width, r.Lane, _ = strings.Cut(strings.TrimSuffix(mode, ")"), " ")
	gigabits, err := strconv.ParseFloat(strings.TrimSuffix(r.Speed, " Gb/sec"), 64)
	if err == nil && gigabits > 0 && gigabits < math.MaxUint32 {
		r.BytesPerSecond = gigabits * 1e9 / 8
	}
	return r
}

// HasFallbackLane reports whether the lanes have the slowest speed, which ib_core
// also shows for any that it has no name for. Old kernels leave that name out.
func (r Rate) HasFallbackLane() bool { return r.Lane == "SDR" || r.Lane == "" && r.Width != "" }

// IsFallbackMode reports whether the rate is 40 Gb/s, which mlx5 also gives for
// any Ethernet link mode that it does not know.
func (r Rate) IsFallbackMode() bool { return r.Width == "4X" && r.Lane == "QDR" }

// The PCI ids of the InfiniBand cards with NDR lanes (ConnectX-7, BlueField-3),
// and with XDR lanes or better (ConnectX-8 and 9, BlueField-4).
var (
	ndrCards = []string{"0x1021", "0xa2dc"}
	xdrCards = []string{"0x1023", "0x1025", "0xa2df"}
)

// NamesEveryLane reports whether a kernel is known to have a name for each lane
// speed of an mlx5 card. If it has, SDR is the link's real speed. Only the
// version can tell, because both cases read the same.
func (s FS) NamesEveryLane(device string, kernel release.Kernel) bool {
	switch id := attribute(s.class() + "/" + device + "/device/device"); {
	case slices.Contains(xdrCards, id):
		return kernel.AtLeast(6, 7, 0)
	case slices.Contains(ndrCards, id), id == "0x101e": // any newer card's virtual function
		return kernel.AtLeast(5, 11, 0)
	}
	return true
}
