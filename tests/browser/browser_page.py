"""A page in headless Chromium, handled as a user would: by the words on its labels and buttons."""

import base64
import csv
import os
import shutil
import subprocess

import numpy as np
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.expected_conditions import alert_is_present
from selenium.webdriver.support.select import Select

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *("--disable-dev-shm-usage", "--lang=en-US", "--window-size=1366,900"),
]
FINDERS = {
    By.CSS_SELECTOR: "[...document.querySelectorAll(arguments[0])]",
    By.XPATH: """(found => [...Array(found.snapshotLength).keys()].map(i => found.snapshotItem(i)))(
        document.evaluate(arguments[0], document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE))""",
}

# Each canvas keeps the texts that are on it now.
NOTE_TEXTS = """
    const pen = CanvasRenderingContext2D.prototype, {clearRect, fillText} = pen;
    pen.clearRect = function (...box) { this.canvas.texts = []; clearRect.apply(this, box) };
    pen.fillText = function (text, x, y) {
        this.canvas.texts?.push({text, x, y, align: this.textAlign});
        fillText.call(this, text, x, y);
    };
"""
# The labels of both axes, at their shares of the plot's width and height. Titles are drawn at 0, 0.
TICKS = """
    const canvas = [...document.querySelectorAll(".chart canvas")].find(c => c.checkVisibility());
    const over = canvas.parentNode.querySelector(".u-over");
    const ticks = canvas.texts.filter(({text}) => /^-?\\d/.test(text));
    const across = ({text, x}) => [text, (x - over.offsetLeft) / over.offsetWidth];
    const up = ({text, y}) => [text, 1 - (y - over.offsetTop) / over.offsetHeight];
    const isOfY = ({align}) => align === "right";
    return [ticks.filter(tick => !isOfY(tick)).map(across), ticks.filter(isOfY).map(up)];
"""
DECODE_IMAGE = """
    const bytes = Uint8Array.from(atob(arguments[0]), letter => letter.charCodeAt(0));
    return createImageBitmap(new Blob([bytes])).then(image => {
        const {width, height} = image, pen = new OffscreenCanvas(width, height).getContext("2d");
        pen.drawImage(image, 0, 0);
        const {data} = pen.getImageData(0, 0, width, height);
        return [height, width, btoa(Array.from(data, byte => String.fromCharCode(byte)).join(""))];
    });
"""


