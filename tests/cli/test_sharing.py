"""A page of scores holds no id of a row and no folder, in its text or in its pictures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from clustergauge.report import page

FOLDER = "private folder"
RANDOM = np.random.default_rng(0)
KINDS = np.arange(60) // 20
ROWS = pd.DataFrame(
    {
        "id": [f"patient{n:02}" for n in range(60)],
        "x": RANDOM.normal(2 * KINDS).round(2),
        "y": RANDOM.normal(size=60).round(2),
        "t": KINDS,
        "k2": np.arange(60) // 31,
        "k3": np.roll(KINDS, 4),
        "entity": np.arange(60) // 3,
        "part": np.arange(60) // 4,
    }
)
LINKS = pd.DataFrame({"id_l": ROWS.id[:-1].array, "id_r": ROWS.id[1:].array})
LINKS["score"] = RANDOM.random(59).round(2)


@pytest.fixture
def data(folder):
    data = folder / FOLDER
    for run in ("one", "two"):
        (data / run).mkdir(parents=True)
        ROWS[["id", "k3" if run == "one" else "k2"]].set_axis(["id", "k"], axis=1).to_csv(
            data / run / "k.csv", index=False
        )
    ROWS.to_csv(data / "a.csv", index=False)
    ROWS.iloc[:20].assign(id=[*ROWS.id[:8], *(ROWS.id[8:20] + "b")]).to_csv(data / "few.csv")
    ROWS.assign(k3=ROWS.k3.mask(ROWS.index < 3, -1), t=ROWS.t.mask(ROWS.index > 57)).to_csv(
        data / "gaps.csv", index=False
    )
    LINKS.to_csv(data / "links.csv", index=False)
    LINKS.iloc[:, :2].to_csv(data / "edges.csv", index=False)
    leaders = ROWS.groupby("part").id.transform("first")
    ROWS.assign(leader=leaders)[["leader", "id"]].to_csv(
        data / "members.tsv", sep="\t", header=False, index=False
    )
    ROWS.assign(cluster_id=leaders, linked="left-__-" + leaders).to_csv(data / "s.csv", index=False)
    ROWS.to_parquet(data / "parts", partition_cols=["k2"])
    (data / "m.csv").write_text(
        f"dataset,method,labels,truth\nd,a,one/k.csv:k,a.csv:t\nd,b,{data}/few.csv:k2,a.csv:t\n"
    )
    return data


@pytest.fixture
def shown(run, data, monkeypatch):
    """The text of a command's page and of its pictures. D stands for the folder of the data."""
    texts, picture = [], page._picture

    def watched(figure):
        drawn = picture(figure)
        texts.extend(each.get_text() for each in figure.findobj(Text))
        return drawn

    def of(line):
        words = (f"'{w.replace('D/', f'{data}/')}'" for w in f"{line} --html D/r.html".split())
        run(" ".join(words))
        return " ".join([Path(data, "r.html").read_text("utf-8"), *texts])

    monkeypatch.setattr(page, "_picture", watched)
    return of


@pytest.mark.parametrize(
    "line",
    [
        "compare D/a.csv:t D/parts:k3 --id id --weights=D/a.csv:entity",
        "compare D/a.csv:t D/few.csv:k3 --id id",
        "compare D/gaps.csv:t D/gaps.csv:k3 --id id --noise -1",
        "compare D/a.csv:entity D/members.tsv --id id",
        "compare D/a.csv:entity D/members.tsv --id id --overlapping",
        "compare D/a.csv:entity D/s.csv:cluster_id --id id",
        "compare D/s.csv:entity D/s.csv:cluster_id",
        "compare D/a.csv:t D/s.csv:linked --id id",
        "compare D/a.csv:t D/links.csv --id id --threshold 0.3",
        "curve D/a.csv:entity D/links.csv --id id",
        "assess D/a.csv D/gaps.csv:k3 --id id --features x,y",
        "assess D/a.csv D/s.csv:cluster_id --id id --features x,y",
        "assess D/few.csv:k3 --graph D/edges.csv --id id",
        "rank D/*/k.csv:k --truth D/a.csv:t --id id",
        "rank D/one/k.csv D/few.csv:k3 --points D/a.csv --features x,y --id id",
        "rank D/a.csv:t --points D/a.csv:x --points D/s.csv:y --batches D/a.csv:k2 --id id",
        "study D/m.csv --id id",
    ],
)
def test_a_page_of_scores_names_no_row_and_no_folder(shown, folder, line):
    text = shown(line)
    for secret in ("patient", FOLDER, folder.name):
        assert secret not in text, text[max(text.find(secret) - 200, 0) :][:400]
    assert ".csv" in text


def test_only_explain_lists_rows(shown):
    text = shown("explain D/a.csv:t D/a.csv:k3 --id id")
    assert "patient00" in text
    assert FOLDER not in text


@pytest.mark.parametrize(("first", "is_listed"), [(0, True), (70_100, False)])
def test_few_clusters_are_listed_unless_their_numbers_are_ids(shown, data, first, is_listed):
    labels = KINDS * (20 if first else 1) + first
    ROWS.assign(id=ROWS.index + first, k=labels).to_csv(data / "a.csv", index=False)
    assert ("Worst errors" in shown("compare D/a.csv:k3 D/a.csv:k --id id")) == is_listed
