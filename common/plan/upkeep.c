/* upkeep.c - the policies of a node set: spare nodes, a machine for each job, and replacing those
 * that are ailing or outdated. None can end a job: a node goes only once it has none. */
#include "plan/case.h"

static gboolean is_ready(const Node *node)
{
    Power power = node_power(node);

    return (power == POWER_ON || power == POWER_RISING || power == POWER_WANTED) &&
           !(node->flags & (NODE_BUSY | NODE_DOWN | NODE_DRAIN | NODE_POWER_DOWN_ASKED));
}

Stock *plan_stock(const Case *c)
{
    Stock *stock = g_hash_table_lookup(c->plan->stocks, c->nodeset);

    if (stock)
        return stock;

    g_autoptr(GPtrArray) names = hostlist_names(c->nodeset->nodes);
    gint64 powered = 0, changing = 0, index = 0;

    g_hash_table_insert(c->plan->stocks, (void *)c->nodeset, stock = g_new0(Stock, 1));
    stock->surplus = -c->nodeset->spare;
    EACH (const char, name, names) {
        const Node *node = snapshot_find(c->view->slurm, name);
        Power power = node_power(node);
        gboolean returning =
            index++ < c->nodeset->min && power == POWER_OFF && node_is_plainly_off(node);

        stock->surplus += is_ready(node) || returning;
        powered += power > POWER_OFF;
        changing += returning || power == POWER_FALLING ||
                    (power == POWER_ON
                         ? node_is_being_replaced(node) && (node->flags & NODE_POWER_DOWN_ASKED)
                         : is_ready(node));
    }
    stock->replaceable = MAX(1, powered * c->nodeset->replace_percent / 100) - changing;
    return stock;
}

/* Slurm's idle timer would take spare nodes too, so in such a node set we keep the time. */
static void trim_spares(const Case *c)
{
    gboolean idle = is_ready(c->node);

    if (idle != (c->live->idle_ms != 0)) {
        case_act(c, ACT_CLOCK, c->live, idle ? "it is idle" : "it is in use")->idle = idle;
    } else if (idle && c->view->now_ms - c->live->idle_ms >= c->nodeset->idle_ms &&
               plan_stock(c)->surplus > 0 &&
               hostlist_find(c->nodeset->nodes, c->name) >= (int)c->nodeset->min) {
        plan_stock(c)->surplus--;
        case_act(c, ACT_POWER_DOWN, c->live, "it is idle, and node set %s has enough to spare",
                 c->nodeset->name);
    }
}

static gboolean may_replace(const Case *c)
{
    return !(c->node->flags & (NODE_DOWN | NODE_DRAIN | NODE_POWER_DOWN_ASKED | NODE_REBOOTING));
}

void plan_single_use(const Case *c)
{
    if (c->nodeset->exclusive && (c->node->flags & NODE_BUSY) && may_replace(c))
        case_act(c, ACT_REPLACE, NULL, REASON_REPLACED ": its machine is for one job");
}

void plan_upkeep(const Case *c)
{
    if (!c->instance)
        return;
    if (c->instance->ailment && may_replace(c)) {
        case_act(c, ACT_REPLACE, c->live, REASON_REPLACED ": %s", c->instance->ailment);
    } else if (plan_is_outdated(c->nodeset, c->live) && is_ready(c->node) && may_replace(c) &&
               plan_stock(c)->replaceable > 0) {
        plan_stock(c)->replaceable--;
        case_act(c, ACT_REPLACE, c->live,
                 REASON_REPLACED ": its machine differs from every offer in cluster.yaml");
    } else if (c->nodeset->spare) {
        trim_spares(c);
    }
}
