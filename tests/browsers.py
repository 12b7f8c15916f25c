"""Drives Chromium and Firefox through WebDriver BiDi, which both speak. Nothing is downloaded."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from websockets.sync.client import connect

PROGRAMS = {
    "chromium": [("chromium", "chromium-browser", "google-chrome"), ("chromedriver",)],
    "firefox": [("firefox-esr", "firefox")],
}
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Escape": "\ue00c", "End": "\ue010", "Home": "\ue011"}
KEYS |= {"Left": "\ue012", "Right": "\ue014"}
PATIENCE = 60

# Width, height and whether it is dark.
_SETUPS = {
    "chromium-desktop": (1280, 900, False),
    "chromium-phone": (360, 740, True),
    "firefox-desktop": (1280, 900, True),
    "firefox-phone": (360, 740, False),
}
_started = {}

_CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-smooth-scrolling --hide-scrollbars""".split()  # noqa: SIM905
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "dom.events.testing.asyncClipboard": True,
    "general.smoothScroll": False,
}
# Runs before a page's own script.
_WATCH_POLICY = "() => addEventListener('securitypolicyviolation', (event) => console.error(event.violatedDirective))"


def programs_of(name):
    """The paths of what this browser needs, with None for each that is missing."""
    return [next(filter(None, map(shutil.which, choices)), None) for choices in PROGRAMS[name]]


