"""Someone at the site in a real browser, on a phone."""

PASSWORD = "a long enough password"


class Person:
    def __init__(self, browser, address):
        self.page = browser.new_context(
            timezone_id="Asia/Kolkata", viewport={"width": 390, "height": 700}
        ).new_page()
        self.page.set_default_timeout(150_000)
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.violations = []
        self.page.on(
            "console",
            lambda said: "Content Security" in said.text and self.violations.append(said.text),
        )
        self.page.goto(address)

    def follow(self, *links):
        for name in links:
            self.page.get_by_role("link", name=name, exact=True).first.click()

    def press(self, button, fields=None):
        for label, value in (fields or {}).items():
            control = self.page.get_by_label(label, exact=True)
            if value is True:
                control.check()
            elif not isinstance(value, str):
                control.set_input_files(value)
            elif control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(label=value)
            else:
                control.fill(value)
        self.page.get_by_role("button", name=button, exact=True).click()

    def sign_up(self, handle):
        self.follow("Sign up")
        fields = {"Name": handle, "E-mail address": f"{handle}@example.org", "Password": PASSWORD}
        self.press("Create account", fields)

    def sees(self, text):
        self.page.get_by_text(text).first.wait_for()

    def awaits(self, state):
        self.page.locator(f"#live[data-state={state}]").wait_for()

    def leaderboard_rows(self):
        self.page.get_by_role("region", name="Leaderboard").wait_for()
        return [" ".join(row.split()) for row in self.page.locator("tbody tr").all_inner_texts()]
