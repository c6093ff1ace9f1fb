#include "model/action.h"

static void action_free(void *data)
{
    Action *action = data;

    g_free((char *)action->intent.gang);
    g_free((char *)action->intent.anchor);
    g_free((char *)action->intent.placement);
    g_free((char *)action->intent.job);
    g_free(action->job);
    g_free(action->reason);
    g_free(action);
}

GPtrArray *actions_new(void)
{
    return g_ptr_array_new_with_free_func(action_free);
}

void action_set_intent(Action *action, const Intent *intent)
{
    action->intent = *intent;
    action->intent.gang = g_strdup(intent->gang);
    action->intent.anchor = g_strdup(intent->anchor);
    action->intent.placement = g_strdup(intent->placement);
    action->intent.job = g_strdup(intent->job);
}

const char *action_name(ActionKind kind)
{
    static const char *const names[] = {
        [ACT_NONE] = "leave",
        [ACT_WAIT] = "wait",
        [ACT_CLOCK] = "clock",
        [ACT_PARKED] = "parked",
        [ACT_UNPARK] = "unpark",
        [ACT_REPLACE] = "replace",
        [ACT_ALERT] = "alert",
        [ACT_RECORD] = "record",
        [ACT_ADOPT] = "adopt",
        [ACT_NOTE] = "note",
        [ACT_SERVE] = "serve",
        [ACT_FORGET] = "forget",
        [ACT_LAUNCH] = "launch",
        [ACT_FINISH] = "finish",
        [ACT_RETIRE] = "retire",
        [ACT_DESTROY] = "destroy",
        [ACT_SWEEP] = "sweep",
        [ACT_SCALE] = "scale",
        [ACT_PUSH] = "push-key",
        [ACT_ANNOUNCE] = "announce",
        [ACT_GIVE_BACK] = "give-back",
        [ACT_POWER_UP] = "power-up",
        [ACT_POWER_DOWN] = "power-down",
        [ACT_RETURN] = "return",
        [ACT_UNADDRESS] = "clear-address",
        [ACT_FREE] = "free",
        [ACT_HOLD_BACK] = "hold-back",
    };

    return names[kind];
}

const char *action_ref(const Action *action)
{
    if (action->debris)
        return action->debris->ref;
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

void action_drop(Action *action)
{
    action->kind = ACT_NONE;
    g_clear_pointer(&action->reason, g_free);
}
