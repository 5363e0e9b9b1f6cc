"""Compares rows with those that an earlier release printed."""


def holds(new, old):
    """Whether it has every key and value of the old, whatever it has besides."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


def assert_same_rows(ended, old):
    assert ended.status == 0, ended.err
    assert list(ended.rows) == [row["method"] for row in old]
    for row in old:
        assert holds(ended.rows[row["method"]], row), row["method"]
