/* kubeconfig.c - from a kubeconfig's context to its cluster and user. */
#include "base/files.h"
#include "cloud/kubernetes/parts.h"
#include "config/yaml.h"

static const Doc *find(const Doc *file, const char *kind, const char *name, GError **error)
{
    g_autofree char *list = g_strconcat(kind, "s", NULL);

    EACH (const Doc, entry, doc_items(file, list))
        if (entry->kind == DOC_MAP && same(doc_text(entry, "name"), name) && doc_get(entry, kind) &&
            doc_get(entry, kind)->kind == DOC_MAP)
            return doc_get(entry, kind);
    fail_input(error, " it has no %s \"%s\"", kind, name ?: "");
    return NULL;
}

static gboolean check_supported(const Doc *part, GError **error)
{
    for (const char *const *key = CHOICES("auth-provider", "as", "as-groups", "as-uid", "username",
                                          "tls-server-name", "insecure-skip-tls-verify");
         *key; key++)
        if (doc_get(part, *key) && !same(doc_text(part, *key), "false") &&
            doc_get(part, *key)->kind != DOC_NULL)
            return doc_fail_key(doc_get(part, *key), error, "this is not supported");
    return TRUE;
}

/* A relative path starts at the file's directory. */
static Json *anchored(const Doc *part, const char *path)
{
    Json *json = json_from_text_doc(part);

    for (const char *const *key =
             CHOICES("certificate-authority", "client-certificate", "client-key", "tokenFile");
         *key; key++) {
        const char *named = json_text(json, *key);
        g_autofree char *whole = named && *named && *named != '/' ? path_beside(path, named) : NULL;

        json_set_text(json, *key, whole);
    }
    return json;
}

static gboolean read_file(Json *access, const char *path, const char *named, GError **error)
{
    gsize length = 0;
    g_autoptr(Secret) text = file_read(path, YAML_MAX_BYTES, &length, error);

    if (!text)
        return FALSE;

    g_autoptr(Doc) file = yaml_read(text, length, error);

    if (file && file->kind != DOC_MAP)
        return fail_input(error, "%s is not a kubeconfig", path);
    /* Another cluster would say that each of our pods is gone. */
    if (!named && array_at(doc_items(file, "contexts"), 1))
        return fail_input(error,
                          "%s has several contexts, and its current one could change under running "
                          "jobs; name one as \"context\"",
                          path);

    const Doc *context =
        file ? find(file, "context", named ?: doc_text(file, "current-context"), error) : NULL;
    const Doc *cluster =
        context ? find(file, "cluster", doc_text(context, "cluster"), error) : NULL;
    const Doc *user = cluster ? find(file, "user", doc_text(context, "user"), error) : NULL;

    if (!user || !check_supported(cluster, error) || !check_supported(user, error))
        return fail_in(error, "%s:", path);
    json_set(access, "cluster", anchored(cluster, path));
    json_set(access, "user", anchored(user, path));
    return TRUE;
}

Json *kube_access(const Doc *settings, GError **error)
{
    const char *directory = doc_text(doc_get(settings, "credentials"), "directory");
    g_autoptr(Json) access = json_object_new_object();

    if (doc_get(settings, "kubeconfig")) {
        if (!read_file(access, doc_text(settings, "kubeconfig"), doc_text(settings, "context"),
                       error))
            return NULL;
    } else {
        g_autofree char *authority = g_build_filename(directory, "ca.crt", NULL),
                        *token = g_build_filename(directory, "token", NULL);

        json_set_text(access, "cluster.server", "https://kubernetes.default.svc");
        json_set_text(access, "cluster.certificate-authority", authority);
        json_set_text(access, "user.tokenFile", token);
    }
    json_set_text(access, "cluster.server", doc_text(settings, "endpoint"));
    return g_steal_pointer(&access);
}
