package rdmanl

// A command is an RDMA_NLDEV_CMD_* number.
type command uint16

// The numbers in this file are those of include/uapi/rdma/rdma_netlink.h.
const (
	nldevClient = 5 << 10

	cmdGet           command = 1
	cmdPortGet       command = 5
	cmdResGet        command = 9
	cmdResPDGet      command = 14
	cmdStatSet       command = 16
	cmdStatGet       command = 17
	cmdResContextGet command = 22
	cmdStatGetStatus command = 24
)

const (
	attrPad            = 0
	attrDevIndex       = 1
	attrDevName        = 2
	attrPortIndex      = 3
	attrFirmware       = 5
	attrNodeGUID       = 6
	attrPortState      = 12
	attrPortPhysState  = 13
	attrSummary        = 15
	attrSummaryEntry   = 16
	attrSummaryName    = 17
	attrSummaryCount   = 18
	attrQPs            = 19
	attrQPEntry        = 20
	attrQPType         = 26
	attrPID            = 28
	attrKernelName     = 29
	attrPDs            = 46
	attrPDEntry        = 47
	attrNetdevIndex    = 50
	attrNetdevName     = 51
	attrPDNumber       = 60
	attrContextNumber  = 64
	attrStatMode       = 74
	attrStatResource   = 75
	attrStatMask       = 76
	attrCounters       = 77
	attrCounterEntry   = 78
	attrCounterID      = 79
	attrHWCounters     = 80
	attrHWCounterEntry = 81
	attrHWCounterName  = 82
	attrHWCounterValue = 83
	attrContexts       = 86
	attrContextEntry   = 87
	attrHWCounterOn    = 95
	attrDevType        = 99
	attrBindsOptional  = 104
)

// The sizes of the kernel's buffers for names, terminator included.
const (
	deviceNameSize   = 64  // IB_DEVICE_NAME_MAX
	firmwareSize     = 32  // IB_FW_VERSION_NAME_MAX
	netdevNameSize   = 16  // IFNAMSIZ
	counterNameSize  = 256 // each is also a sysfs file, so NAME_MAX
	resourceNameSize = 64
)
