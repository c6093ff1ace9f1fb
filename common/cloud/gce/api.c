/* api.c - addresses and calls. Links in replies name Google's public host, so every URL is built
 * from the configured endpoint, and the token goes nowhere else. */
#include "base/url.h"
#include "cloud/gce/parts.h"

#define API_ROOT "/compute/v1"

static GString *root_url(const Cloud *cloud)
{
    const char *endpoint = doc_text(cloud->settings, "endpoint");
    GString *url = url_new(endpoint ? endpoint : "https://compute.googleapis.com");

    return g_str_has_suffix(url->str, API_ROOT) ? url : g_string_append(url, API_ROOT);
}

GString *gce_zone_url(const Cloud *cloud, const char *zone, const char *collection)
{
    GString *url = root_url(cloud);

    g_string_append_printf(url, "/projects/%s/zones", doc_text(cloud->settings, "project"));
    url_add_segment(url, zone);
    url_add_segment(url, collection);
    return url;
}

GString *gce_region_url(const Cloud *cloud, const char *zone, const char *collection)
{
    GString *url = root_url(cloud);

    g_string_append_printf(url, "/projects/%s/regions/%.*s/%s",
                           doc_text(cloud->settings, "project"), (int)(strrchr(zone, '-') - zone),
                           zone, collection);
    return url;
}

GString *gce_resource_url(const Cloud *cloud, const char *path)
{
    GString *url = root_url(cloud);
    const char *whole = g_str_has_prefix(path, "https:") || g_str_has_prefix(path, "projects/")
                            ? strstr(path, "projects/")
                            : NULL;

    if (whole)
        g_string_append_printf(url, "/%s", whole);
    else
        g_string_append_printf(url, "/projects/%s%s%s", doc_text(cloud->settings, "project"),
                               *path ? "/" : "", path);
    return url;
}

Json *gce_call(Cloud *cloud, const char *method, const GString *url, const char *body,
               GError **error)
{
    const Request request = { method, url->str, body ? TYPE_JSON : NULL, .body = body };
    g_autoptr(HttpReply) reply = credential_send(cloud->state, &request, error);

    if (reply && reply->status == 200)
        return reply_json(reply, error);
    if (reply)
        gce_read_refusal(reply, error);
    return NULL;
}

char *gce_template_path(const Cloud *cloud, const char *name)
{
    const char *project = doc_text(cloud->settings, "project"), *whole = strstr(name, "projects/");

    if (whole && (whole == name || g_str_has_prefix(name, "https:")))
        return g_strdup(whole);
    return g_strdup_printf("projects/%s/%s%s", project,
                           strchr(name, '/') ? "" : "global/instanceTemplates/", name);
}

Json *gce_template(Cloud *cloud, const Offer *offer, GError **error)
{
    const char *name = doc_text(offer->settings, "template");

    if (!name)
        return json_object_new_object();

    g_autofree char *path = gce_template_path(cloud, name);
    g_autoptr(GString) url = g_string_append(g_string_append_c(root_url(cloud), '/'), path);
    g_autoptr(Json) template = gce_call(cloud, "GET", url, NULL, error);
    Json *properties = json_at(template, "properties");

    if (json_object_is_type(properties, json_type_object))
        return json_object_get(properties);
    if (template)
        fail_cloud(error, FAULT_INVALID, "%s is not an instance template; correct \"template\"",
                   path);
    return NULL;
}
