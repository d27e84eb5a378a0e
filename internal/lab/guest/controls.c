// SPDX-License-Identifier: GPL-2.0
/* The controls in debugfs, which docs/lab.md lists. */
#include <linux/debugfs.h>
#include <rdma/ib_verbs.h>
#include "connectx.h"

static struct dentry *root;

static ssize_t add_write(struct file *f, const char __user *buf, size_t len, loff_t *pos)
{
	char line[128] = "", name[64], where[16] = "";
	struct function *fn = f->private_data;
	int err;
	u64 n;

	if (len >= sizeof(line) || copy_from_user(line, buf, len) ||
	    sscanf(line, "%63s %llu %15s", name, &n, where) < 2)
		return -EINVAL;
	mutex_lock(&fn->card->lock);
	err = count_events(fn, name, n, where);
	mutex_unlock(&fn->card->lock);
	return err ?: len;
}
static const struct file_operations add_fops = { .open = simple_open, .write = add_write };

/* A file that prints something of a function's, under its card's lock. */
#define LISTING(name, call) \
	static int name##_show(struct seq_file *s, void *unused) \
	{ \
		struct function *fn = s->private; \
		mutex_lock(&fn->card->lock); \
		call; \
		mutex_unlock(&fn->card->lock); \
		return 0; \
	} \
	DEFINE_SHOW_ATTRIBUTE(name)

LISTING(truth, show_truth(fn, s, true));
LISTING(other_truth, show_truth(fn, s, false));
LISTING(plane_truth, show_plane_truth(fn, s));
LISTING(opcodes, show_tally(fn, s));

