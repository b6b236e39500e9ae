"""The console's HTTP interface. It answers this computer only, and no other site's pages."""

import asyncio
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Protocol

from aiohttp import web
from aiohttp.typedefs import Handler

from skillweave.console.address import HOST
from skillweave.console.board import Control
from skillweave.console.review import Review
from skillweave_collect.labelling.prompts import Prompt
from skillweave_core.drawing import legend
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.namespace import current_namespace, relative
from skillweave_core.settings import Settings, validate

STATIC = Path(__file__).with_name("static")
MAX_BODY_BYTES = 4096
LATE_S, POLL_S, CLOSING_S = 2.0, 0.1, 2.0
MOTION_JPEG = "multipart/x-mixed-replace; boundary=next"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Live(Protocol):
    """The running graph. These are called from the server's thread."""

    def state(self) -> dict[str, Any]: ...
    def view(self, camera: str) -> bytes | None: ...
    def jog(self, axes: list[float]) -> None: ...
    async def command(self, control: Control) -> str: ...
    async def note(self, text: str) -> str: ...


class _Order(Settings):
    """`seen` is the server's time in the last state that the page had. A terminal gives none."""

    seen: float | None = None

    def require_timely(self) -> None:
        """What piled up while the console was frozen must not move the robot when it thaws."""
        if self.seen is not None and time.monotonic() - self.seen > LATE_S:
            raise SkillWeaveError("That reached the console too late, and was not done. Try again.")


class _Command(_Order):
    name: Control


class _Jog(_Order):
    axes: list[float]


class _Note(Settings):
    note: str


class _Exclusion(Settings):
    episode: str
    excluded: bool


class _Cut(Settings):
    episode: str
    seconds: float


class _Unseen(Settings):
    camera: str
    object: str
    is_unseen: bool


class Server:
    """Answers requests on a thread of its own until it is closed. Port 0 means any."""

    def __init__(self, review: Review, live: Live | None, port: int) -> None:
        self._listener = socket.create_server((HOST, port))
        self.port: int = self._listener.getsockname()[1]
        self._closing = threading.Event()
        answering = self._answer(_application(review, live))
        self.thread = threading.Thread(target=asyncio.run, args=(answering,), daemon=True)
        self.thread.start()
        print(f"Console: http://{HOST}:{self.port}", flush=True)

    def close(self) -> None:
        """Once this returns, `live` is called no more."""
        self._closing.set()
        self.thread.join(CLOSING_S)  # a video that is being made may take longer

    async def _answer(self, app: web.Application) -> None:
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=POLL_S)
        await runner.setup()
        await web.SockSite(runner, self._listener).start()
        while not self._closing.is_set():
            await asyncio.sleep(POLL_S)
        await runner.cleanup()


def serve(review: Review, live: Live | None, port: int) -> None:
    """Answer requests until interrupted."""
    with closing(Server(review, live, port)) as server, suppress(KeyboardInterrupt):
        server.thread.join()


def _application(review: Review, live: Live | None) -> web.Application:
    app = web.Application(
        middlewares=[_only_our_page, _errors_in_words], client_max_size=MAX_BODY_BYTES
    )
    app.on_response_prepare.append(_add_headers)
    app.add_routes(_page_routes(review, live))
    app.add_routes(_review_routes(review))
    if live is not None:
        app.add_routes(_live_routes(live))
    return app


@web.middleware
async def _only_our_page(request: web.Request, handler: Handler) -> web.StreamResponse:
    # A foreign name that resolves to this computer would make a foreign page count as our own.
    is_local = request.host.rsplit(":", 1)[0] in (HOST, "localhost")
    origin = request.headers.get("Origin", f"http://{request.host}")
    is_foreign = origin != f"http://{request.host}" or (
        request.path != "/" and request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    )
    # No form can send JSON, and a foreign script may not without asking first.
    is_form = request.method == "POST" and request.content_type != "application/json"
    if not is_local or is_foreign or is_form:
        raise web.HTTPForbidden(text=f"Open the console at http://{HOST} and its port.")
    return await handler(request)


