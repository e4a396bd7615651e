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
  - Your data: data.md
  - Which measure?: choosing.md
  - Guides:
      - With a reference: reference.md
      - Without a reference: points.md
      - Are the clusters real?: distinct.md
      - Several clusterings: ranking.md
      - Choosing k: choosing-k.md
      - A table for a paper: study.md
      - Explaining: explaining.md
      - Entity resolution: entities.md
      - Choosing a threshold: thresholds.md
      - A sampled reference: sampled.md
      - Single cells: single-cell.md
      - Graphs: graphs.md
      - Overlapping groups: overlapping.md
      - Soft clusterings: soft.md
      - Mixed tables: mixed.md
      - The command: command.md
      - Files: files.md
      - Large data: scale.md
  - With any result:
      - Uncertainty: uncertainty.md
      - Plots and reports: reports.md
  - scikit-learn:
      - Scorers: scorers.md
      - Differences: differences.md
  - Reference:
      - Measures: measures.md
      - Python API: api.md
      - Rules: rules.md
      - Speed: speed.md
      - Platforms: platforms.md
      - Limits: limits.md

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
