/* snapshot.c - the nodes' states, from sinfo. Its grouped form is used because "sinfo --Node"
 * takes time that grows with the square of the cluster. */
#include "base/hostlist.h"
#include "slurm/command.h"

/* Past this, asking for everything is no slower. */
#define MAX_FILTER (4 * KIB)

#define BETWEEN_REASONS " : "

static const struct {
    const char *word;
    NodeFlag flag;
} state_words[] = {
    { "idle", NODE_IDLE },
    { "allocated", NODE_BUSY },
    { "mixed", NODE_BUSY },
    { "down", NODE_DOWN },
    { "completing", NODE_COMPLETING },
    { "drain", NODE_DRAIN },
    { "fail", NODE_DRAIN },
    { "not_responding", NODE_NOT_RESPONDING },
    { "reboot_issued", NODE_REBOOTING },
    { "power_up", NODE_POWER_UP_REQUESTED },
    { "powering_up", NODE_POWERING_UP },
    { "power_down", NODE_POWER_DOWN_REQUESTED },
    { "powering_down", NODE_POWERING_DOWN },
    { "powered_down", NODE_POWERED_DOWN },
    { "invalid_reg", NODE_INVALID },
};

/* Releases differ in the order, case and number of words, so it is read as a set. */
static unsigned parse_state(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, "+", -1);
    unsigned flags = 0;

    for (char **word = words; *word; word++)
        for (guint i = 0; i < G_N_ELEMENTS(state_words); i++)
            if (!g_ascii_strcasecmp(*word, state_words[i].word))
                flags |= state_words[i].flag;
    return flags;
}

/* Without accounting, Slurm 24.11 keeps a node's reason when the node returns to service. It later
 * appends its own on setting the node DOWN, and only a drain keeps the earlier one in force. */
static char *parse_reason(char *text, unsigned flags)
{
    char *appended = g_strrstr(text, BETWEEN_REASONS);

    if (same(text, "none") || same(text, "(null)") || !text[0])
        return NULL;
    if (!appended || (flags & NODE_DRAIN))
        return text;
    appended += strlen(BETWEEN_REASONS);
    return cause_has(cause_of_reason(appended), CAUSE_SLURM_SETS_DOWN) ? appended : text;
}

Snapshot *slurm_parse_nodes(const GPtrArray *cells, GError **error)
{
    g_autoptr(Snapshot) snapshot = snapshot_new();
    HostlistSize size = { 0 };

    for (guint i = 0; i + 3 < cells->len; i += 4) {
        char *const *row = (char *const *)cells->pdata + i;
        g_autoptr(Hostlist) list = hostlist_parse(row[1], error);
        guint64 seconds = g_ascii_strtoull(row[2], NULL, 10);
        unsigned flags = parse_state(row[0]);
        const Node node = { flags, parse_reason(row[3], flags),
                            (gint64)MIN(seconds, G_MAXUINT32) * SECOND_MS };

        if (!list || !hostlist_add_size(list, &size, error))
            return NULL;

        g_autoptr(GPtrArray) names = hostlist_names(list);
        snapshot_add(snapshot, names, &node);
    }
    return g_steal_pointer(&snapshot);
}

Snapshot *slurm_read_nodes(Slurm *slurm, const GPtrArray *nodes, GError **error)
{
    g_autofree char *list = nodes && nodes->len ? hostlist_compress(nodes) : NULL;
    g_autofree char *filter =
        list && strlen(list) <= MAX_FILTER ? g_strconcat("--nodes=", list, NULL) : NULL;
    g_autoptr(GPtrArray) cells =
        slurm_table(slurm, "sinfo", ARGUMENTS(filter),
                    ARGUMENTS("StateComplete", "NodeList", "TimeStamp", "Reason"), error);

    return cells ? slurm_parse_nodes(cells, error) : NULL;
}

/* sinfo refuses --partition together with --all, which hidden partitions need. */
Snapshot *slurm_read_partitions(Slurm *slurm, const char *partitions, GError **error)
{
    g_auto(GStrv) wanted = g_strsplit(partitions, ",", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    g_autoptr(GPtrArray) cells = slurm_table(
        slurm, "sinfo", ARGUMENTS(NULL),
        ARGUMENTS("PartitionName", "StateComplete", "NodeList", "TimeStamp", "Reason"), error);

    if (!cells)
        return NULL;
    for (guint row = 0; row < cells->len; row += 5) {
        if (!g_strv_contains((const char *const *)wanted, cells->pdata[row]))
            continue;
        for (guint column = 1; column < 5; column++)
            g_ptr_array_add(kept, cells->pdata[row + column]);
    }
    return slurm_parse_nodes(kept, error);
}

GHashTable *slurm_read_addresses(Slurm *slurm, const GPtrArray *nodes, GError **error)
{
    g_autoptr(GHashTable) addresses =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (guint first = 0; first < nodes->len; first += SLURM_CHUNK) {
        g_autofree char *list = hostlist_compress_slice(nodes, first, SLURM_CHUNK);
        g_autoptr(GPtrArray) cells =
            slurm_table(slurm, "sinfo", ARGUMENTS("--Node", "--nodes", list),
                        ARGUMENTS("NodeList", "NodeAddr"), error);

        if (!cells)
            return NULL;
        for (guint i = 0; i < cells->len; i += 2)
            g_hash_table_insert(addresses, g_strdup(cells->pdata[i]),
                                g_strdup(cells->pdata[i + 1]));
    }
    return g_steal_pointer(&addresses);
}

static void add_boot_times(GHashTable *times, const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new("^NodeName=(\\S+) .*? BootTime=([0-9]{1,10}) ",
                                            G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *seconds = g_match_info_fetch(match, 2);

        times_put(times, name, g_ascii_strtoll(seconds, NULL, 10) * SECOND_MS);
    }
}

/* sinfo has no such field. */
GHashTable *slurm_read_boot_times(Slurm *slurm, const GPtrArray *nodes, GError **error)
{
    g_autoptr(GHashTable) times = times_new();

    for (guint first = 0; first < nodes->len; first += SLURM_CHUNK) {
        g_autofree char *list = hostlist_compress_slice(nodes, first, SLURM_CHUNK);
        g_autofree char *text = slurm_run(
            slurm, "scontrol", ARGUMENTS("--all", "--oneliner", "show", "node", list), error);

        if (!text)
            return NULL;
        add_boot_times(times, text);
    }
    return g_steal_pointer(&times);
}
