/* api.c - paths, calls and pages. */
#include "base/url.h"
#include "cloud/kubernetes/parts.h"

enum {
    MAX_PAGES = 1000
};

GString *kube_path(const char *group, const char *space, const char *collection)
{
    GString *path = g_string_new(NULL);

    g_string_printf(path, "/%s%s/namespaces", group ? "apis/" : "api/v1", group ?: "");
    url_add_segment(path, space);
    url_add_segment(path, collection);
    return path;
}

Json *kube_call(Cloud *cloud, const char *method, const GString *path, Json *body, GError **error)
{
    g_autofree char *text = body ? json_write(body) : NULL;
    const char *type = same(method, "PATCH") ? "application/merge-patch+json" : TYPE_JSON;
    g_autoptr(HttpReply) reply =
        kube_send(cloud, &(Request){ method, path->str, body ? type : NULL, text }, error);

    if (reply && reply->status / 100 == 2)
        return reply_json(reply, error);
    if (reply)
        kube_read_refusal(reply, error);
    return NULL;
}

/* No resourceVersion is given: 0 would be answered from a cache, and without paging. */
Json *kube_page(Cloud *cloud, const GString *path, const char *kind, const char *cursor,
                char **next, GError **error)
{
    g_autoptr(GString) url = g_string_new(path->str);

    url_add_query(url, "limit", "500");
    url_add_query(url, "continue", cursor);

    g_autoptr(Json) page = kube_call(cloud, "GET", url, NULL, error);
    const char *token = json_text(page, "metadata.continue");

    if (page && !same(json_text(page, "kind"), kind)) {
        fail_cloud(error, FAULT_UNKNOWN, "the reply is no %s", kind);
        return NULL;
    }
    *next = token && *token ? g_strdup(token) : NULL;
    return g_steal_pointer(&page);
}

Json *kube_list(Cloud *cloud, const GString *path, const char *kind, GError **error)
{
    g_autoptr(Json) items = json_object_new_array();
    g_autofree char *next = NULL;

    for (int n = 0; n < MAX_PAGES; n++) {
        g_autofree char *cursor = g_steal_pointer(&next);
        g_autoptr(Json) page = kube_page(cloud, path, kind, cursor, &next, error);

        if (!page)
            return NULL;
        EACH_JSON (item, json_at(page, "items"))
            json_object_array_add(items, json_object_get(item));
        if (!next)
            return g_steal_pointer(&items);
    }
    fail_cloud(error, FAULT_UNKNOWN, "no last page after %d pages", MAX_PAGES);
    return NULL;
}
