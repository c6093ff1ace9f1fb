/* profiles.c - AWS's shared files. No message quotes a line, since it may hold a secret. */
#include "cloud/ec2/parts.h"

/* The config file writes [profile NAME], and the credentials file [NAME]. */
static Doc *read_heading(char *line, Doc *profiles)
{
    char *name = g_strstrip(line + 1);

    if (g_str_has_prefix(name, "profile") && g_ascii_isspace(name[strlen("profile")]))
        name = g_strchug(name + strlen("profile"));

    g_autofree char *unquoted = g_shell_unquote(name, NULL);
    return doc_section(profiles, unquoted ?: name);
}

static void read_setting(char *line, Doc *profile)
{
    gsize length = strcspn(line, "=:");
    g_autofree char *name = g_strchomp(g_ascii_strdown(line, (gssize)length));

    doc_set_text(profile, name, g_strstrip(line + length + 1));
}

gboolean aws_read_profiles(const char *text, Doc *profiles, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(text, strchr(text, '\n') ? "\n" : "\r", -1);
    Doc *profile = NULL;
    gsize nested_past = G_MAXSIZE; /* a setting with no value owns the lines indented below it */

    for (guint i = 0; lines[i]; i++) {
        gsize indent = strspn(lines[i], " \t");
        char *line = g_strstrip(lines[i]);

        if (!line[0] || line[0] == '#' || line[0] == ';' || indent > nested_past)
            continue;
        nested_past = g_str_has_suffix(line, "=") && !strchr(line, '=')[1] ? indent : G_MAXSIZE;
        if (line[0] == '[' && strchr(line, ']')) {
            *strchr(line, ']') = '\0';
            profile = read_heading(line, profiles);
        } else if (profile && strpbrk(line, "=:")) {
            read_setting(line, profile);
        } else {
            return fail_cloud(
                error, FAULT_DENIED,
                "line %u is neither a [profile] nor a \"name = value\" below one; correct it",
                i + 1);
        }
    }
    return TRUE;
}
