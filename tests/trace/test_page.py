"""The HTML pages, in a real browser."""

import re
import textwrap

import pytest

from support import native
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


SERVER = """
    import asyncio, time
    import helper

    async def handle(reader, writer):
        number = int(await helper.read_line(reader))
        asyncio.current_task().set_name(f"request-{number}")
        await helper.pause()
        if number == 7:
            time.sleep(0.4)
        writer.write(b"ok")
        await helper.pause()
        writer.close()

    async def ask(address, number):
        reader, writer = await asyncio.open_connection(*address)
        writer.write(b"%d\\n" % number)
        await reader.read()
        writer.close()

    async def main():
        time.sleep(0.8)
        async with await asyncio.start_server(handle, "127.0.0.1") as server:
            address = server.sockets[0].getsockname()
            await asyncio.gather(*[ask(address, number) for number in range(50)])
        await helper.later(fails)

    async def fails():
        return {}["key"]

    asyncio.run(main())
"""
HELPER = """
    import asyncio

    async def read_line(reader):
        return await reader.readline()

    async def pause():
        await asyncio.sleep(0.001)

    def later(function):
        return asyncio.create_task(function(), name="doomed")
"""


@pytest.fixture(scope="module")
def server_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    write(folder / "helper.py", HELPER)
    run("trace", "-o", folder / "page.html", write(folder / "server.py", SERVER))
    return folder / "page.html"


@pytest.fixture
def server(browser, server_page):
    def server(**window):
        browser.call("Page.navigate", url="about:blank")
        browser.open(server_page, **window)
        return browser

    yield server
    assert browser.problems() == []


def running_line(page):
    return [line.strip() for line in page.texts(".code .running")]


def find(page, text):
    page.press("/")
    page.call("Input.insertText", text=text)
    page.press("Enter")


def test_one_request_is_followed_through_its_life(server):
    page = server()
    find(page, "request-4")
    page.press("Escape", "t", "Home")
    assert all(label.startswith("request-4") for label in page.texts(".step text"))
    assert page.texts("#task :checked") == ["request-4 (handle)"]
    assert "woken by its start" in page.texts("#detail")[0]
    page.press("End", "ArrowLeft")
    assert "woken by its sleep ending" in page.texts("#detail")[0]
    assert "stopped at helper.py:7" in page.texts("#detail")[0]
    page.press("t", "n")
    assert len(set(page.texts(".step text"))) > 3
    assert (
        "task request-4" in page.texts("#life")[0] and "its next step" not in page.texts("#life")[0]
    )


def test_l_goes_through_the_slowest_and_shows_the_blocking_line(server):
    page = server()
    page.press("l")
    assert running_line(page) == ["time.sleep(0.8)"]
    page.press("l")
    assert running_line(page) == ["time.sleep(0.4)"]
    assert page.texts("#slowest .now")[0].endswith("request-7 server.py:9")
    assert re.fullmatch(r"request-7 · \d+ ms", page.texts(".step.current text")[0])
    assert page.box(".step.current rect")["width"] > page.box(".step.current text")["width"] + 100
    page.press("L")
    assert running_line(page) == ["time.sleep(0.8)"]


def test_the_page_opens_on_the_step_that_ended_the_program(server):
    page = server()
    assert running_line(page) == ['return {}["key"]']
    assert page.box(".code .running")["bottom"] < page.box("#source")["bottom"]
    assert page.texts("#error")[0].endswith("KeyError: 'key'")
    assert "task Task-1" in page.texts("#life")[0]
    page.press("s")
    assert page.texts(".step.current.raised text") == ["doomed"]


def test_a_promise_handler_that_raises_is_marked(visit):
    source = "from pylibuv import node\nnode.Promise.resolve().then(\n lambda _: 1 / 0\n).catch(id)"
    page = visit("trace", "-c", source)
    assert page.texts("#error") == [""]
    page.press("e")
    assert running_line(page) == ["lambda _: 1 / 0"]
    assert "ZeroDivisionError" in page.texts("#error")[0]


def test_each_step_says_why_and_queues_stand_in_running_order(visit):
    page = visit("trace", EXAMPLES / "lessons/every_queue.py")
    page.press("ArrowRight")
    assert "once the ticks have drained" in page.texts("#why")[0]
    while (position := page.texts("#position")[0].split())[0] != position[-1]:
        first = page.evaluate("document.querySelector('#queues a')?.dataset.step")
        assert first in (position[0], None)
        assert len(page.texts("#why")[0]) > 30 and "undefined" not in page.texts("#why")[0]
        page.press("ArrowRight")


