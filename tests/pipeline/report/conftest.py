import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

WIDTHS = {"laptop": 1280, "phone": 390, "print": 688}  # A4 less its margins
FIREFOX_SETTINGS = {"browser.dom.window.dump.enabled": True, "network.dns.disabled": True}


def frame(name, page):
    if name == "print":
        page = page.replace("@media screen", "@media tv").replace("@media print", "@media all")
    size = f'width="{WIDTHS[name]}" height="800"'
    return f'<iframe name="{name}" {size} srcdoc="{html.escape(page)}"></iframe>'


def command(browser, profile):
    if browser == "chromium":
        flags = "--headless --disable-gpu --no-first-run --dump-dom --disable-background-networking"
        flags += " --disable-component-update" + " --no-sandbox" * (os.geteuid() == 0)
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        return [browser, *flags.split(), offline, f"--user-data-dir={profile}"]
    settings = [f'user_pref("{key}", {json.dumps(v)});' for key, v in FIREFOX_SETTINGS.items()]
    (profile / "user.js").write_text("\n".join(settings))
    return [browser, "--headless", "--profile", profile, "--screenshot", profile / "unused.png"]


@pytest.fixture(params=["chromium", "firefox-esr"])
def layout_faults(request, tmp_path):
    """A function for what probe.js finds wrong with a page at each of `WIDTHS`."""
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")

    def measure(page):
        script = Path(__file__).with_name("probe.js").read_text()
        frames = "".join(frame(name, page) for name in WIDTHS)
        probe = tmp_path / "probe.html"
        probe.write_text(f"<meta charset=utf-8><body>{frames}<script>{script}</script>", "utf-8")
        words = [*command(request.param, tmp_path), probe.as_uri()]
        environment = os.environ | {"HOME": str(tmp_path)}
        run = subprocess.run(words, capture_output=True, text=True, timeout=240, env=environment)
        return json.loads(re.search(r"FAULTS(\{.*\})", run.stdout)[1])

    return measure
