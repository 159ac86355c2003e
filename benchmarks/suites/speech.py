"""From a call to `say` until its sound starts, in a console that answers at once."""

import json
import threading
import time

from websockets.sync.client import connect

from schemas.config import Face

_LINES = ["The mix is done", "Take {}, please", "Here comes the drop", "That sounds good"]
# Each sentence is cached by itself, so they differ.
_LONG = " ".join(
    f"The bass could come up a little in bar {bar}, and the hats are much too bright there."
    for bar in range(1, 11)
)


def _answer(page):
    for message in map(json.loads, page):
        if line := message.get("line"):
            page.send(json.dumps({"sounding": {"line": line["number"]}}))


def run(bench):
    studio = bench.studio()
    studio.configure(face={"voice": Face().voice})
    agent = studio.agent()
    url = agent.call("get_status")["http_url"].replace("http", "ws")
    page = bench.enter_context(connect(f"{url}/ws/face?role=speaker", proxy=None, max_size=None))
    threading.Thread(target=_answer, args=(page,), daemon=True).start()

    def say(text):
        began, reply = time.perf_counter(), agent.call("say", text=text, interrupt=True)
        assert reply["sound"] == "console", reply
        return time.perf_counter() - began, reply["seconds"]

    def short_line(number):
        """No two are alike, so none is in the cache."""
        say(_LINES[number % 4].format("two") + "." * (number // 4 + 1))

    bench.figure("The first line, loading the voice", say("Hello")[0], " s")
    (short,) = bench.time(short_line, rounds=40, warm_up=2)
    detail = f" (p99 {short.p99:.0f})"
    bench.figure("A short line starts", short.p50, " ms", at_most=500, detail=detail)
    taken, seconds = say(_LONG)
    bench.ratio("A long line starts", taken, seconds, "its length", unit="s")
