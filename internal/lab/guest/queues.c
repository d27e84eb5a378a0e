// SPDX-License-Identifier: GPL-2.0
/*
 * The queues that the card shares with its driver. The guest has no IOMMU, so
 * a DMA address is a physical one.
 */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/mlx5/cq.h>
#include <linux/mlx5/qp.h>
#include "connectx.h"

enum { OWNED_BY_CARD = 1, FIRMWARE_ERROR = 6 }; /* a command's status_own: owner, and delivery << 1 */
enum { INLINE_SIZE = 16, ENTRY_SIZE = 64, MAX_MESSAGE = SZ_16M };

/* Event, completion and send queues are all rings of 64-byte entries in scattered pages. */
struct queue {
	u8 log_size, log_page_size;
	u32 start; /* where in the pages the ring begins */
	u32 next; /* entries done so far */
	union {
		struct { int irq; u64 events; } eq;
		struct { u32 eq; } cq;
		struct { u32 cq; u64 record; bool ready; } sq;
	};
	__be64 pages[];
};

static void *entry(struct queue *q, u32 index)
{
	size_t at = q->start + (index & (BIT(q->log_size) - 1)) * ENTRY_SIZE;
	int shift = 12 + q->log_page_size;

	return phys_to_virt(be64_to_cpu(q->pages[at >> shift]) + (at & (BIT(shift) - 1)));
}

/* The owner bit flips on each lap. */
static u8 lap(struct queue *q)
{
	return q->next >> q->log_size & 1;
}

static size_t queue_size(struct command *c, void *pages)
{
	return sizeof(struct queue) + (c->in + c->in_size - pages);
}

static void set_pages(struct queue *q, struct command *c, void *pages, u8 log_size, u8 log_page_size)
{
	q->log_size = log_size;
	q->log_page_size = log_page_size;
	memcpy(q->pages, pages, c->in + c->in_size - pages);
}

static void free_all(struct xarray *objects)
{
	unsigned long id;
	void *object;

	xa_for_each(objects, id, object)
		kfree(object);
	xa_destroy(objects);
}

void forget_driver(struct function *fn)
{
	fn->stalled = 0;
	free_all(&fn->eqs);
	free_all(&fn->cqs);
	free_all(&fn->sqs);
	free_all(&fn->qps);
	free_all(&fn->q_sets);
	free_all(&fn->flow_counters);
	free_all(&fn->rules);
	atomic_set(&fn->short_counters, 0);
}

/* Says whether the driver's memory may be touched. */
static bool is_running(struct function *fn)
{
	if (xchg(&fn->abandoned, false))
		forget_driver(fn);
	return !fn->card->halted;
}

/* Events */

int create_eq(struct command *c)
{
	void *context = MLX5_ADDR_OF(create_eq_in, c->in, eq_context_entry);
	void *pages = MLX5_ADDR_OF(create_eq_in, c->in, pas);
	struct queue *q = kzalloc(queue_size(c, pages), GFP_KERNEL);
	struct pci_dev *pci;
	u32 id;

	if (!q || xa_alloc(&c->fn->eqs, &id, q, XA_LIMIT(4, 255), GFP_KERNEL)) {
		kfree(q);
		return MLX5_CMD_STAT_LIM_ERR;
	}
	set_pages(q, c, pages, MLX5_GET(eqc, context, log_eq_size),
		  MLX5_GET(eqc, context, log_page_size));
	q->eq.events = MLX5_GET64(create_eq_in, c->in, event_bitmask[0]);
	pci = pci_get_domain_bus_and_slot(0, c->fn->card->bus_number.start, c->fn->devfn);
	q->eq.irq = pci_irq_vector(pci, MLX5_GET(eqc, context, intr));
	pci_dev_put(pci);
	MLX5_SET(create_eq_out, c->out, eq_number, id);
	return 0;
}

int destroy_eq(struct command *c)
{
	kfree(xa_erase(&c->fn->eqs, MLX5_GET(destroy_eq_in, c->in, eq_number)));
	return 0;
}

static void post_event(struct queue *q, u8 type, u8 subtype, const union ev_data *data)
{
	struct mlx5_eqe *event = entry(q, q->next);

	event->type = type;
	event->sub_type = subtype;
	event->data = *data;
	smp_store_release(&event->owner, lap(q));
	q->next++;
	irq_inject_interrupt(q->eq.irq);
}

static struct queue *listener(struct function *fn, u8 type)
{
	unsigned long id;
	struct queue *q;

	xa_for_each(&fn->eqs, id, q)
		if (q->eq.events & BIT_ULL(type))
			return q;
	return NULL;
}

void raise_event(struct function *fn, u8 type, u8 subtype, const union ev_data *data)
{
	if (is_running(fn) && listener(fn, type))
		post_event(listener(fn, type), type, subtype, data);
}