def test_a_place_in_another_file_is_linked_and_found(server):
    page = server()
    find(page, "helper.py:10")
    assert page.texts("#file") == ["server.py"]
    page.click("#detail button")
    assert page.texts("#file") == ["helper.py"]
    assert "create_task" in page.texts(".code .asked")[0]


def test_keys_focus_and_history(server):
    page = server()
    page.press("Home")
    find(page, "request-1")
    (found,) = page.texts("#position")
    page.press("ArrowRight")
    assert int(page.texts("#position")[0].split()[0]) == int(found.split()[0]) + 1
    page.go_back()
    assert page.texts("#position") == [found]
    page.evaluate("document.getElementById('forward').focus()")
    page.press(" ")
    assert page.texts("#play") == ["play"] and page.texts("#position") != [found]
    reached = set()
    for _ in range(40):
        page.press("Tab")
        reached.add(page.evaluate("document.activeElement.closest('a')?.closest('[id]').id"))
    assert reached >= {"detail", "queues"}


@pytest.mark.parametrize("pointer", ["mouse", "touch"])
def test_a_narrow_page_shows_all_and_pans(server, pointer):
    page = server(width=400)
    page.press("l", "l")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.evaluate(
        "['detail', 'life', 'why'].map(byId).every((p) => p.scrollWidth <= p.clientWidth)"
    )
    before, position = page.box(".step.current rect"), page.texts("#position")
    page.drag(pointer, 200, before["y"] + 5, -60)
    assert before["x"] - page.box(".step.current rect")["x"] > 30
    assert page.texts("#position") == position


CONTRASTS = """(() => {
    const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
    const light = (...layers) => {
        for (const color of layers) { pen.fillStyle = color; pen.fillRect(0, 0, 1, 1); }
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
            .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (node) =>
        (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : []);
    return [...document.body.querySelectorAll(":not(script, title, option)")]
        .filter((node) => [...node.childNodes].some((c) => c.nodeType === 3 && c.data.trim()))
        .map((node) => {
            const style = getComputedStyle(node), layers = behind(node);
            if (node.matches(".step text"))
                layers.push(getComputedStyle(node.previousSibling).fill);
            const ratio = light(...layers) / light(node.matches("text") ? style.fill : style.color);
            return [Math.max(ratio, 1 / ratio) * style.opacity, node.textContent];
        }).filter(([ratio]) => ratio < 4.5);
})()"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_contrast(visit, scheme):
    page = visit("trace", EXAMPLES / "lessons/every_queue.py", scheme=scheme)
    for _ in range(12):
        assert page.evaluate(CONTRASTS) == []
        page.press("ArrowRight")


def test_wide_labels_fit_and_are_cut_between_characters(visit):
    assert native.run_tool("fc-list", ":lang=ko"), "this test needs a Korean font"
    family = "👨🏽\u200d🚀"
    source = f"""if True:
        from pylibuv import node
        for text in "요청을 처리하는 중입니다 잠시만 기다리세요", "x" + {family!r} * 30, "한글":
            node.next_tick(print, text)
    """
    page = visit("trace", "-c", source)
    pairs = "[...document.querySelectorAll('.step')].map((g) => [...g.children].slice(1))"
    widths = page.evaluate(f"{pairs}.map((pair) => pair.map((node) => node.getBBox().width))")
    assert len(widths) == 4 and all(text < pill < text + 30 for pill, text in widths[1:])
    assert re.fullmatch(f"“x({family})+…", page.texts(".step text")[2])


def test_long_and_partial_output(visit):
    source = """if True:
        from pylibuv import node
        node.next_tick(lambda: print(*range(3000), sep="\\n"))
        node.next_tick(print, "x" * 2_000_000 + "end")
        for _ in range(3):
            node.next_tick(lambda: print(".", end=""))
    """
    page = visit("trace", "-c", source)
    page.press("End")
    assert page.texts("#output .now") == ["..."]
    assert len(page.texts("#output")[0]) < 5000
    page.press("ArrowLeft")
    assert page.texts("#output .now") == [".."]
    page.click("#output div button")
    assert len(page.texts("#output div")[-2]) > 20_000
    page.click("#output p button:last-child")
    assert page.texts("#output div")[:2] == ["0", "1"]
    page.click("#output p button")
    assert page.texts("#output div")[0] == "1000"
