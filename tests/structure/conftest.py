import pytest


@pytest.fixture
def family():
    return [
        ("X", "has_wife", "Y"),
        ("Y", "has_husband", "X"),
        ("X", "father_of", "Z"),
        ("Y", "mother_of", "Z"),
        ("Z", "son_of", "X"),
        ("Z", "son_of", "Y"),
    ]


@pytest.fixture
def body():
    return [("hand", "part_of", "limb"), ("limb", "part_of", "body"), ("hand", "part_of", "body")]
