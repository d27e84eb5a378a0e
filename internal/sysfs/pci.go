package sysfs

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var pciAddress = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

// IsPCI reports whether a function's address is a PCI address.
func IsPCI(address string) bool { return pciAddress.MatchString(address) }

func (s FS) pci() string { return string(s) + "/bus/pci/devices/" }

// Adapters returns the addresses of the Mellanox network functions, whatever
// driver they have, but for the virtual functions of a card in this machine.
func (s FS) Adapters() (addresses []string) {
	all, _ := names(s.pci()) // a host without PCI has none
	for _, address := range all {
		if dir := s.pci() + address; attribute(dir+"/vendor") == mellanox && strings.HasPrefix(attribute(dir+"/class"), "0x02") && !exists(dir+"/physfn") {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// Binding returns the driver of a PCI function, and whether the function has an
// RDMA device in any network namespace.
func (s FS) Binding(address string) (driver string, hasDevice bool) {
	return linkName(s.pci() + address + "/driver"), exists(s.pci() + address + "/infiniband")
}

// A PCIeLink is one link between a function and the processor. Speeds are in
// gigatransfers a second, and what is unknown is 0.
type PCIeLink struct {
	// Address is that of the link's lower end.
	Address string
	// MaxSpeed and MaxWidth are what the lower end supports, and PeerSpeed and
	// PeerWidth what the upper end does.
	Speed, MaxSpeed, PeerSpeed float64
	Width, MaxWidth, PeerWidth int
	// NoPeer says that no bridge is above the lower end.
	NoPeer bool
}

// PCIe reads a function's links and error counts. It is not safe for concurrent use.
type PCIe struct {
	links []PCIeLink
	files [][2]*File
	// errors has the path of each severity's counts.
	errors map[string]string
}

// PCIe finds the links from a device up to its root port. With keep, their files
// stay open.
func (s FS) PCIe(device string, keep bool) *PCIe {
	dir, _ := filepath.EvalSymlinks(s.class() + "/" + device + "/device")
	p := &PCIe{errors: map[string]string{}}
	for _, severity := range []string{"correctable", "nonfatal", "fatal"} {
		if path := dir + "/aer_dev_" + severity; exists(path) {
			p.errors[severity] = path
		}
	}
	// Above each link's upper end is the switch's own upstream port, and the next link.
	for ; IsPCI(filepath.Base(dir)) && exists(dir+"/current_link_width"); dir = filepath.Dir(filepath.Dir(dir)) {
		link := PCIeLink{Address: filepath.Base(dir)}
		link.MaxSpeed, link.MaxWidth = parseLink(attribute(dir+"/max_link_speed"), attribute(dir+"/max_link_width"))
		peer := filepath.Dir(dir)
		link.PeerSpeed, link.PeerWidth = parseLink(attribute(peer+"/max_link_speed"), attribute(peer+"/max_link_width"))
		link.NoPeer = !IsPCI(filepath.Base(peer))
		p.links = append(p.links, link)
		p.files = append(p.files, [2]*File{{path: dir + "/current_link_speed", keep: keep}, {path: dir + "/current_link_width", keep: keep}})
	}
	return p
}

// parseLink reads "32.0 GT/s PCIe" and "16". A function that does not answer has
// all the bits of its width set.
func parseLink(speedText, widthText string) (speed float64, width int) {
	number, _, _ := strings.Cut(speedText, " GT/s")
	speed, _ = strconv.ParseFloat(number, 64)
	if width, _ = strconv.Atoi(widthText); width > 32 {
		width = 0
	}
	return speed, width
}

// Links returns the links as they are now, from the function's own upwards.
func (p *PCIe) Links() []PCIeLink {
	links := make([]PCIeLink, len(p.links))
	for i, files := range p.files {
		speed, _ := files[0].Text()
		width, _ := files[1].Text()
		links[i] = p.links[i]
		links[i].Speed, links[i].Width = parseLink(speed, width)
	}
	return links
}

// Errors returns the function's count of errors of a severity: "correctable",
// "nonfatal" or "fatal". A host without error reporting has none.
func (p *PCIe) Errors(severity string) (count uint64, ok bool) {
	path := p.errors[severity]
	if path == "" {
		return 0, false
	}
	// The file lists each kind of error, and ends with their total.
	content, _ := os.ReadFile(path)
	_, total, found := strings.Cut(string(content), "TOTAL_ERR_")
	_, total, _ = strings.Cut(strings.TrimSpace(total), " ")
	count, err := strconv.ParseUint(total, 10, 64)
	return count, found && err == nil
}

// Close closes the files that are kept open.
func (p *PCIe) Close() {
	for _, files := range p.files {
		files[0].Close()
		files[1].Close()
	}
}
