"""A room of scripted websocket clients on loopback, each moving a lever now and then.

    python benchmarks/room.py                              # 20 clients for five minutes on the demo
    python benchmarks/room.py --clients 5 --seconds 60

It starts its own server and stops it. Every move is to a new value, so no run is shared. Afterwards it simulates each
move itself: a chart or map counts only if it is the right one for that client's lever.
"""

import argparse
import asyncio
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from bokeh.core.serialization import Deserializer, Serialized
from bokeh.protocol import Protocol
from bokeh.protocol.receiver import Receiver
from lucc_app.views.layers import CoverLayer
from lucc_app.views.map import in_view
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

import lucc_core as lucc

MAP_PIXELS, PATIENCE_SECONDS, STEPS_CHECKED = 600, 240, 3
TARGET_SECONDS = {"area chart": 1, "first map": 3}


@dataclass
class Move:
    """A lever's new value, and what arrived until the next move, with the seconds since this one."""

    gdp: float
    at: float = field(default_factory=time.monotonic)
    charts: list[tuple[float, np.ndarray]] = field(default_factory=list)
    maps: list[tuple[float, bytes]] = field(default_factory=list)


def fingerprint(picture: np.ndarray) -> bytes:
    return np.bincount(picture.ravel().astype(int)).tobytes()


def objects(content: Any) -> Iterator[dict[str, Any]]:
    if isinstance(content, dict):
        yield content
    for part in content.values() if isinstance(content, dict) else content if isinstance(content, list) else ():
        yield from objects(part)


class Client:
    """Speaks Bokeh's protocol as a browser does, without drawing."""

    def __init__(self, port: int) -> None:
        self._port, self._slider = port, ""
        self.moves, self.errors = [Move(np.nan)], list[str]()

    async def open(self) -> float:
        """Returns the seconds to the first map."""
        page = await AsyncHTTPClient().fetch(f"http://localhost:{self._port}/", request_timeout=PATIENCE_SECONDS)
        token = re.findall(r'"token":\s*"([^"]+)"', page.body.decode())[0]
        address = f"ws://localhost:{self._port}/ws"
        self._socket = await websocket_connect(address, subprotocols=["bokeh", token], max_message_size=10**8)
        self._listening = asyncio.create_task(self._listen())
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not (self._slider and self.moves[0].maps):
                if self._listening.done():
                    raise ConnectionError("The page did not open") from self._listening.exception()
                await asyncio.sleep(0.05)
        return self.moves[0].maps[0][0]

    def close(self) -> None:
        if self._listening.done():
            self.errors.append(f"The connection ended: {self._listening.exception()!r}")
        self._listening.cancel()
        self._socket.close()

    def move(self, gdp: float) -> None:
        self.moves.append(Move(gdp))
        change = {"kind": "ModelChanged", "model": {"id": self._slider}, "new": gdp}
        self._send("PATCH-DOC", {"events": [change | {"attr": attr} for attr in ("value", "value_throttled")]})

    def _send(self, kind: str, content: dict[str, Any]) -> None:
        for part in ({"msgid": str(time.monotonic_ns()), "msgtype": kind}, {}, content):
            self._socket.write_message(json.dumps(part))

    async def _listen(self) -> None:
        receiver = Receiver(Protocol())
        while (fragment := await self._socket.read_message()) is not None:
            if message := await receiver.consume(fragment):
                self._receive(message)

    def _receive(self, message: Any) -> None:
        if message.msgtype == "ACK":
            self._send("PULL-DOC-REQ", {})
        elif message.msgtype == "PULL-DOC-REPLY":
            ready = {"type": "event", "name": "document_ready", "values": {"type": "map", "entries": []}}
            self._send("PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": ready}]})
        elif message.msgtype == "ERROR":
            self.errors.append(message.content["text"])
        move = self.moves[-1]
        seconds = time.monotonic() - move.at

        def decoded(column: Any) -> Any:
            return Deserializer().deserialize(Serialized(column, message.buffers))

        for part in objects(message.content):
            if part.get("attributes", {}).get("title") == "GDP growth":
                self._slider = self._slider or part["id"]
            columns = dict(part.get("entries", ())) if part.get("type") == "map" else {}
            if "next_km2" in columns:
                move.charts.append((seconds, np.array(decoded(columns["next_km2"]))))
            if "image" in columns and (picture := decoded(columns["image"])[0]).size > 4:
                move.maps.append((seconds, fingerprint(picture)))


