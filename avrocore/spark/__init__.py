"""A PySpark data source, `format("avrocore")`, and `from_avro`. Neither needs an extra jar."""

from avrocore._extras import require

require("pyspark", "spark")

from avrocore.spark.messages import from_avro  # noqa: E402
from avrocore.spark.source import AvrocoreSource, register  # noqa: E402

__all__ = ["AvrocoreSource", "from_avro", "register"]
