package counters

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

// The owners that stand for others.
var (
	// UnknownOwner has the threads that ended before they were seen, or that a
	// PID namespace hides.
	UnknownOwner = Owner{Kind: "unknown", Name: "unknown"}
	// OtherOwner has the owners past the cap.
	OtherOwner = Owner{Kind: "other", Name: "other"}
)

// An ownerReader names the owners of a device's counters and contexts. It
// remembers only what the last read saw.
type ownerReader struct {
	proc    owner.Proc
	threads map[uint32]owner.Thread
	// holders keeps a context's owner after the thread that made it has ended.
	holders map[uint32]Owner
}

// read resolves the threads of a Reading that began at the time seen. One that
// has started since may have taken over an id, and is left for the next read.
func (r *ownerReader) read(client *rdmanl.Client, device uint32, reading *Reading, seen owner.Ticks) error {
	holders, failure := client.Holders(device)
	threads := map[uint32]owner.Thread{}
	resolve := func(id uint32) owner.Thread {
		if thread, ok := threads[id]; ok || id == 0 {
			return thread
		}
		thread, err := r.proc.Resolve(id, seen, r.threads[id])
		if err != nil {
			thread = owner.Thread{}
			if failure == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH) {
				failure = err
			}
		}
		threads[id] = thread
		return thread
	}

	for _, port := range reading.Ports {
		for _, dump := range port.Hardware.Dumps {
			for i := range dump.Counters {
				c := &dump.Counters[i]
				thread := resolve(c.Thread)
				c.Owner, c.Started = ownerOf(thread), uint64(thread.Started)
			}
		}
	}
	owners := make(map[uint32]Owner, len(holders))
	for _, holder := range holders {
		o := cmp.Or(ownerOf(resolve(holder.Thread)), r.holders[holder.ID], UnknownOwner)
		if owners[holder.ID] = o; !slices.Contains(reading.Holders, o) {
			reading.Holders = append(reading.Holders, o)
		}
	}
	r.threads, r.holders = threads, owners
	return failure
}

func ownerOf(t owner.Thread) Owner { return Owner{Kind: OwnerKind(t.Kind), Name: t.Name, UID: t.UID} }
