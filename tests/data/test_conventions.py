"""A model reads each cell by its own convention, whatever the rows beside it say."""

from itertools import permutations

import pytest

from cartserve.errors import BadInput


@pytest.fixture
def trained(learn):
    def trained(cells):
        schema = learn("x\ty\n" + "".join(f"{cell}\ta\n" for cell in cells), target="y")[0]
        features = [each.model_copy(update={"had_missing": False}) for each in schema.features]
        return schema.model_copy(update={"features": features})

    return trained


NUMBERS = ["1,234", "1.234", "2,5", "2.5", "7", "1,234.5", "1.234,5", "$3", "12%"]
DATES = ["01/12/2024", "13/01/2024", "01/13/2024", "01/14/2024", "2024-03-04"]
MODELS = {
    "points": (["1,500.5", "2"], NUMBERS),
    "commas": (["1.500,5", "2"], NUMBERS),
    "plain numbers": (["1500", "2"], NUMBERS),
    "day first": (["13/01/2024"], DATES),
    "month first": (["01/13/2024"], DATES),
    "ISO dates": (["2024-01-13"], DATES),
}


@pytest.mark.parametrize("model", MODELS)
def test_in_any_batch_a_cell_is_read_as_it_is_alone_or_refused(trained, read, model):
    schema, cells = trained(MODELS[model][0]), MODELS[model][1]

    def first_of(batch):
        try:
            return read(schema, data=[{"x": cell} for cell in batch])[0, 0]
        except BadInput:
            return None

    alone = {cell: first_of([cell]) for cell in cells}
    assert any(alone.values())
    for cell, other in permutations(cells, 2):
        assert first_of([cell, *[other] * 4]) in (alone[cell], None), (cell, other)


@pytest.mark.parametrize(
    ("model", "rows", "option", "value"),
    [
        ("points", ['"1,234"', '"2,5"', '"3,5"'], {"decimal": ","}, 1.234),
        ("day first", DATES[:1] + DATES[2:4], {"date_order": "month_first"}, 1705017600),
    ],
)
def test_a_file_that_contradicts_the_model_is_refused(trained, read, model, rows, option, value):
    schema, content = trained(MODELS[model][0]), "\n".join(["x", *rows])
    with pytest.raises(BadInput, match=f"row 3, column 'x'.*`{next(iter(option))}`"):
        read(schema, content)
    assert read(schema, content, **option)[0, 0] == value


def test_a_semicolon_export_with_decimal_commas_is_clear(trained, read):
    assert read(trained(["1,500.5"]), "x;z\n1,234;a\n2,5;b\n").tolist() == [[1.234], [2.5]]


@pytest.mark.parametrize(
    ("cells", "same", "other"),
    [
        (["3 kg", "4 kg", "5 kg"], ["4", "4kg"], "4 lb"),
        (["$3", "$5"], ["4", "USD 4"], "€4"),
        (["3%", "5%"], ["4", "4 %"], "$4"),
        (["0.3", "0.5"], ["4", "$4"], "4%"),
        (["3", "50"], ["4", "4%"], "4 kg"),
    ],
)
def test_a_model_remembers_its_unit(trained, read, cells, same, other):
    schema = trained(cells)
    assert [read(schema, data=[{"x": cell}])[0, 0] for cell in same] == [4, 4]
    with pytest.raises(BadInput, match="unit"):
        read(schema, data=[{"x": other}])


@pytest.mark.parametrize("words", [("f", "t"), ("No", "Yes"), ("N", "Y"), ("FALSE", "TRUE")])
def test_json_booleans_meet_the_words_for_them(trained, read, words):
    assert read(trained(words), data=[{"x": False}, {"x": True}]).tolist() == [[0], [1]]


def test_a_category_of_the_model_stays_one_in_a_file(learn, read):
    schema = learn(X=[["#N/A"], ["a"]], y=[0, 1])[0]
    assert read(schema, "x0,z\n#N/A,1\n").tolist() == [[0]]


def test_a_bare_na_is_no_label_when_scoring_either(client):
    model = client.train(X=[[0], [1]], y=["lo", "hi"])
    score = client.send_table(f"/models/{model['id']}/score", b"x0,y\n0,lo\n1,hi\n1,NA\n").json()
    assert (score["rows"], score["score"]) == (2, 1)
