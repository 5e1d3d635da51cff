from ogive.core import progress


def test_a_bar_without_a_total_shows_the_count_so_far(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "someone_is_watching", lambda: True)
    bar = progress.Bar("Rows written", None, since=float("-inf"))
    bar.update(12_345)
    bar.close()
    assert "12,345" in capsys.readouterr().err
