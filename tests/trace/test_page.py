"""The HTML pages, in a real browser."""

import textwrap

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
    def visit(command, *words, **window):
        run(command, "-o", tmp_path / "page.html", *words)
        browser.open(tmp_path / "page.html", **window)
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


LONG_OUTPUT = """
    from pylibuv import uv
    version = uv.Loop().libuv_version[1]
    print("w" * 3000)
    for number in range(100):
        print("x" * 500, f"minor={version}" if number == 60 else "", "y" * 500)
"""


@pytest.mark.parametrize("width", [1280, 400])
def test_both_sides_show_the_line_that_differs(visit, width):
    page = visit("compare", "--runs=1", "-c", textwrap.dedent(LONG_OUTPUT), width=width)
    left, right = page.texts("tr.first mark")
    assert "minor=44" in left and "minor=50" in right
    assert page.texts("tr.first .printed .dim") == ["… 56 earlier lines", "… 25 more lines"] * 2
    boxes = "[...document.querySelectorAll('mark')].map((m) => m.getBoundingClientRect().toJSON())"
    one, other = page.evaluate(boxes)
    assert 0 <= one["left"] < one["right"] <= other["left"] < other["right"] <= width
    assert min(one["width"], other["width"]) > width / 6
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_every_outcome_that_is_counted_is_shown(visit, tmp_path):
    source = """
        import sys
        with open(sys.argv[1], "a") as count:
            count.write(".")
            print(*"ABCDE"[count.tell() % 5 :], *"ABCDE"[: count.tell() % 5])
    """
    page = visit("compare", "--runs=5", write(tmp_path / "five.py", source), tmp_path / "count")
    assert len(page.texts(".verdict li")) == 5
    assert set(page.texts("th")) == {f"outcome {number}" for number in range(1, 6)}
    assert len(set(page.texts("td.printed"))) == 5


def test_a_bisection(visit):
    releases = "--libuv=1.44", "--libuv=1.50"
    page = visit("bisect", "--runs=1", *releases, EXAMPLES / "versions/zero_timer_restart.py")
    assert "libuv/pull/4250" in page.texts(".verdict")[0]
    assert len(page.texts("tr.first")) == 1


def test_an_empty_trace(visit):
    page = visit("trace", "--asyncio", "-c", "pass")
    page.press("ArrowRight", "l", "End")
    assert page.texts("#position") == ["no steps"]
