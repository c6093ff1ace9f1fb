#include "config/keys.h"

#define MAX_REPLICAS 10000

#define SLURM_SETTINGS(where)                                       \
    {                                                               \
        "slurm", KEY_STRINGS, .help = "further settings for " where \
    }

static const Key controller_keys[] = {
    { "host", KEY_TEXT, KEY_REQUIRED, "the controller's host name, as in SlurmctldHost",
      .pattern = "[A-Za-z0-9][A-Za-z0-9._-]{0,252}" },
    { "address", KEY_TEXT, .help = "the controller's IP address, as the nodes reach it",
      .pattern = "((25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)(\\.(?!$)|$)){4}|[0-9A-Fa-f]{0,4}(:[0-9A-"
                 "Fa-f]{0,4}){2,7}",
      .note = "Set it if the nodes cannot resolve the controller's name." },
    { 0 },
};

static const Key path_keys[] = {
    { "state", KEY_PATH, .help = "the directory for the ledger", .fallback = USUAL_STATE_DIR,
      .note = "With a backup controller, the directory must be on the file system of "
              "StateSaveLocation, and the default is the directory slurmburst there." },
    { "log", KEY_PATH, .help = "the log file", .fallback = "/var/log/slurmburst.log" },
    { "metrics", KEY_PATH, .help = "the file that slurmsync writes its metrics to" },
    { "slurm_bin", KEY_PATH, .help = "the directory that holds sinfo, squeue, sstat and scontrol",
      .note = "By default, generate looks for them in PATH." },
    { 0 },
};

static const Key timeout_keys[] = {
    { "resume", KEY_DURATION, .help = "how long a node may take to boot", .fallback = "10m",
      .max = MAX_SLURM_TIMEOUT_MS,
      .note = "This sets Slurm's ResumeTimeout for the cloud nodes only." },
    { "queue", KEY_DURATION, .help = "the time that a request may wait in a cloud's queue",
      .fallback = "2h", .max = MAX_SLURM_TIMEOUT_MS,
      .note =
          "It is for flex-start and for TPU slices. The request is then cancelled, and the next "
          "offer is tried. See docs/accelerators.md." },
    { "suspend", KEY_DURATION, .help = "how long a node stays unusable after it powers down",
      .fallback = "2m", .max = MAX_SLURM_TIMEOUT_MS,
      .note = "This sets Slurm's SuspendTimeout for the cloud nodes only." },
    { "idle", KEY_DURATION, .help = "how long a node is idle before it powers down",
      .fallback = "5m", .note = "This sets Slurm's SuspendTime for the cloud nodes only." },
    { "abandoned", KEY_DURATION,
      .help = "how long an instance waits for a controller before it powers itself off",
      .fallback = "1h",
      .note = "An instance stays on while it has a job, or while someone is logged in. See "
              "docs/images.md." },
    { "stopped", KEY_DURATION, .help = "how long a stopped instance is kept before it is deleted",
      .fallback = "7d",
      .note = "This applies to node sets with on_suspend: stop. The cloud bills the disks of a "
              "stopped instance." },
    { 0 },
};

static const Key nodeset_timeout_keys[] = {
    { "queue", KEY_DURATION, .help = "timeouts.queue for these nodes",
      .max = MAX_SLURM_TIMEOUT_MS },
    { "resume", KEY_DURATION, .help = "timeouts.resume for these nodes",
      .max = MAX_SLURM_TIMEOUT_MS },
    { 0 },
};

static const Key sync_keys[] = {
    { "interval", KEY_DURATION, .help = "the time between slurmsync passes", .fallback = "15s" },
    { "listing_lag", KEY_DURATION, .help = "how long a cloud may take to list a new instance",
      .fallback = "60s" },
    { "orphan_grace", KEY_DURATION,
      .help = "how long slurmsync watches an orphan before it deletes it", .fallback = "5m",
      .note = "An orphan is an instance that has this cluster's tags, but that the ledger has no "
              "record of." },
    { "cooldown", KEY_DURATION, .help = "how long a node stays down after a failed launch",
      .fallback = "3m",
      .note = "An offer that the cloud has refused is skipped for the same time, and for twice as "
              "long after each further refusal." },
    { 0 },
};

