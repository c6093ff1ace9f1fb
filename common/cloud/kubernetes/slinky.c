/* slinky.c - the NodeSets of the Slinky operator. */
#include "base/url.h"
#include "cloud/kubernetes/parts.h"

#define GROUP "slinky.slurm.net"
#define LABEL_HOSTNAME "nodeset." GROUP "/pod-hostname"

/* Each release of the operator serves just one version. */
static GString *path_of(Cloud *cloud, const Pool *pool, GError **error)
{
    g_autoptr(GString) index = g_string_new("/apis/" GROUP);
    g_autoptr(Json) group = kube_call(cloud, "GET", index, NULL, error);
    const char *version = json_text(group, "preferredVersion.groupVersion");

    if (!group)
        g_prefix_error(error, "looking for Slinky's operator: ");
    else if (!text_matches(version ?: "", GROUP "/v[a-z0-9]+"))
        fail_cloud(error, FAULT_UNKNOWN, "the server names no version of " GROUP);
    else {
        GString *path = kube_path(version, pool->location, "nodesets");

        url_add_segment(path, pool->name);
        return path;
    }
    return NULL;
}

static gboolean find_nodes(Cloud *cloud, const Pool *pool, const char *selector, Scale *scale,
                           GError **error)
{
    g_autoptr(GString) path = kube_path(NULL, pool->location, "pods");

    url_add_query(path, "labelSelector", selector);

    g_autoptr(Json) pods = kube_list(cloud, path, "PodList", error);

    EACH_JSON (pod, pods) {
        const char *name = json_object_get_string(json_object_object_get(
                               json_at(pod, "metadata.labels"), LABEL_HOSTNAME))
                               ?: json_text(pod, "metadata.name");

        if (name && same(json_text(pod, "status.phase"), "Running") &&
            !json_at(pod, "metadata.deletionTimestamp"))
            g_ptr_array_add(scale->nodes, g_strdup(name));
    }
    hostlist_sort(scale->nodes);
    return pods != NULL;
}

static gboolean find_rival(Cloud *cloud, const Pool *pool, Scale *scale, GError **error)
{
    g_autoptr(GString) path =
        kube_path("autoscaling/v2", pool->location, "horizontalpodautoscalers");
    g_autoptr(Json) all = kube_list(cloud, path, "HorizontalPodAutoscalerList", error);

    EACH_JSON (rival, all)
        if (same(json_text(rival, "spec.scaleTargetRef.kind"), "NodeSet") &&
            same(json_text(rival, "spec.scaleTargetRef.name"), pool->name))
            set_string(&scale->rival, json_text(rival, "metadata.name"));
    return all != NULL;
}

/* From the set itself, since on 1.0 /scale fails for one that was made without a count. */
Scale *kube_read_pool(Cloud *cloud, const Pool *pool, GError **error)
{
    g_autoptr(GString) path = path_of(cloud, pool, error);
    g_autoptr(Json) set = path ? kube_call(cloud, "GET", path, NULL, error) : NULL;
    const char *selector = json_text(set, "status.selector");

    if (!set)
        return NULL;

    g_autoptr(Scale) scale = g_new(Scale, 1);

    *scale = (Scale){ json_number(set, "spec.replicas", 0),
                      g_strdup(json_text(set, "metadata.resourceVersion")), strings_new() };
    if (same(json_text(set, "spec.scalingMode"), "DaemonSet"))
        scale->obstacle = g_strdup("it is in DaemonSet mode, which ignores replicas; change "
                                   "scalingMode, or remove it from \"slinky\"");
    else if (!selector || !*selector)
        scale->obstacle =
            g_strdup("the operator has given it no status; check that the operator is running");
    else if (!find_nodes(cloud, pool, selector, scale, error))
        return NULL;
    return find_rival(cloud, pool, scale, error) ? g_steal_pointer(&scale) : NULL;
}

gboolean kube_resize_pool(Cloud *cloud, const Pool *pool, const Scale *scale, gint64 replicas,
                          GError **error)
{
    g_autoptr(GString) path = path_of(cloud, pool, error);
    g_autoptr(Json) patch = json_object_new_object();

    if (!path)
        return FALSE;
    url_add_segment(path, "scale");
    json_set_text(patch, "metadata.resourceVersion", scale->version);
    json_set_number(patch, "spec.replicas", replicas);

    g_autoptr(Json) scaled = kube_call(cloud, "PATCH", path, patch, error);

    return scaled != NULL;
}
