import numpy as np
import pytest

import clustergauge as cg
from clustergauge.analysis.order import undefined_notes
from clustergauge.cli.messages import as_flags
from clustergauge.messages import Message, Option

POINTS = [[0.0], [1.0], [5.0], [6.0]]


def test_notes_keep_their_options_and_are_plain_text_in_json():
    labels, points = np.arange(30) // 2, np.random.default_rng(0).random((30, 3)) * [1, 1, 1e4]
    assert Option("baseline", True) in Message(*cg.compare(labels, labels).notes).parts
    for result in (
        cg.assess(points, labels),
        cg.rank({"a": labels}, X=points),
        cg.explain(X=points, labels=labels),
    ):
        assert "--scale" in as_flags(Message(*result.notes))
        assert {type(note) for note in result.to_dict()["notes"]} == {str}


@pytest.mark.parametrize("verb", [cg.compare, cg.match, cg.explain])
def test_a_note_has_a_code_and_is_plain_text_in_json(verb):
    result = verb([0, 0, 1, 1], [0, 0, 1, 1], noise=9)
    assert result.notes[0].code == "unused_noise_label"
    assert {type(note) for note in result.to_dict()["notes"]} == {str}


def test_the_reason_for_a_missing_score_keeps_its_options():
    reason = Message("Pass ", Option("noise", -1), ".")
    each = cg.Candidate(name="a", scores={}, n=0, clusters=0, undefined={"ari": reason})
    (note,) = undefined_notes([each])
    assert note == "No value of ari for a. Pass noise=-1."
    assert Option("noise", -1) in note.parts


@pytest.mark.parametrize(("other", "written"), [("a", ["1", "a"]), ("1", ["1", "'1'"])])
def test_mixed_labels_go_into_a_frame_and_stay_distinct(other, written):
    pytest.importorskip("polars")
    found = cg.explain(X=POINTS, labels=[1, 1, other, other], as_given="labels")
    assert found.silhouettes.to_frame(backend="polars")["label"].to_list()[::2] == written
    assert set(found.to_frame(backend="polars")["label"]) == set(written)
