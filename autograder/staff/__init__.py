"""The staff pages, as an extension of Jupyter's server. Nothing heavy is imported until one is asked for."""

from typing import Any

PREFIX = "autograder"


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from autograder.staff.handlers import routes
    from autograder.staff.links import link_route

    server.web_app.add_handlers(".*$", [*routes(server.base_url), link_route(server.base_url)])
