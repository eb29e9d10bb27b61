"""Put the RO-Crate 1.1 context into the validator's cache, so that it can work offline.

Run in the validator's own environment, as `python seed_validator_cache.py CACHE`.
"""

import io
import sys
from importlib.metadata import distribution

from requests.adapters import HTTPAdapter
from requests_cache import CachedSession
from urllib3 import HTTPResponse

CONTEXT_URL = "https://w3id.org/ro/crate/1.1/context"
CONTEXT = distribution("rocrate").locate_file("rocrate/data/ro-crate.jsonld")


class FileAdapter(HTTPAdapter):
    def send(self, request, **_):
        body, headers = io.BytesIO(CONTEXT.read_bytes()), {"Content-Type": "application/ld+json"}
        raw = HTTPResponse(body, headers, 200, preload_content=False, request_url=request.url)
        return self.build_response(request, raw)


session = CachedSession(sys.argv[1])
session.mount(CONTEXT_URL, FileAdapter())
session.get(CONTEXT_URL)