#define MOUNT_SOURCE "[A-Za-z0-9[][^ ]*"

#define KEYS_BUDGET                                                                      \
    { "hourly", KEY_MONEY, .help = "the most that running instances may cost an hour" }, \
    {                                                                                    \
        "monthly", KEY_MONEY,                                                            \
            .help = "the month's spend at which no new job starts on a paid instance"    \
    }

static const Key budget_keys[] = {
    KEYS_BUDGET,
    { 0 },
};

static const Key cluster_budget_keys[] = {
    KEYS_BUDGET,
    { "accounts", KEY_MAP, .help = "each Slurm account's monthly budget, by the account's name",
      .note = "The name default stands for each account that is not named." },
    { 0 },
};

static const Key key_keys[] = {
    { "delivery", KEY_CHOICE, .help = "how a new instance gets the cluster's key",
      .fallback = "preinstalled", .choices = CHOICES("preinstalled", "nfs", "push") },
    { "file", KEY_PATH, .help = "SlurmUser's own copy of the key, to push",
      .note = "By default, generate makes a copy in paths.state." },
    { "port", KEY_COUNT, .help = "the port on which a new instance waits for the key", .min = 1,
      .max = 65535, .note = "The default is 6820." },
    { "source", KEY_TEXT, .help = "the NFS export that holds the key, such as ctl:/etc/munge",
      .pattern = MOUNT_SOURCE },
    { 0 },
};

static const Key mount_keys[] = {
    { "path", KEY_PATH, KEY_REQUIRED, .help = "the mount point on the node" },
    { "source", KEY_TEXT, KEY_REQUIRED, "what to mount, such as 10.0.0.9:/home",
      .pattern = MOUNT_SOURCE },
    { "type", KEY_CHOICE, .help = "the kind of storage", .fallback = "nfs",
      .choices = CHOICES("nfs", "efs", "filestore", "azure-files", "lustre"),
      .note = "An azure-files share must be an NFS one." },
    { "options", KEY_TEXT, .help = "mount's options, in place of the type's usual ones",
      .pattern = "[^ ]+" },
    { "required", KEY_BOOL, .help = "whether slurmd starts only once this is mounted",
      .fallback = "true", .note = "With false, the node tries the mount once and then goes on." },
    { "clouds", KEY_TEXT, KEY_LIST, .help = "the clouds whose nodes mount this, if not all do" },
    { 0 },
};

static const Key install_keys[] = {
    { "distribution", KEY_BOOL, .help = "whether to install the distribution's own Slurm" },
    { "preinstalled", KEY_BOOL, .help = "whether the image has all that it needs",
      .note = "Use it in a node set that must not inherit the top-level install." },
    { "packages", KEY_TEXT, KEY_LIST, "packages to install, as apt-get or dnf takes them",
      .pattern = "[A-Za-z0-9/@][^ ]*" },
    { "prefix", KEY_PATH, .help = "the directory that holds Slurm's bin and sbin",
      .note = "The directory may be on one of the mounts." },
    { "release", KEY_TEXT, .help = "the Slurm release that the nodes get, such as 24.11",
      .pattern = "[0-9]{2}\\.[0-9]{2}(\\.[0-9]+)?",
      .note = "generate refuses a release that cannot join the controller. It knows the releases "
              "of the stock images already." },
    { 0 },
};

#define INSTALL_CHOICES CHOICES("distribution", "preinstalled")

static const Key other_keys[] = {
    { "resume", KEY_PATH, KEY_REQUIRED, .help = "the site's own ResumeProgram" },
    { "suspend", KEY_PATH, KEY_REQUIRED, .help = "the site's own SuspendProgram" },
    { "resume_fail", KEY_PATH, .help = "the site's own ResumeFailProgram" },
    { 0 },
};

