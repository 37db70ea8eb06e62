import json

from avrocore import idl


def test_every_expected_output_is_matched(corpus):
    folder = corpus / "apache-avro-idl"
    outputs = sorted((folder / "output").iterdir())
    for output in outputs:
        name = f"{output.stem}{'_schema' * (output.suffix == '.avsc')}.avdl"
        got = idl.load(folder / "input" / name, [folder / "putOnClassPath"])
        assert got == json.loads(output.read_text(encoding="utf-8")), name
    assert len(outputs) == 18
