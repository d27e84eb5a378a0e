/* SPDX-License-Identifier: GPL-2.0 */
/*
 * connectx: a model of ConnectX-7 cards, for the stock mlx5 drivers to run on.
 *
 * pci.c        the bus, configuration space, BAR and health
 * queues.c     the command queue, event queues and send completions
 * commands.c   what each firmware command does
 * caps.c       what the card says it can do
 * registers.c  ACCESS_REG
 * counters.c   names, widths and values
 * controls.c   debugfs
 * overrun.c    a fault of older drivers, put back on request
 */
#ifndef CONNECTX_H
#define CONNECTX_H

#include <linux/mlx5/driver.h>
#include <linux/pci.h>
#include <linux/seq_file.h>
#include <linux/version.h>

/* The layouts come from the kernel's headers, and older ones lack some fields. */
#define SINCE(major, minor) (LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))
#define NEW_LAYOUTS SINCE(6, 12)

/* A BAR's pages: the initial segment, the MSI-X table, then user access regions. */
enum { BAR_SIZE = SZ_64K, MSIX_PAGE = 3, FIRST_UAR = 4, UARS = BAR_SIZE / SZ_4K - FIRST_UAR };
enum { VECTORS = 16, SLOTS = 32, PRIORITIES = 8, PLANES = 4, Q_SETS = 256 };
enum { MAX_Q_COUNTERS = 32, MAX_COUNTERS = 128, OPTIONAL_COUNTERS = SINCE(6, 15) ? 7 : 3 };

/* Each block is one reply of the firmware's. */
enum block {
	VPORT, VNIC, /* each function's own */
	CONGESTION, PCIE, /* the rest are the physical port's */
	PPCNT, /* plus the group's number */
};

struct q_set {
	bool rdma; /* mlx5_ib's, not the Ethernet driver's */
	bool is_short; /* made under short_dynamic */
	u64 serial; /* the order of allocation */
	uint bound; /* queue pairs */
	u32 value[MAX_Q_COUNTERS];
};

struct qp {
	struct q_set *set;
	u32 context[MLX5_ST_SZ_DW(qpc)];
};

struct flow_counter {
	int counts; /* which optional counter's packets its rules match, or -1 */
	u64 packets, bytes;
};

struct rule {
	u32 counter;
	u32 qp; /* the one queue pair that it matches, or 0 */
};

struct function {
	struct card *card;
	struct function *pf; /* itself, unless it is virtual */
	u8 devfn;
	u16 vport; /* 0, or a virtual function's number from 1 */
	char address[16];
	u8 config[PCI_CFG_SPACE_EXP_SIZE], writable[PCI_CFG_SPACE_EXP_SIZE];
	struct mlx5_init_seg __iomem *bar;
	bool has_driver;
	u32 timeout_ms; /* after which the driver gives up on a command */

	/* Set where the driver's writes are caught, which cannot take the lock. */
	atomic_t doorbell;
	bool abandoned; /* the driver has left, and its memory is not ours to touch */
	struct work_struct work;

	/* What a driver builds up, and a reset forgets. */
	unsigned long stalled, rung_at[SLOTS];
	struct xarray eqs, cqs, sqs, qps, q_sets, flow_counters, rules;
	u32 last_id;
	u32 nic_vport[MLX5_ST_SZ_DW(nic_vport_context)];

	/* The physical port; only a physical function's is used. */
	bool infiniband, down, global_pause;
	u8 pfc, lanes, planes;
	u16 mtu;
	u32 temperature, module_temperature;

	u64 q_truth[MAX_Q_COUNTERS], optional_truth[OPTIONAL_COUNTERS];
	u64 total[MAX_COUNTERS][PRIORITIES]; /* or the whole port's, then each plane's */

	struct xarray tally;
	u32 commands, command_us, only, fail, since_failure;
	bool hang, fail_dynamic, fail_pma;

	bool short_dynamic;
	atomic_t short_counters, oob_reads;
	int q_entries; /* the length of a short counter */
};

struct card {
	struct mutex lock; /* everything in its functions */
	struct pci_bus *bus;
	struct pci_sysdata sysdata;
	struct resource window, bus_number;
	bool halted, gone, reset_wanted;
	unsigned long reset_ends;
	int ports, vfs, functions;
	struct function function[]; /* by devfn: the physical ones, then each one's virtual ones */
};

#define for_each_function(fn, card) \
	for (fn = (card)->function; fn < (card)->function + (card)->functions; fn++)

struct command {
	struct function *fn;
	void *in, *out;
	size_t in_size, out_size;
};

static inline bool is_pf(struct function *fn)
{
	return fn->pf == fn;
}

/* pci.c */
struct function *function_of(struct device *dev);
struct function *vport_function(struct function *fn, bool other, u16 vport);
u64 guid(struct function *fn);
void wake_firmware(struct function *fn);
void poll_soon(void);
void report_health(struct card *card, u8 syndrome, bool fatal);
void set_gone(struct card *card, bool gone);
void restore_card(struct card *card);
void set_link_status(struct card *card, u16 mask, u16 value);

/* queues.c */
void run_commands(struct work_struct *work);
void forget_driver(struct function *fn);
void raise_event(struct function *fn, u8 type, u8 subtype, const union ev_data *data);
void complete_sends(struct function *fn);
int create_eq(struct command *c), destroy_eq(struct command *c);
int create_cq(struct command *c), destroy_cq(struct command *c);
int create_sq(struct command *c), modify_sq(struct command *c), destroy_sq(struct command *c);
void create_management_sq(struct command *c);
void set_sq_state(struct function *fn, u32 id, bool ready, bool reset);

/* commands.c */
void execute(struct command *c);
void tally_command(struct function *fn, const void *in);
void show_tally(struct function *fn, struct seq_file *s);
bool is_chosen(struct function *fn, const void *in);
bool destroys_queue(const void *in);
void *new_object(struct command *c, struct xarray *kind, size_t size);
void reset_vport(struct function *fn);

/* caps.c and registers.c */
int query_hca_cap(struct command *c), access_reg(struct command *c);
const char *register_name(u16 id);

/* counters.c */
void write_counters(struct function *fn, enum block block, int priority, void *reply);
void write_plane_traffic(struct function *fn, int plane, void *reply);
int q_index(const char *name);
int count_events(struct function *fn, const char *name, u64 n, const char *where);
void show_truth(struct function *fn, struct seq_file *s, bool hardware);
void show_plane_truth(struct function *fn, struct seq_file *s);
int alloc_q_counter(struct command *c), dealloc_q_counter(struct command *c);
int query_q_counter(struct command *c);
void bind_qp(struct qp *qp, struct q_set *set);
int alloc_flow_counter(struct command *c), dealloc_flow_counter(struct command *c);
int query_flow_counter(struct command *c);
int set_flow_table_entry(struct command *c), delete_flow_table_entry(struct command *c);

/* controls.c */
int start_controls(void);
void set_defaults(struct function *fn);
void add_controls(struct function *fn);

/* overrun.c */
int start_overrun(void);

#endif