#define KEYS_SIZE                                                                            \
    { "cpus", KEY_COUNT, .help = "the CPUs that Slurm may use", .min = 1, .max = 65533 },    \
        { "memory", KEY_SIZE, .help = "the memory that Slurm may use" },                     \
        { "gpus", KEY_COUNT, .help = "the number of GPUs", .max = 1024 },                    \
    {                                                                                        \
        "gpu_type", KEY_TEXT, KEY_LOWER, "the GPUs' type in gres, such as a100",             \
            .pattern = GPU_TYPE_PATTERN, .note = "The nodes also get the type as a feature." \
    }

static const Key size_keys[] = {
    KEYS_SIZE,
    { 0 },
};

static const Key shape_keys[] = {
    KEYS_SIZE,
    { "tpus", KEY_COUNT, .help = "the number of TPU chips", .max = 64,
      .note = "Jobs ask for them as the gres tpu." },
    { "tpu_type", KEY_TEXT, KEY_LOWER, "the TPUs' type in gres, such as v6e",
      .pattern = GPU_TYPE_PATTERN },
    { "sockets", KEY_COUNT, .help = "the number of sockets", .min = 1, .max = 1024,
      .note = "The default is 1, unless the machine type is known to have more." },
    { "cores", KEY_COUNT, .help = "the cores of all the sockets together", .min = 1, .max = 65533,
      .note = "The default comes from the machine type. If cpus is no more than the cores, each "
              "CPU is a core." },
    { "threads_per_core", KEY_COUNT, .help = "the threads of each core", .min = 1, .max = 8,
      .note = "The default comes from the machine type, and is 1 if the offers differ. Slurm gives "
              "a core to one job at a time, so write 1 to let a job run on each thread." },
    { 0 },
};

static const Key overflow_keys[] = {
    { "from", KEY_TEXT, KEY_REQUIRED, "a partition of the site's slurm.conf", .pattern = "[^ ,]+" },
    { "to", KEY_TEXT, KEY_REQUIRED, .help = "one of the partitions of this file" },
    { "after", KEY_DURATION, .help = "how long a job must have waited", .fallback = "30m" },
    { "accounts", KEY_TEXT, KEY_LIST, .help = "the accounts whose jobs may overflow" },
    { "qos", KEY_TEXT, KEY_LIST, .help = "each QOS whose jobs may overflow",
      .note = "Any other job overflows only if its comment has slurmburst:overflow." },
    { 0 },
};

static const Key pool_keys[] = {
    { "cloud", KEY_TEXT, .help = "the name of a cloud of type kubernetes",
      .note = "You may leave it out if there is only one such cloud." },
    { "namespace", KEY_TEXT, KEY_LOWER, "the NodeSet's namespace, if that is not the cloud's",
      .pattern = DNS_LABEL },
    { "nodeset", KEY_TEXT, KEY_REQUIRED | KEY_LOWER, "the NodeSet's name",
      .pattern = "[a-z0-9][-a-z0-9.]{0,252}" },
    { "partition", KEY_TEXT, KEY_REQUIRED, .help = "the partition whose jobs the NodeSet runs" },
    { "shape", KEY_SECTION, KEY_REQUIRED, "the size of each node of the NodeSet",
      .keys = size_keys },
    { "min", KEY_COUNT, .help = "the fewest replicas", .fallback = "0", .max = MAX_REPLICAS },
    { "max", KEY_COUNT, KEY_REQUIRED, "the most replicas", .min = 1, .max = MAX_REPLICAS },
    { "shrink_after", KEY_DURATION,
      .help = "how long the NodeSet must be larger than needed before it shrinks",
      .fallback = "5m" },
    { "scale", KEY_BOOL,
      .help = "whether slurmsync scales the NodeSet, or only publishes the size as a metric",
      .fallback = "true" },
    { 0 },
};

