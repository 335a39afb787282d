import pytest

from tfcall_opt.pipeline.text import parse_pipeline


@pytest.mark.parametrize(
    "value",
    [
        "a",
        "a,b",
        "'a,b'",
        "{a,b}",
        "{a, b}",
        "'a b',c",
        "'a,b',c",
        "{'a,b'}",
        "f(a,b)",
        '"it\'s",b',
        "''",
        "a,''",
    ],
)
def test_an_option_is_spelled_as_it_reads(value):
    given = parse_pipeline(f"inline{{except={value}}}")
    again = parse_pipeline(str(given))
    assert again[0].options["except"].items == given[0].options["except"].items
