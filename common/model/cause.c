/* cause.c - the table of causes, and the one parser of reasons. */
#include "model/cause.h"

#include "model/job_cost.h"

#define FAILS_NODE (CAUSE_IS_REASON | CAUSE_IS_FAILURE)
#define BLAMELESS (CAUSE_IS_REASON | CAUSE_SKIPS_COOLDOWN)

/* Slurm stores the words of a row that has CAUSE_IS_REASON. When they change, the old ones must go
 * into other_reasons[]. */
static const CauseInfo causes[CAUSE_CODES] = {
    [CAUSE_NONE] = { "none", "" },
    [CAUSE_UNKNOWN] = { "unknown", "", NULL, CAUSE_IS_FAILURE },

    [CAUSE_CLOUD_ERROR] = { "cloud-error", "cloud error", "check the cloud's status", FAILS_NODE },
    [CAUSE_NO_CAPACITY] = { "no-capacity", "no capacity",
                            "add zones or machine types to the offers",
                            FAILS_NODE | CAUSE_STARTS_BACKOFF },
    [CAUSE_CLUSTER_FULL] = { "cluster-full", "no capacity for the pod",
                             "add hosts to the Kubernetes cluster, or add an offer in a cloud",
                             FAILS_NODE | CAUSE_STARTS_BACKOFF },
    [CAUSE_OVER_QUOTA] = { "over-quota", "over quota", "raise the quota, or lower max",
                           FAILS_NODE | CAUSE_STARTS_BACKOFF },
    [CAUSE_THROTTLED] = { "throttled", "throttled",
                          "start fewer jobs at once, or raise the rate limit if it can be raised",
                          FAILS_NODE },
    [CAUSE_DENIED] = { "denied", "denied",
                       "check the credentials, and grant what \"slurmburst policy\" prints",
                       FAILS_NODE | CAUSE_STARTS_BACKOFF },
    [CAUSE_SIGN_IN_REFUSED] = { "sign-in-refused", "denied a sign-in",
                                "check that cloud's credentials",
                                FAILS_NODE | CAUSE_STARTS_BACKOFF },
    [CAUSE_UNREADABLE_FILE] = { "unreadable-file", "unreadable file",
                                "let SlurmUser read that file", FAILS_NODE | CAUSE_STARTS_BACKOFF },
    [CAUSE_BAD_REQUEST] = { "bad-request", "bad request", "correct cluster.yaml and generate again",
                            FAILS_NODE | CAUSE_STARTS_BACKOFF },
    [CAUSE_NOT_FOUND] = { "not-found", "not found", "check the names in cluster.yaml", FAILS_NODE },
    [CAUSE_NAME_TAKEN] = { "name-taken", "name taken", "look for an instance or disk of that name",
                           FAILS_NODE },
    [CAUSE_UNREACHABLE] = { "unreachable", "unreachable", "check the network, proxy and ca_file",
                            FAILS_NODE },
    [CAUSE_INSTANCE_FAILURE] = { "instance-failure", "instance failure",
                                 "check that instance and its host", FAILS_NODE },

    [CAUSE_TOO_FEW_INSTANCES] = { "too-few-instances", "too few instances for the job", NULL,
                                  FAILS_NODE | CAUSE_SKIPS_COOLDOWN | CAUSE_WRAPS_CAUSE },
    [CAUSE_BOOT_FAILED] = { "boot-failed", "failed to boot", "the instance's console may say more",
                            FAILS_NODE | CAUSE_MAY_GIVE_REMEDY },
    [CAUSE_HOOK_FAILED] = { "hook-failed", "failed to boot in a hook",
                            "fix that hook; its output is in the console", FAILS_NODE },
    [CAUSE_MOUNT_FAILED] = { "mount-failed", "failed to boot at a mount",
                             "check the export, and that the nodes may reach its server",
                             FAILS_NODE },
    [CAUSE_BAD_GPU] = { "bad-gpu", "failed to boot with a bad GPU",
                        "if other instances fail alike, check the image's driver and the shape",
                        FAILS_NODE },
    [CAUSE_INSTANCE_TOO_SMALL] = { "instance-too-small", "the instance is smaller than the shape",
                                   "lower the node set's shape, run \"slurmburst generate\", and "
                                   "restart slurmctld",
                                   FAILS_NODE },
    [CAUSE_INSTANCE_LOST] = { "instance-lost", "lost its machine",
                              "look in the cloud's audit log for who stopped or deleted it",
                              FAILS_NODE | CAUSE_SKIPS_COOLDOWN | CAUSE_RESTARTS_JOB },
    [CAUSE_PREEMPTED] = { "preempted", "preempted",
                          "to avoid preemption, offer on-demand instances first",
                          FAILS_NODE | CAUSE_SKIPS_COOLDOWN | CAUSE_RESTARTS_JOB },
    [CAUSE_TRIAL_FAILED] = { "trial-failed", "did not answer in a trial",
                             "open SlurmdPort on the nodes to the controller", FAILS_NODE },
    [CAUSE_NO_LEDGER] = { "no-ledger", "no launch without the ledger", NULL, FAILS_NODE },
    [CAUSE_NODE_REMOVED] = { "node-removed", "the node is no longer in cluster.yaml",
                             "restart slurmctld", FAILS_NODE },

    [CAUSE_RESUME_TIMEOUT] = { "resume-timeout", "ResumeTimeout reached",
                               "read the instance's console; if it was only slow, raise "
                               "timeouts.resume",
                               CAUSE_IS_FAILURE | CAUSE_SLURM_SETS_DOWN },
    [CAUSE_NOT_RESPONDING] = { "not-responding", "Not responding",
                               "open SlurmdPort on the nodes to the controller",
                               CAUSE_IS_FAILURE | CAUSE_SLURM_SETS_DOWN },
    [CAUSE_UNEXPECTED_REBOOT] = { "unexpected-reboot", "Node unexpectedly rebooted",
                                  "reboot nodes with \"scontrol reboot\"",
                                  CAUSE_IS_FAILURE | CAUSE_SLURM_SETS_DOWN },
    [CAUSE_LOW_RESOURCES] = { "low-resources", "Low RealMemory",
                              "lower the node set's shape to what its instances have",
                              CAUSE_IS_FAILURE },
    [CAUSE_SCRIPT_FAILED] = { "script-failed", "Prolog error",
                              "fix the site's Prolog or Epilog for the cloud nodes' image",
                              CAUSE_IS_FAILURE },

    [CAUSE_OVER_BUDGET] = { "over-budget", "over budget", "wait, or raise that budget",
                            FAILS_NODE | CAUSE_SKIPS_COOLDOWN },
    [CAUSE_OFFERS_IN_BACKOFF] = { "offers-in-backoff",
                                  "launches suspended while every offer is in backoff", NULL,
                                  FAILS_NODE | CAUSE_SKIPS_COOLDOWN | CAUSE_WRAPS_CAUSE },
    [CAUSE_FAILED_BOOTS] = { "failed-boots", "launches suspended by failed boots",
                             "fix the boot, then run \"slurmburst release\" on the node set",
                             FAILS_NODE | CAUSE_SKIPS_COOLDOWN },
    [CAUSE_PAUSED] = { "paused", "paused by the administrator", "run \"slurmburst unpause\"",
                       BLAMELESS | CAUSE_IS_ORDER },
    [CAUSE_TEARDOWN] = { "teardown", "paused by teardown", "run \"slurmburst unpause\"",
                         BLAMELESS | CAUSE_IS_ORDER },
    [CAUSE_HELD] = { "held", "held", "run \"slurmburst release\" on the node",
                     BLAMELESS | CAUSE_IS_ORDER },
    [CAUSE_UNHEALTHY] = { "unhealthy", "to be replaced as unhealthy", NULL,
                          BLAMELESS | CAUSE_IS_REPLACEMENT },
    [CAUSE_OUTDATED] = { "outdated", "to be replaced, as no offer in cluster.yaml matches it", NULL,
                         BLAMELESS | CAUSE_IS_REPLACEMENT },
    [CAUSE_SINGLE_USE] = { "single-use", "to be replaced after its job", NULL,
                           BLAMELESS | CAUSE_IS_REPLACEMENT },
    [CAUSE_OLD_DEFINITION] = { "old-definition", "still has its old definition",
                               "run \"slurmburst generate\" again once it is powered down",
                               BLAMELESS | CAUSE_IS_REPLACEMENT },
    [CAUSE_NEW_DEFINITION] = { "new-definition", "has a new definition that Slurm has yet to read",
                               "restart slurmctld", BLAMELESS },

    [CAUSE_RESERVATION_NOT_BEGUN] = { "reservation-not-begun",
                                      "the reserved capacity has not begun",
                                      "wait, or add another offer",
                                      FAILS_NODE | CAUSE_SKIPS_COOLDOWN },
    [CAUSE_RESERVATION_INACTIVE] = { "reservation-inactive", "the reserved capacity is not active",
                                     "check the reservation, or name another in cluster.yaml",
                                     FAILS_NODE | CAUSE_SKIPS_COOLDOWN },
    [CAUSE_JOB_TOO_LONG] = { "job-too-long", "the job could outlast its instance",
                             "give the job a shorter time limit",
                             FAILS_NODE | CAUSE_SKIPS_COOLDOWN },
    [CAUSE_TIME_LIMIT_UNKNOWN] = { "time-limit-unknown",
                                   "the launch waits until the job's time limit can be read" },
    [CAUSE_INSTANCES_END] = { "instances-end",
                              "jobs must end before the cloud takes these nodes' instances away" },
    [CAUSE_NO_END] = { "no-end", "none of these nodes has an instance that ends then" },
    [CAUSE_TIME_IS_UP] = { "time-is-up", "to be replaced, as the cloud will soon end its instance",
                           NULL, BLAMELESS | CAUSE_IS_REPLACEMENT },
    [CAUSE_IN_QUEUE] = { "in-queue", "the request waits in the queue" },
    [CAUSE_QUEUE_TIMEOUT] = { "queue-timeout", "the request has waited for timeouts.queue" },
    [CAUSE_REQUEST_UNWANTED] = { "request-unwanted", "no job wants the queued request any more",
                                 NULL, BLAMELESS },
    [CAUSE_SLICE_NEEDS_NODE] = { "slice-needs-node", "a slice needs all its nodes to power up" },
    [CAUSE_SLICE_INCOMPLETE] = { "slice-incomplete", "another node of its slice is out of service",
                                 "wait for the slice's jobs to end, and resume any node that you "
                                 "have drained",
                                 BLAMELESS | CAUSE_IS_REPLACEMENT },

    [CAUSE_POWERING_UP] = { "powering-up", "Slurm is powering the node up" },
    [CAUSE_POWERING_UP_AGAIN] = { "powering-up-again",
                                  "Slurm is powering the node up again, and would ignore its old "
                                  "instance" },
    [CAUSE_PROBE] = { "probe", "one node is to test whether instances boot again" },
    [CAUSE_JOB_MOVED_ON] = { "job-moved-on", "the job's other nodes have moved to another offer" },
    [CAUSE_JOB_WOULD_END] = { "job-would-end",
                              "the node's job cannot be requeued, so its offers are tried again" },
    [CAUSE_NAME_IN_USE] = { "name-in-use", "the node's old instance still has its name" },
    [CAUSE_CREATE_RUNNING] = { "create-running", "another program is creating the instance" },
    [CAUSE_CREATE_ABANDONED] = { "create-abandoned",
                                 "no program is following the request for the instance" },
    [CAUSE_INSTANCE_SEEN] = { "instance-seen", "the instance has appeared, or has a new address" },
    [CAUSE_NEW_ADDRESS] = { "new-address", "Slurm needs the new instance's address as NodeAddr" },
    [CAUSE_ADDRESS_BY_DNS] = { "address-by-dns", "Slurm is to find the new instance through DNS" },
    [CAUSE_ADDRESS_IN_DOUBT] = { "address-in-doubt", "Slurm may have lost the node's address" },
    [CAUSE_KEY_AWAITED] = { "key-awaited", "the instance is waiting for the cluster's key" },
    [CAUSE_REGISTERED] = { "registered", "slurmd has registered with the controller" },

    [CAUSE_MIN_NODES] = { "min-nodes", "the node is one of those that \"min\" keeps up" },
    [CAUSE_TOO_FEW_SPARE] = { "too-few-spare", "fewer nodes are idle than \"spare\" asks for" },
    [CAUSE_TOO_MANY_SPARE] = { "too-many-spare", "more nodes are idle than \"spare\" asks for" },
    [CAUSE_NODE_IDLE] = { "node-idle", "the node has become idle" },
    [CAUSE_NODE_BUSY] = { "node-busy", "the node is in use" },
    [CAUSE_IDLE_TOO_LONG] = { "idle-too-long", "the node has had no job for its idle time" },
    [CAUSE_DRAINED_AND_IDLE] = { "drained-and-idle",
                                 "the node is drained, and has been idle for too long" },
    [CAUSE_READY_AGAIN] = { "ready-again", "the node may take jobs again" },
    [CAUSE_NOT_SCHEDULED] = { "not-scheduled",
                              "the node is off and marked as not responding, and Slurm stops "
                              "scheduling such a node whenever it reads slurm.conf" },

    [CAUSE_POWERED_DOWN] = { "powered-down", "Slurm has powered the node down" },
    [CAUSE_ADDRESS_RELEASED] = { "address-released",
                                 "the node is powering down, and the cloud may reuse its address" },
    [CAUSE_INSTANCE_STOPPED] = { "instance-stopped", "the cloud has stopped the instance" },
    [CAUSE_STOPPED_UNWANTED] = { "stopped-unwanted", "the stopped instance is no longer of use" },
    [CAUSE_STOPPED_TOO_LONG] = { "stopped-too-long",
                                 "the instance has been stopped for longer than timeouts.stopped" },
    [CAUSE_STOP_FAILED] = { "stop-failed", "the instance has not stopped" },
    [CAUSE_STILL_EXISTS] = { "still-exists", "the node's old instance still exists" },
    [CAUSE_DELETE_NOT_SENT] = { "delete-not-sent",
                                "the cloud has accepted no delete of the node's old instance" },
    [CAUSE_INSTANCE_DELETED] = { "instance-deleted", "the cloud no longer has the instance" },
    [CAUSE_NOTHING_CREATED] = { "nothing-created", "the node's old request created no instance" },
    [CAUSE_LEFTOVER] = { "leftover", "no instance uses this resource any more" },

    [CAUSE_NOT_IN_LEDGER] = { "not-in-ledger",
                              "an instance has our tags, but the ledger lacks it" },
    [CAUSE_RUNS_FOR_NODE] = { "runs-for-node",
                              "the node is in use, and an instance with our tags runs for it" },
    [CAUSE_ORPHAN] = { "orphan", "the instance is an orphan" },
    [CAUSE_TWIN] = { "twin", "a repeated request made a second instance for the node" },
    [CAUSE_NODE_UNKNOWN] = { "node-unknown", "the node is in neither cluster.yaml nor Slurm" },
    [CAUSE_OLD_INSTANCE_MAY_SERVE] = { "old-instance-may-serve",
                                       "an instance that was to be deleted may have registered as "
                                       "the node" },
    [CAUSE_SYNC_GAP] = { "sync-gap", "slurmsync has not run lately, so the node may have an "
                                     "instance that is not listed yet" },

    [CAUSE_NOT_IN_SLURM] = { "not-in-slurm", "the node is configured, but Slurm does not list it",
                             "check that slurm.conf ends with \"Include cloud.conf\", and restart "
                             "slurmctld" },
    [CAUSE_OTHER_OWNER] = { "other-owner",
                            "an instance with our cluster id is left alone, as it has another "
                            "owner",
                            "give each cluster its own id or, if this controller has moved, run "
                            "\"slurmburst generate --owner\" with that owner" },
    [CAUSE_DELETE_STUCK] = { "delete-stuck", "the node's old instance has outlived its delete",
                             "look for deletion protection or a missing permission" },
    [CAUSE_MANY_VANISHED] = { "many-vanished",
                              "too many instances vanished at once to believe, while Slurm still "
                              "hears from them",
                              "check the cloud's console" },
    [CAUSE_MANY_SILENT] = { "many-silent",
                            "many nodes stopped responding at once, while their instances run",
                            "check the network, or run \"slurmsync --confirm\" to replace them" },
    [CAUSE_MANY_ORPHANS] = { "many-orphans", "too many orphans to delete within an hour",
                             "if these instances should go, run \"slurmsync --confirm\"" },

    [CAUSE_HAS_INSTANCE] = { "has-instance", "the node has its instance" },
    [CAUSE_NO_INSTANCE] = { "no-instance", "the node has no instance" },
    [CAUSE_POWER_UP_PENDING] = { "power-up-pending",
                                 "Slurm has yet to start powering the node up" },
    [CAUSE_NOT_OUR_NODE] = { "not-our-node", "the node is in none of our node sets" },
    [CAUSE_STATE_UNKNOWN] = { "state-unknown",
                              "Slurm has the node in a state that we do not know" },

    [CAUSE_POOL_SIZE] = { "pool-size", "the NodeSet has" },
    [CAUSE_POOL_JOB] = { "pool-job", "job" },
    [CAUSE_POOL_BLOCKED] = { "pool-blocked", "the NodeSet is left as it is" },

    [CAUSE_JOB_NOT_STARTED] = { "job-not-started",
                                "slurmctld stopped before it had sent the job to its node",
                                "submit the job again if it was not requeued",
                                CAUSE_IS_REASON | CAUSE_RESTARTS_JOB },
    [CAUSE_ACCOUNT_SPENT] = { "account-spent",
                              "the account has spent this month's budget for cloud nodes",
                              "use other nodes, wait for next month, or have the budget raised",
                              FAILS_NODE | CAUSE_RESTARTS_JOB },
    [CAUSE_ACCOUNT_HAS_BUDGET] = { "account-has-budget",
                                   "the account's jobs may use cloud nodes again" },
    [CAUSE_OVERFLOW] = { "overflow", "job" },
    [CAUSE_NO_OVERFLOW] = { "no-overflow", "job" },
};

