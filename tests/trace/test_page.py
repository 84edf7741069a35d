"""The HTML pages, in a real browser."""

import pytest

from support.browser import Browser
from support.command import EXAMPLES, run, write

pytestmark = pytest.mark.live

MARKUP = "</script><!--<script><img src=x onerror=alert(1)> $data ${style} \x1b[31m"
SHOWN = MARKUP.replace("\x1b", r"\x1b")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    def visit(command, *words):
        run(command, "-o", tmp_path / "page.html", *words)
        browser.open(tmp_path / "page.html")
        return browser

    yield visit
    assert browser.problems() == []
    requests = browser.heard("Network.requestWillBeSent")
    assert [sent["request"]["url"] for sent in requests] == [(tmp_path / "page.html").as_uri()]


def queue(page, title):
    return page.texts(f'[data-queue="{title}"] .pill')


def test_stepping_moves_source_queues_and_output(visit):
    page = visit("trace", EXAMPLES / "lessons/four_queues.py")
    assert [queue(page, title) for title in ("ticks", "microtasks", "timers", "immediates")] == [
        ["“next_tick”"],
        ["“promise”"],
        ["on_timeout"],
        [],
    ]
    page.press("ArrowRight")
    assert (queue(page, "ticks"), page.texts("#output div")) == ([], ["sync", "next_tick"])
    page.press("ArrowDown")
    assert page.texts(".step.current text") == ["on_timeout"]
    assert page.texts(".code .running") == ["def on_timeout():"]
    assert page.texts(".code .scheduled") == ["node.set_timeout(on_timeout, 0)"]
    assert queue(page, "immediates") == ["“immediate”"]
    assert "timers" in page.texts("#detail")[0]
    page.press("End", "s")
    assert page.texts("#position") == ["4 of 5"]
    page.press("Home", "ArrowLeft")
    assert page.texts("#position") == ["1 of 5"]


def test_100_000_callbacks_draw_only_what_is_in_view(visit, tmp_path):
    source = """
        from pylibuv import node
        def report(number):
            print("line", number)
        for number in range(100_000):
            node.set_immediate(report, number)
    """
    page = visit("trace", write(tmp_path / "many.py", source))
    assert "and 99,988 more" in page.texts("#queues")[0]
    page.press("End")
    assert page.texts("#output .now") == ["line 99999"]
    page.press("/", *"line 54321", "Enter", "Escape", "ArrowRight")
    assert page.texts("#output .now") == ["line 54322"]
    assert page.evaluate("document.querySelectorAll('*').length") < 1000


@pytest.fixture
def marked_up(tmp_path):
    source = f"""
        from pylibuv import node
        def callback():
            print({MARKUP!r})
        callback.__qualname__ = {MARKUP!r}
        node.next_tick(callback)
    """
    return write(tmp_path / "<img src=y>.py", source)


def test_markup_in_names_output_and_source_stays_text(visit, marked_up):
    page = visit("trace", marked_up, MARKUP)
    page.press("End")
    assert page.texts("#detail b") == page.texts("#output div") == [SHOWN]
    assert SHOWN in page.texts("#source")[0]
    assert SHOWN in page.texts("h1")[0]
    assert (len(page.texts("script")), page.texts("img")) == (2, [])


def test_markup_stays_text_in_a_comparison(visit, marked_up):
    page = visit("compare", "--runs=1", marked_up)
    assert page.texts("td.printed")[-2:] == [SHOWN, SHOWN]
    assert page.texts("script, img") == []


def test_a_comparison_marks_where_the_orders_part(visit):
    page = visit("compare", "--runs=1", EXAMPLES / "versions/zero_timer_restart.py")
    assert "libuv 1.48" in page.texts(".verdict")[0]
    assert len(page.texts("tr.first")) == 1


def test_an_empty_trace(visit):
    page = visit("trace", "--asyncio", "-c", "pass")
    page.press("ArrowRight", "l", "End")
    assert page.texts("#position") == ["no steps"]