/* Commands */

/* A message's first 16 bytes are in the queue's entry, and the rest in a chain of mailboxes. */
static void copy_message(void *message, size_t size, void *first, __be64 next, bool to_driver)
{
	size_t at, n;

	for (at = 0; at < size; at += n) {
		struct mlx5_cmd_prot_block *mailbox = at ? phys_to_virt(be64_to_cpu(next)) : NULL;
		void *theirs = mailbox ? mailbox->data : first;

		n = min_t(size_t, size - at, mailbox ? sizeof(mailbox->data) : INLINE_SIZE);
		memcpy(to_driver ? theirs : message + at, to_driver ? message + at : theirs, n);
		if (mailbox)
			next = mailbox->next;
	}
}

static struct mlx5_cmd_layout *slot_entry(struct function *fn, int slot)
{
	u64 high = ioread32be(&fn->bar->cmdq_addr_h), low = ioread32be(&fn->bar->cmdq_addr_l_sz);

	return phys_to_virt((high << 32 | (low & PAGE_MASK)) + slot * ENTRY_SIZE);
}

static bool deliver(struct function *fn, struct mlx5_cmd_layout *e)
{
	struct command c = { fn, .in_size = be32_to_cpu(e->inlen), .out_size = be32_to_cpu(e->outlen) };
	/* With room to spare, a handler need not check the size of a fixed layout. */
	size_t size = max(c.in_size, c.out_size) + SZ_8K;

	c.in = size < MAX_MESSAGE ? kvzalloc(2 * size, GFP_KERNEL) : NULL;
	if (!c.in)
		return false;
	c.out = c.in + size;
	copy_message(c.in, c.in_size, e->in, e->in_ptr, false);
	execute(&c);
	copy_message(c.out, c.out_size, e->out, e->out_ptr, true);
	kvfree(c.in);
	return true;
}

static void run_command(struct function *fn, int slot)
{
	union ev_data done = { .cmd.vector = cpu_to_be32(BIT(slot)) };
	struct mlx5_cmd_layout *e = slot_entry(fn, slot);
	/* The driver polls for the commands that make and destroy this queue. */
	bool wants_event = listener(fn, MLX5_EVENT_TYPE_CMD);
	/* After its timeout the driver frees the mailboxes, so they are left alone. */
	bool late = time_after(jiffies, fn->rung_at[slot] + msecs_to_jiffies(fn->timeout_ms));

	smp_store_release(&e->status_own, !late && deliver(fn, e) ? 0 : FIRMWARE_ERROR << 1);
	if (wants_event)
		raise_event(fn, MLX5_EVENT_TYPE_CMD, 0, &done);
}

/* A function runs one command at a time. One that hangs holds up no other. */
void run_commands(struct work_struct *work)
{
	struct function *fn = container_of(work, struct function, work);
	unsigned long rung = (u32)atomic_xchg(&fn->doorbell, 0);
	int slot;

	mutex_lock(&fn->card->lock);
	if (!is_running(fn))
		rung = 0;
	for_each_set_bit(slot, &rung, SLOTS) {
		fn->rung_at[slot] = jiffies;
		tally_command(fn, slot_entry(fn, slot)->in);
	}
	rung = fn->stalled |= rung;
	for_each_set_bit(slot, &rung, SLOTS) {
		if (fn->command_us) {
			mutex_unlock(&fn->card->lock);
			usleep_range(fn->command_us, fn->command_us + 1);
			mutex_lock(&fn->card->lock);
		}
		if (!is_running(fn) || !test_bit(slot, &fn->stalled) ||
		    (fn->hang && is_chosen(fn, slot_entry(fn, slot)->in)))
			continue;
		__clear_bit(slot, &fn->stalled);
		run_command(fn, slot);
	}
	mutex_unlock(&fn->card->lock);
}

/* Sends. No packet goes anywhere, but the kernel waits for its own to complete. */

int create_cq(struct command *c)
{
	void *context = MLX5_ADDR_OF(create_cq_in, c->in, cq_context);
	void *pages = MLX5_ADDR_OF(create_cq_in, c->in, pas);
	struct queue *q = new_object(c, &c->fn->cqs, queue_size(c, pages));

	if (!q)
		return MLX5_CMD_STAT_LIM_ERR;
	set_pages(q, c, pages, MLX5_GET(cqc, context, log_cq_size),
		  MLX5_GET(cqc, context, log_page_size));
#if SINCE(5, 15)
	q->cq.eq = MLX5_GET(cqc, context, c_eqn_or_apu_element);
#else
	q->cq.eq = MLX5_GET(cqc, context, c_eqn);
#endif
	return 0;
}

