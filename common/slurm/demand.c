/* demand.c - what pending jobs ask for, and what running ones have taken. */
#include "base/hostlist.h"
#include "base/units.h"
#include "slurm/command.h"

enum {
    ID,
    ARRAY,
    TASK_IDS,
    STATE,
    PARTITION,
    REASON,
    NODES,
    MAX_NODES,
    CPUS,
    MIN_CPUS,
    MIN_MEMORY,
    SHARING,
    TRES,
    PER_NODE,
    PER_JOB,
    PER_TASK,
    TASKS,
    COLUMNS,
};

static gint64 number(const char *text)
{
    return CLAMP(g_ascii_strtoll(text, NULL, 10), 0, G_MAXINT32);
}

static gint64 mebibytes(const char *text)
{
    g_autofree char *size = g_strndup(text, strcspn(text, ","));
    gint64 mib = 0;

    return size_parse(size, &mib, NULL) ? MIN(mib, G_MAXINT32) : 0;
}

/* From "cpu=4,mem=400M,node=1". */
static const char *tres_value(const char *tres, const char *name)
{
    const char *at = strstr(tres, name);

    return at && (at == tres || at[-1] == ',') ? at + strlen(name) : "0";
}

/* From "gres:gpu:2", "gres/gpu=2", "gres/gpu:a100:2", "gres:gpu" or "gpu:a100:2(IDX:0-1)". */
static gint64 gpus_in(const char *text)
{
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    gint64 sum = 0;

    for (char **entry = entries; *entry; entry++) {
        char *name = *entry + (g_str_has_prefix(*entry, "gres") && (*entry)[4] ? 5 : 0);

        if (!g_str_has_prefix(name, "gpu") || !strchr(":=", name[3]))
            continue;
        *(strstr(name, "(IDX") ?: name + strlen(name)) = '\0';

        const char *last = strrchr(g_strdelimit(name, "=", ':'), ':') ?: ":";

        sum += last[1] && !last[1 + strspn(last + 1, G_CSET_DIGITS)] ? number(last + 1) : 1;
    }
    return MIN(sum, G_MAXINT32);
}

/* From "1-100%5" or "1,3,5-21:4". */
static gint64 count_tasks(const char *ids)
{
    g_auto(GStrv) ranges = g_strsplit(ids, ",", -1);
    gint64 count = 0;

    for (char **range = ranges; *range; range++) {
        const char *high = strchr(*range, '-'), *step = strchr(*range, ':');
        gint64 span = high ? number(high + 1) - number(*range) : 0,
               stride = step ? number(step + 1) : 1;

        count += MAX(span, 0) / MAX(stride, 1) + 1;
    }
    return count;
}

/* NumNodes is Slurm's guess from the nodes that happen to exist; the TRES have what was asked. */
static Demand *read_demand(char *const *row)
{
    Demand *demand = g_new(Demand, 1);
    gint64 nodes = MAX(number(tres_value(row[TRES], "node=")), 1);
    gint64 least_mib = mebibytes(row[MIN_MEMORY]),
           all_mib = mebibytes(tres_value(row[TRES], "mem="));
    gboolean by_node = all_mib <= least_mib * nodes;

    *demand = (Demand){
        .id = g_strdup(row[ID]),
        .partitions = g_strdup(row[PARTITION]),
        .reason = g_strdup(row[REASON]),
        .count = count_tasks(row[TASK_IDS]),
        .nodes = nodes,
        .max_nodes = number(row[MAX_NODES]) < number(row[NODES]) ? number(row[MAX_NODES]) : 0,
        .cpus = MAX(number(row[CPUS]), 1),
        .cpus_a_node = number(row[MIN_CPUS]),
        .memory_mib = by_node || !least_mib ? 0 : all_mib,
        .memory_a_node_mib = by_node ? least_mib : 0,
        .gpus =
            MIN(gpus_in(row[PER_JOB]) ?: gpus_in(row[PER_TASK]) * number(row[TASKS]), G_MAXINT32),
        .gpus_a_node = gpus_in(row[PER_NODE]),
        .exclusive = same(row[SHARING], "NO"),
    };
    return demand;
}

GPtrArray *slurm_parse_demands(const GPtrArray *cells)
{
    GPtrArray *demands = demands_new();
    g_autoptr(GHashTable) split =
        index_new(); /* an array's id -> its tasks that have rows of their own */

    for (guint i = 0; i + COLUMNS <= cells->len; i += COLUMNS) {
        char *const *row = (char *const *)cells->pdata + i;

        if (!same(row[ID], row[ARRAY]))
            index_put(
                split, row[ARRAY],
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(split, row[ARRAY])) + 1));
    }
    for (guint i = 0; i + COLUMNS <= cells->len; i += COLUMNS) {
        char *const *row = (char *const *)cells->pdata + i;
        const char *throttle = strchr(row[TASK_IDS], '%');
        Demand *demand = same(row[STATE], "PENDING") ? read_demand(row) : NULL;

        if (demand && throttle)
            demand->count =
                MIN(demand->count, MAX(number(throttle + 1) -
                                           GPOINTER_TO_UINT(g_hash_table_lookup(split, row[ARRAY])),
                                       0));
        if (demand)
            g_ptr_array_add(demands, demand);
    }
    return demands;
}

GPtrArray *slurm_read_demands(Slurm *slurm, GError **error)
{
    g_autoptr(GPtrArray) cells = slurm_table(
        slurm, "squeue", ARGUMENTS("--sort=-p,i", "--states=PENDING,RUNNING,CONFIGURING"),
        ARGUMENTS("JobID", "ArrayJobID", "ArrayTaskID", "State", "Partition", "Reason", "NumNodes",
                  "MaxNodes", "NumCPUs", "MinCpus", "MinMemory", "OverSubscribe", "tres-alloc",
                  "tres-per-node", "tres-per-job", "tres-per-task", "NumTasks"),
        error);

    return cells ? slurm_parse_demands(cells) : NULL;
}

GHashTable *slurm_read_usage(Slurm *slurm, const GPtrArray *nodes, GError **error)
{
    g_autoptr(GHashTable) usage = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (guint first = 0; first < nodes->len; first += SLURM_CHUNK) {
        g_autofree char *list = hostlist_compress_slice(nodes, first, SLURM_CHUNK);
        g_autoptr(GPtrArray) cells =
            slurm_table(slurm, "sinfo", ARGUMENTS("--Node", "--nodes", list),
                        ARGUMENTS("NodeList", "CPUsState", "AllocMem", "GresUsed"), error);

        if (!cells)
            return NULL;
        for (guint i = 0; i < cells->len; i += 4) {
            Shape *used = g_new(Shape, 1);

            *used = (Shape){ number(cells->pdata[i + 1]), number(cells->pdata[i + 2]),
                             gpus_in(cells->pdata[i + 3]) };
            g_hash_table_insert(usage, g_strdup(cells->pdata[i]), used);
        }
    }
    return g_steal_pointer(&usage);
}
