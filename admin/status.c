/* slurmburst status */
#include <stdio.h>

#include "admin.h"
#include "base/text.h"
#include "screen.h"

#define WATCH_MS (2 * SECOND_MS)

static Json *nodeset_json(const NodeSet *nodeset, const Standing *standing)
{
    Json *json = json_object_new_object();

    json_set_text(json, "name", nodeset->name);
    json_set_number(json, "up", standing->up);
    json_set_number(json, "booting", standing->booting);
    json_set_number(json, "down", standing->down);
    json_set_number(json, "max", hostlist_count(nodeset->nodes));
    json_set_number(json, "outdated", standing->outdated);
    json_set_number(json, "held", standing->held);
    json_set_number(json, "orphans", standing->orphans);
    json_set_number(json, "failed_boots", standing->breaker ? standing->breaker->failures : 0);
    json_set(json, "offer", standing->offer ? json_object_new_string(standing->offer) : NULL);
    json_set(json, "paused", standing->pause ? json_object_new_string(standing->pause) : NULL);
    json_set(json, "resting", json_from_strings(standing->resting));
    return json;
}

static void print_setbacks(const View *view, const NodeSet *nodeset, const Standing *standing)
{
    g_autofree char *lead = g_strconcat(nodeset->name, ": ", NULL);

    if (standing->pause && !standing->resting->len)
        screen_say(INK_RED, lead, "%s", standing->pause);
    else if (standing->breaker)
        screen_say(INK_RED, lead, "%d failed boots in a row; see \"slurmburst why %s\"",
                   (int)standing->breaker->failures, standing->breaker->node);
    EACH (const Offer, offer, nodeset->offers) {
        g_autofree char *end = screen_time(plan_rest_end_ms(view, offer), view->now_ms);

        if (plan_rest_end_ms(view, offer))
            screen_say(INK_RED, lead, "%s rests until %s", offer->label, end);
    }
}

static void print_nodesets(const View *view, const GPtrArray *standings)
{
    g_auto(Table) table = table_new("lrrrrrrl", CHOICES("NODE SET", "UP", "BOOTING", "DOWN", "MAX",
                                                        "HELD", "OUTDATED", "OFFER IN USE"));

    for (guint i = 0; i < standings->len; i++) {
        const NodeSet *nodeset = view->config->nodesets->pdata[i];
        const Standing *standing = standings->pdata[i];
        const guint counts[] = { standing->up,   standing->booting,
                                 standing->down, hostlist_count(nodeset->nodes),
                                 standing->held, standing->outdated };

        table_add(&table, "%s", nodeset->name);
        for (guint column = 0; column < G_N_ELEMENTS(counts); column++)
            table_add(&table, "%u", counts[column]);
        table_add(&table, "%s", standing->offer ?: "-");
    }
    table_print(&table);
    for (guint i = 0; i < standings->len; i++)
        print_setbacks(view, view->config->nodesets->pdata[i], standings->pdata[i]);
    if (plan_is_timer_late(view))
        screen_say(INK_RED,
                   "slurmsync: ", "no pass has gone well lately; run \"slurmburst doctor\"");
}

static void show_nodesets(const View *view, const GPtrArray *actions, void *data)
{
    g_autoptr(GPtrArray) standings = plan_standings(view);
    g_autoptr(Json) json = json_object_new_object();

    (void)actions;
    if (!((const Admin *)data)->json) {
        print_nodesets(view, standings);
        return;
    }
    json_set_number(json, "last_good_pass", view->records->good_ms / SECOND_MS);
    json_set(json, "nodesets", json_object_new_array());
    for (guint i = 0; i < standings->len; i++)
        json_append(json, "nodesets",
                    nodeset_json(view->config->nodesets->pdata[i], standings->pdata[i]));
    json_print(json);
}

/* The table leaves out nodes that are simply off. */
static void show_nodes(const View *view, const GPtrArray *actions, void *data)
{
    g_auto(Table) table =
        table_new("llll", CHOICES("NODE", "STATE", "ADDRESS", "OFFER, OR REASON"));
    g_autoptr(GHashTable) live = index_new();
    g_autoptr(Json) json = json_object_new_object();

    (void)actions;
    EACH (const Launch, launch, view->records->launches)
        if (launch_is_live(launch))
            index_put(live, launch->node, launch);
    EACH (const char, name, view->nodes) {
        const Node *node = snapshot_find(view->slurm, name);
        const Launch *launch = g_hash_table_lookup(live, name);
        const char *state = plan_is_held(view, launch) ? "held" : node_describe(node),
                   *reason = node_reason(node);
        Json *item = json_append_object(json, "nodes");

        json_set_text(item, "name", name);
        json_set_text(item, "state", state);
        json_set_text(item, "reason", reason);
        json_set_text(item, "machine", launch ? launch->ref : NULL);
        json_set_text(item, "address", launch ? launch->address : NULL);
        json_set_text(item, "offer", launch ? launch->batch->offer : NULL);
        for (const char *const *cell = CHOICES(name, state, json_text(item, "address") ?: "-", reason ?: json_text(item, "offer") ?: "-"); *cell && (launch || !same(state, "off")); cell++)
            table_add(&table, "%s", *cell);
    }
    if (((const Admin *)data)->json)
        json_print(json);
    else if (table.cells->len > strlen(table.align))
        table_print(&table);
    else
        puts("Every node is off.");
}

gboolean verb_status(Call *call, GError **error)
{
    static const Usage usage = { "slurmburst status", NULL,
                                 "Show each node set. No cloud is asked.", 0, 0 };
    gboolean nodes = FALSE, watch = FALSE;
    const GOptionEntry entries[] = {
        OPTION_FLAG("nodes", &nodes, "Show each node that is not simply off"),
        OPTION_FLAG("watch", &watch, "Show it again every two seconds"),
        { 0 },
    };
    g_auto(Admin) admin = { 0 };

    if (!admin_open(&admin, call, &usage, entries, error))
        return FALSE;
    for (;;) {
        if (watch && screen_is_terminal())
            fputs("\033[H\033[J", stdout);

        gboolean shown = admin_look(&admin, FALSE, nodes ? show_nodes : show_nodesets, &admin);

        if (!watch || fflush(stdout) != 0)
            return shown;
        world_sleep(admin.world, WATCH_MS);
    }
}
