// SPDX-License-Identifier: GPL-2.0
/*
 * The firmware's commands. A handler returns the command's status. A command
 * with no handler succeeds with zeros, and one that is not in the table at all
 * does too, but is marked in the tally.
 */
#include <linux/etherdevice.h>
#include <linux/mlx5/qp.h>
#include <linux/mlx5/vport.h>
#include <rdma/ib_verbs.h>
#include "connectx.h"

/* Nearly every command that makes an object returns its number in the same 24 bits. */
static int new_id(struct command *c)
{
	c->fn->last_id = max(c->fn->last_id + 1, 0x100U) % BIT(24) ?: 0x100;
	MLX5_SET(alloc_pd_out, c->out, pd, c->fn->last_id);
	return 0;
}

void *new_object(struct command *c, struct xarray *kind, size_t size)
{
	void *object = kzalloc(size, GFP_KERNEL);

	new_id(c);
	if (object && !xa_insert(kind, c->fn->last_id, object, GFP_KERNEL))
		return object;
	kfree(object);
	return NULL;
}

/* Starting */

static int query_issi(struct command *c)
{
	MLX5_SET(query_issi_out, c->out, supported_issi_dw0, BIT(1));
	return 0;
}

static int query_adapter(struct command *c)
{
	void *adapter = MLX5_ADDR_OF(query_adapter_out, c->out, query_adapter_struct);

	MLX5_SET(query_adapter_param_block, adapter, ieee_vendor_id, 0x2c9);
	strscpy(MLX5_ADDR_OF(query_adapter_param_block, adapter, vsd_contd_psid), "MT_0000000838", 16);
	return 0;
}

/* Nothing reads these pages, so users may share them. */
static int alloc_uar(struct command *c)
{
	new_id(c);
	MLX5_SET(alloc_uar_out, c->out, uar, FIRST_UAR + c->fn->last_id % UARS);
	return 0;
}

static int create_uctx(struct command *c)
{
	new_id(c);
	MLX5_SET(alloc_pd_out, c->out, pd, 1 + c->fn->last_id % (MLX5_SHARED_RESOURCE_UID - 1));
	return 0;
}

/* Virtual ports */

#define VPORT_OF(c, layout) vport_function((c)->fn, MLX5_GET(layout, (c)->in, other_vport), \
					   MLX5_GET(layout, (c)->in, vport_number))

void reset_vport(struct function *fn)
{
	u8 *mac = MLX5_ADDR_OF(nic_vport_context, fn->nic_vport, permanent_address) + 2;

	MLX5_SET64(nic_vport_context, fn->nic_vport, system_image_guid, guid(fn->card->function));
	MLX5_SET64(nic_vport_context, fn->nic_vport, port_guid, guid(fn));
	MLX5_SET(nic_vport_context, fn->nic_vport, mtu, fn->mtu);
	if (!is_pf(fn)) /* it has no address or node GUID until the administrator gives it one */
		return;
	MLX5_SET64(nic_vport_context, fn->nic_vport, node_guid, guid(fn));
	u64_to_ether_addr(guid(fn) >> 40 << 24 | (guid(fn) & 0xffffff), mac);
}

static int query_nic_vport_context(struct command *c)
{
	struct function *fn = VPORT_OF(c, query_nic_vport_context_in);

	memcpy(MLX5_ADDR_OF(query_nic_vport_context_out, c->out, nic_vport_context), fn->nic_vport,
	       sizeof(fn->nic_vport));
	return 0;
}

static int modify_nic_vport_context(struct command *c)
{
	void *from = MLX5_ADDR_OF(modify_nic_vport_context_in, c->in, nic_vport_context);
	void *to = VPORT_OF(c, modify_nic_vport_context_in)->nic_vport;

#define SELECTED(field) MLX5_GET(modify_nic_vport_context_in, c->in, field_select.field)
#define TAKE_BYTES(field) memcpy(MLX5_ADDR_OF(nic_vport_context, to, field), \
	MLX5_ADDR_OF(nic_vport_context, from, field), MLX5_FLD_SZ_BYTES(nic_vport_context, field))
	if (SELECTED(roce_en))
		MLX5_SET(nic_vport_context, to, roce_en, MLX5_GET(nic_vport_context, from, roce_en));
	if (SELECTED(mtu))
		TAKE_BYTES(mtu);
	if (SELECTED(node_guid))
		TAKE_BYTES(node_guid);
	if (SELECTED(permanent_address))
		TAKE_BYTES(permanent_address);
	return 0;
}

