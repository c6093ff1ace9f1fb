#include "base/url.h"

#include "base/error.h"
#include "base/text.h"

#define PORT_AND_PATH "(:[0-9]{1,5})?([/?][!-~]*)?"

static gboolean url_is_loopback(const char *url)
{
    return text_matches(
        url,
        "https?://"
        "(localhost|127(\\.(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)){3}|\\[::1\\])" PORT_AND_PATH);
}

gboolean url_check(const char *url, GError **error)
{
    if (!text_matches(url, "https?://([A-Za-z0-9._-]+|\\[[0-9A-Fa-f:]+\\])" PORT_AND_PATH))
        return fail_input(error, "write a URL such as https://host:port, with no user name");
    if (g_str_has_prefix(url, "http:") && !url_is_loopback(url))
        return fail_input(error, "plain http is allowed only to loopback; use https");
    return TRUE;
}

gboolean url_check_metadata(const char *url, GError **error)
{
    return text_matches(
               url, "http://(169\\.254\\.(169\\.254|170\\.2|170\\.23)|metadata\\.google\\.internal|"
                    "\\[fd00:ec2::(254|23)\\])" PORT_AND_PATH) ||
           url_check(url, error);
}

GString *url_new(const char *base)
{
    GString *url = g_string_new(base);

    while (g_str_has_suffix(url->str, "/"))
        g_string_truncate(url, url->len - 1);
    return url;
}

void url_add_query(GString *url, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_uri_escaped(g_string_append_c(url, strchr(url->str, '?') ? '&' : '?'), name,
                                "$", FALSE);
    g_string_append_uri_escaped(g_string_append_c(url, '='), value, NULL, FALSE);
}

void form_add(GString *form, const char *name, const char *value)
{
    gsize start = form->len;

    if (!value)
        return;
    g_string_append_uri_escaped(g_string_append(form, start ? "&" : ""), name, " ", FALSE);
    g_string_append_uri_escaped(g_string_append_c(form, '='), value, " ", FALSE);
    g_strdelimit(form->str + start, " ", '+');
}

const char *url_path(const char *url)
{
    const char *host = strstr(url, "://");

    return host ? host + 3 + strcspn(host + 3, "/?") : url;
}

void url_add_segment(GString *url, const char *segment)
{
    g_string_append_uri_escaped(g_string_append_c(url, '/'), segment, NULL, FALSE);
}