/* A file that takes a number, and calls set_NAME under the card's lock. */
#define SETTING(name, get) \
	static int name##_store(void *data, u64 value) \
	{ \
		struct function *fn = data; \
		mutex_lock(&fn->card->lock); \
		set_##name(fn, value); \
		mutex_unlock(&fn->card->lock); \
		return 0; \
	} \
	DEFINE_DEBUGFS_ATTRIBUTE(name##_fops, get, name##_store, "%llu\n")

static void set_down(struct function *fn, u64 down)
{
	union ev_data data = { .port.port = 1 << 4 };
	struct function *port = fn->pf;

	if (port->down == !!down)
		return;
	port->down = down;
	if (down) {
		count_events(port, "link_downed", 1, "");
		count_events(port, "link_down_events_phy", 1, "");
	}
	for_each_function(fn, port->card)
		if (fn->pf == port)
			raise_event(fn, MLX5_EVENT_TYPE_PORT_CHANGE,
				    down ? MLX5_PORT_CHANGE_SUBTYPE_DOWN : MLX5_PORT_CHANGE_SUBTYPE_ACTIVE, &data);
}

static int get_down(void *data, u64 *down)
{
	*down = READ_ONCE(((struct function *)data)->pf->down);
	return 0;
}
SETTING(down, get_down);

static void set_pfc(struct function *fn, u64 mask)
{
	fn->pf->pfc = mask;
	fn->pf->global_pause = !fn->pf->pfc;
}
SETTING(pfc, NULL);

static void set_lanes(struct function *fn, u64 lanes)
{
	if (lanes == 1 || lanes == 2 || lanes == 4)
		fn->pf->lanes = lanes;
}
SETTING(lanes, NULL);

static void set_pcie_width(struct function *fn, u64 lanes)
{
	set_link_status(fn->card, PCI_EXP_LNKSTA_NLW, lanes << PCI_EXP_LNKSTA_NLW_SHIFT);
}
SETTING(pcie_width, NULL);

static void set_pcie_generation(struct function *fn, u64 generation)
{
	set_link_status(fn->card, PCI_EXP_LNKSTA_CLS, generation);
}
SETTING(pcie_generation, NULL);

static void set_hang(struct function *fn, u64 hang)
{
	fn->hang = hang;
	wake_firmware(fn);
}
SETTING(hang, NULL);

static void set_syndrome(struct function *fn, u64 syndrome)
{
	report_health(fn->card, syndrome, false);
}
SETTING(syndrome, NULL);

static void set_fatal(struct function *fn, u64 syndrome)
{
	if (syndrome & 0xff)
		report_health(fn->card, syndrome, true);
}
SETTING(fatal, NULL);

static void set_off_bus(struct function *fn, u64 gone)
{
	set_gone(fn->card, gone);
}
SETTING(off_bus, NULL);

static void set_clear(struct function *fn, u64 unused)
{
	memset(fn->total, 0, sizeof(fn->total));
}
SETTING(clear, NULL);

static int get_commands(void *data, u64 *n)
{
	*n = READ_ONCE(((struct function *)data)->commands);
	return 0;
}

static void set_commands(struct function *fn, u64 n)
{
	fn->commands = n;
	xa_destroy(&fn->tally);
}
SETTING(commands, get_commands);

/* Puts a function's controls and counters as they are at boot. */
void set_defaults(struct function *fn)
{
	fn->command_us = fn->only = fn->fail = fn->since_failure = 0;
	fn->hang = fn->fail_dynamic = fn->fail_pma = fn->short_dynamic = false;
	atomic_set(&fn->oob_reads, 0);
	fn->down = fn->global_pause = false;
	fn->pfc = BIT(3);
	fn->lanes = 4;
	fn->mtu = 1522;
	fn->temperature = 52;
	fn->module_temperature = 41;
	set_clear(fn, 0);
	set_commands(fn, 0);
}

static void set_restore(struct function *fn, u64 unused)
{
	restore_card(fn->card);
}
SETTING(restore, NULL);

void add_controls(struct function *fn)
{
	struct dentry *dir = debugfs_create_dir(fn->address, root);

	debugfs_create_file_unsafe("commands", 0644, dir, fn, &commands_fops);
	debugfs_create_file("opcodes", 0444, dir, fn, &opcodes_fops);
	debugfs_create_u32("command_us", 0644, dir, &fn->command_us);
	debugfs_create_file_unsafe("hang", 0200, dir, fn, &hang_fops);
	debugfs_create_u32("fail", 0644, dir, &fn->fail);
	debugfs_create_x32("only", 0644, dir, &fn->only);
	debugfs_create_bool("fail_dynamic", 0644, dir, &fn->fail_dynamic);
	debugfs_create_bool("fail_pma", 0644, dir, &fn->fail_pma);
	debugfs_create_bool("short_dynamic", 0644, dir, &fn->short_dynamic);
	debugfs_create_atomic_t("oob_reads", 0644, dir, &fn->oob_reads);
	debugfs_create_file_unsafe("pcie_width", 0200, dir, fn, &pcie_width_fops);
	debugfs_create_file_unsafe("pcie_generation", 0200, dir, fn, &pcie_generation_fops);
	debugfs_create_file_unsafe("syndrome", 0200, dir, fn, &syndrome_fops);
	debugfs_create_file_unsafe("fatal", 0200, dir, fn, &fatal_fops);
	debugfs_create_file_unsafe("off_bus", 0200, dir, fn, &off_bus_fops);
	debugfs_create_file_unsafe("restore", 0200, dir, fn, &restore_fops);
	debugfs_create_u32("temperature", 0644, dir, &fn->pf->temperature);

	dir = debugfs_create_dir("1", dir);
	debugfs_create_file("add", 0200, dir, fn, &add_fops);
	debugfs_create_file("truth", 0444, dir, fn, &truth_fops);
	debugfs_create_file("other_truth", 0444, dir, fn, &other_truth_fops);
	debugfs_create_file("plane_truth", 0444, dir, fn, &plane_truth_fops);
	debugfs_create_file_unsafe("clear", 0200, dir, fn, &clear_fops);
	debugfs_create_file_unsafe("down", 0644, dir, fn, &down_fops);
	debugfs_create_file_unsafe("lanes", 0200, dir, fn, &lanes_fops);
	debugfs_create_file_unsafe("pfc", 0200, dir, fn, &pfc_fops);
	debugfs_create_u32("module_temperature", 0644, dir, &fn->pf->module_temperature);
}

/* A card does not know what the kernel calls it. This client only keeps a link of that name. */

static struct ib_client namer;

static int add_link(struct ib_device *ib)
{
	struct function *fn = function_of(ib->dev.parent);

	if (!fn)
		return -EOPNOTSUPP;
	ib_set_client_data(ib, &namer, debugfs_create_symlink(dev_name(&ib->dev), root, fn->address));
	return 0;
}

static void remove_link(struct ib_device *ib, void *link)
{
	debugfs_remove(link);
}

static void rename_link(struct ib_device *ib, void *link)
{
	remove_link(ib, link);
	add_link(ib);
}

static struct ib_client namer = {
	.name = "connectx", .add = add_link, .remove = remove_link, .rename = rename_link,
	.no_kverbs_req = true,
};

int start_controls(void)
{
	root = debugfs_create_dir("connectx", NULL);
	return ib_register_client(&namer);
}
