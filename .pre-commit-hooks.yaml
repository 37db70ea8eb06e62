- id: avrocore-lint
  name: avrocore lint
  description: Finds what other Avro implementations would refuse or misread in schema files.
  # Types may be anywhere in the repository, not only in the files that changed.
  entry: avrocore lint --import-path .
  language: python
  files: (?i)\.(avsc|avdl|avpr)$
  require_serial: true
