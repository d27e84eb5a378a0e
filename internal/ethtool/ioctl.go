package ethtool

import (
	"encoding/binary"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ifreq is struct ifreq with its ifr_data member.
type ifreq struct {
	name [unix.IFNAMSIZ]byte
	data unsafe.Pointer
	_    [16]byte
}

// Kernel returns the real Ioctl. It keeps the buffer and socket of its first call.
func Kernel() Ioctl {
	var buffer []byte
	fd := -1
	return func(netdev string, request []uint32) (_ []byte, err error) {
		if buffer == nil {
			if buffer, err = mapGuarded(maxStatistics * nameSize); err != nil {
				return nil, err
			}
		}
		for i, word := range request {
			binary.NativeEndian.PutUint32(buffer[4*i:], word)
		}
		if fd < 0 {
			if fd, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err != nil {
				return nil, os.NewSyscallError("socket", err)
			}
		}

		req := ifreq{data: unsafe.Pointer(&buffer[0])}
		copy(req.name[:unix.IFNAMSIZ-1], netdev)
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&req))); errno != 0 {
			return nil, errno
		}
		return buffer, nil
	}
}

// mapGuarded returns at least size bytes, followed by a page that cannot be
// written. The kernel writes as many entries as it has, whatever room there
// is, so an overrun must end in EFAULT. Pages never written cost no memory.
func mapGuarded(size int) ([]byte, error) {
	page := os.Getpagesize()
	usable := (size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, usable+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	if err := unix.Mprotect(memory[usable:], unix.PROT_NONE); err != nil {
		return nil, os.NewSyscallError("mprotect", err)
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // only saves memory
	return memory[:usable], nil
}