async def hold_workshop(port: int, server: psutil.Process, options: argparse.Namespace) -> list[Client]:
    def megabytes() -> str:
        return f"{server.memory_info().rss / 1e6:,.0f}"

    facilitator = Client(port)
    print(f"First visitor: a map after {await facilitator.open():.1f} s")
    await asyncio.sleep(options.warm_up)
    clients = [Client(port) for _ in range(options.clients)]
    print(f"Server before the room: {megabytes()} MB")

    async def arrive(client: Client, place: int) -> float:
        await asyncio.sleep(place / 2)
        return await client.open()

    opening = await asyncio.gather(*(arrive(client, place) for place, client in enumerate(clients)))
    print(f"Two visitors a second: a map after {np.median(opening):.1f} s, at worst {max(opening):.1f} s")

    async def take_part(client: Client, random: np.random.Generator) -> None:
        began = time.monotonic()
        for due in np.arange(random.uniform(0, options.every), options.seconds, options.every):
            await asyncio.sleep(began + due - time.monotonic())
            client.move(round(random.uniform(0, 14), 3))

    busy_seconds, memory = sum(server.cpu_times()[:2]), []
    parts = asyncio.gather(*map(take_part, clients, np.random.default_rng(0).spawn(len(clients))))
    for _ in range(10):
        await asyncio.sleep(options.seconds / 10)
        memory.append(megabytes())
    await parts
    print(f"Server's MB at each tenth of the time: {'  '.join(memory)}")
    print(f"Server's cores in use: {(sum(server.cpu_times()[:2]) - busy_seconds) / options.seconds:.2f}")
    await asyncio.sleep(10)
    for client in (facilitator, *clients):
        client.close()
    if options.linger:
        await asyncio.sleep(options.linger)
        print(f"Server {options.linger:g} s after the tabs closed: {megabytes()} MB")
    return clients


def right_answers(model: lucc.Model, move: Move) -> dict[str, float]:
    """The seconds until the chart and the map that belong to `move`; infinite if they never came."""
    scenario, grid = lucc.Scenario(gdp=move.gdp), model.study.grid
    km2 = model.plan(scenario).areas_km2.iloc[1:].to_numpy().ravel()
    charts = [at for at, chart in move.charts if np.allclose(chart[-km2.size :], km2, rtol=1e-9)]
    window, cells_per_pixel = in_view(grid, grid.bounds[::2], grid.bounds[1::2], MAP_PIXELS, MAP_PIXELS)
    maps = []
    for step in islice(model.simulate(scenario), STEPS_CHECKED):
        right = fingerprint(CoverLayer(model.study.legend, step.cover.view).draw(window, cells_per_pixel).values)
        if maps := [at for at, picture in move.maps if picture == right]:
            break
    stays_right = charts and charts[-1] == move.charts[-1][0]
    return {"area chart": charts[0] if stays_right else np.inf, "first map": min(maps, default=np.inf)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", nargs="?", default="zhejiang")
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--every", type=float, default=30, help="seconds between one client's moves")
    parser.add_argument("--warm-up", type=float, default=20, help="seconds that the first visitor is alone")
    parser.add_argument("--linger", type=float, default=60, help="seconds from closing the tabs to reading the memory")
    options = parser.parse_args()
    model = lucc.fit(lucc.open_study(options.study))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w+") as log:
        code = "from lucc_app.cli import main; main()"
        command = [sys.executable, "-c", code, "serve", options.study, f"--port={port}", f"--board={folder}/board"]
        server = subprocess.Popen(command, stderr=log)
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while " is at " not in Path(log.name).read_text():
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"The server did not start.\n{Path(log.name).read_text()}")
                time.sleep(0.2)
            clients = asyncio.run(hold_workshop(port, psutil.Process(server.pid), options))
        finally:
            server.kill()
            server.wait()
        errors = [line for line in Path(log.name).read_text().splitlines() if line and " is at " not in line]
    errors += [error for client in clients for error in client.errors]
    print(f"Errors, and lines in the server's log: {len(errors)}", *errors[:30], sep="\n  ")
    answers = [right_answers(model, move) for client in clients for move in client.moves[1:]]
    wrong = sum(np.inf in answer.values() for answer in answers)
    print(f"Moves: {len(answers)}, of which with a mixed-up or missing result: {wrong}")
    failed = bool(errors or wrong)
    for name, target in TARGET_SECONDS.items():
        median, high, worst = np.percentile([answer[name] for answer in answers], [50, 95, 100], method="higher")
        print(f"{name}: median {median:.2f} s, 95th percentile {high:.2f} s (target {target} s), worst {worst:.2f} s")
        failed |= high > target
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
