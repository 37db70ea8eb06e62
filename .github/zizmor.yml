rules:
  unpinned-uses:
    config:
      policies: # GitHub's and PyPA's own actions may follow a release tag.
        actions/*: ref-pin
        pypa/*: ref-pin
