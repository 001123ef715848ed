"""Makes the links of `report.html` work when Jupyter shows the file.

A browser sends no referrer from a file that Jupyter shows, and Jupyter refuses `/files/` without one.
Its own viewer, `/view/`, needs none, so such a link is sent there.
"""

from __future__ import annotations

from typing import Any

from jupyter_server.utils import url_path_join
from tornado import httputil, routing, web


class _FollowedLink(routing.PathMatches):
    """Matches only what Jupyter would refuse: a browser that opens a page with no referrer and no token."""

    def match(self, request: httputil.HTTPServerRequest) -> dict[str, Any] | None:
        headers = request.headers
        if request.query or "Referer" in headers or "Authorization" in headers:
            return None
        return super().match(request) if headers.get("Accept", "").startswith("text/html") else None


class _ToViewer(web.RequestHandler):
    def get(self) -> None:
        base = self.settings["base_url"]
        path = self.request.path.removeprefix(url_path_join(base, "files"))
        self.redirect(url_path_join(base, "view", path))


def link_route(base_url: str) -> tuple[Any, ...]:
    """The rule that sends a followed link to the viewer."""
    return _FollowedLink(rf"{url_path_join(base_url, 'files')}/.+\.html"), _ToViewer