int destroy_cq(struct command *c)
{
	kfree(xa_erase(&c->fn->cqs, MLX5_GET(destroy_cq_in, c->in, cqn)));
	return 0;
}

int create_sq(struct command *c)
{
	void *context = MLX5_ADDR_OF(create_sq_in, c->in, ctx);
	void *wq = MLX5_ADDR_OF(sqc, context, wq), *pages = MLX5_ADDR_OF(wq, wq, pas);
	struct queue *q = new_object(c, &c->fn->sqs, queue_size(c, pages));

	if (!q)
		return MLX5_CMD_STAT_LIM_ERR;
	set_pages(q, c, pages, MLX5_GET(wq, wq, log_wq_sz), MLX5_GET(wq, wq, log_wq_pg_sz));
	q->sq.cq = MLX5_GET(sqc, context, cqn);
	q->sq.record = MLX5_GET64(wq, wq, dbr_addr);
	return 0;
}

/* Gives the queue pair just made a send queue, if it is one for management datagrams. */
void create_management_sq(struct command *c)
{
	void *context = MLX5_ADDR_OF(create_qp_in, c->in, qpc);
	void *pages = MLX5_ADDR_OF(create_qp_in, c->in, pas);
	int type = MLX5_GET(qpc, context, st);
	struct queue *q;

	if (type != MLX5_QP_ST_QP0 && type != MLX5_QP_ST_QP1)
		return;
	q = kzalloc(queue_size(c, pages), GFP_KERNEL | __GFP_NOFAIL);
	set_pages(q, c, pages, MLX5_GET(qpc, context, log_sq_size), MLX5_GET(qpc, context, log_page_size));
	/* The receive queue comes first. */
	q->start = 16 << MLX5_GET(qpc, context, log_rq_stride) << MLX5_GET(qpc, context, log_rq_size);
	q->sq.cq = MLX5_GET(qpc, context, cqn_snd);
	q->sq.record = MLX5_GET64(qpc, context, dbr_addr);
	xa_store(&c->fn->sqs, c->fn->last_id, q, GFP_KERNEL | __GFP_NOFAIL);
}

void set_sq_state(struct function *fn, u32 id, bool ready, bool reset)
{
	struct queue *q = xa_load(&fn->sqs, id);

	if (!q)
		return;
	q->sq.ready = ready;
	if (reset)
		q->next = 0;
	poll_soon();
}

int modify_sq(struct command *c)
{
	int state = MLX5_GET(modify_sq_in, c->in, ctx.state);

	set_sq_state(c->fn, MLX5_GET(modify_sq_in, c->in, sqn), state == MLX5_SQC_STATE_RDY,
		     state == MLX5_SQC_STATE_RST);
	return 0;
}

int destroy_sq(struct command *c)
{
	kfree(xa_erase(&c->fn->sqs, MLX5_GET(destroy_sq_in, c->in, sqn)));
	return 0;
}

static void complete_queue(struct function *fn, u32 id, struct queue *sq)
{
	union ev_data data = { .comp.cqn = cpu_to_be32(sq->sq.cq) };
	__be32 *record = phys_to_virt(sq->sq.record);
	u16 posted = be32_to_cpu(smp_load_acquire(&record[MLX5_SND_DBR]));
	struct queue *cq = xa_load(&fn->cqs, sq->sq.cq);
	struct queue *eq = cq ? xa_load(&fn->eqs, cq->cq.eq) : NULL;
	bool any = false;

	while (eq && (s16)(posted - sq->next) > 0) {
		struct mlx5_wqe_ctrl_seg *request = entry(sq, sq->next);

		if (request->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) {
			struct mlx5_cqe64 *done = entry(cq, cq->next);

			memset(done, 0, offsetof(struct mlx5_cqe64, op_own));
			done->sop_drop_qpn = cpu_to_be32(id);
			done->wqe_counter = cpu_to_be16(sq->next);
			smp_store_release(&done->op_own, MLX5_CQE_REQ << 4 | lap(cq));
			cq->next++;
			any = true;
		}
		/* Its length is in units of 16 bytes. */
		sq->next += max(DIV_ROUND_UP(be32_to_cpu(request->qpn_ds) & 0x3f, 4), 1U);
	}
	if (any)
		post_event(eq, MLX5_EVENT_TYPE_COMP, 0, &data);
}

void complete_sends(struct function *fn)
{
	unsigned long id;
	struct queue *sq;
	int slot;

	if (!is_running(fn))
		return;
	/* The driver frees a queue even if the command to destroy it times out. */
	for_each_set_bit(slot, &fn->stalled, SLOTS)
		if (destroys_queue(slot_entry(fn, slot)->in))
			return;
	xa_for_each(&fn->sqs, id, sq)
		if (sq->sq.ready)
			complete_queue(fn, id, sq);
}
