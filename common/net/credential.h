/* credential.h - a short-lived secret, such as an access token. Each resume is a new process, so
 * it is cached in a file that only its owner can read, and one program at a time renews it. */
#pragma once
#include "base/text.h"
#include "net/client.h"

/* Signs in. Yields. */
typedef Secret *(*CredentialFetch)(void *data, gint64 *expires_ms, GError **error);

typedef struct Credential Credential;

/* `identity` is any text that changes when the source of the secret does. */
Credential *credential_new(Client *client, const char *identity, CredentialFetch fetch, void *data);
void credential_free(Credential *credential);

/* `refused`, unless NULL, is a secret that the cloud has just turned down. A failure here means
 * that the caller's own request was never sent, so it is never FAULT_UNKNOWN. Yields. */
Secret *credential_get(Credential *credential, const char *refused, GError **error);

/* Sends `request` with the secret as its bearer token, renewing that once on a 401. Yields. */
HttpReply *credential_send(Credential *credential, const Request *request, GError **error);

/* The token in an OAuth 2 reply, or the server's reason for giving none. */
Secret *credential_from_oauth(Client *client, const HttpReply *reply, gint64 *expires_ms,
                              GError **error);

/* Reads a file that holds a secret, and warns if just anyone can. */
Secret *secret_read(const char *path, GError **error);
