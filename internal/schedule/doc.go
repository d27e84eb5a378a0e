// Package schedule decides when a device is read, and how long anyone waits
// for it. It knows nothing of what is read.
//
// A call that waits for firmware blocks inside the kernel, and nothing can
// interrupt it. So calls run on goroutines that their callers can leave behind,
// and the aim is to make few of them:
//
//   - A [Worker] reads one device. Scrapes share its reads, and it pauses
//     between them.
//   - A [Limiter] lets only a few devices be read at once.
//   - A [Queue] runs the calls that take a lock such as the host's RTNL lock, one at a time.
//   - A [Backoff] spaces out the retries of a call that the firmware refuses.
//   - A [Journal] stops the calls that time out, also in later processes.
//
// A scrape has one time budget, which is the deadline of its context. Nothing
// here shortens it: at the deadline, the scrape takes whatever has been read.
package schedule
