"""Signs in with Microsoft's own library. Arguments: the CA file, and `credentials` sections."""
import json
import os
import sys
from pathlib import Path
from typing import Dict

from azure import identity

os.environ["REQUESTS_CA_BUNDLE"], sections = json.load(sys.stdin)


def token_for(section: Dict[str, str]) -> str:
    who = section["tenant"], section["client_id"]
    where = {"authority": section["authority"], "disable_instance_discovery": True}
    if "secret_file" in section:
        credential = identity.ClientSecretCredential(
            *who, Path(section["secret_file"]).read_text().strip(), **where)
    elif "certificate_file" in section:
        credential = identity.CertificateCredential(*who, section["certificate_file"], **where)
    else:
        credential = identity.ClientAssertionCredential(
            *who, Path(section["token_file"]).read_text, **where)
    return str(credential.get_token("https://management.azure.com/.default").token)


json.dump([token_for(section) for section in sections], sys.stdout)
