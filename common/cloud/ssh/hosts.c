/* hosts.c - running the site's commands for a host, and on it. */
#include "base/files.h"
#include "cloud/ssh/parts.h"
#include "net/ssh.h"

#define COMMAND_TIMEOUT_MS MINUTE_MS

/* A node's name has nothing in it that a shell would read. */
char *ssh_fill(const char *text, const char *node)
{
    g_auto(GStrv) parts = g_strsplit(text, "{node}", -1);

    return g_strjoinv(node, parts);
}

gboolean ssh_power_on(Cloud *cloud, const char *node, Json *record, GError **error)
{
    g_autoptr(GPtrArray) argv = strings_new();

    EACH_JSON (word, json_at(record, "power_on"))
        g_ptr_array_add(argv, ssh_fill(json_object_get_string(word), node));
    if (!argv->len)
        return TRUE;
    g_ptr_array_add(argv, NULL);

    const Command command = { (const char *const *)argv->pdata,
                              CHOICES("PATH=/usr/sbin:/usr/bin:/sbin:/bin"), COMMAND_TIMEOUT_MS };
    g_autoptr(CommandResult) result = world_run(cloud->client.world, &command, error);
    g_autofree char *said = result ? text_one_line(result->err->str, 200) : NULL;

    return result && (!result->status ||
                      fail(error, "%s exited with %d: %s", command.argv[0], result->status, said));
}

GPtrArray *ssh_host_keys(const Cloud *cloud, const char *host, GError **error)
{
    const char *list = doc_text(cloud->settings, "known_hosts");
    g_autofree char *known = file_read_text(list, 64 * MIB, error);
    GPtrArray *keys =
        known ? ssh_known_keys(known, host, (int)doc_number(cloud->settings, "port"), error) : NULL;

    if (known && !keys)
        g_prefix_error(error, "%s: ", list);
    return keys;
}

gboolean ssh_command(Cloud *cloud, const char *node, Json *record, const char *command,
                     GError **error)
{
    int port = (int)doc_number(cloud->settings, "port");
    g_autofree char *host = ssh_fill(json_text(record, "host") ?: "{node}", node);
    g_autoptr(GPtrArray) keys = ssh_host_keys(cloud, host, error);
    g_autoptr(GBytes) identity =
        keys ? private_read(doc_text(cloud->settings, "identity"), 1, error) : NULL;

    if (!identity)
        return FALSE;

    g_autofree char *filled = ssh_fill(command, node), *address = NULL;
    g_autofree char *whole = g_strdup_printf("(%s\n) && echo " SSH_SUCCESS, filled);
    const Remote remote = { host,    doc_text(cloud->settings, "user"),
                            port,    g_bytes_get_data(identity, NULL),
                            keys,    whole,
                            NULL,    COMMAND_TIMEOUT_MS,
                            &address };
    g_autofree char *said = ssh_run(cloud->client.world, &remote, error);

    json_set_text(record, "address", said ? address : NULL);
    return said != NULL;
}