class Browser:
    """One tab, in a fresh profile that can look up no host."""

    def __init__(self, name, folder, width, height, dark):
        self.name, self.width, self.height, self.dark = name, width, height, dark
        self.pointer = "touch" if width < 500 else "mouse"
        self.complaints, self._sent = [], 0
        command, wanted = (self._chromium if name == "chromium" else self._firefox)(folder, *programs_of(name))
        log = folder / "log"
        with log.open("wb") as output:
            environment = os.environ | {"HOME": str(folder)}
            self._process = subprocess.Popen(
                command, stdout=output, stderr=output, env=environment, start_new_session=True
            )
        self._cleanup = ExitStack()
        self._cleanup.callback(self._stop)
        try:
            port = _until(lambda: re.search(r"(?:successfully on port |ws://127.0.0.1:)(\d+)", log.read_text()))[1]
            socket = connect(f"ws://127.0.0.1:{port}/session", max_size=None, proxy=None, ping_interval=None)
            self._socket = self._cleanup.enter_context(socket)
            self.send("session.new", capabilities={"alwaysMatch": wanted})
            self._tab = self.send("browsingContext.create", type="tab")["context"]
            self.send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"], contexts=[self._tab])
            self.send("script.addPreloadScript", functionDeclaration=_WATCH_POLICY)
            self.resize(width, height)
        except BaseException:
            self.close()
            raise

    def _chromium(self, folder, browser, driver):
        flags = [*_CHROMIUM_FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder / 'profile'}"]
        flags += [f"--blink-settings=preferredColorScheme={0 if self.dark else 1}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)  # Chromium refuses to start as root without it
        return [driver, "--port=0"], {"goog:chromeOptions": {"binary": browser, "args": flags}}

    def _firefox(self, folder, browser):
        preferences = _FIREFOX_PREFERENCES | {"layout.css.prefers-color-scheme.content-override": int(not self.dark)}
        lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
        (folder / "user.js").write_text("\n".join(lines))
        return [browser, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port=0"], {}

    def close(self):
        self._cleanup.close()

    def _stop(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def send(self, method, /, **parameters):
        self._sent += 1
        self._socket.send(json.dumps({"id": self._sent, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(2 * PATIENCE))).get("id") != self._sent:
            event = message.get("params", {})
            if message.get("method") == "log.entryAdded":
                self.complaints.append(event["text"])
            elif "request" in event and not event["request"]["url"].startswith(("file:", "data:")):
                self.complaints.append(event["request"]["url"])
        assert message["type"] == "success", message
        return message["result"]

    def resize(self, width, height):
        self.send("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": height})

    def open(self, path, fragment=""):
        for url in "about:blank", Path(path).absolute().as_uri() + fragment:
            self.send("browsingContext.navigate", context=self._tab, url=url, wait="complete")
        return self.ready()

    def ready(self, address=""):
        """Waits until a page whose address holds this text has started."""
        self.wait(f"location.href.includes({json.dumps(address)}) && document.readyState === 'complete'")
        self.wait("!document.scripts.length || document.body.dataset.ready")
        return self

    def back(self):
        self.run("history.back()")

    def run(self, expression):
        """The value of a JavaScript expression, in which `$` and `$$` find elements."""
        finders = "$ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)]"
        source = f"(async ({finders}) => JSON.stringify(await ({expression}) ?? null))()"
        target = {"context": self._tab}
        answer = self.send("script.evaluate", expression=source, target=target, awaitPromise=True, userActivation=True)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def wait(self, expression):
        def value():
            try:
                return self.run(expression)
            except AssertionError:  # between two pages
                return None

        return _until(value, lambda: f"never true: {expression}; {self.complaints}")

    def texts(self, selector):
        """Of the elements that can be seen."""
        seen = f"$$({json.dumps(selector)}).filter((e) => e.checkVisibility())"
        return [" ".join(text.split()) for text in self.run(f"{seen}.map((e) => e.innerText ?? e.textContent)")]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def shows(self, selector, text):
        _until(lambda: text in self.text(selector), lambda: f"{text!r} is not in {self.text(selector)[:600]!r}")

    def centre(self, selector, number=0):
        """Of an element, once it has been scrolled into view."""
        found = f"$$({json.dumps(selector)})[{number}]"
        self.run(f"{found}.scrollIntoView({{block: 'center'}})")
        box = self.run(f"{found}.getClientRects()[0]")
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def click(self, selector, number=0):
        """With a finger, on a phone."""
        self.stroke([self.centre(selector, number)])

    def stroke(self, places):
        """Presses at the first place, and lets go at the last."""
        first, *rest = [{"type": "pointerMove", "x": x, "y": y, "duration": 30} for x, y in places]
        down, up = ({"type": type, "button": 0} for type in ("pointerDown", "pointerUp"))
        actions = [first, {"type": "pause", "duration": 80}, down, *rest, up]
        kind = {"pointerType": self.pointer}
        self._perform({"type": "pointer", "id": self.pointer, "parameters": kind, "actions": actions})

    def press(self, *keys):
        """All at once, as with Shift."""
        downs, ups = ([{"type": type, "value": KEYS.get(key, key)} for key in keys] for type in ("keyDown", "keyUp"))
        self._perform({"type": "key", "id": "keyboard", "actions": downs + ups[::-1]})

    def _perform(self, source):
        self.send("input.performActions", context=self._tab, actions=[source])

    def choose(self, selector, value):
        found = f"$({json.dumps(selector)})"
        self.run(f"({found}.value = {json.dumps(value)}, {found}.dispatchEvent(new Event('change')))")

    def allow_clipboard(self):
        """Firefox has a preference for this."""
        names = ["clipboardReadWrite", "clipboardSanitizedWrite"]
        self.send("goog:cdp.sendCommand", method="Browser.grantPermissions", params={"permissions": names})

    def flaws(self):
        """What overflows, is broken within a word, or is too faint to read."""
        return self.run(Path(__file__).with_name("page_flaws.js").read_text())

    def screenshot(self, origin="document"):
        return base64.b64decode(
            self.send("browsingContext.captureScreenshot", context=self._tab, origin=origin)["data"]
        )

    def pdf(self):
        a4 = {"width": 21.0, "height": 29.7}
        return base64.b64decode(self.send("browsingContext.print", context=self._tab, page=a4, background=True)["data"])


def _until(value, complaint=lambda: "the browser did not start"):
    deadline = time.monotonic() + PATIENCE
    while not (found := value()):
        assert time.monotonic() < deadline, complaint()
        time.sleep(0.05)
    return found


@pytest.fixture(params=_SETUPS)
def browser(request, tmp_path_factory):
    """Started once for all tests. Afterwards its console must be clean, and nothing but files requested."""
    name = request.param.partition("-")[0]
    if None in programs_of(name):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {PROGRAMS[name]} on PATH")
    if request.param not in _started:
        _started[request.param] = Browser(name, tmp_path_factory.mktemp(name), *_SETUPS[request.param])
        request.config.add_cleanup(_started[request.param].close)
    started = _started[request.param]
    started.complaints.clear()
    yield started
    started.run("0")  # collects the last events
    assert started.complaints == []


def only_on(*words):
    """Runs a test in the set-ups whose names hold one of these words."""
    chosen = [setup for setup in _SETUPS if any(word in setup for word in words)]
    return pytest.mark.parametrize("browser", chosen, indirect=True)
