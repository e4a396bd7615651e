"""From one week's entities to the next, and the errors of a sample of entities."""

import pytest

import clustergauge as cg


def run_of(**clusters):
    return {row: label for label, rows in clusters.items() for row in rows}


BEFORE = run_of(same="ab", grows="cd", shrinks="efg", big="hij", small="k", splits="lmn", gone="o")
AFTER = run_of(A="ab", B="cdx", C="ef", D="hijk", E="lm", F="n", G="yz")


def test_each_cluster_has_its_status_and_keeps_or_gets_an_id():
    found = cg.explain(BEFORE, AFTER, changes=True)
    assert [(each.before, each.after, each.status) for each in found.statuses] == [
        ("same", "A", "unchanged"),
        ("grows", "B", "grown"),
        ("shrinks", "C", "shrunk"),
        ("big", "D", "merged"),
        ("splits", "E", "split"),
        (None, "F", "split"),
        (None, "G", "new"),
        ("gone", None, "retired"),
        ("small", None, "retired"),
    ]
    ids = dict(found.stable_ids)
    assert [ids[row] for row in "axekl"] == ["same", "grows", "shrinks", "big", "splits"]
    assert ids.keys() == AFTER.keys()
    assert len({ids["n"], ids["y"], *BEFORE.values()}) == 9
    assert ids == dict(cg.explain(BEFORE, AFTER, changes=True).stable_ids)


def test_an_id_that_was_retired_weeks_ago_is_not_given_again():
    ids, seen = {"a": 0, "b": 1}, {0, 1}
    for week in range(20):
        ids = dict(cg.explain(ids, {"a": 7}, changes=True).stable_ids)
        ids = dict(cg.explain(ids, {"a": 7, f"row {week}": 1}, changes=True).stable_ids)
        assert ids["a"] == 0
        fresh = ids[f"row {week}"]
        assert isinstance(fresh, int)
        assert fresh not in seen
        seen.add(fresh)


def test_noise_has_no_id_and_a_cluster_made_of_it_is_new():
    found = cg.explain([0, 0, -1, -1, 2], [5, 5, 6, 6, -1], changes=True)
    assert [each.status for each in found.statuses] == ["unchanged", "new", "retired"]
    assert found.stable_ids[4].cluster is None


@pytest.mark.parametrize("scheme", ["uniform", "by_size"])
def test_a_sample_shows_its_merges_with_unlabelled_rows(scheme):
    truth, pred = run_of(ann="abc", bob="de"), run_of(P="ab", Q="c", R="dexy", S="zw")
    found = cg.explain(truth, pred, truth_sample=scheme)
    assert [tuple(each) for each in found.merges] == [
        ("R", 4, 4, (("bob", 2), ("(not sampled)", 2)))
    ]
    assert [(each.label, each.pairs) for each in found.splits] == [("ann", 2)]
    assert [each.id for each in found.moved] == ["c", "x", "y"]
    assert {each.label: each.precision for each in found.classes} == {"ann": 1, "bob": 0.5}
    assert "1 cluster merges" in str(found)


def test_a_record_that_only_the_later_links_name_is_new_and_has_not_moved():
    earlier, later = (["a", "c"], ["b", "d"]), cg.Links(["a", "c", "b", "x"], ["b", "d", "e", "y"])
    found = cg.explain(cg.Links(*earlier), later, changes=True)
    assert (found.n_moved, sorted(row.id for row in found.added)) == (0, ["e", "x", "y"])
    assert sorted(each.status for each in found.statuses) == ["grown", "new", "unchanged"]
    known = cg.explain(cg.Links(*earlier, ids=list("abcdexy")), later, changes=True)
    assert (known.n_moved, len(known.added)) == (2, 0)
