"""What the console's tests do again and again."""

from tests.harness import eventually

SYNTH = 'setcpm(60)\nlead: note("c3*4").s("supersaw")\n'
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True}
# Keeps the first message with these words from the daemon until release(), as slow work would.
_HOLD = """(words) => {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (text) {
    if (window.release || !text.includes(words)) send.call(this, text);
    else window.release = () => send.call(this, text);
  };
}"""


def hold(page, words):
    page.evaluate(_HOLD, words)


def edit(agent, move, **fields):
    agent.call("update_move", character_id="ember", move_input=move, move_data=fields)


def stored(agent, move):
    return agent.call("get_move", character_id="ember", move_input=move)


def cell(page, name):
    return page.get_by_label(name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def place(page):
    return page.url.partition("#")[2]


def heard(page, condition):
    return eventually(lambda: (now := page.evaluate("window.heard")) and condition(now) and now)
