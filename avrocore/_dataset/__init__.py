"""Reads and writes a dataset: many Avro files, often in `key=value` folders, as one table.

To read, `listing` finds the files, and `plan` reads their headers and settles on one schema
(`versions`) and the types of the partition keys (`keys`). `layout` fits that plan to a query's
columns and filter, and `scan` decodes the blocks into Arrow batches.

To write, `trees` takes rows from `sources`, sorts them by partition (`grouping`), encodes them
(`writing`) and stages them in a hidden folder (`staged_files`). `modes` says which old files go,
and `committing` swaps the new files for the old. `compacting` commits in the same way.

Readers and writers may run side by side. `steady_listing` shows a reader each commit whole. For an
overwrite of rows that were read from its folder, `missed_files` checks that no others came
meanwhile, and `backfills` keeps a retried append from doubling them.

A file's "way" is its path below the dataset's folder, as a tuple: `("day=1", "a.avro")`. A "key" is
a partition key, such as `day` there. A "version" is one of the writer schemas in a dataset.
"""
