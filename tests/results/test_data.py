import pytest

import clustergauge as cg
from clustergauge.messages import Message, Option
from clustergauge.results.ranking import undefined_notes

POINTS = [[0.0], [1.0], [5.0], [6.0]]


def test_notes_keep_their_options_and_are_plain_text_in_json():
    truth, pred = [0, 0, 1, 1], [-1, -1, 1, 1]
    for result in (
        cg.compare(truth, pred),
        cg.match(truth, pred),
        cg.explain(truth, pred),
        cg.explain(X=POINTS, labels=pred),
    ):
        assert Option("noise", -1) in Message(*result.notes).parts
        assert {type(note) for note in result.to_dict()["notes"]} == {str}


def test_the_reason_for_a_missing_score_keeps_its_options():
    reason = Message("Pass ", Option("noise", -1), ".")
    each = cg.Candidate(name="a", scores={}, n=0, clusters=0, coverage=0, undefined={"ari": reason})
    (note,) = undefined_notes([each])
    assert note == "No value of ari for a. Pass noise=-1."
    assert Option("noise", -1) in note.parts


@pytest.mark.parametrize(("other", "written"), [("a", ["1", "a"]), ("1", ["1", "'1'"])])
def test_mixed_labels_go_into_a_frame_and_stay_distinct(other, written):
    pytest.importorskip("polars")
    found = cg.explain(X=POINTS, labels=[1, 1, other, other])
    assert found.silhouettes.to_frame(backend="polars")["label"].to_list()[::2] == written
    assert set(found.to_frame(backend="polars")["label"]) == set(written)
