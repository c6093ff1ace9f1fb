/* auth.c - signing in. The credential is JSON, with a `token`, the PEM of a certificate and its
 * key, or both. The curl of our oldest distributions takes PEM only from files. */
#include "base/files.h"
#include "base/units.h"
#include "base/url.h"
#include "cloud/kubernetes/parts.h"

#define PLUGIN_TIMEOUT_MS (30 * SECOND_MS)

typedef struct {
    Json *access;
    Credential *credential;
    char *ca_file;
} Session;

static char *spill(const Cloud *cloud, const char *pem, GError **error)
{
    const char *directory = cloud->client.cache_dir;
    g_autofree char *name = text_digest(pem, 32);
    g_autofree char *path = directory ? g_strdup_printf("%s/%s.pem", directory, name) : NULL;

    if (!path)
        fail(error, "a certificate needs the state directory; run \"slurmburst generate\"");
    else if (g_file_test(path, G_FILE_TEST_EXISTS) ||
             (directory_make(directory, 0700, error) && file_write(path, pem, 0600, error)))
        return g_steal_pointer(&path);
    return NULL;
}

/* From NAME-data or the file NAME; empty if there is neither. */
static Secret *pem_of(Json *part, const char *name, GError **error)
{
    g_autofree char *key = g_strconcat(name, "-data", NULL);
    gsize length = 0;

    if (!json_text(part, key))
        return json_text(part, name) ? file_read_text(json_text(part, name), MIB, error)
                                     : g_strdup("");

    g_autofree guchar *bytes = g_base64_decode(json_text(part, key), &length);

    return g_strndup((const char *)bytes ?: "", length);
}

static GPtrArray *plugin_env(Json *exec, Json *cluster)
{
    GPtrArray *env = strings_new();
    g_autoptr(Json) info = json_object_new_object();

    json_set_text(info, "kind", "ExecCredential");
    json_set_text(info, "apiVersion", json_text(exec, "apiVersion"));
    json_set_truth(info, "spec.interactive", FALSE);
    if (same(json_text(exec, "provideClusterInfo"), "true"))
        json_set(info, "spec.cluster", json_copy(cluster));

    g_autofree char *text = json_write(info);

    /* The first setting of a name is the one that a program finds. */
    EACH_JSON (setting, json_at(exec, "env"))
        g_ptr_array_add(env, g_strjoin("=", json_text(setting, "name") ?: "_",
                                       json_text(setting, "value") ?: "", NULL));
    g_ptr_array_add(env, g_strconcat("KUBERNETES_EXEC_INFO=", text, NULL));
    g_ptr_array_add(env, g_strconcat("HOME=", g_get_home_dir(), NULL));
    g_ptr_array_add(env, g_strdup("PATH=/usr/local/bin:/usr/bin:/bin"));
    g_ptr_array_add(env, NULL);
    return env;
}

static Json *run_plugin(Cloud *cloud, Json *access, GError **error)
{
    Json *exec = json_at(access, "user.exec");
    const char *program = json_text(exec, "command") ?: "";
    g_autoptr(GPtrArray) argv = g_ptr_array_new(),
                         env = plugin_env(exec, json_at(access, "cluster"));

    if (*program != '/') {
        fail_cloud(
            error, FAULT_INVALID,
            "Slurm gives us no PATH; write the kubeconfig's command \"%s\" as an absolute path",
            program);
        return NULL;
    }
    array_add(argv, program);
    EACH_JSON (word, json_at(exec, "args"))
        array_add(argv, json_object_get_string(word) ?: "");
    array_add(argv, NULL);

    const Command command = { (const char *const *)argv->pdata, (const char *const *)env->pdata,
                              PLUGIN_TIMEOUT_MS };
    g_autoptr(CommandResult) result = world_run(cloud->client.world, &command, error);
    g_autoptr(Json) answer =
        result && !result->status ? json_parse(result->out->str, result->out->len, NULL) : NULL;
    g_autofree char *said = result ? text_one_line(result->err->str, 200) : NULL;

    if (json_text(answer, "status.token") || json_text(answer, "status.clientKeyData"))
        return json_object_get(json_at(answer, "status"));
    if (result)
        fail_cloud(error, FAULT_DENIED, "%s exited with %d, and gave no credential: %s", program,
                   result->status, said);
    return NULL;
}

