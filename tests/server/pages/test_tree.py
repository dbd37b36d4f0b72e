"""Reading a tree on its page."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.lending import borrowers
from tests.support.pages import lies_within, open_model, press

BOXES = "(all) => all.map((each) => each.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def model(client):
    settings = {"max_leaf_nodes": 56}
    return client.train(data=borrowers(0, 3000), target="status", hyperparameters=settings)


def test_at_first_sight_every_leaf_is_shown_or_counted_within_the_frame(any_page, client, model):
    open_model(any_page, client, model)
    frame, folds = any_page.locator("#tree"), any_page.locator(".folded .fold")
    n_folded = sum(int(re.search(r"\d+", text)[0]) for text in folds.all_inner_texts())
    assert n_folded + any_page.locator(".node.leaf").count() == 56
    assert all(lies_within(each, frame) for each in any_page.locator(".node, .fold").all())
    assert any_page.locator(".node .name").first.bounding_box()["height"] >= 15


def test_boxes_never_overlap_and_the_frame_ends_where_they_do(any_page, client, model):
    open_model(any_page, client, model)
    press(any_page, "Expand all")
    boxes = any_page.locator(".node").evaluate_all(BOXES)
    assert len(boxes) == 111
    boxes.sort(key=lambda box: (round(box["top"]), box["left"]))
    for one, other in pairwise(boxes):
        assert one["right"] < other["left"] or one["bottom"] < other["top"]
    width = any_page.locator("#tree").evaluate("(frame) => frame.scrollWidth")
    assert width < max(box["right"] for box in boxes) - min(box["left"] for box in boxes) + 40
    press(any_page, "Fit")
    assert lies_within(any_page.locator(".extent"), any_page.locator("#tree"))


def test_the_keyboard_reaches_a_leaf_with_its_whole_rule_and_counts(any_page, client, model):
    page, nodes = any_page, client.nodes(model)
    open_model(page, client, model)
    page.get_by_role("button", name="Top only").press("Tab")
    for key in ("ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    node = nodes[nodes[0]["right"]]
    while node["left"] is not None:
        page.keyboard.press("ArrowDown")
        node = nodes[node["left"]]
    n_leaves_before = sum(each["left"] is None for each in nodes[: node["id"]])
    expect(page.locator(f".node[data-node='{node['id']}']")).to_be_focused()
    rule = client.export(model, "rules").text.splitlines()[n_leaves_before]
    terms = page.locator("#node li").all_inner_texts()
    assert " and ".join(terms) == re.sub(
        "[()]", "", rule.removeprefix("if ").partition(" then ")[0]
    )
    expect(page.locator("#node")).to_contain_text(f"{max(node['counts'])} {node['prediction']}")

    page.keyboard.press("Home")
    page.keyboard.press("Enter")
    expect(page.locator(".node")).to_have_text([re.compile(r"\+56 leaves")])


def test_rules_sort_and_lead_to_their_leaf(any_page, client, model):
    page = any_page
    leaves = [node for node in client.nodes(model) if node["left"] is None]
    sizes = sorted(leaf["samples"] for leaf in leaves)
    open_model(page, client, model)
    press(page, "Rules")
    cells = page.locator("#rules td:last-child")
    expect(cells).to_have_text([f"{size:,}" for size in reversed(sizes)])
    page.locator("#rules th").get_by_role("button", name="Rows").click()
    expect(cells).to_have_text([f"{size:,}" for size in sizes])
    page.locator("#rules").get_by_role("button", name="Show").first.click()
    selected = page.locator(".node[aria-selected=true]")
    expect(selected).to_contain_text(f"{sizes[0]} row")
    assert lies_within(selected, page.locator("#tree"))


def test_two_fingers_zoom_the_tree_and_one_scrolls_the_page(phone, client, model):
    open_model(phone, client, model)
    device, root = phone.context.new_cdp_session(phone), phone.locator(".node").first
    phone.locator("#tree").evaluate("(frame) => frame.scrollIntoView({ block: 'center' })")
    before = phone.evaluate("scrollY")
    top, width = phone.locator("#tree").bounding_box()["y"], root.bounding_box()["width"]

    def touch(*steps):
        kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
        for kind, fingers in zip(kinds, [*steps, []], strict=True):
            points = [{"x": x, "y": top + y, "id": n} for n, (x, y) in enumerate(fingers)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch(*([(195 - reach, 100), (195 + reach, 100)] for reach in range(50, 91, 10)))
    phone.wait_for_function(
        "(least) => document.querySelector('.node').getBoundingClientRect().width > least",
        arg=1.4 * width,
    )
    assert phone.evaluate("visualViewport.scale") == 1
    press(phone, "Top only")
    touch(*([(195, y)] for y in range(200, 19, -30)))
    phone.wait_for_function("(before) => scrollY > before + 50", arg=before)


def test_right_to_left_names_leave_signs_and_figures_in_their_order(any_page, client):
    rows = [{"גיל": n - 3, "y": "כן" if n else "לא"} for n in range(4)]
    open_model(any_page, client, client.train(data=rows, target="y"))
    any_page.locator(".node.leaf").first.click()
    term = any_page.locator("#node li")
    expect(term).to_have_text("גיל <= -2.5")
    lefts = term.evaluate("""(item) => [...item.lastChild.data].map((_, index) => {
      const range = new Range();
      range.setStart(item.lastChild, index);
      range.setEnd(item.lastChild, index + 1);
      return range.getBoundingClientRect().left;
    })""")
    assert lefts == sorted(lefts)
    assert term.locator("bdi").bounding_box()["x"] < lefts[0]


def test_on_a_small_laptop_the_arrow_keys_keep_the_box_and_its_rule_in_sight(page, client, model):
    page.set_viewport_size({"width": 1366, "height": 650})
    open_model(page, client, model)
    page.locator(".node").first.focus()
    for key in [*["ArrowDown"] * 6, "ArrowRight", "ArrowRight", *["ArrowUp"] * 3, "Home"]:
        page.keyboard.press(key)
        box, rule = page.locator(".node:focus"), page.locator("#node")
        expect(box).to_be_in_viewport(ratio=0.99)
        expect(rule).to_be_in_viewport(ratio=0.99)
        place = box.bounding_box()
        assert place["y"] + place["height"] <= rule.bounding_box()["y"]


def test_no_name_is_cut_in_its_box(any_page, client):
    names = ["months_since_last_delinquency_on_any_account", "RevolvingUtilizationOfUnsecuredLines"]
    table = {"X": [[0, 0], [0, 1], [1, 0], [1, 1]], "y": list("abba"), "feature_names": names}
    open_model(any_page, client, client.train(**table))
    any_page.get_by_role("button", name="Expand all").click()
    assert set(any_page.locator(".node .name").all_text_contents()) == set(names)
    for box in any_page.locator(".node.split").all():
        name = box.locator(".name")
        assert name.evaluate(
            "(it) => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight + 1"
        )
        assert lies_within(name, box)
