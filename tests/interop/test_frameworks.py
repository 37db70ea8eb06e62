from support.pages import ROOT, run_page


def test_the_examples_for_faststream_and_quix_streams_run(tmp_path):
    run_page(ROOT / "docs" / "frameworks.md", tmp_path)