static int query_vport_state(struct command *c)
{
	MLX5_SET(query_vport_state_out, c->out, admin_state, MLX5_VPORT_ADMIN_STATE_AUTO);
	MLX5_SET(query_vport_state_out, c->out, state, !c->fn->pf->down);
	return 0;
}

/* InfiniBand's, as a subnet manager would have left it. */
static int query_hca_vport_context(struct command *c)
{
	void *context = MLX5_ADDR_OF(query_hca_vport_context_out, c->out, hca_vport_context);
	struct function *fn = VPORT_OF(c, query_hca_vport_context_in);
	int state = fn->pf->down ? IB_PORT_DOWN : IB_PORT_ACTIVE;

	MLX5_SET(hca_vport_context, context, has_smi, is_pf(fn));
	MLX5_SET(hca_vport_context, context, port_state, state);
	MLX5_SET(hca_vport_context, context, vport_state, state);
	MLX5_SET(hca_vport_context, context, port_physical_state,
		 fn->pf->down ? IB_PORT_PHYS_STATE_POLLING : IB_PORT_PHYS_STATE_LINK_UP);
	MLX5_SET64(hca_vport_context, context, system_image_guid, guid(fn->card->function));
	MLX5_SET64(hca_vport_context, context, port_guid, guid(fn));
	MLX5_SET64(hca_vport_context, context, node_guid, guid(fn));
	MLX5_SET(hca_vport_context, context, lid, guid(fn->pf) & 0x7fff);
	MLX5_SET(hca_vport_context, context, cap_mask1_field_select, ~0); /* the driver may set any */
	MLX5_SET(hca_vport_context, context, sm_lid, 1);
	MLX5_SET(hca_vport_context, context, subnet_timeout, 18);
#if NEW_LAYOUTS
	MLX5_SET(hca_vport_context, context, num_port_plane, fn->planes);
#endif
	return 0;
}

static int query_hca_vport_gid(struct command *c)
{
	__be64 *gid = MLX5_ADDR_OF(query_hca_vport_gid_out, c->out, gid);

	MLX5_SET(query_hca_vport_gid_out, c->out, gids_num, 1);
	gid[0] = cpu_to_be64(0xfe80ULL << 48);
	if (!MLX5_GET(query_hca_vport_gid_in, c->in, gid_index))
		gid[1] = cpu_to_be64(guid(VPORT_OF(c, query_hca_vport_gid_in)));
	return 0;
}

static int query_hca_vport_pkey(struct command *c)
{
	if (!MLX5_GET(query_hca_vport_pkey_in, c->in, pkey_index))
		MLX5_SET(pkey, MLX5_ADDR_OF(query_hca_vport_pkey_out, c->out, pkey), pkey, 0xffff);
	return 0;
}

/* Queue pairs: only their state and their counter set matter. */

static int create_qp(struct command *c)
{
	struct qp *qp = new_object(c, &c->fn->qps, sizeof(*qp));

	if (!qp)
		return MLX5_CMD_STAT_LIM_ERR;
	memcpy(qp->context, MLX5_ADDR_OF(create_qp_in, c->in, qpc), sizeof(qp->context));
	create_management_sq(c);
	return 0;
}

/* Every command on a queue pair has its number here. */
static u32 qp_number(struct command *c)
{
	return MLX5_GET(destroy_qp_in, c->in, qpn);
}

static int destroy_qp(struct command *c)
{
	struct qp *qp = xa_erase(&c->fn->qps, qp_number(c));

	if (!qp)
		return MLX5_CMD_STAT_BAD_RES_ERR;
	bind_qp(qp, NULL);
	kfree(qp);
	kfree(xa_erase(&c->fn->sqs, qp_number(c)));
	return 0;
}

static int modify_qp(struct command *c)
{
	u32 set = MLX5_GET(rts2rts_qp_in, c->in, qpc.counter_set_id);
	u32 mask = MLX5_GET(rts2rts_qp_in, c->in, opt_param_mask);
	struct qp *qp = xa_load(&c->fn->qps, qp_number(c));
	int state = MLX5_QP_STATE_RTS;

	if (!qp)
		return MLX5_CMD_STAT_BAD_RES_ERR;
	switch (MLX5_GET(rts2rts_qp_in, c->in, opcode)) {
	case MLX5_CMD_OP_RST2INIT_QP:
		mask |= MLX5_QP_OPTPAR_COUNTER_SET_ID; /* not optional here */
		MLX5_SET(qpc, qp->context, primary_address_path.vhca_port_num,
			 MLX5_GET(rts2rts_qp_in, c->in, qpc.primary_address_path.vhca_port_num));
		fallthrough;
	case MLX5_CMD_OP_INIT2INIT_QP:
		state = MLX5_QP_STATE_INIT;
		break;
	case MLX5_CMD_OP_INIT2RTR_QP:
		state = MLX5_QP_STATE_RTR;
		break;
	case MLX5_CMD_OP_2ERR_QP:
		state = MLX5_QP_STATE_ERR;
		break;
	case MLX5_CMD_OP_2RST_QP:
		state = MLX5_QP_STATE_RST;
		break;
	}
	MLX5_SET(qpc, qp->context, state, state);
	set_sq_state(c->fn, qp_number(c), state == MLX5_QP_STATE_RTS, state == MLX5_QP_STATE_RST);
	if (mask & MLX5_QP_OPTPAR_COUNTER_SET_ID) {
		MLX5_SET(qpc, qp->context, counter_set_id, set);
		bind_qp(qp, xa_load(&c->fn->q_sets, set));
	}
	return 0;
}

