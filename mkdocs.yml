site_name: clustergauge
site_description: How good is this clustering? Exact, fast scores, from Python and the shell.
use_directory_urls: false # so that the built site opens from disk

theme:
  name: readthedocs
  highlightjs: false # Pygments colours the code, with no request to another site
  navigation_depth: 2

extra_css: [style.css]
hooks: [docs/hooks.py]
exclude_docs: "*.py*"

nav:
  - Start here: index.md
  - I have no labels:
      - Score a clustering: points.md
      - Are the clusters real?: distinct.md
      - Choosing k: choosing-k.md
      - Describe each cluster: explaining.md
      - Communities in a graph: graphs.md
      - What changed between two runs: changes.md
  - I have a reference:
      - Score against it: reference.md
      - Rank several clusterings: ranking.md
      - A table for a paper: study.md
      - Overlapping groups: overlapping.md
      - Soft clusterings: soft.md
  - I match records:
      - From pairs to a release: entities.md
      - Links and trees in Python: thresholds.md
      - A sampled reference: sampled.md
  - I work with single cells:
      - Resolutions and batches: single-cell.md
  - For any job:
      - Which measure?: choosing.md
      - Uncertainty: uncertainty.md
      - Plots and reports: reports.md
      - Input in Python: data.md
      - The command: command.md
      - Files: files.md
      - Large data: scale.md
      - Scorers for scikit-learn: scorers.md
  - Reference:
      - Measures: measures.md
      - Python API: api.md
      - Rules: rules.md
      - Limits: limits.md
      - Differences from scikit-learn: differences.md
      - Methods and their checks: methods.md
      - Speed: speed.md
      - Platforms: platforms.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks.py:ShowRowOptions]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            docstring_section_style: list
            filters: ["!^_"]
