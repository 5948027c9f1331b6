from tests.recording.making import contents, noise, record, write_clip


def test_the_page_goes_beside_the_recording(framescope, tmp_path):
    record(tmp_path / "take.1", noise(3))
    before = contents(tmp_path / "take.1")
    assert framescope("report", "take.1/").stdout == "report: take.1-report.html\n"
    framescope("report", "take.1", "-o", "pages/a.html")
    assert (tmp_path / "pages/a.html").read_bytes() == (tmp_path / "take.1-report.html").read_bytes()
    assert "belongs to the recording" in framescope("report", "take.1", "-o", "take.1/recording.json", status=2).stderr
    assert contents(tmp_path / "take.1") == before


def test_each_commands_advice_for_a_moved_source_works(framescope, tmp_path):
    clip = write_clip(tmp_path / "a.mkv", noise(2))
    record(tmp_path / "run", clip)
    moved = clip.rename(tmp_path / "b.mkv")
    assert framescope("report", "run").stderr.endswith("put it back there, or a link to it\n")
    assert framescope("replay", "run", "--device", "reference", status=2).stderr.endswith("with --source\n")
    clip.hardlink_to(moved)
    assert framescope("report", "run").stderr == ""
