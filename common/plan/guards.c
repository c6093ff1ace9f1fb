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

    return action->kind == ACT_GIVE_BACK && action->launch &&
           survey_sighting(view->survey, action->launch, &instance) == SEEN_GONE &&
           !survey_last_word(view->survey, action->launch);
}

/* Its machine runs, and Slurm cannot reach it. */
static gboolean is_cut_off(const View *view, const Action *action)
{
    return action->kind == ACT_POWER_DOWN &&
           node_is_silent(snapshot_find(view->slurm, action->node));
}

static void hold_back(Action *action, char *why)
{
    action->kind = ACT_ALERT;
    g_free(action->reason);
    action->reason = why;
}

void plan_guard(const View *view, GPtrArray *actions)
{
    guint fleet = 0, vanished = 0, orphans = 0, silent = 0;

    EACH (const Launch, launch, view->records->launches)
        fleet += launch->state != LAUNCH_RETIRED;
    EACH (const Action, action, actions) {
        vanished += has_vanished(view, action);
        orphans += is_orphan(action);
        silent += is_cut_off(view, action);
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
        else if (silent > limit && is_cut_off(view, action) && !view->confirmed)
            hold_back(action, g_strdup_printf(
                                  "%u nodes fell silent at once while their machines run; check "
                                  "the network, or run \"slurmsync --confirm\" to replace them",
                                  silent));
        else if (is_orphan(action) && !view->confirmed &&
                 orphans + view->records->recent_orphans > limit)
            hold_back(action, g_strdup_printf("%u orphans would pass the limit of %u an hour; if "
                                              "these machines should go, run "
                                              "\"slurmsync --confirm\"",
                                              orphans, limit));
    }
}

/* The fence needs only that the launch was read before Slurm was. A stray is the exception, since
 * another program may be adopting it. */
void plan_without_ledger(const View *view, GPtrArray *actions, const char *why)
{
    EACH (Action, action, actions) {
        action->parks = FALSE;
        if (action->kind == ACT_LAUNCH) {
            action->kind = ACT_GIVE_BACK;
            action->kept_reason = node_foreign_reason(snapshot_find(view->slurm, action->node));
            g_free(action->reason);
            action->reason = g_strconcat("no launch without the ledger: ", why, NULL);
        } else if (is_orphan(action) || action->kind == ACT_UNPARK ||
                   (action->kind >= ACT_RECORD && action->kind <= ACT_FINISH)) {
            action_drop(action);
        }
    }
}
