// SPDX-License-Identifier: GPL-2.0
/*
 * hostwait: keeps the guest's clock from racing while the host serves a file.
 *
 * Under "vm -c", QEMU skips to the next timer whenever the guest is idle. A guest
 * that waits for the host is idle too, so reading one file could take minutes by
 * its clock. While a 9P request is open, this module keeps a timer close at hand.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/workqueue.h>

static atomic_t open_requests;

static void take_short_steps(struct work_struct *work)
{
	while (atomic_read(&open_requests) > 0)
		usleep_range(100, 100);
}

static DECLARE_WORK(stepper, take_short_steps);

static int note_request(struct kprobe *probe, struct pt_regs *regs)
{
	atomic_inc(&open_requests);
	queue_work(system_highpri_wq, &stepper);
	return 0;
}

static int note_reply(struct kprobe *probe, struct pt_regs *regs)
{
	atomic_dec_if_positive(&open_requests);
	return 0;
}

static struct kprobe request = { .symbol_name = "p9_virtio_request", .pre_handler = note_request };
static struct kprobe zero_copy_request = { .symbol_name = "p9_virtio_zc_request", .pre_handler = note_request };
static struct kprobe reply = { .symbol_name = "p9_client_cb", .pre_handler = note_reply };

static int __init hostwait_init(void)
{
	struct kprobe *probes[] = { &reply, &request, &zero_copy_request };

	return register_kprobes(probes, ARRAY_SIZE(probes));
}
module_init(hostwait_init);

MODULE_DESCRIPTION("Keeps a counted clock slow while the guest waits for the host");
MODULE_LICENSE("GPL");
