package config

// A command describes a Command for the help and the man page.
type command struct {
	name     Command
	summary  string
	details  string
	examples []example
}

type example struct{ purpose, line string }

// An Action is what qp-counters does.
type Action string

// The actions.
const (
	ShowStatus Action = "status"
	TurnOn     Action = "on"
	TurnOff    Action = "off"
)

var actions = []string{string(ShowStatus), string(TurnOn), string(TurnOff)}

const summary = "Exact RDMA counters for Prometheus, and a health check for RDMA nodes."

// commands lists every command, in the order of the help. The default comes first.
var commands = []command{
	{Serve, "Serve /metrics, /healthz and a landing page. This is the default.",
		"It needs no privilege and changes nothing on the host.",
		[]example{
			{"Try it without RDMA hardware", "rdmastatd --demo"},
			{"Skip two functions, and name the job that holds each NIC", "rdmastatd --device.exclude='mlx5_[89]' --collector.owners"},
		}},
	{Check, "Judge the node once.",
		"It exits 0 if the node is healthy (warnings included), 1 if it is faulty,\n2 if that is unknown, and 64 for bad usage.",
		[]example{
			{"Want eight active InfiniBand ports at 400 Gb/s", "rdmastatd check --expect=ports=8,rate=400,link=ib"},
			{"Judge what has changed since the last run", "rdmastatd check --since=baseline.json --advance"},
			{"Prove a new cable under load", "rdmastatd check --cable=mlx5_3 --window=1m"},
			{"Describe a good node, for the configuration of the others", "rdmastatd check --suggest"},
		}},
	{CheckConfig, "Validate the configuration, and print what is in effect.",
		"It exits 0 if the configuration is good, and 64 with the line and the cause if not.",
		[]example{{"Test a file before it is installed", "rdmastatd check-config --config.file=new.yml"}}},
	{Report, "Say what the network did during a command or an interval, and what held it back.",
		"A command keeps its streams, signals and exit status, and the report goes to\n" +
			"standard error. With --since or --window it goes to standard output, and the\nexit code is 0, or 2 if there is no report.",
		[]example{
			{"Find out why a job is slow", "rdmastatd report -- mpirun ./train"},
			{"Look at the next ten seconds", "rdmastatd report --window=10s"},
			{"Inside a Slurm job, look at the job so far", "rdmastatd report --since=/run/rdmastatd-jobs/$SLURM_JOB_ID.json"},
		}},
	{Snapshot, "Print the host's readings as JSON.",
		"It exits 0 even if there is no device, or one cannot be read, which the snapshot\nthen says. It exits 2 if it has no snapshot to print.",
		[]example{{"Keep a baseline for check --since, or a test case for check --from", "rdmastatd snapshot >before.json"}}},
	{Top, "Show a live table of rates, one row for each port.",
		"To a pipe it prints plain text.",
		[]example{
			{"Watch the ports and their owners", "rdmastatd top --collector.owners"},
			{"Log a table every 10 seconds", "rdmastatd top --interval=10s --count=0 >rates.log"},
		}},
	{QPCounters, "Show or set counting by thread, which can break UCX and MPI jobs.",
		"\"on\" is only for a NIC that several jobs use at once. For a NIC that one job\n" +
			"holds, --collector.owners is enough. Read owners.md in the manual first.\n\n" +
			"\"status\" prints the mode of each selected mlx5 port, and needs no privilege.\n" +
			"\"on\" gives each thread's new queue pairs their own counter, until the next boot\n" +
			"or driver reload, and \"off\" stops that. These two need CAP_NET_ADMIN, and are\n" +
			"the only commands that change the host.",
		[]example{
			{"See which ports count by thread", "rdmastatd qp-counters status"},
			{"Go back to the kernel's default", "sudo rdmastatd qp-counters off"},
		}},
}
