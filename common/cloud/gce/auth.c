/* auth.c - from a service account's key to an access token. */
#include "base/url.h"
#include "cloud/gce/parts.h"
#include "net/jwt.h"

#define SCOPE "https://www.googleapis.com/auth/cloud-platform"
/* Also the assertion's audience, whatever the key's own token_uri is. */
#define TOKEN_URL "https://oauth2.googleapis.com/token"

static const char *key_path(const Cloud *cloud)
{
    return doc_text(doc_get(cloud->settings, "credentials"), "file");
}

static Secret *assertion_for(Json *key, gint64 now_s, GError **error)
{
    g_autoptr(Json) header = json_object_new_object();
    g_autoptr(Json) claims = json_object_new_object();

    if (!same(json_text(key, "type"), "service_account") || !json_text(key, "client_email") ||
        !json_text(key, "private_key")) {
        fail_cloud(error, FAULT_DENIED, "it is not a service account's key; download one as JSON");
        return NULL;
    }
    json_set_text(header, "kid", json_text(key, "private_key_id"));
    json_set_text(claims, "iss", json_text(key, "client_email"));
    json_set_text(claims, "scope", SCOPE);
    json_set_text(claims, "aud", TOKEN_URL);
    json_set(claims, "iat", json_object_new_int64(now_s));
    json_set(claims, "exp", json_object_new_int64(now_s + 3600));
    return jwt_sign(header, claims, json_text(key, "private_key"), error);
}

static Secret *fetch_token(void *data, gint64 *expires_ms, GError **error)
{
    Cloud *cloud = data;
    g_autoptr(Secret) text = secret_read(key_path(cloud), error);

    if (!text)
        return NULL;

    g_autoptr(Json) key = json_parse(text, strlen(text), error);
    g_autoptr(Secret) assertion =
        key ? assertion_for(key, world_now_ms(cloud->client.world) / 1000, error) : NULL;

    if (!assertion) {
        g_prefix_error(error, "%s: ", key_path(cloud));
        fail_as(error, CLOUD_ERROR, FAULT_DENIED);
        return NULL;
    }

    g_autoptr(GString) form = g_string_new(NULL);
    form_add(form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    form_add(form, "assertion", assertion);

    const char *url = json_text(key, "token_uri");
    const Request request = { "POST", url ? url : TOKEN_URL, TYPE_FORM, .body = form->str };
    g_autoptr(HttpReply) reply = client_send(&cloud->client, &request, error);

    return reply ? credential_from_oauth(&cloud->client, reply, expires_ms, error) : NULL;
}

Credential *gce_credential_new(Cloud *cloud)
{
    return cloud_credential_new(cloud, fetch_token);
}
