#include "model/action.h"

#define LEDGER_ONLY (ACTION_IS_COMMITTED | ACTION_NEEDS_LEDGER)
#define DELETES (ACTION_DELETES_INSTANCE | ACTION_WAITS_IN_PAUSE | ACTION_SHOWS_INSTANCE)

static const ActionInfo kinds[ACTION_KINDS] = {
    [ACT_DROPPED] = { "dropped" },
    [ACT_NO_OP] = { "no-op", "Nothing is done, and the cause says why." },
    [ACT_WAIT] = { "wait", "The node is left until the cloud's listings have caught up." },
    [ACT_ALERT] = { "alert", "Nothing is done, and the administrator is needed.",
                    ACTION_SHOWS_REMEDY },

    [ACT_LAUNCH] = { "launch",
                     "An instance is requested for the node, or its stopped one is started.",
                     ACTION_IS_COMMITTED | ACTION_DELETES_INSTANCE },
    [ACT_TAKE_OVER] = { "take-over",
                        "A create request is followed up for a program that has ended.",
                        LEDGER_ONLY },
    [ACT_POLL] = { "poll", "The cloud is asked how a queued request stands.",
                   LEDGER_ONLY | ACTION_IS_ROUTINE },
    [ACT_CANCEL] = { "cancel", "A queued request is withdrawn.", LEDGER_ONLY },
    [ACT_UPDATE_INSTANCE] = { "update-instance", "The ledger gets the instance's name and address.",
                              LEDGER_ONLY | ACTION_SHOWS_INSTANCE },
    [ACT_MARK_REFUSED] = { "mark-refused",
                           "The ledger notes that the cloud ended an instance before it could run, "
                           "so that the next offer is tried.",
                           LEDGER_ONLY | ACTION_SHOWS_INSTANCE },
    [ACT_SET_ADDRESS] = { "set-address", "Slurm gets the instance's address as NodeAddr.",
                          ACTION_SHOWS_INSTANCE },
    [ACT_PUSH_KEY] = { "push-key", "The cluster's key is sent to the instance over SSH." },
    [ACT_MARK_REGISTERED] = { "mark-registered", "The ledger notes that the node has come up.",
                              LEDGER_ONLY },
    [ACT_MARK_IDLE] = { "mark-idle",
                        "The ledger starts the idle time of a node that slurmsync powers down.",
                        LEDGER_ONLY },
    [ACT_MARK_BUSY] = { "mark-busy",
                        "The ledger ends the idle time of a node that slurmsync powers down.",
                        LEDGER_ONLY },

    [ACT_CLEAR_ADDRESS] = { "clear-address", "The instance's address is taken out of NodeAddr." },
    [ACT_DELETE] = { "delete", "The instance is deleted.", ACTION_IS_COMMITTED | DELETES },
    [ACT_RETRY_DELETE] = { "retry-delete", "The delete is sent again.",
                           ACTION_IS_COMMITTED | DELETES },
    [ACT_MARK_DELETED] = { "mark-deleted", "The ledger notes that the instance is gone.",
                           LEDGER_ONLY | ACTION_SHOWS_INSTANCE },
    [ACT_STOP] = { "stop", "The instance is stopped, and kept for the node's next power-up.",
                   ACTION_IS_COMMITTED | ACTION_WAITS_IN_PAUSE | ACTION_SHOWS_INSTANCE },
    [ACT_MARK_STOPPED] = { "mark-stopped", "The ledger notes that the instance has stopped.",
                           LEDGER_ONLY | ACTION_SHOWS_INSTANCE },
    [ACT_DELETE_STOPPED] = { "delete-stopped", "An instance that was kept stopped is deleted.",
                             LEDGER_ONLY | DELETES },
    [ACT_DELETE_LEFTOVER] = { "delete-leftover",
                              "An unused disk, interface or placement group of ours is deleted.",
                              ACTION_WAITS_IN_PAUSE },

    [ACT_FAIL_NODE] = { "fail-node",
                        "The node is set DOWN, which requeues its jobs. It is then powered down, "
                        "and its instance is deleted.",
                        ACTION_DELETES_INSTANCE | ACTION_SHOWS_REMEDY },
    [ACT_DRAIN] = { "drain", "The node is drained, so that Slurm picks others.",
                    ACTION_SHOWS_REMEDY },
    [ACT_RETURN_TO_SERVICE] = { "return-to-service",
                                "A node that we set DOWN or drained, or that Slurm has stopped "
                                "scheduling, may take jobs again." },
    [ACT_POWER_UP] = { "power-up", "Slurm is asked to power the node up.", ACTION_WAITS_IN_PAUSE },
    [ACT_POWER_DOWN] = { "power-down", "Slurm is asked to power the node down once it has no job.",
                         ACTION_WAITS_IN_PAUSE },
    [ACT_POWER_DOWN_ASAP] = { "power-down-asap",
                              "The node takes no new job, and is powered down once it has none.",
                              ACTION_WAITS_IN_PAUSE | ACTION_SHOWS_REMEDY },
    [ACT_MARK_POWERED_DOWN] = { "mark-powered-down",
                                "Slurm may use the node again before SuspendTimeout has passed." },
    [ACT_RESERVE] = { "reserve",
                      "A reservation in Slurm keeps jobs from running on some nodes past "
                      "the time in its name." },
    [ACT_UNRESERVE] = { "unreserve", "Such a reservation is deleted." },

    [ACT_RECORD_ORPHAN] = { "record-orphan",
                            "The ledger notes an instance with our tags that it did not launch.",
                            LEDGER_ONLY | ACTION_SHOWS_INSTANCE },
    [ACT_ADOPT] = { "adopt", "Such an instance becomes its node's instance.",
                    LEDGER_ONLY | ACTION_DELETES_INSTANCE | ACTION_SHOWS_INSTANCE },
    [ACT_SCALE] = { "scale", "The replicas of a Slinky NodeSet are set." },
    [ACT_OVERFLOW] = { "overflow", "A pending job gains one of our partitions, beside its own." },
    [ACT_EXCLUDE_NODES] = { "exclude-nodes",
                            "An account's pending jobs get the paid nodes in their ExcNodeList.",
                            ACTION_SHOWS_REMEDY },
    [ACT_ALLOW_NODES] = { "allow-nodes", "Those jobs get back the ExcNodeList that they had." },
    [ACT_REQUEUE] = { "requeue",
                      "A job that Slurm shows as running, but never sent to its node, is put back "
                      "in the queue." },
};

