"""Someone at the page."""

import re
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.acceptance.processes import until
from tests.jobs.samples import post

KEY = "the-page-tests-own-key-0123456789abcdef"
OTHER_KEY = "another-owners-key-0123456789abcdefgh"
INK = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const columns = Array(canvas.width).fill(0);
    for (let n = 0; n < data.length / 4; n++) columns[n % canvas.width] += data[4 * n + 3] / 255;
    return columns.map((sum) => sum / canvas.height);
}"""
"""A script that gives the share of each column of a canvas that is painted."""


def finished(service, content, **fields):
    job = post(service.client, content, headers={"prefer": "wait=60"}, **fields).json()
    assert job["status"] == "succeeded"
    return job


class Visitor:
    def __init__(self, page):
        self.page = page
        self.faults = []
        self.requests = []
        page.add_init_script(path=Path(__file__).with_name("probe.js"))
        page.on("pageerror", lambda error: self.faults.append(error.message))
        page.on("request", lambda request: self.requests.append(request.url))

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def heading(self, name):
        return self.page.get_by_role("heading", name=name, exact=True)

    def open(self, job, place=""):
        self.page.goto(f"/#/jobs/{job['id']}{place}")

    def job(self, service, but=None):
        """The one that is shown, once there is one."""
        self.page.wait_for_url(re.compile(f"#/jobs/(?!{but and but['id']})"))
        return service.client.get(
            "/v1/separations/" + re.search(r"jobs/(\w+)", self.page.url)[1]
        ).json()

    def another_tab(self):
        return Visitor(self.page.context.new_page())

    def sign_in(self, key):
        self.page.get_by_label("Key", exact=True).fill(key)
        self.button("Sign in").click()

    def lane(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    @property
    def view(self):
        """Its start and its end."""
        return [float(self.position.get_attribute(each)) for each in ("min", "max")]

    @property
    def time(self):
        return float(self.position.input_value())

    def sees(self, locator):
        expect(locator).to_be_in_viewport(ratio=0.9)

    def choose(self, files, picker="Drop a recording"):
        chosen = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
        self.page.get_by_label(picker).set_input_files(chosen)

    def separate(self, files, sources):
        self.choose(files)
        self.page.get_by_role("radio", name=str(sources), exact=True).check()
        self.button("Separate").click()

    def hears(self, *tracks):
        """Wait until sound comes from just these tracks."""
        until(lambda: self.page.evaluate("probe.sounding()") == ",".join(tracks), 60)

    @property
    def position(self):
        return self.page.get_by_role("slider", name="Position")

    def reaches(self, seconds):
        until(lambda: self.time > seconds, 60)

    def finds_it_accessible(self):
        """No serious finding by axe-core, and no sideways scrolling on a phone."""
        self.page.set_viewport_size({"width": 320, "height": 740})
        until(lambda: self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), 5)
        self.page.set_viewport_size({"width": 1280, "height": 720})
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            violations = Axe().run(self.page).response["violations"]
            assert [each for each in violations if each["impact"] in ("serious", "critical")] == []