/* Reasons that do not start with a row's words. The first pattern that matches counts. */
static const struct {
    const char *pattern;
    CauseCode code;
} other_reasons[] = {
    /* Slurm's own. */
    { "ResumeTimeout reached*", CAUSE_RESUME_TIMEOUT },
    { "Not responding", CAUSE_NOT_RESPONDING },
    { "Node unexpectedly rebooted*", CAUSE_UNEXPECTED_REBOOT },
    { "Low RealMemory*", CAUSE_LOW_RESOURCES },
    { "Low socket*", CAUSE_LOW_RESOURCES },
    { "Low CPUs*", CAUSE_LOW_RESOURCES },
    { "Low TmpDisk*", CAUSE_LOW_RESOURCES },
    { "gres/*count *", CAUSE_LOW_RESOURCES },
    { "Prolog error*", CAUSE_SCRIPT_FAILED },
    { "Epilog error*", CAUSE_SCRIPT_FAILED },
    { "Kill task failed*", CAUSE_INSTANCE_FAILURE },
    { "batch job complete failure*", CAUSE_INSTANCE_FAILURE },

    /* Those of release 0.1, which Slurm, a ledger or a running node's script may still hold. */
    { REASON_PREFIX "lost its machine: * gave notice of preemption", CAUSE_PREEMPTED },
    { REASON_PREFIX "lost its machine: * says that it is preempted*", CAUSE_PREEMPTED },
    { REASON_PREFIX "machine failure at *", CAUSE_INSTANCE_FAILURE },
    { REASON_PREFIX "too few machines for its job*", CAUSE_TOO_FEW_INSTANCES },
    { REASON_PREFIX "its machine is smaller than the shape*", CAUSE_INSTANCE_TOO_SMALL },
    { REASON_PREFIX "it did not answer in a trial", CAUSE_TRIAL_FAILED },
    { REASON_PREFIX "it is no longer in cluster.yaml*", CAUSE_NODE_REMOVED },
    { REASON_PREFIX "paused, over budget*", CAUSE_OVER_BUDGET },
    { REASON_PREFIX "paused while every offer rests*", CAUSE_OFFERS_IN_BACKOFF },
    { REASON_PREFIX "paused after *", CAUSE_FAILED_BOOTS },
    { REASON_PREFIX "to be replaced: its machine is for one job", CAUSE_SINGLE_USE },
    { REASON_PREFIX "to be replaced: its machine differs*", CAUSE_OUTDATED },
    { REASON_PREFIX "to be replaced: *", CAUSE_UNHEALTHY },
    { REASON_PREFIX "Slurm has powered it down", CAUSE_POWERED_DOWN },
    { REASON_PREFIX "Slurm is powering it up anew*", CAUSE_POWERING_UP_AGAIN },
};

