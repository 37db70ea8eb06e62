"""Takes the password and the query out of a URL, before it is shown or stored."""

import re

_URL = re.compile(r"[A-Za-z][\w+.-]*://[^\s'\"<>]*")
_CHAIN = re.compile(r"::(?=[\w+.-]+://)")  # Of fsspec, as in `zip://a::s3://b`.
# On the web a user's name may be a token. Elsewhere it may be a container, as in abfs://.
_WEB_USER = re.compile(r"\b(https?://)[^/?]*@", re.IGNORECASE)
_PASSWORD = re.compile(r"(://[^/:@]*):(?:[^/]*|(?!\d*/)[^@]*)@")
# In a store's path, a question mark may also be a glob.
_QUERY = re.compile(r"(\bhttps?://[^?]*)\?.*|\?[^/]*=.*", re.IGNORECASE | re.DOTALL)


def without_secrets(name: str) -> str:
    """A URL as it may be shown. A local path stays as it is."""
    if "://" not in name:
        return name
    bare = (_WEB_USER.sub(r"\1", _PASSWORD.sub(r"\1@", url)) for url in _CHAIN.split(name))
    return "::".join(_QUERY.sub(r"\1", url) for url in bare)


def scrubbed(text: str) -> str:
    """The text with `without_secrets` applied to each URL in it."""
    return _URL.sub(lambda found: without_secrets(found[0]), text)
