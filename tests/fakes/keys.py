"""Keys and certificates for the fakes, and checking what a client signed."""
import base64
import datetime
import functools
import ipaddress
import json
import ssl
from pathlib import Path
from typing import Any, Dict, Optional, Tuple, Union, cast

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

Key = Union[rsa.RSAPrivateKey, ec.EllipticCurvePrivateKey]


@functools.cache
def account_key() -> rsa.RSAPrivateKey:
    """One for every fake's account, since making a key takes longer than many a test."""
    return rsa.generate_private_key(65537, 2048)


def pem(key: Key) -> str:
    return cast(rsa.RSAPrivateKeyWithSerialization, key).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption()).decode()


def certificate(key: Key, address: str = "127.0.0.1") -> x509.Certificate:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "fake cloud")])
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    return x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(),
                                   now - day, now + day) \
        .add_extension(hosts, False).sign(key, hashes.SHA256())


def server_tls(ca_file: Path, address: str = "127.0.0.1") -> ssl.SSLContext:
    """A context with a self-signed certificate for `address`, which is written to `ca_file`."""
    key, key_file = ec.generate_private_key(ec.SECP256R1()), ca_file.with_suffix(".key")
    ca_file.write_bytes(certificate(key, address).public_bytes(serialization.Encoding.PEM))
    key_file.write_text(pem(key))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ca_file, key_file)
    return context


def read_jwt(token: str, key: rsa.RSAPublicKey) -> Optional[Tuple[Dict[str, Any], Dict[str, Any]]]:
    """Its header and claims, if it is well formed and that key signed it."""
    try:
        header, claims, signature = (base64.urlsafe_b64decode(part + "==")
                                     for part in token.split("."))
        key.verify(signature, token.rpartition(".")[0].encode(), padding.PKCS1v15(),
                   hashes.SHA256())
    except (ValueError, InvalidSignature):
        return None
    if json.loads(header).get("alg") != "RS256" or set(token) & set("=+/"):
        return None
    return json.loads(header), json.loads(claims)
