// SPDX-License-Identifier: GPL-2.0
/*
 * The cards as PCI sees them. Each has a root bus of its own, whose
 * configuration space is an array and whose BARs lie in RAM that the kernel's
 * command line has reserved.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/vmalloc.h>
#include "connectx.h"

static uint cards = 2;
module_param(cards, uint, 0444);
MODULE_PARM_DESC(cards, "cards");
static uint ports = 1;
module_param(ports, uint, 0444);
MODULE_PARM_DESC(ports, "ports on each card, each a PCI function: 1 or 2");
static uint vfs = 8;
module_param(vfs, uint, 0444);
MODULE_PARM_DESC(vfs, "the most virtual functions on each port");
static bool infiniband;
module_param(infiniband, bool, 0644);
MODULE_PARM_DESC(infiniband, "InfiniBand ports, not RoCE; read at bind");
static uint planes;
module_param(planes, uint, 0644);
MODULE_PARM_DESC(planes, "an InfiniBand port's planes, as on a ConnectX-8: 0, 2 or 4; read at bind");
static uint timeout_ms = 60000;
module_param(timeout_ms, uint, 0644);
MODULE_PARM_DESC(timeout_ms, "the command timeout that the firmware gives the driver; read at bind");
static ulong memory, memory_size;
module_param(memory, ulong, 0444);
MODULE_PARM_DESC(memory, "the address of the reserved memory");
module_param(memory_size, ulong, 0444);
MODULE_PARM_DESC(memory_size, "its size");

enum { FIRST_BUS = 0x10, MAX_CARDS = 256 - FIRST_BUS };
enum { CONNECTX_7 = 0x1021, CONNECTX_8 = 0x1023, CONNECTX_VF = 0x101e };
enum { FW_MAJOR_7 = 28, FW_MAJOR_8 = 40, FW_MINOR = 43, FW_SUB = 1014 };
enum { EXPRESS = 0x60, MSIX = 0x9c, GATEWAY = 0xc0, SRIOV = 0x100 }; /* capabilities */
enum { GATEWAY_SPACE = GATEWAY + 4, GATEWAY_TICKET = GATEWAY + 8, GATEWAY_LOCK = GATEWAY + 12,
       GATEWAY_ADDRESS = GATEWAY + 16, GATEWAY_DATA = GATEWAY + 20, SEMAPHORE_SPACE = 10 };
enum { QUEUE_SHAPE = 5 << 4 | 6 }; /* 2^5 commands of 2^6 bytes */
enum { FULL_LINK = PCI_EXP_LNKSTA_CLS_32_0GB | 16 << PCI_EXP_LNKSTA_NLW_SHIFT };
enum { NIC_DISABLED = 1, NIC_RESETTING = 7 };

static struct card *all[MAX_CARDS];
static void __iomem *bars;
static struct workqueue_struct *firmware;
static unsigned long eager_until;

static struct card *card_of(struct pci_bus *bus)
{
	uint i = bus->number - FIRST_BUS;

	return i < MAX_CARDS && all[i] && bus->sysdata == &all[i]->sysdata ? all[i] : NULL;
}

struct function *function_of(struct device *dev)
{
	struct card *card = dev && dev_is_pci(dev) ? card_of(to_pci_dev(dev)->bus) : NULL;

	return card ? &card->function[to_pci_dev(dev)->devfn] : NULL;
}

/* A physical function may ask about its virtual ones. Any other number is its own. */
struct function *vport_function(struct function *fn, bool other, u16 vport)
{
	struct card *card = fn->card;

	if (!other || !is_pf(fn) || !vport || vport > card->vfs)
		return fn;
	return &card->function[card->ports + fn->devfn * card->vfs + vport - 1];
}

u64 guid(struct function *fn)
{
	return 0xa088c20300000000ULL | fn->card->bus_number.start << 8 | fn->devfn;
}

/* Configuration space */

static void define(struct function *fn, int at, int size, u32 value, u32 writable)
{
	memcpy(fn->config + at, &value, size);
	memcpy(fn->writable + at, &writable, size);
}

static u32 config(struct function *fn, int at, int size)
{
	u32 value = 0;

	memcpy(&value, fn->config + at, size);
	return value;
}

static void define_bar(struct function *fn, int at, struct function *first)
{
	u32 address = memory + ((void __iomem *)first->bar - bars);

	define(fn, at, 4, address | PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH,
	       -BAR_SIZE);
	define(fn, at + 4, 4, 0, ~0);
}

