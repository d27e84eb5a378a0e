package counters

// An Adapter is the health of the card behind a device.
type Adapter struct {
	// PCIe are the links from the card's own up to the root port. A virtual
	// function has none.
	PCIe []PCIeLink `json:"pcie,omitempty"`
	// PCIeErrors are the function's counts of errors by severity.
	PCIeErrors Values     `json:"pcie_errors,omitzero"`
	Sensors    []Sensor   `json:"sensors,omitempty"`
	Reporters  []Reporter `json:"reporters,omitempty"`
}

// A PCIeLink is one link between a card and the processor. Speeds are in
// gigatransfers a second, and what is unknown is 0.
type PCIeLink struct {
	// Address is that of the link's lower end.
	Address string `json:"address"`
	// MaxSpeed and MaxWidth are what the lower end supports, and PeerSpeed and
	// PeerWidth what the upper end does.
	Speed     float64 `json:"speed"`
	MaxSpeed  float64 `json:"max_speed"`
	PeerSpeed float64 `json:"peer_speed,omitempty"`
	Width     int     `json:"width"`
	MaxWidth  int     `json:"max_width"`
	PeerWidth int     `json:"peer_width,omitempty"`
	// NoPeer says that no bridge is above the lower end, as in many guests.
	NoPeer bool `json:"no_peer,omitempty"`
}

// A Sensor is the temperature of the chip or of a transceiver.
type Sensor struct {
	Label   string  `json:"label"`
	Celsius float64 `json:"celsius"`
	// Critical is the sensor's limit, or 0 if it has none.
	Critical float64 `json:"critical,omitempty"`
}

// A Reporter is one of devlink's health reporters. Its count outlives a reset of
// the card, but not an unbinding of the driver.
type Reporter struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	Errors  uint64 `json:"errors,string"`
}

// FatalReporter is the Reporter that counts the firmware's crashes.
const FatalReporter = "fw_fatal"

// A Function is a PCI function that has no Reading, and the reason for that.
type Function struct {
	Address string         `json:"address"`
	Status  FunctionStatus `json:"status,omitempty"`
	// Name is that of the function's last RDMA device, if it is known.
	Name      string     `json:"name,omitempty"`
	Reporters []Reporter `json:"reporters,omitempty"`
}

// A FunctionStatus says why a Function has no Reading.
type FunctionStatus string

// The statuses.
const (
	// Excluded has an RDMA device that the filters leave out.
	Excluded FunctionStatus = "excluded"
	// Lent has one in another network namespace, such as a pod's.
	Lent FunctionStatus = "lent"
	// OtherDriver is bound to another driver, such as vfio-pci for a guest.
	OtherDriver FunctionStatus = "other-driver"
	// NoDevice has its driver and no RDMA device. It may be part of a bond, have
	// RDMA turned off, or have crashed.
	NoDevice FunctionStatus = "no-device"
)
