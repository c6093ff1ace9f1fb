/* jwt.h - signed assertions, as clouds take them in exchange for a token. */
#pragma once
#include "base/text.h"
#include "net/json.h"

/* Adds `alg` and `typ` to the header, and signs with RS256 under a PEM key. */
Secret *jwt_sign(Json *header, Json *claims, const char *private_key, GError **error);

/* The `x5t` of the first certificate in some PEM text. */
char *jwt_thumbprint(const char *pem, GError **error);