static int query_qp(struct command *c)
{
	struct qp *qp = xa_load(&c->fn->qps, qp_number(c));

	if (!qp)
		return MLX5_CMD_STAT_BAD_RES_ERR;
	memcpy(MLX5_ADDR_OF(query_qp_out, c->out, qpc), qp->context, sizeof(qp->context));
	return 0;
}

/* Counters */

static int query_vport_counter(struct command *c)
{
	write_counters(VPORT_OF(c, query_vport_counter_in), VPORT, 0, c->out);
	return 0;
}

static int query_vnic_env(struct command *c)
{
	write_counters(VPORT_OF(c, query_vnic_env_in), VNIC, 0, c->out);
	return 0;
}

static int query_cong_statistics(struct command *c)
{
	write_counters(c->fn, CONGESTION, 0, c->out);
	return 0;
}

#define OP(name, ...) { MLX5_CMD_OP_##name, #name, __VA_ARGS__ }
#define OBJECT(name) OP(CREATE_##name, new_id), OP(DESTROY_##name)
#define RESOURCE(name) OP(ALLOC_##name, new_id), OP(DEALLOC_##name)

static const struct operation {
	u16 code;
	const char *name;
	int (*run)(struct command *c);
} operations[] = {
	OP(ACCESS_REG, access_reg),
	OP(QUERY_Q_COUNTER, query_q_counter),
	OP(ALLOC_Q_COUNTER, alloc_q_counter), OP(DEALLOC_Q_COUNTER, dealloc_q_counter),
	OP(QUERY_CONG_STATISTICS, query_cong_statistics),
	OP(QUERY_VPORT_COUNTER, query_vport_counter), OP(QUERY_VNIC_ENV, query_vnic_env),
	OP(SET_FLOW_TABLE_ENTRY, set_flow_table_entry), OP(DELETE_FLOW_TABLE_ENTRY, delete_flow_table_entry),
	OP(QUERY_FLOW_COUNTER, query_flow_counter),
	OP(ALLOC_FLOW_COUNTER, alloc_flow_counter), OP(DEALLOC_FLOW_COUNTER, dealloc_flow_counter),
	OP(SET_MONITOR_COUNTER), OP(ARM_MONITOR_COUNTER),

	OP(QUERY_NIC_VPORT_CONTEXT, query_nic_vport_context),
	OP(MODIFY_NIC_VPORT_CONTEXT, modify_nic_vport_context),
	OP(QUERY_VPORT_STATE, query_vport_state), OP(MODIFY_VPORT_STATE),
	OP(QUERY_HCA_VPORT_CONTEXT, query_hca_vport_context), OP(MODIFY_HCA_VPORT_CONTEXT),
	OP(QUERY_HCA_VPORT_GID, query_hca_vport_gid), OP(QUERY_HCA_VPORT_PKEY, query_hca_vport_pkey),
	OP(QUERY_ESW_VPORT_CONTEXT), OP(MODIFY_ESW_VPORT_CONTEXT), OP(SET_ROCE_ADDRESS),
	OP(SET_L2_TABLE_ENTRY), OP(DELETE_L2_TABLE_ENTRY),

	OP(CREATE_QP, create_qp), OP(DESTROY_QP, destroy_qp), OP(QUERY_QP, query_qp),
	OP(RST2INIT_QP, modify_qp), OP(INIT2INIT_QP, modify_qp), OP(INIT2RTR_QP, modify_qp),
	OP(RTR2RTS_QP, modify_qp), OP(RTS2RTS_QP, modify_qp), OP(2ERR_QP, modify_qp),
	OP(2RST_QP, modify_qp),

	OP(ENABLE_HCA), OP(DISABLE_HCA), OP(INIT_HCA), OP(TEARDOWN_HCA),
	OP(QUERY_ISSI, query_issi), OP(SET_ISSI), OP(QUERY_HCA_CAP, query_hca_cap), OP(SET_HCA_CAP),
	OP(QUERY_PAGES), OP(MANAGE_PAGES), /* the model asks for no pages */
	OP(QUERY_ADAPTER, query_adapter), OP(QUERY_SPECIAL_CONTEXTS), OP(NOP),

	OP(CREATE_EQ, create_eq), OP(DESTROY_EQ, destroy_eq),
	OP(CREATE_CQ, create_cq), OP(MODIFY_CQ), OP(DESTROY_CQ, destroy_cq),
	OP(CREATE_SQ, create_sq), OP(MODIFY_SQ, modify_sq), OP(DESTROY_SQ, destroy_sq),
	OP(ALLOC_UAR, alloc_uar), OP(DEALLOC_UAR), OP(CREATE_UCTX, create_uctx), OP(DESTROY_UCTX),
	OBJECT(MKEY), OBJECT(PSV), OBJECT(SRQ), OBJECT(XRC_SRQ), OBJECT(XRQ), OBJECT(RMP), OBJECT(DCT),
	OBJECT(RQ), OBJECT(RQT), OBJECT(TIR), OBJECT(TIS), OBJECT(UMEM), OBJECT(GENERAL_OBJECT),
	OBJECT(FLOW_TABLE), OBJECT(FLOW_GROUP), OBJECT(LAG), OBJECT(VPORT_LAG),
	RESOURCE(PD), RESOURCE(XRCD), RESOURCE(TRANSPORT_DOMAIN),
	RESOURCE(PACKET_REFORMAT_CONTEXT), RESOURCE(MODIFY_HEADER_CONTEXT),
	OP(MODIFY_RQ), OP(MODIFY_RQT), OP(MODIFY_TIR), OP(MODIFY_TIS), OP(MODIFY_LAG),
	OP(MODIFY_FLOW_TABLE), OP(SET_FLOW_TABLE_ROOT),
	OP(ATTACH_TO_MCG), OP(DETACH_FROM_MCG),
};