const CauseInfo *cause_info(CauseCode code)
{
    return &causes[code];
}

gboolean cause_has(CauseCode code, CauseFlag flag)
{
    return (causes[code].flags & flag) != 0;
}

CauseCode cause_of_id(const char *id)
{
    for (CauseCode code = 0; code < CAUSE_CODES; code++)
        if (same(causes[code].id, id))
            return code;
    return CAUSE_UNKNOWN;
}

Cause cause_plain(CauseCode code)
{
    return (Cause){ code, g_strdup(causes[code].words) };
}

Cause cause_new(CauseCode code, const char *format, ...)
{
    GString *text = g_string_new(causes[code].words);
    va_list values;

    va_start(values, format);
    g_string_append_vprintf(text, format, values);
    va_end(values);
    return (Cause){ code, g_string_free(text, FALSE) };
}

Cause cause_wrap(CauseCode code, const Cause *inner)
{
    return inner->text ? cause_new(code, ": %s", inner->text) : cause_plain(code);
}

Cause cause_copy(const Cause *cause)
{
    return (Cause){ cause->code, g_strdup(cause->text) };
}

void cause_clear(Cause *cause)
{
    g_free(cause->text);
    *cause = (Cause){ CAUSE_NONE };
}

/* One row's words may be the start of another's, so the longest that match count. */
static CauseCode code_of_words(const char *text)
{
    CauseCode best = CAUSE_UNKNOWN;

    for (CauseCode code = 0; code < CAUSE_CODES; code++)
        if (cause_has(code, CAUSE_IS_REASON) && g_str_has_prefix(text, causes[code].words) &&
            strlen(causes[code].words) > strlen(causes[best].words))
            best = code;
    return best;
}