/* In the form of a plugin's answer. A token file is replaced as it expires, so none is cached. */
static Json *read_user(Json *user, GError **error)
{
    const char *file = json_text(user, "tokenFile");
    g_autoptr(Secret) token =
        file ? secret_read(file, error) : g_strdup(json_text(user, "token") ?: "");
    g_autoptr(Secret) certificate = token ? pem_of(user, "client-certificate", error) : NULL;
    g_autoptr(Secret) key = certificate ? pem_of(user, "client-key", error) : NULL;
    Json *status = key ? json_object_new_object() : NULL;

    if (status) {
        json_set_text(status, "token", *token ? token : NULL);
        json_set_text(status, "clientCertificateData", certificate);
        json_set_text(status, "clientKeyData", *key ? key : NULL);
    }
    return status;
}

static Secret *sign_in(void *data, gint64 *expires_ms, GError **error)
{
    Cloud *cloud = data;
    Json *access = ((Session *)cloud->state)->access;
    g_autoptr(Json) status = json_at(access, "user.exec")
                                 ? run_plugin(cloud, access, error)
                                 : read_user(json_at(access, "user"), error);

    time_parse(json_text(status, "expirationTimestamp"), expires_ms);
    return status ? json_write(status) : NULL;
}

static HttpReply *send_signed(void *data, const Request *request, const char *secret,
                              GError **error)
{
    Cloud *cloud = data;
    g_autoptr(Json) status = json_parse(secret, strlen(secret), NULL);
    const char *key = json_text(status, "clientKeyData");
    g_autoptr(Secret) pem =
        key ? g_strjoin("\n", key, json_text(status, "clientCertificateData"), NULL) : NULL;
    g_autofree char *path = pem ? spill(cloud, pem, error) : NULL;
    Request own = *request;

    own.bearer = json_text(status, "token");
    own.client_cert = path;
    return path || !pem ? client_send(&cloud->client, &own, error) : NULL;
}

static gboolean is_stale(const HttpReply *reply)
{
    return reply->status == 401;
}

static gboolean begin(Cloud *cloud, Session *session, GError **error)
{
    g_autoptr(Json) access = kube_access(cloud->settings, error);
    g_autofree char *authority =
        access && !cloud->client.ca_file
            ? pem_of(json_at(access, "cluster"), "certificate-authority", error)
            : NULL;

    if (!access || (!cloud->client.ca_file && !authority))
        return FALSE;
    if (authority && *authority &&
        !(cloud->client.ca_file = session->ca_file = spill(cloud, authority, error)))
        return FALSE;

    g_autoptr(Secret) identity = json_write(access);

    cloud->client.proxy = cloud->client.proxy ?: json_text(access, "cluster.proxy-url");
    session->credential = credential_new(&cloud->client, identity, sign_in, cloud);
    session->access = g_steal_pointer(&access);
    return TRUE;
}

HttpReply *kube_send(Cloud *cloud, const Request *request, GError **error)
{
    static const Signer signer = { send_signed, is_stale };
    Session *session = cloud->state;

    if (!session->access && !begin(cloud, session, error))
        return NULL;

    g_autoptr(GString) url =
        g_string_append(url_new(json_text(session->access, "cluster.server") ?: ""), request->url);
    Request whole = *request;

    whole.url = url->str;
    return credential_send_signed(session->credential, &signer, cloud, &whole, error);
}

void kube_open(Cloud *cloud)
{
    cloud->state = g_new0(Session, 1);
}

void kube_close(Cloud *cloud)
{
    Session *session = cloud->state;

    credential_free(session->credential);
    json_free(session->access);
    g_free(session->ca_file);
    g_free(session);
}
