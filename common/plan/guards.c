/* guards.c - one wrong answer from a cloud must not be able to empty the cluster. */
#include "plan/case.h"

static gboolean is_orphan(const Action *action)
{
    return action->kind == ACT_RETIRE && action->launch->state == LAUNCH_STRAY;
}

/* Merely not found, as opposed to reported dead. */
static gboolean has_vanished(const View *view, const Action *action)
{
    const Instance *instance;

    return action->kind == ACT_GIVE_BACK &&
           survey_sighting(view->survey, action->launch, &instance) == SEEN_GONE &&
           !survey_last_word(view->survey, action->launch);
}

static void hold_back(Action *action, char *why)
{
    action->kind = ACT_ALERT;
    g_free(action->reason);
    action->reason = why;
}

void plan_guard(const View *view, GPtrArray *actions)
{
    guint fleet = 0, vanished = 0, orphans = 0;

    EACH (const Launch, launch, view->records->launches)
        fleet += launch->state != LAUNCH_RETIRED;
    EACH (const Action, action, actions) {
        vanished += has_vanished(view, action);
        orphans += is_orphan(action);
    }

    guint limit = MAX(5, fleet / 10);
    EACH (Action, action, actions) {
        if (vanished > limit && has_vanished(view, action) &&
            !(snapshot_find(view->slurm, action->node)->flags & (NODE_NOT_RESPONDING | NODE_DOWN)))
            hold_back(
                action,
                g_strdup_printf(
                    "%u machines vanished at once, which is too many to believe while Slurm still "
                    "hears from them; check the cloud's console",
                    vanished));
        else if (is_orphan(action) && !view->confirmed &&
                 orphans + view->records->recent_orphans > limit)
            hold_back(action, g_strdup_printf("%u orphans would pass the limit of %u an hour; if "
                                              "these machines should go, run "
                                              "\"slurmsync --confirm\"",
                                              orphans, limit));
    }
}