const Key cluster_keys[] = {
    { "version", KEY_COUNT, .help = "the version of this file's format", .min = 1, .max = G_MAXINT,
      .note = "The only version is 1." },
    { "cluster", KEY_TEXT, KEY_REQUIRED | KEY_LOWER, "Slurm's ClusterName",
      .pattern = "[a-z0-9][a-z0-9._-]{0,63}",
      .rule = "Slurm's ClusterName: up to 64 letters, digits, \".\", \"_\" and \"-\"" },
    { "id", KEY_TEXT, KEY_LOWER, "the random id that marks this cluster's instances",
      .pattern = "[a-z0-9][a-z0-9-]{7,62}", .rule = "8 to 63 letters, digits and hyphens",
      .note = "The id has 8 to 63 letters, digits and hyphens. By default, generate makes one up, "
              "and keeps it in config.yaml and the ledger." },
    { "controller", KEY_SECTION, .help = "the controller's host and address",
      .keys = controller_keys, .note = "This is required if there is a node set." },
    { "paths", KEY_SECTION, .help = "where files are", .fallback = "", .keys = path_keys },
    { "timeouts", KEY_SECTION, .help = "the nodes' timers", .fallback = "", .keys = timeout_keys },
    { "sync", KEY_SECTION, .help = "the timers of slurmsync", .fallback = "", .keys = sync_keys },
    { "budget", KEY_SECTION, .help = "the limits on spending", .keys = cluster_budget_keys,
      .note = "See docs/money.md." },
    { "currency", KEY_TEXT, .help = "the currency of every price and budget", .fallback = "USD",
      .pattern = "[A-Z]{3}", .rule = "three capital letters, such as EUR",
      .note = "Prices are looked up only for USD." },
    { "job_costs", KEY_CHOICE, .help = "whether a job's cost is written in its AdminComment",
      .fallback = "private", .choices = CHOICES("private", "public", "off"),
      .note = "With private, the cost is written only where PrivateData=jobs hides it from other "
              "users. See docs/users.md." },
    { "history", KEY_DURATION,
      .help = "how long the ledger keeps instances and jobs that have ended", .fallback = "400d",
      .max = 3660 * (24 * HOUR_MS), .note = "The least is 32d." },
    { "fast_start", KEY_BOOL, .help = "whether a job starts as soon as its nodes have booted",
      .fallback = "false",
      .note = "Slurm otherwise looks only every 30 seconds. See slurmburst-prolog(8)." },
    { "addressing", KEY_CHOICE, .help = "how Slurm finds a node's address", .fallback = "nodeaddr",
      .choices = CHOICES("nodeaddr", "dns"),
      .note = "With nodeaddr, slurmburst tells Slurm each address. With dns, the cloud's DNS "
              "resolves the nodes' names. See docs/hybrid.md." },
    { "peer_names", KEY_BOOL, .help = "whether nodes keep each other's names in /etc/hosts",
      .note = "The default is true." },
    { "key", KEY_SECTION, .help = "the cluster's key", .fallback = "", .keys = key_keys,
      .note = "See docs/keys.md." },
    { "install", KEY_SECTION, .help = "where a node gets Slurm from", .choices = INSTALL_CHOICES,
      .keys = install_keys, .note = "By default, the image must have Slurm. See docs/images.md." },
    { "mounts", KEY_SECTION, KEY_LIST, "the shared file systems that each node mounts",
      .keys = mount_keys },
    { "hooks", KEY_PATH, KEY_LIST, .help = "programs on the node to run before slurmd",
      .note = "The programs may be on a mount. They run in order, as root, at each boot. If one "
              "fails, slurmd does not start." },
    { "nss_slurm", KEY_BOOL, .help = "whether jobs learn their user from Slurm" },
    { "other_nodes", KEY_SECTION, .help = "the site's power-saving programs, for its own nodes",
      .keys = other_keys },
    SLURM_SETTINGS("the slurm.conf that --standalone writes"),
    { "clouds", KEY_MAP, KEY_REQUIRED, .help = "the cloud accounts to use, by name" },
    { "nodesets", KEY_MAP, .help = "the groups of identical nodes, by name" },
    { "partitions", KEY_MAP, .help = "the Slurm partitions to make, by name" },
    { "overflow", KEY_SECTION, KEY_LIST,
      "which waiting jobs of the site's partitions may also run in a cloud partition",
      .keys = overflow_keys, .note = "See docs/money.md." },
    { "slinky", KEY_SECTION, KEY_LIST, "Slinky's NodeSets, to scale from the queue",
      .keys = pool_keys,
      .note = "A file with this key may leave out controller, nodesets and partitions. See "
              "docs/kubernetes.md." },
    { 0 },
};