static const char *table_remedy(const Cause *cause)
{
    const CauseInfo *info = &causes[cause->code];

    if (!cause_has(cause->code, CAUSE_WRAPS_CAUSE) || !g_str_has_prefix(cause->text, info->words))
        return info->remedy;

    const char *inner = cause->text + strlen(info->words);

    return causes[code_of_words(inner + strspn(inner, ": "))].remedy;
}

/* Where the text's own remedy is set off from the rest, or NULL if it has none. */
static const char *own_remedy_separator(const Cause *cause)
{
    return cause_has(cause->code, CAUSE_MAY_GIVE_REMEDY) ? g_strrstr(cause->text, "; ") : NULL;
}

const char *cause_remedy(const Cause *cause)
{
    const char *separator = own_remedy_separator(cause);

    return separator ? separator + strlen("; ") : table_remedy(cause);
}

char *cause_without_remedy(const Cause *cause)
{
    const char *separator = own_remedy_separator(cause);

    return separator ? g_strndup(cause->text, separator - cause->text) : g_strdup(cause->text);
}

char *cause_with_remedy(const Cause *cause)
{
    const char *remedy = cause_remedy(cause);

    if (!remedy || g_str_has_suffix(cause->text, remedy))
        return g_strdup(cause->text);
    return g_strconcat(cause->text, "; ", remedy, NULL);
}

