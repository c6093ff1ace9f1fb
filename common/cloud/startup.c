#include "cloud/startup.h"

char *startup_script(const Order *order, const char *prelude, const char *site_script)
{
    const char *body = strchrnul(order->startup, '\n');
    g_autofree char *site = g_shell_quote(site_script ? site_script : "");
    g_autofree char *machine = g_shell_quote(order->offer->machine ?: "");

    return g_strdup_printf("%.*s\nbatch=%s\nasked=%" G_GINT64_FORMAT "\ndeadline=%" G_GINT64_FORMAT
                           "\nmachine=%s\nsite_script=%s\n"
                           "instance_id() { echo \"$node-$batch\"; }\n%s%s",
                           (int)(body - order->startup), order->startup, order->batch->id,
                           order->batch->created_ms / SECOND_MS,
                           order->batch->deadline_ms / SECOND_MS, machine, site, prelude, body);
}

static void add_part(GString *whole, const char *boundary, const char *type, const char *text)
{
    g_string_append_printf(whole, "--%s\n", boundary);
    if (type)
        g_string_append_printf(whole, "Content-Type: %s\n\n", type);
    g_string_append_printf(whole, "%s\n", text);
}

/* cloud-init tells what a text/plain part is by its first line, as it would the whole. */
static char *multipart(const Order *order, const char *script, const char *site,
                       const char *encoded)
{
    g_autofree char *boundary = g_strconcat("slurmburst-", order->batch->id, NULL);
    g_autofree char *start = g_ascii_strdown(site, (gssize)strnlen(site, 4 * KIB));
    GString *whole = g_string_new(NULL);

    g_string_printf(whole, "Content-Type: multipart/mixed; boundary=\"%s\"\nMIME-Version: 1.0\n\n",
                    boundary);
    if (g_str_has_prefix(site, "\x1f\x8b"))
        add_part(whole, boundary, "application/x-gzip\nContent-Transfer-Encoding: base64", encoded);
    else
        add_part(whole, boundary,
                 site[0] != '#' && strstr(start, "mime-version:") ? NULL : "text/plain", site);
    /* Scripts run in the order of their names, and slurmd must start last. */
    add_part(whole, boundary,
             "text/x-shellscript\nContent-Disposition: attachment; filename=\"zz-slurmburst\"",
             script);
    g_string_append_printf(whole, "--%s--\n", boundary);
    return g_string_free(whole, FALSE);
}

char *startup_user_data(const Order *order, const char *prelude, const char *site_data,
                        gsize max_bytes, GError **error)
{
    gsize length = 0;
    g_autofree guchar *decoded = g_base64_decode(site_data ?: "", &length);
    g_autofree char *site = g_strndup((const char *)decoded ?: "", length);
    gboolean is_script = !length || g_str_has_prefix(site, "#!");
    g_autofree char *own = g_strconcat("by_cloud_init=true\n", prelude, NULL);
    g_autofree char *script = startup_script(order, own, is_script ? site : NULL);
    g_autofree char *whole =
        is_script ? g_strdup(script) : multipart(order, script, site, site_data);

    if (strlen(whole) <= max_bytes)
        return g_base64_encode((const guchar *)whole, strlen(whole));
    fail_cloud(error, FAULT_INVALID,
               "the start-up data has %zu bytes, %zu of them the site's own, and this cloud takes "
               "%zu; move some of it into the image",
               strlen(whole), length, max_bytes);
    return NULL;
}
