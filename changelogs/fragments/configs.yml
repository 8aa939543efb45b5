---
bugfixes:
  - >-
    batch - a config's copy differs from the original only in the values that were set. Distrust earlier results whose
    config set a YAML value that has an anchor or a tag, began with ``# @package``, had a JSON number of more than 15
    digits, or set an INI key above more-indented keys. They stay marked done: to redo them, give the job a new
    ``directory``.
  - batch - a change to a config's directives, or to any digit of its numbers, is a change to its points.
  - batch - YAML with a list as a key, or with several documents, is copied. Aliases that stand for more than 4 MiB are refused at once.
  - >-
    batch - ringdown jobs run on ringdown 1.1, which has no ``--omp-num-threads``; ``ringdown.threads`` sets
    ``OMP_NUM_THREADS``. Fits that failed on that option run again at the next submission.
  - >-
    batch - ringdown configs may have ``None``, quoted paths, further keys in ``[pipe]`` and no seed, and a folder whose
    config has ``[DEFAULT]`` can be adopted. A result that was fitted to a data file of another name is not adopted.
breaking_changes:
  - >-
    batch - ``config.set`` refuses an INI key whose indented lines could be either keys or its value, as in ``a =`` above
    ``b = 2``. Remove the old value's lines from the file, or indent the keys no further than ``a``.