static void define_sriov(struct function *fn)
{
	struct function *first = vport_function(fn, true, 1);

	define(fn, SRIOV, 4, PCI_EXT_CAP_ID_SRIOV | 1 << 16, 0);
	define(fn, SRIOV + PCI_SRIOV_CTRL, 2, 0, ~0);
	define(fn, SRIOV + PCI_SRIOV_INITIAL_VF, 2, vfs, 0);
	define(fn, SRIOV + PCI_SRIOV_TOTAL_VF, 2, vfs, 0);
	define(fn, SRIOV + PCI_SRIOV_NUM_VF, 2, 0, ~0);
	define(fn, SRIOV + PCI_SRIOV_FUNC_LINK, 1, fn->devfn, 0);
	define(fn, SRIOV + PCI_SRIOV_VF_OFFSET, 2, first->devfn - fn->devfn, 0);
	define(fn, SRIOV + PCI_SRIOV_VF_STRIDE, 2, 1, 0);
	define(fn, SRIOV + PCI_SRIOV_VF_DID, 2, CONNECTX_VF, 0);
	define(fn, SRIOV + PCI_SRIOV_SUP_PGSIZE, 4, 1, 0);
	define(fn, SRIOV + PCI_SRIOV_SYS_PGSIZE, 4, 1, ~0);
	define_bar(fn, SRIOV + PCI_SRIOV_BAR, first);
}

