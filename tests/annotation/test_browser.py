"""The pages in real Chromium, against the real server."""

import shutil
import statistics

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.annotation.served import served
from fpl_core.judging.judgement_files import export_judgements
from tests.annotation.makers import A, B, eventually, said
from tests.support import be_patient, make_episode

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FRAME_S = 1 / 15
MARKUP = '<img src=x onerror="document.title=1"><b>=1+1</b>'
TIMES = "[...document.querySelectorAll('.screen video')].map((video) => video.currentTime)"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def options():
    return ["--overlap", "1"]


@pytest.fixture
def sit_down(browser, project, options):
    """Opens the app as a named person, in a browser profile of their own."""
    pages, errors = [], []

    def open_as(name):
        pages.append(page := browser.new_page())
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        expect(page.locator("#name")).to_be_focused()
        page.keyboard.type(f"{name}\n")
        expect(page.locator(".task")).not_to_be_empty()
        return page

    with served(project, *options) as (url, _):
        yield open_as
        for page in pages:
            page.close()
    assert errors == []


@pytest.fixture
def empty(project):
    shutil.rmtree(project.episodes.folder)


@pytest.fixture
def begun(project):
    project.judgements.add([said(A, B, "a", "smoothness", "kim")])


def on_screen(page):
    return tuple(page.locator(f".screen.{side} video").get_attribute("src").rpartition("/")[2] for side in "ab")


def stored(project):
    return [((j.episode_a, j.episode_b), j.axis, j.winner) for j in project.judgements.all()]


def pressed(page):
    return page.locator(".choices [aria-pressed=true]")


def test_a_round_by_keyboard_alone_with_completion_reload_edit_and_undo(begun, project, sit_down):
    page = sit_down("sam")
    expect(page.locator(".axes li")).to_have_count(1)
    first = on_screen(page)
    page.keyboard.type("x/speed\na/smo")
    page.keyboard.press("Tab")
    page.keyboard.type("\nt\nbs")  # With no pause between the keys, across two pairs.
    expect(pressed(page)).to_have_text(["B", "Skip"])
    second = on_screen(page)
    round_one = [(first, "speed", "a"), (first, "smoothness", "tie")]
    assert stored(project)[1:] == [*round_one, (second, "speed", "b"), (second, "smoothness", "skip")]
    assert set(first) != set(second) and "secret-policy" not in page.content()

    page.reload()
    expect(pressed(page)).to_have_text(["B", "Skip"])
    assert on_screen(page) == second

    page.keyboard.type("uuu")
    expect(pressed(page)).to_have_text(["A"])
    assert on_screen(page) == first and stored(project)[1:] == round_one[:1]

    page.keyboard.press("ArrowUp")
    page.keyboard.type("b")
    expect(pressed(page)).to_have_text(["B"])
    assert stored(project)[1:] == [(first, "speed", "b")]
    page.keyboard.press("Control+z")
    expect(pressed(page)).to_have_text(["A"])
    assert stored(project)[1:] == round_one[:1]


def test_both_sides_stay_within_one_frame(sit_down):
    page = sit_down("sam")
    playing = []
    while len(playing) < 30:
        times = page.evaluate(TIMES)
        if min(times) > 0.3 and max(times) < 1.9:
            playing.append(abs(times[0] - times[1]))
        page.wait_for_timeout(30)
    assert statistics.median(playing) < FRAME_S

    def frames():
        return [int(time / FRAME_S) for time in page.evaluate(TIMES)]

    for key, frame in (("Home", 0), ("ArrowRight", 1), ("Shift+ArrowRight", 16), ("ArrowLeft", 15)):
        page.keyboard.press(key)
        assert frames() == [frame, frame]
    page.locator("[type=range]").fill("1.5")
    assert frames() == [22, 22]

    page.keyboard.type("-- ")
    eventually(lambda: 0.25 in page.evaluate("[...document.querySelectorAll('video')].map((v) => v.playbackRate)"))


def test_two_people_judge_one_pair_blind_and_their_dispute_is_listed(project, sit_down):
    sam = sit_down("sam")
    sam.keyboard.type("/speed\na")
    expect(pressed(sam)).to_have_text(["A"])
    kim = sit_down("kim")
    expect(kim.locator(".wording")).to_have_text(["speed"])
    assert set(on_screen(kim)) == set(on_screen(sam)) and pressed(kim).count() == 0
    kim.keyboard.type("b" if on_screen(kim) == on_screen(sam) else "a")
    expect(pressed(kim)).to_have_count(1)

    sam.click("nav >> text=People")
    expect(sam.get_by_role("heading", name="Disputed (1)")).to_be_visible()
    assert [judgement.annotator for judgement in project.judgements.all()] == ["sam", "kim"]


def test_new_episodes_appear_and_markup_stays_text_on_every_page(empty, project, sit_down, tmp_path):
    page = sit_down("<i>sam</i>")
    expect(page.locator(".task")).to_have_text("Nothing to compare")
    for name in (A, B):
        project.episodes.add(make_episode(name, steps=5, task=MARKUP))
    expect(page.locator(".task")).to_have_text(MARKUP)
    page.keyboard.type(f"/{MARKUP}\na/=a1\nb")
    expect(pressed(page)).to_have_text(["A", "B"])
    winner = on_screen(page)[0]

    for name, place in (("Compare", ".wording"), ("People", "td"), ("Vocabulary", ".chip"), ("Browse", ".sort")):
        page.click(f"nav >> text={name}")
        expect(page.locator(place, has_text=MARKUP).first).to_be_visible()
        assert page.locator("body img, body b, body i").count() == 0 and page.title() == "FPL annotate"
    expect(page.locator(".dot")).to_have_count(2)
    page.locator(".chip input").first.fill("0")
    expect(page.locator("tbody td:first-child")).to_have_text([winner])

    export_judgements(project, tmp_path / "out.csv")
    assert [axis for _, axis, _ in stored(project)] == [MARKUP, "=a1"]
    assert ",'=a1," in (tmp_path / "out.csv").read_text()


@pytest.fixture
def cell(project, options):
    """The real nodes on the simulator, with a scripted policy."""
    from benchmarks.robot.rig import rig
    from fpl_bringup.nodes.operating import wait_until_ready

    with rig(be_patient(project)) as running:
        wait_until_ready(running.client, running.processes)
        options += ["--live", "--namespace", running.processes.namespace]
        yield running


def test_a_live_pair_runs_on_the_robot_and_is_judged(cell, project, sit_down):
    page = sit_down("sam")
    page.click("nav >> text=Live")
    page.click("text=Prepare")
    for number in (1, 2):
        expect(page.get_by_role("heading", name=f"Rollout {number} of 2")).to_be_visible()
        assert len(project.episodes.ids()) == 5 + number
        cell.steps.clear()
        page.click("text=The scene is reset")
        eventually(lambda: sum(step.executed is not None for step in cell.steps) > 5)
        page.click("button >> text=Stop")
    expect(page.locator(".screen.b video")).to_be_visible()
    page.keyboard.type("/speed\nb")
    expect(pressed(page)).to_have_text(["B"])

    (judgement,) = project.judgements.all()
    assert judgement.selection == "live"
    assert {project.episodes.info(name).source for name in on_screen(page)} == {"rollout"}
