/* gangs.c - the nodes of one node set that a job of several nodes needs started. They come from one
 * offer or not at all, and in the zone where the job already has machines. */
#include "plan/case.h"

static void gang_free(void *data)
{
    Gang *gang = data;

    g_ptr_array_unref(gang->members);
    g_free(gang->hostlist);
    g_free(gang);
}

GHashTable *gangs_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, gang_free);
}

/* Takes `key`. */
static Gang *find_or_add(const Case *c, char *key, gboolean *fresh)
{
    Gang *gang = g_hash_table_lookup(c->plan->gangs, key);

    *fresh = !gang;
    if (gang) {
        g_free(key);
        return gang;
    }
    gang = g_new0(Gang, 1);
    gang->members = strings_new();
    g_hash_table_insert(c->plan->gangs, key, gang);
    return gang;
}

static gboolean offers_zone(const NodeSet *nodeset, const char *zone)
{
    EACH (const Offer, offer, nodeset->offers)
        if (same(offer->zone, zone))
            return TRUE;
    return FALSE;
}

/* Stopped machines are of use only if every member has one, and all are where they must be. */
static gboolean can_start_warm(const Case *c, const Gang *gang)
{
    const char *zone = gang->anchor ? gang->anchor->zone : NULL;

    EACH (const char, name, gang->members) {
        const Case member = case_of(c->plan, name);
        const Launch *parked = plan_find_parked(&member);

        if (!parked || !same(parked->batch->zone, zone = zone ?: parked->batch->zone))
            return FALSE;
    }
    return TRUE;
}

const Gang *plan_new_gang(const Case *c)
{
    const Job *job = jobs_widest(c->view->jobs, c->name);
    gboolean fresh = FALSE;

    if (!job || job->nodes->len < 2)
        return NULL;

    Gang *gang = find_or_add(c, g_strjoin(" ", job->id, c->nodeset->name, NULL), &fresh);
    EACH (const char, name, fresh ? job->nodes : NULL) {
        const Case other = case_of(c->plan, name);

        if (!plan_needs_machine(&other) && other.live && other.live->ref && !other.live->fault &&
            !gang->anchor && offers_zone(c->nodeset, other.live->batch->zone))
            gang->anchor = other.live->batch;
        if (plan_needs_machine(&other) && other.nodeset == c->nodeset &&
            jobs_widest(c->view->jobs, name) == job && g_hash_table_contains(c->plan->judged, name))
            g_ptr_array_add(gang->members, g_strdup(name));
    }
    if (fresh) {
        gang->hostlist = hostlist_compress(gang->members);
        gang->warm = can_start_warm(c, gang);
    }
    return gang;
}

static gboolean is_later_try(const Batch *batch, const Batch *than)
{
    return batch->serial > than->serial &&
           (batch->offer_index != than->offer_index || batch->attempt != than->attempt ||
            batch->warm != than->warm);
}

static void weigh_member(Gang *gang, const Batch *batch, const Case *member)
{
    const Launch *live = member->live;

    gang->undecided |= !g_hash_table_contains(member->plan->judged, member->name);
    if (!live || !same(live->batch->gang, batch->gang) ||
        live->batch->deadline_ms != batch->deadline_ms) {
        gang->broken = TRUE;
        return;
    }
    gang->undecided |= !live->batch->settled_ms;
    /* A machine whose delete failed would still boot, so a node that got one is not moved. */
    gang->broken |= member->power != POWER_RISING || (member->node->flags & NODE_DOWN) ||
                    !plan_was_refused(member);
    if (!gang->latest || is_later_try(live->batch, gang->latest)) {
        gang->latest = live->batch;
        gang->failed = NULL;
    }
    if (!gang->failed && !is_later_try(gang->latest, live->batch) && plan_was_refused(member))
        gang->failed = live;
}

const Gang *plan_gang_under_way(const Case *c)
{
    const Batch *batch = c->live->batch;
    gboolean fresh = FALSE;

    if (!batch->gang)
        return NULL;

    Gang *gang = find_or_add(
        c, g_strdup_printf("%" G_GINT64_FORMAT "/%s", batch->deadline_ms, batch->gang), &fresh);
    g_autoptr(GPtrArray) names = fresh ? hostlist_expand(batch->gang, NULL) : NULL;

    EACH (const char, name, names) {
        const Case member = case_of(c->plan, name);

        g_ptr_array_add(gang->members, g_strdup(name));
        weigh_member(gang, batch, &member);
    }
    return gang;
}

gboolean plan_lags_gang(const Case *c, const Gang *gang)
{
    return is_later_try(gang->latest, c->live->batch);
}