static const struct operation *find_operation(u16 code)
{
	const struct operation *op;

	for (op = operations; op < operations + ARRAY_SIZE(operations); op++)
		if (op->code == code)
			return op;
	return NULL;
}

static u16 opcode(const void *in)
{
	return MLX5_GET(access_register_in, in, opcode);
}

/* An opcode, or for ACCESS_REG the register's number. The two ranges do not meet. */
static u16 kind(const void *in)
{
	return opcode(in) == MLX5_CMD_OP_ACCESS_REG ? MLX5_GET(access_register_in, in, register_id) :
						      opcode(in);
}

/* Says whether hang and fail apply to a command. */
bool is_chosen(struct function *fn, const void *in)
{
	return !fn->only || fn->only == kind(in) || fn->only == opcode(in);
}

void tally_command(struct function *fn, const void *in)
{
	ulong n = xa_to_value(xa_load(&fn->tally, kind(in)));

	xa_store(&fn->tally, kind(in), xa_mk_value(n + 1), GFP_KERNEL);
	fn->commands++;
}

void show_tally(struct function *fn, struct seq_file *s)
{
	unsigned long code;
	void *n;

	xa_for_each(&fn->tally, code, n) {
		const char *name = find_operation(code) ? find_operation(code)->name : register_name(code);

		seq_printf(s, "%#06lx %s %lu\n", code, name ?: "unmodelled", xa_to_value(n));
	}
}

/* The driver frees a queue's memory whatever the answer, so such a command must take effect. */
bool destroys_queue(const void *in)
{
	return opcode(in) == MLX5_CMD_OP_DESTROY_EQ || opcode(in) == MLX5_CMD_OP_DESTROY_CQ ||
	       opcode(in) == MLX5_CMD_OP_DESTROY_SQ || opcode(in) == MLX5_CMD_OP_DESTROY_QP;
}

static bool is_to_fail(struct function *fn, const void *in)
{
	if (!fn->fail || !is_chosen(fn, in) || destroys_queue(in) || ++fn->since_failure < fn->fail)
		return false;
	fn->since_failure = 0;
	return true;
}

void execute(struct command *c)
{
	const struct operation *op = find_operation(opcode(c->in));
	int status = 0;

	if (is_to_fail(c->fn, c->in))
		status = MLX5_CMD_STAT_INT_ERR;
	else if (op && op->run)
		status = op->run(c);
	if (status) {
		memset(c->out, 0, c->out_size);
		MLX5_SET(alloc_pd_out, c->out, status, status);
	}
}
