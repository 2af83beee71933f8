"""Someone at the page."""

from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

from tests.acceptance.processes import until

KEY = "the-page-tests-own-key-0123456789abcdef"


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

    def open(self, job):
        self.page.goto(f"/#/jobs/{job['id']}")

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
        until(lambda: float(self.position.input_value()) > seconds, 60)

    def finds_it_accessible(self, *more_schemes):
        """No serious finding by axe-core, and no sideways scrolling on a phone."""
        self.page.set_viewport_size({"width": 360, "height": 740})
        until(lambda: self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), 5)
        self.page.set_viewport_size({"width": 1280, "height": 720})
        for scheme in (*more_schemes, "light"):
            self.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            violations = Axe().run(self.page).response["violations"]
            assert [each for each in violations if each["impact"] in ("serious", "critical")] == []
