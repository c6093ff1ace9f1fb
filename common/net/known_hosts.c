/* known_hosts.c - OpenSSH's list of host keys. */
#include "base/error.h"
#include "net/ssh.h"

/* "|1|SALT|HMAC" */
static gboolean matches_hash(const char *entry, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(entry, "|", 4);
    guint8 digest[20];
    gsize length = 0;

    if (g_strv_length(parts) != 4)
        return FALSE;

    g_autofree guchar *salt = g_base64_decode(parts[2], &length);
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA1, salt, length);

    g_hmac_update(hmac, (const guchar *)name, -1);
    g_hmac_get_digest(hmac, digest, &(gsize){ sizeof digest });

    g_autofree char *encoded = g_base64_encode(digest, sizeof digest);

    return same(encoded, parts[3]);
}

/* Only the last star is ever gone back to, so no pattern takes exponential time. */
static gboolean matches_pattern(const char *pattern, const char *name)
{
    const char *star = NULL, *resumed = NULL;

    while (*name) {
        if (*pattern == '*')
            star = ++pattern, resumed = name;
        else if (*pattern == '?' || g_ascii_tolower(*pattern) == *name)
            pattern++, name++;
        else if (star)
            pattern = star, name = ++resumed;
        else
            return FALSE;
    }
    return !pattern[strspn(pattern, "*")];
}

static gboolean matches(const char *entry, const char *name)
{
    g_auto(GStrv) patterns = g_strsplit(entry, ",", -1);
    gboolean found = FALSE;

    if (entry[0] == '|')
        return matches_hash(entry, name);
    for (char **pattern = patterns; *pattern; pattern++) {
        if (**pattern == '!' && matches_pattern(*pattern + 1, name))
            return FALSE;
        found |= matches_pattern(*pattern, name);
    }
    return found;
}

static void read_line(char *line, const char *name, GPtrArray *keys, GHashTable *revoked)
{
    char *rest = NULL, *first = strtok_r(line, " \t\r", &rest);
    const char *hosts = first && *first == '@' ? strtok_r(NULL, " \t\r", &rest) : first;
    const char *type = hosts ? strtok_r(NULL, " \t\r", &rest) : NULL;
    const char *blob = type ? strtok_r(NULL, " \t\r", &rest) : NULL;

    if (!blob || *first == '#')
        return;
    if (same(first, "@revoked"))
        g_hash_table_add(revoked, g_strconcat(type, " ", blob, NULL));
    else if (hosts == first && matches(hosts, name))
        g_ptr_array_add(keys, g_strconcat(type, " ", blob, NULL));
}

GPtrArray *ssh_known_keys(const char *text, const char *host, int port, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(host, -1);
    g_autofree char *name = port == 22 ? g_strdup(lower) : g_strdup_printf("[%s]:%d", lower, port);
    g_autoptr(GHashTable) revoked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) listed = strings_new(), keys = strings_new();
    g_autofree char *copy = g_strdup(text);
    char *rest = NULL;

    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        read_line(line, name, listed, revoked);
    EACH (const char, key, listed)
        if (!g_hash_table_contains(revoked, key))
            g_ptr_array_add(keys, g_strdup(key));
    if (keys->len)
        return g_steal_pointer(&keys);
    fail_input(error, "%s %s; add its present key",
               listed->len ? "it revokes the host key of" : "it has no host key for", name);
    return NULL;
}
