"""The addresses of the staff pages. Each needs Jupyter's sign-in, and leaves its work to `site.py`."""

from __future__ import annotations

import asyncio
import importlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import AuthenticatedFileHandler, JupyterHandler
from jupyter_server.utils import url_path_join
from tornado import web

from autograder.errors import GraderError, Unreadable, UsageError
from autograder.staff import PREFIX

_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'self'; base-uri 'none'; form-action 'none'"
)


def routes(base_url: str) -> list[tuple[Any, ...]]:
    """The staff pages' addresses, each with its handler."""
    base = url_path_join(base_url, PREFIX)
    return [
        (rf"{base}/static/(.*)", AuthenticatedFileHandler, {"path": str(Path(__file__).with_name("static"))}),
        (rf"{base}/api/(question|answer|marks|mark|remark)", _Api),
        (rf"{base}/(file-[0-9]+\.[a-z]+)", _Document),
        (rf"{base}/?(|question|work|report|similar|pair)", _Page),
    ]


@cache
def _site() -> Any:
    return importlib.import_module("autograder.staff.site").Site()


class _Handler(JupyterHandler):
    auth_resource = "contents"  # whoever may read or write the server's files could do so to the gradebook

    @property
    def content_security_policy(self) -> str:
        return _POLICY

    @property
    def query(self) -> dict[str, str]:
        return {name: self.get_query_argument(name, strip=False) for name in self.request.query_arguments}

    async def respond(self, work: Any, *arguments: Any) -> None:
        """Do the work in a thread, so that the server's kernels and other markers do not wait."""
        self.set_header("Cache-Control", "no-store")
        try:
            await self.finish(await asyncio.to_thread(work, *arguments))
        except (UsageError, Unreadable) as error:
            await self.refuse(400, str(error))
        except (GraderError, OSError) as error:
            await self.refuse(503, str(error))

    async def refuse(self, status: int, message: str) -> None:
        self.set_status(status)
        await self.finish({"message": message})


class _Page(_Handler):
    @web.authenticated
    @authorized
    async def get(self, name: str) -> None:
        base = f"{url_path_join(self.base_url, PREFIX)}/"
        await self.respond(_site().page, name, self.query, base, self.xsrf_token.decode())

    async def refuse(self, status: int, message: str) -> None:
        self.set_status(status)
        await self.finish(_site().error_page(message, f"{url_path_join(self.base_url, PREFIX)}/"))


class _Document(_Page):
    """A student's file is only ever downloaded, so that nothing in it runs as this server's page."""

    @web.authenticated
    @authorized
    async def get(self, name: str) -> None:
        self.set_header("Content-Type", "application/octet-stream")
        self.set_attachment_header(name)
        await self.respond(_site().document, name, self.query)

    async def refuse(self, status: int, message: str) -> None:
        self.clear()
        await super().refuse(status, message)


class _Api(_Handler):
    def get_login_url(self) -> str:
        raise web.HTTPError(403)  # a script cannot use the sign-in page

    @web.authenticated
    @authorized
    async def get(self, name: str) -> None:
        await self.respond(_site().read, name, self.query)

    @web.authenticated
    @authorized
    async def put(self, name: str) -> None:
        try:
            body = json.loads(self.request.body)
        except (ValueError, RecursionError):
            return await self.refuse(400, "the request is not JSON")
        await self.respond(_site().write, name, self.query, body)