def start_chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium-headless-shell")
    for flag in (*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.set_capability("browserName", "chrome-headless-shell")
    return webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver")))


class Page:
    def __init__(self, driver, machine, downloads):
        self.driver, self.machine, self.downloads = driver, machine, downloads
        self.script = driver.execute_script
        behaviour = {"behavior": "allow", "downloadPath": str(downloads)}
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        driver.execute_cdp_cmd(
            "Page.addScriptToEvaluateOnNewDocument", {"source": f"{{{NOTE_TEXTS}}}"}
        )

    def sign_in(self, service, view=None, url=None):
        self.driver.get(f"{url or service.url}/#token={service.token}")
        self.see(".tiles", "Ranks")
        if view:
            self.click(view)

    def until(self, condition, what):
        """Waits, and tries again where the page has replaced an element meanwhile."""

        def attempt():
            try:
                return condition()
            except StaleElementReferenceException:
                return None

        return self.machine.wait_until(attempt, what)

    def visible(self, selector, by=By.CSS_SELECTOR):
        return self.script(f"return {FINDERS[by]}.filter(each => each.checkVisibility())", selector)

    def find(self, selector, by=By.CSS_SELECTOR):
        return self.until(lambda: self.visible(selector, by), selector)[0]

    def texts(self, selector):
        return self.script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter(each => each.checkVisibility()).map(each => each.innerText)",
            selector,
        )

    def see(self, selector, words=""):
        """Waits for such an element with those words, and gives its text."""
        matching = lambda: [text for text in self.texts(selector) if words in text]  # noqa: E731
        return self.until(matching, f"{words!r} in {selector}")[0]

    def click(self, words, within=""):
        """`within` is a card's title."""
        card = f"//*[@aria-label = '{within}']" if within else ""
        kinds = " | ".join(f"{card}//{kind}" for kind in ("button", "a", "label", "summary"))
        path = f"({kinds})[normalize-space() = '{words}']"
        self.until(lambda: self.find(path, By.XPATH).click() or True, words)

    def control(self, label):
        return self.find(f"//*[@id = //label[. = '{label}']/@for]", By.XPATH)

    def type(self, control, text):
        """All at once, so that the page never acts on what is half typed."""
        self.script("arguments[0].focus(); arguments[0].select()", control)
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def enter(self, values):
        """Fills in controls by their labels. A newline at the end presses Enter."""
        for label, value in values.items():
            control = self.control(label)
            if control.tag_name == "select":
                Select(control).select_by_visible_text(value)
                continue
            text, newline, _ = str(value).partition("\n")
            self.type(control, text)
            if newline:
                control.send_keys(Keys.ENTER)

    def message_beside(self, label):
        return self.find(f"//div[label = '{label}']/*[@role = 'alert']", By.XPATH).text

    def table(self, selector):
        """The rows of a table, each a dictionary by heading."""
        self.find(f"{selector} tbody tr")
        head, *rows = self.script(
            "return [...document.querySelector(arguments[0]).querySelectorAll('tr')]"
            ".map(row => [...row.cells].map(cell => cell.innerText.trim()))",
            selector,
        )
        return [dict(zip(head, row)) for row in rows]

    def point_at(self, element, x, y):
        """Moves the mouse to those fractions of the element's width and height."""
        box = self.script(
            "arguments[0].scrollIntoView({block: 'nearest'});"
            "return arguments[0].getBoundingClientRect().toJSON()",
            element,
        )
        place = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseMoved", **place})
        return place

    def mouse(self, action, place, count=1):
        """Presses or releases the left button, as the `count`th click in a row."""
        event = {"type": f"mouse{action}", "button": "left", "clickCount": count, **place}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def click_at(self, place, count=1):
        for action in ("Pressed", "Released"):
            self.mouse(action, place, count)

    def confirm(self, words, answer=True):
        """Answers the dialog that asks this."""
        dialog = self.until(lambda: alert_is_present()(self.driver), f"the question {words!r}")
        assert words in dialog.text
        dialog.accept() if answer else dialog.dismiss()

    def go(self, place):
        self.script("location.hash = arguments[0]", f"#/{place}")

    def legend(self, share):
        """What the chart's legend says with the pointer at that share of its width."""
        self.point_at(self.find(".u-over"), share, 0.5)
        self.script("return new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return dict(zip(self.texts(".u-legend .u-label"), self.texts(".u-legend .u-value")))

    def run_copied_command(self, service, within=""):
        """Runs what "Copy as curl" gives in the downloads' folder, and gives its output."""
        command = self.copy("Copy as curl", within)
        assert service.token not in command
        environment = {**os.environ, "TOKEN": service.token, "no_proxy": "*"}
        how = {"env": environment, "cwd": self.downloads, "capture_output": True, "timeout": 60}
        return subprocess.run(["sh", "-c", command], **how).stdout

    def copy(self, words, within=""):
        """Presses a button, and gives what it put on the clipboard."""
        self.click(words, within)
        self.see("button", "Copied")
        permission = {"permissions": ["clipboardReadWrite"]}
        self.driver.execute_cdp_cmd("Browser.grantPermissions", permission)
        return self.script("return navigator.clipboard.readText()")

    def ticks(self):
        """The labels that are drawn along x and y, each with its share of the plot."""
        self.find(".u-over")
        self.script("return new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return [dict(labels) for labels in self.script(TICKS)]

    def saved_table(self, within):
        """The rows of a card's figure, as "Save CSV" gives them."""
        file = self.download("Save CSV", "*.csv", within)
        rows = list(csv.reader(file.read_text().splitlines()))
        file.unlink()
        return rows

    def saved_image(self, within):
        """RGB by row and column, as "Save image" gives it."""
        file = self.download("Save image", "*.png", within)
        *shape, data = self.script(DECODE_IMAGE, base64.b64encode(file.read_bytes()).decode())
        file.unlink()
        return np.frombuffer(base64.b64decode(data), "u1").reshape(*shape, 4)[..., :3]

    def slow_down(self, latency=0, offline=False):
        state = {"offline": offline, "latency": latency}
        self.driver.execute_cdp_cmd("Network.enable", {})
        self.driver.execute_cdp_cmd(
            "Network.emulateNetworkConditions",
            {**state, "downloadThroughput": -1, "uploadThroughput": -1},
        )

    def download(self, words, pattern, within=""):
        self.click(words, within)
        finished = lambda: [f for f in self.downloads.glob(pattern) if f.stat().st_size]  # noqa: E731
        return self.until(finished, f"the download of {pattern}")[0]

    def aim_at(self, selector):
        """Moves the mouse to the middle of an element, and gives that place."""
        return self.until(lambda: self.point_at(self.find(selector), 0.5, 0.5), selector)

    def errors(self):
        """What the console has complained of since the last call."""
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["level"] in ("SEVERE", "WARNING")]

    def expect_failed_requests(self, *causes):
        """Chromium logs every failed request. Asserts that it has logged these, and no more."""
        errors = self.errors()
        assert errors
        assert not [error for error in errors if not any(cause in error for cause in causes)]
