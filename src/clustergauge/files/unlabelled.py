"""Notice a reference that labels few rows, before the join leaves the others out."""

from clustergauge.files.fields import Field
from clustergauge.files.job import Job
from clustergauge.files.spelling import may_spell
from clustergauge.inputs.truth_sample import hidden_merge_notes


def sample_notes(job: Job, noise: str | None) -> list[str]:
    """For a job whose first labeling is the reference. `noise` is a label that joins no rows."""
    join, (truth, *others) = job.join, job.labelings
    reference = truth.table
    for field in others if join.is_by_id else ():
        if field.table.rows <= reference.rows or field.shape is not None:
            continue
        labelled = f"FROM ({_rows(job, truth)}) WHERE label NOTNULL"
        (count,) = join.database.row(f"SELECT count(*) {labelled}")
        if 2 * count >= field.table.rows:
            continue
        is_cluster = "true" if noise is None else f"({may_spell('label', noise)}) IS NOT TRUE"
        shared, is_hiding = join.database.row(
            f"SELECT sum(known), bool_or(known BETWEEN 1 AND size - 1 AND label NOTNULL AND "
            f"{is_cluster}) FROM (SELECT label, count(*) AS size, count(mark) AS known "
            f"FROM ({_rows(job, field)}) LEFT JOIN (SELECT id, 1 AS mark {labelled}) USING (id) "
            "GROUP BY label)"
        )
        if is_hiding:
            return hidden_merge_notes(field.table.rows - shared, field.table.rows)
    return []


def _rows(job: Job, field: Field) -> str:
    id, label = job.join.id_of(field.table), field.table.value(field.column)
    return f"SELECT {id} AS id, {label} AS label FROM {field.table.body}"