char *cause_to_reason(const Cause *cause)
{
    g_autofree char *text = cause_with_remedy(cause);

    return g_strconcat(REASON_PREFIX, text, NULL);
}

CauseCode cause_of_reason(const char *reason)
{
    if (!reason)
        return CAUSE_NONE;
    reason = job_cost_skip(reason);
    for (guint i = 0; i < G_N_ELEMENTS(other_reasons); i++)
        if (g_pattern_match_simple(other_reasons[i].pattern, reason))
            return other_reasons[i].code;
    if (!g_str_has_prefix(reason, REASON_PREFIX))
        return CAUSE_NONE;
    return code_of_words(reason + strlen(REASON_PREFIX));
}

/* Slurm keeps a reason's double quotes as single ones, so the remedy may end it in either form. */
static void cut_remedy(Cause *cause)
{
    const char *remedy = table_remedy(cause);

    if (!remedy)
        return;

    g_autofree char *ending = g_strdelimit(g_strconcat("; ", remedy, NULL), "\"", '\'');
    g_autofree char *text = g_strdelimit(g_strdup(cause->text), "\"", '\'');

    if (g_str_has_suffix(text, ending))
        cause->text[strlen(text) - strlen(ending)] = '\0';
}

Cause cause_from_reason(const char *reason)
{
    Cause cause = { cause_of_reason(reason) };

    if (cause.code == CAUSE_NONE)
        return cause;
    reason = job_cost_skip(reason);
    if (g_str_has_prefix(reason, REASON_PREFIX))
        reason += strlen(REASON_PREFIX);
    cause.text = g_strdup(reason);
    cut_remedy(&cause);
    return cause;
}

Cause cause_from_stored(const char *id, const char *text)
{
    if (!text)
        return (Cause){ CAUSE_NONE };
    if (id)
        return (Cause){ cause_of_id(id), g_strdup(text) };
    if (cause_of_reason(text) != CAUSE_NONE)
        return cause_from_reason(text);

    g_autofree char *reason = g_strconcat(REASON_PREFIX, text, NULL);

    return cause_from_reason(reason);
}