const ActionInfo *action_info(ActionKind kind)
{
    return &kinds[kind];
}

static void action_free(void *data)
{
    Action *action = data;

    cause_clear(&action->cause);
    power_up_unref(action->power_up);
    g_free(action->job);
    g_free(action->overflow.jobs);
    g_free(action->overflow.partitions);
    g_clear_pointer(&action->exclusion.jobs, g_ptr_array_unref);
    g_free(action->exclusion.nodes);
    g_clear_pointer(&action->maintenance, maintenance_free);
    g_free(action);
}

GPtrArray *actions_new(void)
{
    return g_ptr_array_new_with_free_func(action_free);
}

Action *actions_add(GPtrArray *actions, ActionKind kind, const char *node, Cause cause)
{
    Action *action = g_new(Action, 1);

    *action = (Action){ .kind = kind, .node = node, .cause = cause };
    g_ptr_array_add(actions, action);
    return action;
}

const char *action_name(const Action *action)
{
    return kinds[action->kind].name;
}

gboolean action_has(const Action *action, ActionTrait trait)
{
    return (kinds[action->kind].traits & trait) != 0;
}

char *action_reason(const Action *action)
{
    const LaunchRequest *request = &action->request;

    if (action_has(action, ACTION_SHOWS_REMEDY))
        return cause_with_remedy(&action->cause);
    if (action->kind != ACT_LAUNCH)
        return g_strdup(action->cause.text);
    return g_strdup_printf("%s; %s %s", action->cause.text,
                           request->stopped ? "starting its stopped instance at"
                                            : "requesting an instance from",
                           request->offer->label);
}

const char *action_ref(const Action *action)
{
    if (action->leftover)
        return action->leftover->ref;
    if (action->instance)
        return action->instance->ref;
    return action->launch ? action->launch->ref : NULL;
}

const char *action_address(const Action *action)
{
    if (action->instance && action->instance->address)
        return action->instance->address;
    return action->launch ? action->launch->address : NULL;
}

const char *action_ref_to_delete(const Action *action)
{
    if (!action_has(action, ACTION_DELETES_INSTANCE) || !action->launch ||
        action->end.keeps_instance)
        return NULL;
    /* The `instance` of an adoption is the one that stays. */
    return action->kind == ACT_ADOPT ? action->launch->ref : action_ref(action);
}

void action_replace(Action *action, ActionKind kind, Cause cause)
{
    cause_clear(&action->cause);
    action->kind = kind;
    action->cause = cause;
}
