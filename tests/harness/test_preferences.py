import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from garbench import Attribute, Corpus, InputError, Lists
from garbench.protocol.preferences import augment, collect
from tasks import choose

VALUES = torch.arange(100.0)
CORPUS = Corpus(
    images=torch.zeros(100, 1, 1, 1),
    labels=torch.arange(100) % 5,
    attributes={
        "small": Attribute(class_scores=(0, -1, -2, -3, -4)),
        "valued": Attribute(scores=VALUES),
        "compared": Attribute(comparisons=Lists(torch.arange(100).view(-1, 2))),
    },
)


def source(name, **options):
    choice = choose("preferences", name, **options)
    return choice.plugin(choice.options)


def rows(lists):
    return [[item for item in row if item >= 0] for row in lists.items.tolist()]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.lists(st.integers(0, 9), min_size=2, max_size=6, unique=True), min_size=1))
def test_lists_behave_like_python_lists(rankings):
    lists = Lists.of(rankings)
    assert rows(lists.reversed()) == [ranking[::-1] for ranking in rankings]
    halved = torch.tensor([i // 2 if i % 2 == 0 else -1 for i in range(10)])
    kept = [[i // 2 for i in ranking if i % 2 == 0] for ranking in rankings]
    assert rows(lists.renumbered(halved)) == [ranking for ranking in kept if len(ranking) > 1]
    pairs = [[a, b] for r in rankings for i, a in enumerate(r) for b in r[i + 1 :]]
    assert lists.pairs(10_000).tolist() == pairs


def test_labels_gives_full_lists_by_default():
    lists = collect(source("labels"), CORPUS, "small")
    assert (CORPUS.labels[lists.items] == torch.arange(5)).all()


def test_labels_gives_partial_lists_of_distinct_classes_in_order():
    lists = rows(collect(source("labels", min_length=2, max_length=4), CORPUS, "small"))
    classes = [[item % 5 for item in row] for row in lists]
    assert {len(row) for row in classes} == {2, 3, 4}
    assert all(row == sorted(set(row)) for row in classes)


def test_human_passes_the_comparisons_on_unchanged():
    human = source("human")
    lists = augment(human, collect(human, CORPUS, "compared"), CORPUS, "compared", VALUES)
    assert rows(lists) == rows(CORPUS.attributes["compared"].comparisons)


def test_proxy_pairs_follow_the_proxy_and_keep_its_margin():
    proxy = source("proxy", margin=0.3)
    lists = augment(proxy, collect(proxy, CORPUS, "compared"), CORPUS, "compared", VALUES)
    assert len(lists) == 2000
    assert (lists.items[:, 0] - lists.items[:, 1]).min() == 30  # the first gap above 0.3 × 99


def test_scores_orders_lists_by_value_or_by_bin():
    assert (collect(source("scores", length=3), CORPUS, "valued").items.diff() < 0).all()
    binned = source("scores", bins=4)
    assert (collect(binned, CORPUS, "valued").items // 25 == torch.tensor([3, 2, 1, 0])).all()
    assert binned.classes(CORPUS, "valued") == 4


@pytest.mark.parametrize(
    ("name", "attribute"),
    [("human", "compared"), ("proxy", "compared"), ("labels", "small"), ("scores", "valued")],
)
def test_every_source_takes_a_limit_and_a_rate_of_wrong_comparisons(name, attribute):
    few = rows(collect(source(name, limit=20), CORPUS, attribute))
    more = rows(collect(source(name, limit=40), CORPUS, attribute))
    noisy = rows(collect(source(name, limit=20, noise=0.25), CORPUS, attribute))
    assert len(few) == 20
    assert all(row in more for row in few)
    assert sum(a == b[::-1] for a, b in zip(few, noisy, strict=True)) == 5
    assert sum(a == b for a, b in zip(few, noisy, strict=True)) == 15


@pytest.mark.parametrize(
    ("name", "options", "attribute", "message"),
    [
        ("human", {}, "small", "Use --preferences labels"),
        ("labels", {}, "compared", "Use proxy or human"),
        ("labels", {"max_length": 6}, "small", "from 5 ordered classes"),
        ("scores", {"length": 5, "margin": 0.5}, "valued", "Lower preferences.margin"),
    ],
)
def test_a_source_that_cannot_serve_says_why(name, options, attribute, message):
    with pytest.raises(InputError, match=message):
        collect(source(name, **options), CORPUS, attribute)


def test_a_minority_reverses_its_lists_and_the_careless_shuffle_theirs():
    def drawn(**options):
        return rows(collect(source("labels", lists=400, min_length=4, **options), CORPUS, "small"))

    pairs = list(zip(drawn(), drawn(minority=0.25, careless=0.5), strict=True))
    assert all(sorted(true) == sorted(given) for true, given in pairs)
    # A shuffle of four or five gives one particular order at most once in 24 times.
    assert 100 <= sum(given == true[::-1] for true, given in pairs) < 115
    assert 100 <= sum(given == true for true, given in pairs) < 115
    with pytest.raises(InputError, match="more than 1"):
        drawn(minority=0.6, careless=0.6)
