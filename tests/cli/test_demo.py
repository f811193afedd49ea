import re


def test_the_demo_lowers_the_error(cli, tmp_path):
    result = cli("demo", cwd=tmp_path)
    before, after = map(float, re.findall(r"adapting +([\d.]+)%", result.stdout))
    assert after < 0.8 * before
    assert "synthetic" in result.stdout
    assert (tmp_path / "auricle-demo/run/report.html").exists()