@web.middleware
async def _errors_in_words(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (SkillWeaveError, OSError) as error:
        raise web.HTTPConflict(text=str(error)) from error


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


async def _body[Body: Settings](request: web.Request, schema: type[Body]) -> Body:
    try:
        return validate(await request.json(), schema, source="the request")
    except (ValueError, RecursionError) as error:
        raise web.HTTPBadRequest(text="Send a JSON object.") from error


async def _answer(work: Callable[..., Any], *arguments: Any) -> web.Response:
    """On another thread, so that Stop never waits for the disk."""
    return web.json_response(await asyncio.to_thread(work, *arguments))


def _page_routes(review: Review, live: Live | None) -> web.RouteTableDef:
    routes = web.RouteTableDef()
    routes.static("/static", STATIC)
    server_id = secrets.token_hex(8)  # tells a page that was left open that this is another server

    @routes.get("/")
    async def page(_: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    @routes.get("/about")
    async def about(_: web.Request) -> web.Response:
        task, robot = review.task, review.robot
        return web.json_response(
            {
                "server": server_id,
                "task": task.name,
                "namespace": relative(current_namespace()) if live else "",
                "objects": legend(task.labelled_objects),
                "cameras": list(robot.cameras),
                "workspace": robot.workspace and robot.workspace.model_dump(),
                "has_hand": robot.has_hand,
                "is_live": live is not None,
            }
        )

    @routes.get("/state")
    async def state(_: web.Request) -> web.Response:
        own = {"server": server_id, "time": time.monotonic()}
        return web.json_response(own | (live.state() if live else {}))

    return routes


def _review_routes(review: Review) -> web.RouteTableDef:
    routes, encoding = web.RouteTableDef(), asyncio.Lock()

    @routes.get("/revision")
    async def revision(_: web.Request) -> web.Response:
        return await _answer(review.revision)

    @routes.get("/episodes")
    async def episodes(_: web.Request) -> web.Response:
        return await _answer(review.episodes)

    @routes.get("/placements")
    async def placements(request: web.Request) -> web.Response:
        return await _answer(review.placements, request.query.get("subtask", ""))

    @routes.get("/video")
    async def video(request: web.Request) -> web.StreamResponse:
        async with encoding:
            if request.transport is None:  # the page has moved on to another episode meanwhile
                raise web.HTTPNoContent
            path = await asyncio.to_thread(review.video, request.query.get("episode", ""))
        return web.FileResponse(path)

    @routes.get("/preview")
    async def preview(request: web.Request) -> web.StreamResponse:
        pictures = review.preview(request.query.get("episode", ""))
        response = web.StreamResponse(headers={"Content-Type": MOTION_JPEG})
        with suppress(ConnectionError):  # as when the video is ready
            while jpeg := await asyncio.to_thread(next, pictures, b""):
                await response.prepare(request)
                await response.write(b"--next\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg)
        return response

    @routes.post("/exclude")
    async def exclude(request: web.Request) -> web.Response:
        body = await _body(request, _Exclusion)
        return await _answer(review.set_excluded, body.episode, body.excluded)

    @routes.post("/cut")
    async def cut(request: web.Request) -> web.Response:
        body = await _body(request, _Cut)
        async with encoding:  # so that a double click cuts once
            return await _answer(review.cut, body.episode, body.seconds)

    @routes.get("/prompts")
    async def prompts(request: web.Request) -> web.Response:
        return await _answer(review.prompting.overview, request.query.get("episode", ""))

    @routes.post("/prompts/add")
    async def add(request: web.Request) -> web.Response:
        return await _answer(review.prompting.add, await _body(request, Prompt))

    @routes.post("/prompts/remove")
    async def remove(request: web.Request) -> web.Response:
        return await _answer(review.prompting.remove, await _body(request, Prompt))

    @routes.post("/prompts/unseen")
    async def unseen(request: web.Request) -> web.Response:
        body = await _body(request, _Unseen)
        return await _answer(review.prompting.set_unseen, body.camera, body.object, body.is_unseen)

    return routes


def _live_routes(live: Live) -> web.RouteTableDef:
    routes = web.RouteTableDef()

    @routes.get("/view")
    async def view(request: web.Request) -> web.Response:
        jpeg = live.view(request.query.get("camera", ""))
        return web.Response(body=jpeg, status=200 if jpeg else 204, content_type="image/jpeg")

    @routes.post("/command")
    async def command(request: web.Request) -> web.Response:
        body = await _body(request, _Command)
        if body.name != Control.STOP:
            body.require_timely()
        return web.json_response(await live.command(body.name))

    @routes.post("/note")
    async def note(request: web.Request) -> web.Response:
        return web.json_response(await live.note((await _body(request, _Note)).note))

    @routes.post("/jog")
    async def jog(request: web.Request) -> web.Response:
        body = await _body(request, _Jog)
        body.require_timely()
        live.jog(body.axes)
        return web.json_response(None)

    return routes