static const Key place_keys[] = {
    { "cloud", KEY_TEXT, KEY_REQUIRED, .help = "the cloud's name" },
    { "location", KEY_TEXT, .help = "the zone", .fallback = "", .pattern = ".*" },
    { 0 },
};

const Key retiring_keys[] = {
    { "retiring", KEY_BOOL, .help = "whether this is an old definition that is still needed" },
    { "redefined", KEY_BOOL, .help = "whether cluster.yaml has another definition of these nodes" },
    { 0 },
};

const Key resolved_nodeset_keys[] = {
    { "startup", KEY_TEXT, .help = "a digest of how startup.sh sets these nodes up" },
    { "startup_inherited", KEY_BOOL, .help = "whether that is as it was under release 0.1" },
    { "gpu_prefix", KEY_PATH, .help = "the path of an old definition's GPUs, less their numbers" },
    { 0 },
};

static const Key price_keys[] = {
    { "offer", KEY_TEXT, KEY_REQUIRED, .help = "the offer's label" },
    { "digest", KEY_TEXT, .help = "the offer's digest" },
    { "hourly", KEY_MONEY, KEY_REQUIRED, .help = "its price" },
    { "date", KEY_TEXT, KEY_REQUIRED, .help = "when that was looked up" },
    { 0 },
};

static const Key generated_for_keys[] = {
    { "controller", KEY_TEXT, KEY_REQUIRED, .help = "its ClusterName and host name" },
    { "address", KEY_TEXT, .help = "its IP address" },
    { 0 },
};

const Key resolved_keys[] = {
    { "generated_for", KEY_SECTION, .help = "the controller that may act",
      .keys = generated_for_keys },
    { "prices", KEY_SECTION, KEY_LIST, "what generate looked up", .keys = price_keys },
    { "stopped_prices", KEY_SECTION, KEY_LIST, "the same for stopped instances' disks",
      .keys = price_keys },
    { "prepaid", KEY_TEXT, KEY_LIST, .help = "the digest of each offer that is prepaid" },
    { "images", KEY_STRINGS, .help = "the exact image that generate found for each stock name" },
    { "retiring_places", KEY_SECTION, KEY_LIST, "where instances remain", .keys = place_keys },
    { "owner", KEY_TEXT, KEY_REQUIRED, "the owner tag of the instances, and \"generate\" writes it",
      .pattern = OWNER_PATTERN },
    { 0 },
};

const Key cloud_keys[] = {
    { "type", KEY_TEXT, KEY_REQUIRED | KEY_LOWER, .help = "the kind of cloud, such as gce" },
    { 0 },
};

