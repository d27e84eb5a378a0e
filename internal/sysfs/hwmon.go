package sysfs

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/text"
)

// limitLifetime is how long a sensor's limit is trusted. It changes when a
// transceiver is replaced.
const limitLifetime = 10 * time.Minute

// A Sensor is a temperature sensor. Each read of one of its files is a firmware
// command. It is not safe for concurrent use.
type Sensor struct {
	// Label is escaped text.
	Label           string
	input, critical *File
	limit           float64
	limitReadAt     time.Time
}

// Sensors lists a device's sensors. With keep, their files stay open.
func (s FS) Sensors(device string, keep bool) (sensors []*Sensor) {
	dir := s.class() + "/" + device + "/device/hwmon/"
	monitors, _ := names(dir) // it then has none
	for _, monitor := range monitors {
		files, _ := names(dir + monitor)
		for _, file := range files {
			if name, ok := strings.CutSuffix(file, "_input"); ok && strings.HasPrefix(name, "temp") {
				prefix := filepath.Join(dir, monitor, name)
				label := cmp.Or(text.Escape(attribute(prefix+"_label")), name)
				for _, other := range sensors {
					if other.Label == label {
						label += "/" + name
					}
				}
				sensors = append(sensors, &Sensor{Label: label, input: &File{path: prefix + "_input", keep: keep}, critical: &File{path: prefix + "_crit"}})
			}
		}
	}
	return sensors
}

// Read returns the temperature in degrees Celsius and the critical one, which is
// 0 if there is none.
func (s *Sensor) Read(now time.Time) (celsius, critical float64, err error) {
	if celsius, err = degrees(s.input); err != nil {
		return 0, 0, err
	}
	if now.Sub(s.limitReadAt) > limitLifetime || s.limit > 0 && celsius >= s.limit {
		if s.limit, err = degrees(s.critical); IsRefusal(err) {
			return 0, 0, err
		}
		s.limitReadAt = now
	}
	return celsius, s.limit, nil
}

func degrees(file *File) (float64, error) {
	content, err := file.Text()
	if err != nil {
		return 0, err
	}
	thousandths, err := strconv.ParseInt(content, 10, 64)
	return float64(thousandths) / 1000, err
}

// Close closes the file that is kept open.
func (s *Sensor) Close() { s.input.Close() }