static void define_config(struct function *fn)
{
	u32 device = planes ? CONNECTX_8 : CONNECTX_7;

	define(fn, PCI_VENDOR_ID, 4, is_pf(fn) ? PCI_VENDOR_ID_MELLANOX | device << 16 : ~0, 0);
	define(fn, PCI_COMMAND, 2, is_pf(fn) ? PCI_COMMAND_MEMORY : 0, ~0);
	define(fn, PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	define(fn, PCI_CLASS_DEVICE, 2, infiniband ? 0x0207 : PCI_CLASS_NETWORK_ETHERNET, 0);
	define(fn, PCI_HEADER_TYPE, 1, ports > 1 ? 0x80 : 0, 0);
	define(fn, PCI_SUBSYSTEM_VENDOR_ID, 4, PCI_VENDOR_ID_MELLANOX | 0x41 << 16, 0);
	define(fn, PCI_CAPABILITY_LIST, 1, EXPRESS, 0);

	define(fn, EXPRESS, 4, PCI_CAP_ID_EXP | MSIX << 8 | 2 << 16, 0);
	define(fn, EXPRESS + PCI_EXP_DEVCTL, 2, 0, 0x7fff);
	define(fn, EXPRESS + PCI_EXP_LNKCAP, 4, FULL_LINK, 0);
	define(fn, EXPRESS + PCI_EXP_LNKSTA, 2, FULL_LINK, 0);
	define(fn, EXPRESS + PCI_EXP_LNKCAP2, 4, 0x3e, 0);

	define(fn, MSIX, 2, PCI_CAP_ID_MSIX | (is_pf(fn) ? GATEWAY << 8 : 0), 0);
	define(fn, MSIX + PCI_MSIX_FLAGS, 2, VECTORS - 1,
	       PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	define(fn, MSIX + PCI_MSIX_TABLE, 4, MSIX_PAGE * SZ_4K, 0);
	define(fn, MSIX + PCI_MSIX_PBA, 4, MSIX_PAGE * SZ_4K + SZ_2K, 0);
	if (!is_pf(fn))
		return;

	/* The driver takes a semaphore through this gateway before it resets the card. */
	define(fn, GATEWAY, 4, PCI_CAP_ID_VNDR | 24 << 16, 0);
	define(fn, GATEWAY_SPACE, 4, 0, 0xffff);
	define(fn, GATEWAY_TICKET, 4, fn->devfn + 1, 0);
	define(fn, GATEWAY_LOCK, 4, 0, ~0);
	define(fn, GATEWAY_ADDRESS, 4, 0, ~0);
	define(fn, GATEWAY_DATA, 4, 0, ~0);
	define_bar(fn, PCI_BASE_ADDRESS_0, fn);
	if (vfs)
		define_sriov(fn);
}

/* Changes how the PCIe link has trained, and not what it is capable of. */
void set_link_status(struct card *card, u16 mask, u16 value)
{
	int at = EXPRESS + PCI_EXP_LNKSTA;
	struct function *fn;

	for_each_function(fn, card)
		define(fn, at, 2, (config(fn, at, 2) & ~mask) | (value & mask), 0);
}

static bool is_present(struct function *fn)
{
	return is_pf(fn) || (config(fn->pf, SRIOV + PCI_SRIOV_CTRL, 2) & PCI_SRIOV_CTRL_VFE &&
			     fn->vport <= config(fn->pf, SRIOV + PCI_SRIOV_NUM_VF, 2));
}

static struct function *answering(struct pci_bus *bus, uint devfn)
{
	struct card *card = card_of(bus);

	if (!card || card->gone || devfn >= card->functions || !is_present(&card->function[devfn]))
		return NULL;
	return &card->function[devfn];
}

static int read_config(struct pci_bus *bus, uint devfn, int at, int size, u32 *value)
{
	struct function *fn = answering(bus, devfn);

	*value = fn ? config(fn, at, size) : ~0;
	return PCIBIOS_SUCCESSFUL;
}

static int write_config(struct pci_bus *bus, uint devfn, int at, int size, u32 value)
{
	struct function *fn = answering(bus, devfn);
	int i;

	if (!fn)
		return PCIBIOS_SUCCESSFUL;
	for (i = at; i < at + size; i++, value >>= 8)
		fn->config[i] = (fn->config[i] & ~fn->writable[i]) | (value & fn->writable[i]);

	if (at == PCI_COMMAND && !(fn->config[at] & PCI_COMMAND_MASTER))
		WRITE_ONCE(fn->abandoned, true);
	if (at == GATEWAY_SPACE) /* the top bits say whether the space exists */
		fn->config[at + 3] = fn->config[at] == SEMAPHORE_SPACE ? 0x20 : 0;
	if (at == GATEWAY_ADDRESS) /* the top bit flips when the access is done */
		fn->config[at + 3] ^= 0x80;
	return PCIBIOS_SUCCESSFUL;
}

static struct pci_ops config_ops = { .read = read_config, .write = write_config };

/* The initial segment */

static void set_nic_state(struct function *fn, u32 state)
{
	/* Not iowrite32be, which the probe would take for the driver's. */
	writel(swab32(state << MLX5_NIC_IFC_OFFSET | QUEUE_SHAPE), &fn->bar->cmdq_addr_l_sz);
}

static void announce_timeout(struct function *fn)
{
#if SINCE(5, 16)
	writel(swab32(fn->timeout_ms), &fn->bar->cmd_exec_to);
	writel(swab32(2000), &fn->bar->cmd_q_init_to);
#else
	fn->timeout_ms = MLX5_CMD_TIMEOUT_MSEC; /* this driver does not ask */
#endif
}

static void power_on(struct function *fn)
{
	struct mlx5_init_seg __iomem *bar = fn->bar;

	forget_driver(fn);
	memset(fn->total, 0, sizeof(fn->total));
	memset_io(bar, 0, sizeof(*bar));
	writel(swab32(FW_MINOR << 16 | (fn->pf->planes ? FW_MAJOR_8 : FW_MAJOR_7)), &bar->fw_rev);
	writel(swab32(5 << 16 | FW_SUB), &bar->cmdif_rev_fw_sub);
	writel(swab32(BIT(MLX5_FW_RESET_SUPPORTED_OFFSET)), &bar->initializing);
	announce_timeout(fn);
	set_nic_state(fn, NIC_DISABLED);
}

void wake_firmware(struct function *fn)
{
	queue_work(firmware, &fn->work);
}

/*
 * RAM cannot tell anyone that it was written. But the driver writes the initial
 * segment only through iowrite32be, which on x86 is a function that takes a probe.
 */
static int catch_write(struct kprobe *probe, struct pt_regs *regs)
{
	void *target = (void *)regs->si;
	u32 value = regs->di;
	struct function *fn;
	ulong at;

	if (!is_vmalloc_addr(target))
		return 0;
	at = slow_virt_to_phys(target) - memory;
	if (at >= (ulong)cards * all[0]->functions * BAR_SIZE)
		return 0;
	fn = &all[at / BAR_SIZE / all[0]->functions]->function[at / BAR_SIZE % all[0]->functions];

	switch (at % BAR_SIZE) {
	case offsetof(struct mlx5_init_seg, cmd_dbell):
		atomic_or(value, &fn->doorbell);
		wake_firmware(fn);
		break;
	case offsetof(struct mlx5_init_seg, cmdq_addr_l_sz):
		regs->di = value | QUEUE_SHAPE; /* these bits are read-only */
		if ((value >> MLX5_NIC_IFC_OFFSET & 7) == NIC_RESETTING && is_pf(fn))
			WRITE_ONCE(fn->card->reset_wanted, true);
		WRITE_ONCE(fn->abandoned, true); /* a new driver, or the end of one */
		break;
	}
	return 0;
}

static struct kprobe write_probe = { .symbol_name = "iowrite32be", .pre_handler = catch_write };

/* Health */

/* A fatal syndrome halts the firmware, and asks the driver to reset it. */
void report_health(struct card *card, u8 syndrome, bool fatal)
{
	struct function *fn;

	card->halted |= fatal;
	for_each_function(fn, card) {
#if SINCE(5, 16)
		writeb(fatal << MLX5_RFR_BIT_OFFSET, &fn->bar->health.rfr_severity);
#else
		writel(swab32((u32)fatal << MLX5_RFR_OFFSET), &fn->bar->health.rfr);
#endif
		writeb(syndrome, &fn->bar->health.synd);
	}
}

/* A card that has fallen off the bus reads as all ones, and comes back through a reset. */
void set_gone(struct card *card, bool gone)
{
	struct function *fn;

	if (card->gone == gone)
		return;
	card->gone = card->halted = gone;
	for_each_function(fn, card) {
		if (gone)
			memset_io(fn->bar, 0xff, sizeof(*fn->bar));
		else
			power_on(fn);
	}
}

static void run_reset(struct card *card)
{
	struct function *fn;

	if (xchg(&card->reset_wanted, false) && !card->reset_ends) {
		card->halted = true;
		card->reset_ends = jiffies + HZ / 2;
		for_each_function(fn, card)
			set_nic_state(fn, NIC_RESETTING);
	} else if (card->reset_ends && time_after(jiffies, card->reset_ends)) {
		card->halted = false;
		card->reset_ends = 0;
		for_each_function(fn, card)
			power_on(fn);
	}
}

static void tick(struct work_struct *work);
static DECLARE_DELAYED_WORK(ticker, tick);

static void tick(struct work_struct *work)
{
	u64 now = ktime_get_ns();
	struct function *fn;
	int i;

	for (i = 0; i < cards; i++) {
		mutex_lock(&all[i]->lock);
		run_reset(all[i]);
		for_each_function(fn, all[i]) {
			if (all[i]->halted || !is_present(fn))
				continue;
			writel(swab32(jiffies & 0xffffff), &fn->bar->health_counter);
			writel(swab32(upper_32_bits(now)), &fn->bar->internal_timer_h);
			writel(swab32(lower_32_bits(now)), &fn->bar->internal_timer_l);
			complete_sends(fn);
		}
		mutex_unlock(&all[i]->lock);
	}
	queue_delayed_work(firmware, &ticker, time_before(jiffies, eager_until) ? HZ / 50 : HZ / 4);
}

/* Send doorbells are polled, slowly unless the driver is about to wait for one. */
void poll_soon(void)
{
	eager_until = jiffies + HZ / 2;
	mod_delayed_work(firmware, &ticker, HZ / 50);
}

/* Lifetime */

/* A function keeps these through a reset or a devlink reload, whatever others are bound with. */
static void take_parameters(struct function *fn)
{
	fn->infiniband = infiniband;
	fn->planes = infiniband && NEW_LAYOUTS ? min_t(uint, planes, PLANES) : 0;
	fn->timeout_ms = is_pf(fn) ? min_t(uint, timeout_ms, BIT(20) - 1) : fn->pf->timeout_ms;
}

static int watch_binding(struct notifier_block *block, unsigned long action, void *dev)
{
	struct function *fn = function_of(dev);

	if (!fn)
		return NOTIFY_DONE;
	mutex_lock(&fn->card->lock);
	if (action == BUS_NOTIFY_BIND_DRIVER) {
		fn->has_driver = true;
		take_parameters(fn);
		if (!fn->card->gone)
			announce_timeout(fn);
	} else if (action == BUS_NOTIFY_UNBOUND_DRIVER || action == BUS_NOTIFY_DRIVER_NOT_BOUND) {
		fn->has_driver = false;
	}
	mutex_unlock(&fn->card->lock);
	return NOTIFY_OK;
}

static struct notifier_block binding_watcher = { .notifier_call = watch_binding };

/* Only a card with no driver is also powered on anew: a driver would not know that its queues are gone. */
void restore_card(struct card *card)
{
	struct function *fn;
	bool in_use = false;

	set_link_status(card, ~0, FULL_LINK);
	for_each_function(fn, card) {
		set_defaults(fn);
		wake_firmware(fn);
		in_use |= fn->has_driver;
	}
	if (in_use)
		return;
	card->halted = card->gone = card->reset_wanted = false;
	card->reset_ends = 0;
	for_each_function(fn, card) {
		power_on(fn);
		memset(fn->nic_vport, 0, sizeof(fn->nic_vport));
		reset_vport(fn);
	}
}

static struct card *make_card(int index)
{
	int functions = ports * (1 + vfs);
	struct card *card = vzalloc(struct_size(card, function, functions));
	ulong offset = (ulong)index * functions * BAR_SIZE;
	struct function *fn;

	if (!card)
		return NULL;
	mutex_init(&card->lock);
	card->ports = ports;
	card->vfs = vfs;
	card->functions = functions;
	card->sysdata.node = NUMA_NO_NODE;
	card->window = (struct resource)DEFINE_RES_MEM(memory + offset, functions * BAR_SIZE);
	card->bus_number = (struct resource)DEFINE_RES_NAMED(FIRST_BUS + index, 1, NULL, IORESOURCE_BUS);

	for_each_function(fn, card) {
		int devfn = fn - card->function, vf = devfn - ports;

		fn->card = card;
		fn->devfn = devfn;
		fn->pf = vf < 0 ? fn : &card->function[vf / vfs];
		fn->vport = vf < 0 ? 0 : vf % vfs + 1;
		fn->bar = bars + offset + devfn * BAR_SIZE;
		snprintf(fn->address, sizeof(fn->address), "0000:%02x:%02x.%d",
			 FIRST_BUS + index, PCI_SLOT(devfn), PCI_FUNC(devfn));
		INIT_WORK(&fn->work, run_commands);
		xa_init_flags(&fn->eqs, XA_FLAGS_ALLOC);
		xa_init_flags(&fn->q_sets, XA_FLAGS_ALLOC);
		xa_init(&fn->cqs);
		xa_init(&fn->sqs);
		xa_init(&fn->qps);
		xa_init(&fn->flow_counters);
		xa_init(&fn->rules);
		xa_init(&fn->tally);
	}
	for_each_function(fn, card) {
		define_config(fn);
		set_defaults(fn);
		take_parameters(fn);
		power_on(fn);
		reset_vport(fn);
		add_controls(fn);
	}
	return card;
}

static int plug_in(struct card *card)
{
	LIST_HEAD(resources);

	pci_add_resource(&resources, &card->window);
	pci_add_resource(&resources, &card->bus_number);
	pci_lock_rescan_remove();
	card->bus = pci_scan_root_bus(NULL, card->bus_number.start, &config_ops, &card->sysdata,
				      &resources);
	if (card->bus) {
		pci_bus_claim_resources(card->bus);
		pci_bus_add_devices(card->bus);
	}
	pci_unlock_rescan_remove();
	return card->bus ? 0 : -ENODEV;
}

/* There is no way out, as cards stay in a machine: a failure here ends the guest. */
static int __init connectx_init(void)
{
	int i, err, functions = ports * (1 + vfs);

	if (!cards || cards > MAX_CARDS || ports < 1 || ports > 2 || functions > 256 ||
	    (ulong)cards * functions * BAR_SIZE > memory_size) {
		pr_err("connectx: a parameter is out of range, or the BARs do not fit\n");
		return -EINVAL;
	}
	bars = ioremap(memory, (ulong)cards * functions * BAR_SIZE);
	firmware = alloc_workqueue("connectx", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!bars || !firmware || start_controls() || start_overrun())
		panic("connectx: cannot start");
	for (i = 0; i < cards; i++) {
		all[i] = make_card(i);
		if (!all[i])
			panic("connectx: no memory");
	}
	err = register_kprobe(&write_probe) ?: bus_register_notifier(&pci_bus_type, &binding_watcher);
	poll_soon();
	for (i = 0; !err && i < cards; i++)
		err = plug_in(all[i]);
	if (err)
		panic("connectx: error %d", err);
	return 0;
}
module_init(connectx_init);

MODULE_DESCRIPTION("A model of ConnectX-7 cards");
MODULE_LICENSE("GPL");
