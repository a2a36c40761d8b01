"""The page, in headless Chromium."""

import json
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from twinyard.runner.run import run
from twinyard.scenarios.loader import load

SIZE = {"width": 1000, "height": 700, "detail": 0.1}
expect.set_options(timeout=60_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def appears(path):
    deadline_s = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline_s, f"no {path}"
        time.sleep(0.1)
    return path


def test_pause_step_tune_save_and_close_the_tab(browser, turntable, tmp_path, recorded):
    arguments = ("run", turntable, "--set", "controller.hold_s=6", "--out", "seen", "--paused")
    with browser.served(*arguments, cwd=tmp_path) as (process, url):
        with browser.opened(url, **SIZE) as page:
            clock, badge = page.locator(".ty-clock"), page.locator(".ty-badge")
            press(page, "Step")
            expect(clock).to_have_text("0.02 s")

            page.get_by_role("tab", name="Tune").click()
            page.get_by_role("slider").first.press("ArrowRight")
            page.get_by_role("tab", name="Run").click()

            page.get_by_label("Speed", exact=True).first.click()
            page.get_by_role("option", name="0.1×").click()
            press(page, "Resume")
            expect(clock).not_to_have_text("0.02 s")
            press(page, "Pause")
            expect(badge).to_have_text("paused")
            paused_at = clock.inner_text()
            press(page, "Save as scenario")
            expect(page.get_by_text("Repeat it with")).to_be_visible()
            assert clock.inner_text() == paused_at

            page.get_by_label("Speed", exact=True).first.click()
            page.get_by_role("option", name="2×").click()
            press(page, "Resume")
            expect(badge).not_to_have_text("paused")
            fetched = page.evaluate("performance.getEntriesByType('resource').map(e => e.name)")
            assert [name for name in fetched if name.startswith("http") and url not in name] == []
        assert json.loads(appears(tmp_path / "seen" / "summary.json").read_text())["passed"]
    assert process.returncode == 0

    saved = tmp_path / "my-turntable.yaml"
    [event] = load(saved).draw().events
    assert (event.key, event.value) == ("controller.gain_per_s", 3.1)
    run(saved, out=tmp_path / "saved")
    run(turntable, overrides=["controller.hold_s=6"], out=tmp_path / "untouched")
    assert recorded(tmp_path / "seen") == recorded(tmp_path / "saved")
    assert recorded(tmp_path / "seen") != recorded(tmp_path / "untouched")


def test_a_replay_scrubs_with_a_ghost(browser, turntable, tmp_path):
    summary = run(turntable, out=tmp_path / "a")
    run("turntable/paper", out=tmp_path / "b")
    with (
        browser.served("replay", "a", "--ghost", "b", "--paused", cwd=tmp_path) as (_, url),
        browser.opened(url, **SIZE) as page,
    ):
        expect(page.locator(".ty-state")).to_have_text("look")
        press(page, "+1 s")
        expect(page.locator(".ty-clock")).to_have_text("1.00 s")
        page.get_by_role("slider").press("End")
        expect(page.locator(".ty-clock")).to_have_text(f"{summary.sim_time_s:.2f} s")
        expect(page.locator(".ty-state")).to_have_text("done")
        assert page.locator("path.ghost").count() == page.locator("path.curve").count() > 0


@pytest.mark.slow
def test_the_hardware_page_can_only_stop(browser, turntable, tmp_path):
    command = [sys.executable, "-m", "twinyard.runner", "emulate", turntable, "--rig", "rig.yaml"]
    long_run = ("--set", "controller.hold_s=300", "--set", "timeout_s=400")
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL) as emulator:
        try:
            rig = appears(tmp_path / "rig.yaml")
            arguments = ("run", turntable, *long_run, "--hardware", rig, "--arm", "--out", "real")
            with (
                browser.served(*arguments, cwd=tmp_path) as (process, url),
                browser.opened(url, **SIZE) as page,
            ):
                expect(page.locator(".ty-badge")).to_have_text("armed")
                assert page.locator(".mantine-Button-root:visible").all_inner_texts() == ["STOP"]
                assert page.locator("input:visible").count() == 0
                press(page, "STOP")
                expect(page.locator(".ty-badge")).to_have_text("stopped")
        finally:
            emulator.terminate()
    summary = json.loads((tmp_path / "real" / "summary.json").read_text())
    assert (summary["ending"], summary["reason"]) == ("safety_stop", "the stop button was pressed")
    assert process.returncode == 3