const Key nodeset_keys[] = {
    { "min", KEY_COUNT, .help = "the number of nodes that are always on", .fallback = "0",
      .max = HOSTLIST_MAX_NAMES, .note = "With min: 2, these are the first two nodes." },
    { "max", KEY_COUNT, .help = "the number of nodes", .min = 1, .max = HOSTLIST_MAX_NAMES,
      .note = "The nodes of the node set cpu are named cpu-1, cpu-2 and so on. Either max or nodes "
              "is required." },
    { "nodes", KEY_HOSTLIST, .help = "the nodes' names, in place of max" },
    { "idle", KEY_DURATION, .help = "timeouts.idle for these nodes" },
    { "timeouts", KEY_SECTION, .help = "Slurm's timers for these nodes",
      .keys = nodeset_timeout_keys },
    { "install", KEY_SECTION,
      .help = "where these nodes get Slurm from, in place of the top-level install",
      .choices = INSTALL_CHOICES, .keys = install_keys },
    { "mounts", KEY_SECTION, KEY_LIST, "what these nodes mount, in place of the top-level mounts",
      .keys = mount_keys },
    { "hooks", KEY_PATH, KEY_LIST,
      .help = "what these nodes run before slurmd, in place of the top-level hooks" },
    { "spare", KEY_COUNT, .help = "the number of idle nodes to keep ready", .fallback = "0",
      .max = HOSTLIST_MAX_NAMES },
    { "on_suspend", KEY_CHOICE, .help = "what becomes of an idle node's instance",
      .fallback = "delete", .choices = CHOICES("delete", "stop"),
      .note =
          "With stop, an on-demand instance and its disks are kept for the node's next power-up." },
    { "exclusive", KEY_BOOL, .help = "whether each job gets new instances of its own",
      .fallback = "false",
      .note = "The instances are tagged with the job's id, user and account." },
    { "placement", KEY_CHOICE, .help = "whether a job's instances go in a placement group",
      .fallback = "none", .choices = CHOICES("none", "compact"),
      .note = "On GCE and EC2, compact gives each multi-node job a group of its own." },
    { "replace_percent", KEY_COUNT,
      .help = "the percentage of the node set's instances that may be replaced at once",
      .fallback = "10", .min = 1, .max = 100,
      .note = "An instance is replaced when its offer has changed. One instance may always be "
              "replaced, however small the node set." },
    { "budget", KEY_SECTION, .help = "the limits on this node set's spending",
      .keys = budget_keys },
    { "order", KEY_CHOICE, .help = "the order in which the offers are tried",
      .choices = CHOICES("written", "cheapest"), .note = "The default is written." },
    { "max_failed_boots", KEY_COUNT,
      .help = "how many failed boots in a row suspend the node set's launches", .fallback = "3",
      .max = 1000,
      .note =
          "slurmsync then tries one node after sync.cooldown, and again at intervals that double "
          "up to 4 hours. Launches go on after any good boot. With 0, they are never suspended." },
    { "shape", KEY_SECTION, .help = "what Slurm is told of each node", .keys = shape_keys,
      .note = "Unless you give both cpus and memory, generate takes the rest from the smallest "
              "offer. It leaves 4% of the memory and 400 MiB more to the system, or 8% on Azure's "
              "H and N sizes. It refuses an offer that is smaller than the shape." },
    SLURM_SETTINGS("the NodeName line"),
    { "offers", KEY_MAP, KEY_LIST, "the ways to get an instance for a node, in the order to try",
      .fallback = "",
      .note = "If market, machine, zone or subnet is a list, each combination is an offer. Every "
              "zone or subnet is tried before the next machine type, and every machine type before "
              "the next market. See docs/capacity.md." },
    { 0 },
};

const Key offer_keys[] = {
    { "cloud", KEY_TEXT, KEY_REQUIRED, .help = "the name of one of the clouds",
      .note = "You may leave it out if there is only one cloud." },
    { 0 },
};

const Key partition_keys[] = {
    { "nodesets", KEY_TEXT, KEY_REQUIRED | KEY_LIST,
      .help = "the names of the partition's node sets" },
    { "nodes", KEY_HOSTLIST, .help = "nodes of the site's own to add",
      .note = "slurmburst never powers them down." },
    { "default", KEY_BOOL, .help = "whether jobs go here by default", .fallback = "false" },
    { "default_memory", KEY_CHOICE, .help = "what a job gets if it asks for no memory",
      .choices = CHOICES("site", "per-cpu"),
      .note = "By default, the site's settings apply. If there are none, the job takes all of a "
              "node's memory. With per-cpu, DefMemPerCPU becomes the least memory for each CPU "
              "among the partition's node sets, unless the key slurm sets a default." },
    SLURM_SETTINGS("the PartitionName line"),
    { 0 },
};
