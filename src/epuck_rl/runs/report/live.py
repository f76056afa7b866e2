"""The page of `--watch`: served on loopback only, and kept up to date by server-sent events."""

import json
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np

from epuck_rl.runs.measures import Curve
from epuck_rl.runs.report.rendering import render
from epuck_rl.runs.story import Story

CURVE_POINTS = 500
SEND_SECONDS = 5


class LivePage(ThreadingHTTPServer):
    def __init__(self, story: Story) -> None:
        super().__init__(("127.0.0.1", 0), _Request)
        assert story.atlas
        self.atlas, self.address = story.atlas, f"http://127.0.0.1:{self.server_port}/"
        phases = zip([0, *story.changes], story.optimum, strict=False)
        optimum = [phase for phase in phases if np.isfinite(phase[1])]
        setting = {"atlas": story.atlas.for_browser(), "optimum": optimum}
        self.html = render("live.html", name=story.name, setting=setting).encode(errors="replace")
        self.parts: dict[str, str] = {}
        """The JSON of each part of live.js's `state`."""
        self.changed = threading.Condition()
        self.ended = False
        self.watchers = 0
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def show(self, **parts: Any) -> None:
        texts = {name: json.dumps(part, allow_nan=False) for name, part in parts.items()}
        with self.changed:
            self.parts |= texts
            self.changed.notify_all()

    def show_plan(self, values: np.ndarray, headings: np.ndarray) -> None:
        """Each stop's value as a share of the range, and the policy's heading there."""
        rows = np.column_stack([self.atlas.stops, values, headings])[np.isfinite(values)].round(3)
        self.show(plan=np.where(np.isnan(rows), None, rows).tolist())  # type: ignore[call-overload]

    def show_returns(self, first_episode: int, returns: list[float]) -> None:
        curve = Curve.of(returns, CURVE_POINTS)
        episodes = (first_episode + curve.positions).tolist()
        self.show(curve={"episodes": episodes, "returns": list(curve.values)})

    def close(self) -> None:
        with self.changed:
            self.ended = True
            self.changed.notify_all()
            self.changed.wait_for(lambda: not self.watchers, timeout=1)
        self.shutdown()
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    server: LivePage
    timeout = SEND_SECONDS

    def do_GET(self) -> None:
        # Another site could give its own name to this address, and then read the page.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path == "/":
            self._begin("text/html; charset=utf-8")
            self.wfile.write(self.server.html)
        elif self.path == "/events":
            self._begin("text/event-stream")
            self._count(1)
            with suppress(OSError):  # the browser has left
                self._send_events()
            self._count(-1)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, *_: Any) -> None:
        pass

    def _begin(self, media_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", media_type)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()

    def _count(self, watchers: int) -> None:
        with self.server.changed:
            self.server.watchers += watchers
            self.server.changed.notify_all()

    def _send_events(self) -> None:
        """A slow browser misses states in between, and never holds up the run."""
        page, ended = self.server, False
        sent: dict[str, str] = {}
        while not ended:
            with page.changed:
                page.changed.wait_for(lambda: page.ended or page.parts != sent)
                new = {name: text for name, text in page.parts.items() if text != sent.get(name)}
                ended = page.ended
            sent.update(new)
            fields = ",".join(f'"{name}":{text}' for name, text in new.items())
            self.wfile.write(f"data: {{{fields}}}\n\n".encode())
        self.wfile.write(b"event: end\ndata:\n\n")
