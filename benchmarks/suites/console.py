"""From an agent's call to the screen, and the timeline on a log of 100,000 records."""

import time

from benchmarks.bench import Timing
from benchmarks.suites.history import studio_with
from tests.web.browser import browser

_EDITS = 30
_FRAMES = 120
_MOVE = {"character_id": "ash", "move_input": "5L"}
_WATCHED = {"characters": ".frames .damage input", "timeline": ".entry .line"}

# The time of the first frame in which the element ends with the text.
WATCH = """([selector, text]) => { window.shown = new Promise((resolve) => {
  const look = () => {
    const element = document.querySelector(selector);
    if ((element?.value ?? element?.textContent)?.endsWith(text)) resolve(Date.now());
    else requestAnimationFrame(look);
  };
  look();
}) }"""
# The length of each frame while the list is flung along at ten rows a frame.
_SCROLL = """async (frames) => {
  const [list, lengths] = [document.querySelector(".rows"), []];
  for (let last = await new Promise(requestAnimationFrame); lengths.length < frames; ) {
    const before = list.scrollTop;
    list.scrollTop += 380;
    const now = await new Promise(requestAnimationFrame);
    // Time spent waiting for more rows counts towards the next frame that moves.
    if (list.scrollTop === before) continue;
    lengths.push(now - last);
    last = now;
  }
  return lengths;
}"""


def run(bench):
    agents = [studio_with(bench, records).agent() for records in (5_000, 100_000)]
    with browser() as chromium:
        small, large = (_measure(chromium, agent) for agent in agents)
    for view in _WATCHED:
        work = f"Console, 100,000 records: from a call to the {view} on screen"
        bench.figure(work, large[view].p50, " ms", 100, detail=f" (p99 {large[view].p99:.0f})")
    for work, key in (("opening the timeline", "open"), ("the work of a scrolled frame", "work")):
        measured, baseline = large[key].p50, small[key].p50
        bench.ratio(f"Console, 100,000 records: {work}", measured, baseline, "5,000", at_most=2)
    bench.figure("Console, 100,000 records: a frame of scrolling", large["scroll"].p50, " ms")
    bench.figure("Console, 100,000 records: a step of the scrubber", large["step"].p50, " ms")
    bench.figure("Console, 100,000 records: a jump of the scrubber", large["jump"].p50, " ms")


def _measure(chromium, agent):
    # The first read opens the history table. The jumps then fill it backwards.
    agent.call("get_history")
    status, page, samples = agent.call("get_status"), chromium.new_page(), {}

    def until_shown(name, view, text, cause):
        page.evaluate(WATCH, [_WATCHED[view], text])
        started = time.time() * 1000
        cause()
        samples.setdefault(name, []).append(page.evaluate("window.shown") - started)

    for _ in range(5):
        page.goto("about:blank")
        started = time.perf_counter()
        page.goto(status["http_url"])
        page.evaluate(WATCH, [_WATCHED["timeline"], ""])
        page.evaluate("window.shown")
        samples.setdefault("open", []).append((time.perf_counter() - started) * 1000)
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    samples["scroll"] = page.evaluate(_SCROLL, _FRAMES)
    metrics = {
        each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
    }
    samples["work"] = [metrics["TaskDuration"] * 1000 / _FRAMES]

    damages = iter(range(5000, 6000))
    for view in _WATCHED:
        page.goto(f"{status['http_url']}/#{view}")
        page.wait_for_selector(_WATCHED[view])
        for _ in range(_EDITS):
            edit = _MOVE | {"move_data": {"damage": (damage := next(damages))}}
            until_shown(view, view, str(damage), lambda e=edit: agent.call("update_move", **e))
            time.sleep(0.05)

    page.goto(f"{status['http_url']}/#characters")
    slider, head = page.get_by_label("Position in history"), status["position"]
    jumps = [head * tenths // 10 + tenths for tenths in (5, 1, 8, 3, 6)]
    for name, positions in (("jump", jumps), ("step", range(jumps[-1] - 1, jumps[-1] - 21, -1))):
        for at in positions:
            until_shown(name, "characters", str(2 + at % 1000), lambda p=at: slider.fill(str(p)))
    page.close()
    return {name: Timing.of(taken) for name, taken in samples.items()}
