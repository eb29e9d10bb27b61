import numpy as np

from fitstudy.tables import serialization
from fitstudy.tables.schema import ColumnSchema


def test_batches_form_one_row_major_matrix(read, monkeypatch):
    monkeypatch.setattr(serialization, "BATCH_CELLS", 1)
    values = np.random.default_rng(0).normal(size=(1300, 3))
    text = "a,b,y\n" + "\n".join(",".join(map(repr, row)) for row in values.tolist())
    stored = read(text).table.values
    assert stored.flags.c_contiguous
    assert np.array_equal(stored, values)


def test_stored_schema_keeps_its_field_names(read_column, tmp_path):
    read_column(["10%", "25.5%"])
    stored = serialization.load_schema_json(tmp_path / "results/table.json")
    assert stored["file_format"]["separator"] == "\t"
    assert stored["columns"][0] == {
        "name": "x",
        "type": "number",
        "unit": "%",
        "minimum": 0.1,
        "maximum": 0.255,
    }
    assert list(ColumnSchema.model_fields) == [
        *("name", "type", "unit", "date_order", "time_zone", "minimum", "maximum", "levels"),
        *("source", "has_codes"),
    ]
